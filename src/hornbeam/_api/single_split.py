"""One feature at a time, on the engine's own criteria."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam._api.checks import invalid, is_real, one_of
from hornbeam._api.classifier import DecisionTreeClassifier
from hornbeam._api.options import ClassCriterion, NumberCriterion
from hornbeam._api.regressor import DecisionTreeRegressor
from hornbeam._data.decoding import column_values, decode_thresholds
from hornbeam._data.features import encode_for_predict, encode_vector
from hornbeam._data.parsing import reread_numbers
from hornbeam._data.tables import read_columns
from hornbeam._fit.fit import fit_model
from hornbeam._fit.problem import Problem, Settings
from hornbeam._fit.profile import gain_of_sides, gain_profile
from hornbeam._tree.criteria import FOR_CLASSES, FOR_NUMBERS
from hornbeam._tree.matrix import Columns
from hornbeam._tree.schema import CATEGORICAL, NUMERIC, Feature, Schema

if TYPE_CHECKING:
    from hornbeam._views.tables.profile import SplitProfile


class BestSplit(NamedTuple):
    """The best split of one feature.

    Attributes
    ----------
    threshold : float, datetime64, timedelta64, level or None
        ``x <= threshold`` goes left. It is infinite if the split only asks "is it missing?",
        and None for a split by subsets.
    left_levels, right_levels : tuple or None
        The subsets, for an unordered category.
    gain : float
        The drop in impurity times weight: for squared error, in the sum of squares.
    n_left, n_right : int
        Rows of positive weight on each side, the missing ones included.
    missing_left : bool
        Whether missing values go left.
    """

    threshold: Any
    left_levels: tuple[Any, ...] | None
    right_levels: tuple[Any, ...] | None
    gain: float
    n_left: int
    n_right: int
    missing_left: bool


def best_split(
    x: Any,
    y: Any,
    *,
    criterion: NumberCriterion | ClassCriterion | None = None,
    power: float = 1.5,
    quantile: float = 0.5,
    sample_weight: Any = None,
    min_samples_leaf: int | float = 1,
    categorical: bool = False,
) -> BestSplit | None:
    """Find the split that a tree would make on one feature.

    Parameters
    ----------
    x : array-like or series of shape (n_rows,)
        Numbers, dates, durations or categories, read as ``fit`` reads a column. Missing rows
        are tried on each side.
    y : array-like
        Targets, as for ``fit``.
    criterion : str, optional
        Any criterion of either estimator. By default "gini" for labels and booleans, and
        "squared_error" for numbers.
    power : float, default=1.5
        That of the criterion "tweedie".
    quantile : float, default=0.5
        That of the criterion "quantile".
    sample_weight : array-like of shape (n_rows,), optional
    min_samples_leaf : int or float, default=1
    categorical : bool, default=False
        Whether to take the values as unordered levels, whatever they are.

    Returns
    -------
    BestSplit or None
        None if the targets are all equal or no split is allowed.

    Examples
    --------
    >>> split = best_split([1, 2, 3, 4], [0, 0, 10, 10])
    >>> split.threshold, split.gain
    (2.5, 100.0)
    """
    encoded = encode_vector(x, "x", categorical, needs_order=False)
    problem, settings = _prepare(
        encoded, y, criterion, sample_weight, min_samples_leaf, power=power, quantile=quantile
    )
    tree, feature = fit_model(problem, settings).tree, problem.schema.features[0]
    if tree.node_count == 1:
        return None
    threshold = left = right = None
    if feature.kind == "category":
        left, right = (tuple(feature.levels[c] for c in side) for side in tree.splits.levels(0))
    elif tree.threshold[0] == np.inf or feature.kind in NUMERIC:
        threshold = float(tree.threshold[0])
    else:
        threshold = decode_thresholds(feature, tree.threshold[:1])[0]
    _, n_left, n_right = tree.n_node_samples.tolist()
    gain = float(tree.absolute(tree.splits.gain[0]))
    missing_left = bool(tree.missing_go_to_left[0])
    return BestSplit(threshold, left, right, gain, n_left, n_right, missing_left)


def split_gain(
    x: Any,
    y: Any,
    cut: Any,
    *,
    criterion: NumberCriterion | ClassCriterion | None = None,
    power: float = 1.5,
    quantile: float = 0.5,
    sample_weight: Any = None,
) -> float:
    """Return the gain of a given split of one feature, in the unit of `BestSplit.gain`.

    Parameters
    ----------
    x, y, criterion, power, quantile, sample_weight
        As for `best_split`. Missing rows go to the side where they gain more.
    cut : number, date, duration, level, or a set or list of levels
        ``x <= cut`` goes left, or the given levels do.

    Examples
    --------
    >>> split_gain(["a", "b", "c", "c"], [0, 0, 10, 10], {"a", "b"})
    100.0
    """
    by_subset = np.iterable(cut) and not isinstance(cut, str | bytes)
    encoded = encode_vector(x, "x", categorical=by_subset, needs_order=True)
    problem, settings = _prepare(
        encoded, y, criterion, sample_weight, 1, power=power, quantile=quantile
    )
    feature, values = problem.schema.features[0], column_values(problem.matrix, 0)
    if by_subset:
        left = np.isin(values, _encode_cut(list(cut), feature))
    elif feature.kind == "category":
        raise invalid("cut", cut, "a set of levels, since those of x have no order")
    elif is_real(cut) and cut == np.inf:
        left = ~np.isnan(values)
    else:
        left = values <= _encode_cut([cut], feature)[0]
    missing = np.isnan(values)
    sides = (left, left | missing) if missing.any() else (left,)
    return max(float(gain_of_sides(problem, settings, goes_left)) for goes_left in sides)


def split_profile(
    x: Any,
    y: Any,
    *,
    criterion: NumberCriterion | ClassCriterion | None = None,
    power: float = 1.5,
    quantile: float = 0.5,
    sample_weight: Any = None,
    min_samples_leaf: int | float = 1,
) -> SplitProfile:
    """Return the gain at every threshold of one feature.

    Parameters
    ----------
    x, y, criterion, power, quantile, sample_weight, min_samples_leaf
        As for `best_split`, but the values of `x` must have an order.

    Returns
    -------
    Table
        Columns ``threshold``, ``gain`` and ``n_left``. Its ``plot()`` draws the gains.

    Examples
    --------
    >>> split_profile([1, 2, 3], [0, 0, 6])["gain"]
    array([ 6., 24.])
    """
    from hornbeam._views.tables.profile import SplitProfile

    encoded = encode_vector(x, "x", categorical=False, needs_order=True)
    problem, settings = _prepare(
        encoded, y, criterion, sample_weight, min_samples_leaf, power=power, quantile=quantile
    )
    feature = problem.schema.features[0]
    if feature.kind == "category":
        raise ValueError(
            "x is an unordered category, which has no thresholds; use best_split or split_gain, "
            "or make it an ordered categorical."
        )
    thresholds, gains, n_left = gain_profile(problem, settings)
    columns = {"threshold": decode_thresholds(feature, thresholds), "gain": gains, "n_left": n_left}
    return SplitProfile(columns, feature.name)


def _prepare(
    encoded: tuple[Columns, Schema],
    y: Any,
    criterion: str | None,
    weight: Any,
    min_leaf: int | float,
    **member: Any,
) -> tuple[Problem, Settings]:
    if criterion is None:
        # As for hb.rpart's response, bare digits are labels.
        kind = "number" if y is None else reread_numbers(read_columns(y, "y")[0][0], True).kind
        criterion = "gini" if kind in (*CATEGORICAL, "boolean") else "squared_error"
    one_of("criterion", criterion, [*FOR_NUMBERS, *FOR_CLASSES])
    is_class = criterion in FOR_CLASSES
    make: Any = DecisionTreeClassifier if is_class else partial(DecisionTreeRegressor, **member)
    stump = make(
        criterion=criterion, max_depth=1, min_samples_leaf=min_leaf, regularize_levels=False
    )
    return stump._prepare_encoded(*encoded, y, weight)


def _encode_cut(cuts: list[Any], feature: Feature) -> NDArray[np.float64]:
    """Encode thresholds or levels as the feature's values are encoded."""
    if cuts and isinstance(cuts[0], np.datetime64):  # It has no time zone, and stands for UTC.
        feature = replace(feature, timezone=None)
    wanted = "made of levels of x" if feature.levels else f"a {feature.kind}, as x holds"
    column = np.fromiter(cuts, object, len(cuts))[:, None]
    try:
        matrix = encode_for_predict(column, Schema((feature,), named=False))
    except (TypeError, ValueError) as error:
        raise invalid("cut", cuts, wanted) from error
    values = column_values(matrix, 0)
    if np.isnan(values).any():
        raise invalid("cut", cuts, wanted)
    return values
