"""Functions that refit an estimator on parts of the data."""

from __future__ import annotations

from dataclasses import replace
from math import inf, sqrt
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from hornbeam._api.checks import draw_seed, invalid, numbers, one_of, whole
from hornbeam._api.estimator import BaseDecisionTree
from hornbeam._api.response import response_for
from hornbeam._data.decoding import decode_outputs, decode_thresholds
from hornbeam._data.features import fitted_columns
from hornbeam._fit.bootstrap import bootstrap_trees
from hornbeam._fit.fit import fit_model
from hornbeam._fit.held_out import held_out
from hornbeam._fit.problem import Fold
from hornbeam._tree.model import Model
from hornbeam._tree.schema import Feature
from hornbeam._tree.tree import Tree

if TYPE_CHECKING:
    from hornbeam._views.tables.table import Table

_PERCENTILES = (5, 50, 95)


def cv_predict(
    model: BaseDecisionTree,
    X: Any,
    y: Any,
    *,
    cp: Any = None,
    cv: Any = None,
    sample_weight: Any = None,
    groups: Any = None,
    method: Literal["predict", "predict_proba"] = "predict",
) -> NDArray[Any]:
    """Predict each row by trees that were grown without it, like R's ``xpred.rpart``.

    Each fold is grown once, whatever the number of sizes.

    Parameters
    ----------
    model : DecisionTreeRegressor or DecisionTreeClassifier
        Its parameters are used. It need not be fitted, and is left unchanged.
    X, y, sample_weight, groups
        As for `fit`. A fitted model reads each column as the kind that it was at fit, and if the
        columns were named, a frame's others are ignored.
    cp : float or list of float, optional
        Where to prune. By default, one value within each row of the ``cp_table`` that a fit with
        ``select=None`` gives, provided that the result takes at most 2 GiB.
    cv : optional
        As the estimators' parameter, but every row must be held out exactly once. The default is
        the model's `cv`, or else 10.
    method : {"predict", "predict_proba"}

    Returns
    -------
    ndarray of shape (n_rows, n_cp)
        Several outputs add an axis, and so do probabilities, last. A single `cp` drops its axis.

    Examples
    --------
    >>> from hornbeam import DecisionTreeRegressor
    >>> cv_predict(DecisionTreeRegressor(), [[1], [2], [8], [9]], [1, 2, 8, 9], cp=0, cv=4)
    array([2., 1., 9., 8.])
    """
    _check_estimator(model)
    one_of("method", method, [m for m in ("predict", "predict_proba") if hasattr(model, m)])
    problem, settings = model._prepare(*_as_at_fit(model, X, y), sample_weight)
    prices = None if cp is None else _prices(cp, -inf if settings.compat else 0.0)
    cv = next(choice for choice in (cv, model.cv, 10) if choice is not None)
    whole_rows = replace(settings, has_counts=False)
    folds = model._folds(cv, problem, whole_rows, X, y, groups)
    _check_partition(folds, len(problem.y))

    def results_of(tree: Tree) -> NDArray[Any]:
        if method == "predict_proba":
            return tree.value
        classes = problem.response.classes
        return decode_outputs(classes, tree.label) if classes else tree.value[..., 0]

    if len(settings.smoothings) > 1:
        settings.smoothings = (fit_model(problem, settings, folds, model.select).smoothing,)
    result = held_out(problem, settings, folds, prices, results_of)
    if result.shape[2] == 1:
        result = result[:, :, 0]
    return result[:, 0] if cp is not None and np.ndim(cp) == 0 else result


