"""R's ``rpart`` call, translated to one of the two estimators."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from hornbeam._api.checks import in_order, invalid, is_real
from hornbeam._api.classifier import DecisionTreeClassifier
from hornbeam._api.formula import Formula, parse_formula
from hornbeam._api.load import Estimator
from hornbeam._api.options import RpartMethod, Splitter
from hornbeam._api.regressor import DecisionTreeRegressor
from hornbeam._api.response import TRANSFORMS, transformed
from hornbeam._api.rpart_control import (
    DEFAULT_DEPTH,
    METHODS,
    abbreviated,
    fold_count,
    merge_controls,
    translate,
)
from hornbeam._data.caller import warn
from hornbeam._data.column import Column, to_numbers
from hornbeam._data.levels import as_categorical
from hornbeam._data.limits import check_shape
from hornbeam._data.parsing import reread, reread_feature, reread_numbers
from hornbeam._data.tables import Frame, Selection, read_columns, to_table
from hornbeam._data.targets import encode_weights
from hornbeam._tree.schema import CATEGORICAL, NUMERIC

Rows = NDArray[np.bool_]

# A category of more levels than this is an identifier if most rows are alone in theirs.
_MOST_LEVELS = 50
_R_NAMES = (
    "In this call of rpart, y is the left side of {!r} and X the right; priors and loss_matrix "
    "come from parms, feature_costs is cost, and cv is xval."
)


def rpart(
    formula: str,
    data: Any,
    weights: Any = None,
    subset: Any = None,
    *,
    method: RpartMethod | None = None,
    parms: dict[str, Any] | None = None,
    cost: Any = None,
    control: dict[str, Any] | None = None,
    minsplit: float | None = None,
    minbucket: float | None = None,
    cp: float = 0.01,
    maxcompete: int = 4,
    maxsurrogate: int = 5,
    usesurrogate: int = 2,
    xval: Any = 10,
    surrogatestyle: int = 0,
    maxdepth: int | None = None,
    min_events_leaf: int = 0,
    splitter: Splitter = "best",
    smoothing: float | Literal["cv"] = 0.0,
    random_state: Any = None,
    n_jobs: int | None = None,
    verbose: bool = False,
) -> Estimator:
    """Fit a tree as R's ``rpart`` does, with its names, defaults and conventions.

    Rows that miss the response are dropped, and the reports say how many. So are rows that miss
    every predictor, unless there are weights. An identifier (a predictor of over 50 levels, with
    most rows alone in theirs) is left out, with a warning.

    Parameters
    ----------
    formula : str
        Names columns and evaluates nothing: ``"y ~ ."``, ``"y ~ a + b"``, ``"y ~ . - c"``, with
        backticks around unusual names. The left side may be ``cbind(exposure, events)`` or
        ``Surv(time, status)``, or else ``log(y)`` or ``sqrt(y)``, which the tree then predicts.
        On either side, ``factor(x)`` and ``as.factor(x)`` make a column's values its levels.
    data : pandas, polars or pyarrow data frame
        Text that holds numbers or ISO 8601 dates is read as such, in the response too.
    weights : array-like or str, optional
        One case weight per row, or the name of a column of them.
    subset : array-like of bool or str, optional
        The rows to use, or the name of a column that marks them.
    method : {"anova", "class", "poisson", "exp"}, optional
        By default "class" for a response of labels, "poisson" for ``cbind``, "exp"
        for ``Surv``, and otherwise "anova".
    parms : dict, optional
        For "class": ``prior``, ``loss`` (rows are the truth), both in the order of the response's
        levels, and ``split`` ("gini" or "information"). For "poisson" and "exp": ``shrink``, and
        the held-out error ``method`` ("deviance" or "sqrt").
    cost : array-like or dict, optional
        A positive divisor of each predictor's improvements, in the formula's order or by name.
    control : dict, optional
        Any of the nine controls below. It overrides the keywords.
    minsplit, minbucket : int, optional
        Fewest rows in a node that is split, and on each side of a split. By default 20 and a
        third of `minsplit`; `minbucket` alone sets `minsplit` to three times itself.
    cp : float, default=0.01
        Price of a split, as a share of the root's risk.
    maxcompete, maxsurrogate : int, default=4 and 5
        Runner-up and surrogate splits kept per node.
    usesurrogate : {0, 1, 2}, default=2
        A row that misses a split's predictor stays at the node (0), follows the surrogates (1),
        or follows them and failing that the majority (2).
    xval : int or array-like, default=10
        Number of folds, 0 for no cross-validation, or one fold label per row.
    surrogatestyle : {0, 1}, default=0
        Whether a surrogate's agreement is a share of all rows, or of those that have its value.
    maxdepth : int, optional
        Nodes at this depth are leaves. By default 30, with a warning if that cuts a branch short.
    min_events_leaf, splitter, smoothing, random_state, n_jobs, verbose
        As in the estimators. The folds are the same in every call unless `random_state` differs.

    Returns
    -------
    DecisionTreeClassifier or DecisionTreeRegressor
        Fitted, with ``compat`` set. Cross-validation fills `cp_table` and prunes nothing.

    Examples
    --------
    >>> import pandas as pd
    >>> frame = pd.DataFrame({"x": range(40), "y": ["a"] * 20 + ["b"] * 20})
    >>> rpart("y ~ x", frame).get_n_leaves()
    2
    """
    sizes = {"minsplit": minsplit, "minbucket": minbucket, "maxdepth": maxdepth, "cp": cp}
    kept = {"maxcompete": maxcompete, "maxsurrogate": maxsurrogate, "xval": xval}
    styles = {"usesurrogate": usesurrogate, "surrogatestyle": surrogatestyle}
    controls = merge_controls(sizes | kept | styles, control)
    frame = _frame(data)
    terms = parse_formula(formula, list(map(str, frame.labels)))
    kind = None if method is None else abbreviated("method", method, METHODS)
    response = _read_response(frame, terms, kind == "class" or terms.function == "factor")
    kind = _method(kind, terms, response)
    predictors = _read_predictors(frame, terms)
    chosen = _subset(subset, frame)
    rows = _complete_rows(frame, terms, response, predictors, chosen, weights is not None)
    names = [str(frame.labels[j]) for j in terms.response]
    if terms.function in TRANSFORMS:
        names = [f"{terms.function}({names[0]})"]
        response = [transformed(response[0], terms.function, names[0], rows)]
    if not rows.all():
        response = [column.take(rows) for column in response]
        predictors = {name: column.take(rows) for name, column in predictors.items()}
    left_out = _identifiers(predictors)
    kept_names = [name for name in predictors if name not in left_out]
    X = Selection([predictors[name] for name in kept_names], "X", kept_names)
    y = Selection(response, "y", names)
    model = (DecisionTreeClassifier if kind == "class" else DecisionTreeRegressor)(
        **translate(kind, parms, controls),
        categorical_features=_unordered_factors(frame, terms, X) or "from_dtype",
        cv=_folds(controls["xval"], rows, chosen),
        feature_costs=_costs(cost, list(predictors), kept_names),
        splitter=splitter,
        smoothing=smoothing,
        random_state=random_state,
        n_jobs=n_jobs,
        verbose=verbose,
    )
    if kind in ("poisson", "exp"):
        model.set_params(min_events_leaf=min_events_leaf)
    elif min_events_leaf != 0:
        raise invalid("min_events_leaf", min_events_leaf, "0 unless method is 'poisson' or 'exp'")
    weights = None if weights is None else _weights(weights, frame, rows)
    try:
        model.fit(X, y, weights)
    except ValueError as error:
        error.add_note(_R_NAMES.format(formula))
        raise
    n_dropped = int(np.count_nonzero(chosen & ~rows))
    model._model = replace(model._model, n_dropped=n_dropped, left_out=left_out)
    if controls["maxdepth"] is None:
        _warn_if_cut_short(model)
    return model


def _frame(data: Any) -> Frame:
    frame = to_table(data, "data")
    if not isinstance(frame, Frame):
        raise TypeError(
            f"data must be a pandas, polars or pyarrow data frame, got a {type(data).__name__}; "
            "wrap it in one, or pass arrays to DecisionTreeClassifier or DecisionTreeRegressor."
        )
    check_shape(frame.shape, fitting=False)
    return frame


def _read_response(frame: Frame, terms: Formula, as_labels: bool) -> list[Column]:
    columns = zip(terms.response, frame.columns(terms.response), strict=True)
    if as_labels:  # Any text will do for labels.
        return [reread_numbers(column, in_frame=True) for _, column in columns]
    return [reread(column, frame.describe(j), in_frame=True) for j, column in columns]


def _read_predictors(frame: Frame, terms: Formula) -> dict[str, Column]:
    """Read each predictor once, from all rows: those that are dropped may hold its only marker."""
    predictors, factors = {}, set(terms.factors)
    for j, column in zip(terms.predictors, frame.columns(terms.predictors), strict=True):
        if j in factors:
            column = as_categorical(reread_numbers(column, in_frame=True))
        else:
            column = reread_feature(column, frame.describe(j), in_frame=True)
        predictors[str(frame.labels[j])] = column._replace(is_text=False)
    return predictors


def _unordered_factors(frame: Frame, terms: Formula, X: Selection) -> list[str]:
    """Return ``categorical_features``, so that another fit of the estimator has these factors."""
    named = {str(frame.labels[j]) for j in terms.factors}
    kept = zip(X.labels or (), X.data, strict=True)
    return [name for name, c in kept if name in named and c.kind == "category" and not c.is_enum]


def _identifiers(predictors: dict[str, Column]) -> tuple[str, ...]:
    """Return the names of the predictors to leave out, and warn of them."""
    left_out = tuple(name for name, column in predictors.items() if _is_identifier(column))
    reason = (
        f"{', '.join(map(repr, left_out))}: with over {_MOST_LEVELS} levels and most rows alone in "
        "theirs, such a column would win every split and tell nothing about new rows."
    )
    if len(left_out) == len(predictors):
        raise ValueError(f"Every predictor is an identifier, {reason} Name another predictor.")
    if left_out:
        warn(f"Left out as an identifier, {reason} Subtract it in the formula to silence this.")
    return left_out


def _is_identifier(column: Column) -> bool:
    # To R an Enum is an ordered factor, whose thresholds cannot single out rows.
    if column.kind != "category" or column.is_enum or len(column.labels) <= _MOST_LEVELS:
        return False
    counts = column.count_labels()
    return bool(np.count_nonzero(counts) > _MOST_LEVELS and 2 * (counts == 1).sum() > counts.sum())


def _costs(cost: Any, names: list[str], kept: list[str]) -> Any:
    """Return ``feature_costs``: the costs of the predictors that are kept."""
    if len(kept) == len(names) or cost is None:
        return cost
    if hasattr(cost, "items"):
        cost = in_order("cost", cost, names, 1.0)
    if np.shape(cost) != (len(names),):
        raise invalid("cost", cost, f"one number for each of the {len(names)} predictors")
    return np.asarray(cost)[np.isin(names, kept)]


def _method(name: str | None, terms: Formula, response: list[Column]) -> str:
    is_pair = len(response) == 2
    if name is None:
        if is_pair:
            return "exp" if terms.function == "Surv" else "poisson"
        return "class" if terms.function == "factor" or response[0].kind in CATEGORICAL else "anova"
    if name != "class" and terms.function == "factor":
        raise ValueError(f"method={name!r} needs numbers; leave out the factor() on the left.")
    if name == "exp" and not is_pair:
        raise ValueError("method='exp' needs Surv(time, status) on the left of the formula.")
    if name in ("anova", "class") and is_pair:
        raise ValueError(
            f"method={name!r} needs one column on the left of the formula, not "
            f"{terms.function}(); use method='poisson' or 'exp'."
        )
    return name


def _per_row(name: str, value: Any, frame: Frame, kinds: tuple[str, ...], wanted: str) -> Column:
    """Read an argument that is a vector, or the name of a column."""
    if isinstance(value, str) and value in frame.labels:
        columns, flat = list(frame.columns([frame.labels.index(value)])), True
    elif isinstance(value, str) or is_real(value):
        flat = False
    else:
        columns, flat = read_columns(value, name)
    if flat and kinds == NUMERIC:
        columns = [reread_numbers(columns[0], in_frame=False)]
    if not flat or columns[0].kind not in kinds or len(columns[0].values) != frame.shape[0]:
        wanted = f"{wanted} for each of the {frame.shape[0]} rows of data, or such a column's name"
        raise invalid(name, value, wanted)
    return columns[0]


def _subset(subset: Any, frame: Frame) -> Rows:
    if subset is None:
        return np.ones(frame.shape[0], bool)
    column = _per_row("subset", subset, frame, ("boolean",), "a boolean")
    return column.values & ~column.is_missing()


def _weights(weights: Any, frame: Frame, rows: Rows) -> NDArray[np.float64] | None:
    column = _per_row("weights", weights, frame, NUMERIC, "a number")
    # Rows that are left out may hold anything, and errors should count rows as the user does.
    given = np.where(rows, to_numbers(column, "weights", exact=False), 0)
    checked = encode_weights(given, len(rows), "weights")
    return None if checked is None else checked[rows]


def _complete_rows(
    frame: Frame,
    terms: Formula,
    response: list[Column],
    predictors: dict[str, Column],
    chosen: Rows,
    weighted: bool,
) -> Rows:
    """Return the chosen rows that R would keep."""
    rows = chosen.copy()
    for column in response:
        rows &= ~column.is_missing()
    if not weighted:
        # To R, a row is not empty if it has a weight, or a column that the formula subtracts.
        empty = rows.copy()
        for column in predictors.values():
            if not empty.any():
                break
            empty &= column.is_missing()
        for position in terms.removed if empty.any() else ():
            with suppress(TypeError):  # Being unusable is a reason to subtract it.
                empty &= next(frame.columns([position])).is_missing()
        rows &= ~empty
    if not rows.any():
        raise ValueError(
            f"None of the {np.count_nonzero(chosen)} rows of data to be used has both a response "
            "and a predictor, so there is nothing to fit."
        )
    return rows


def _folds(xval: Any, rows: Rows, chosen: Rows) -> Any:
    """Return ``cv``. Fold labels may cover all rows, those of the subset, or those kept."""
    if isinstance(xval, str) or not np.iterable(xval):
        return fold_count(xval)
    labels = np.array(xval)
    for covered in (rows, rows[chosen], rows[rows]):
        if labels.shape == covered.shape:
            return labels[covered]
    raise invalid("xval", xval, f"a number of folds, or a label for each of the {len(rows)} rows")


def _warn_if_cut_short(model: Estimator) -> None:
    tree = model.tree_
    big_enough = tree.n_node_samples >= max(model.min_samples_split, 2 * model.min_samples_leaf)
    worth_it = tree.risk > max(model.cp, 0) * tree.risk[0]
    if (big_enough & worth_it & (tree.depth == DEFAULT_DEPTH)).any():
        warn(
            f"The tree reached R's depth limit of {DEFAULT_DEPTH} with nodes left to split. Pass a "
            f"larger maxdepth to grow them, or maxdepth={DEFAULT_DEPTH} to silence this."
        )