def stability(
    model: BaseDecisionTree,
    X: Any,
    y: Any,
    *,
    sample_weight: Any = None,
    groups: Any = None,
    n_trees: int = 100,
    random_state: Any = 0,
) -> Table:
    """Refit on bootstrap samples, and report how much the tree's splits depend on the sample.

    Parameters
    ----------
    model : DecisionTreeRegressor or DecisionTreeClassifier
        Its parameters are used. If it was pruned or sized by `cv`, every tree is pruned at the
        `cp` of that size. It need not be fitted, and is left unchanged.
    X, y, sample_weight, groups
        As for `cv_predict`. The groups serve only the folds that size an unfitted model.
    n_trees : int, default=100
    random_state : int, RandomState, Generator or None, default=0
        Seeds the samples.

    Returns
    -------
    Table
        One row per feature, the most used first. ``used`` and ``at_root`` are the shares of trees
        that split on it anywhere and at the root. ``threshold_5``, ``threshold_50`` and
        ``threshold_95`` are percentiles, over trees, of the threshold of its split of largest gain.
        They are NaN for a feature that is unused or splits by subsets of levels.
    """
    from hornbeam._views.tables.table import Table

    _check_estimator(model)
    n_trees, seed = whole("n_trees", n_trees, 1), draw_seed(random_state)
    problem, settings = model._prepare(*_as_at_fit(model, X, y), sample_weight)
    fitted = getattr(model, "_model", None)
    if fitted is None and model.cv is not None:
        folds = model._folds(model.cv, problem, settings, X, y, groups)
        fitted = fit_model(problem, settings, folds, model.select) if folds else None
    if fitted is not None:
        settings.cp = _cp_of_size(fitted, settings.cp)
    settings.smoothings = (0.0,)  # It moves no split.
    features = problem.schema.features
    used, at_root = np.zeros((2, len(features)))
    thresholds = np.full((len(features), n_trees), np.nan)
    for number, tree in enumerate(bootstrap_trees(problem, settings, n_trees, seed)):
        nodes = _strongest_splits(tree)
        used[tree.feature[nodes]] += 1
        at_root += np.arange(len(features)) == tree.feature[0]
        thresholds[tree.feature[nodes], number] = tree.threshold[nodes]
    order = np.lexsort((-at_root, -used))
    dtype = float if problem.schema.numeric else object
    spreads = np.array([_spread(features[j], thresholds[j]) for j in order], dtype)
    return Table(
        {
            "feature": [features[j].name for j in order],
            "used": used[order] / n_trees,
            "at_root": at_root[order] / n_trees,
            **{f"threshold_{p}": spreads[:, k] for k, p in enumerate(_PERCENTILES)},
        }
    )


def _check_estimator(model: object) -> None:
    if not isinstance(model, BaseDecisionTree):
        raise invalid("model", model, "a hornbeam DecisionTreeRegressor or DecisionTreeClassifier")


def _as_at_fit(model: BaseDecisionTree, X: Any, y: Any) -> tuple[Any, Any]:
    if not hasattr(model, "_model"):
        return X, y
    # After hb.rpart it is natural to pass the whole frame, which holds the response too.
    return fitted_columns(X, model._model.schema), response_for(X, y, model._model)


def _prices(cp: Any, least: float) -> NDArray[np.float64]:
    wanted = f"a finite number of at least {least}, or a list of them"
    prices = np.atleast_1d(numbers("cp", cp, wanted))
    if prices.ndim != 1 or len(prices) == 0 or prices.min() < least:
        raise invalid("cp", cp, wanted)
    return prices


def _check_partition(folds: list[Fold], n_rows: int) -> None:
    tests = np.concatenate([np.empty(0, np.intp), *(fold.test for fold in folds)])
    times = np.bincount(tests, minlength=n_rows)
    if (times != 1).any():
        row = np.argmax(times != 1)
        raise ValueError(
            f"cv_predict needs each row held out once, but cv holds out row {row} {times[row]} "
            "times; use a number of folds or fold labels, on two rows or more."
        )


def _cp_of_size(model: Model, least: float) -> float:
    """Return a cp in the middle of the range that gives the model's size, and at least `least`."""
    path = model.path
    row = int(np.searchsorted(path.n_splits, model.tree.n_leaves - 1, "right")) - 1
    if not path.cp[row] > max(least, 0.0):
        return least
    return sqrt(path.cp[row] * (path.cp[row - 1] if row else 1.0))


def _strongest_splits(tree: Tree) -> NDArray[np.int64]:
    """Return, for each feature in use, the node at which it gains most."""
    inner = np.flatnonzero(~tree.is_leaf)
    ranked = inner[np.argsort(-tree.splits.gain[tree.split_start[inner]], kind="stable")]
    return ranked[np.unique(tree.feature[ranked], return_index=True)[1]]


def _spread(feature: Feature, thresholds: NDArray[np.float64]) -> list[Any]:
    # An infinite threshold is the split "is missing", which has no place on the feature's scale.
    finite = thresholds[np.isfinite(thresholds)]
    if len(finite) == 0:
        return [np.nan] * len(_PERCENTILES)
    return list(decode_thresholds(feature, np.percentile(finite, _PERCENTILES, method="nearest")))
