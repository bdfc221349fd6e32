"""The left side of a formula, in the training data and in new rows."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam._data.column import Column, to_numbers
from hornbeam._data.parsing import reread_numbers
from hornbeam._data.tables import Selection, is_dask, read_columns, to_table
from hornbeam._data.target_names import target_names
from hornbeam._tree.model import Model
from hornbeam._tree.schema import NUMERIC

Rows = NDArray[np.bool_]

# What the left side of a formula may apply to a column, and the numbers that each is defined for.
TRANSFORMS = {"log": (np.log, "above 0"), "sqrt": (np.sqrt, "of at least 0")}


def transformed(column: Column, function: str, name: str, rows: Rows) -> Column:
    """Return a function of the response. Where it is undefined, R would drop the row."""
    transform, domain = TRANSFORMS[function]
    if column.kind not in NUMERIC:
        raise ValueError(f"{name} needs a column of numbers; convert it, or leave out {function}.")
    given = to_numbers(column, name, exact=False).astype(np.float64)
    with np.errstate(divide="ignore", invalid="ignore"):
        values = transform(given)
    if (unfit := rows & ~np.isfinite(values)).any():
        raise ValueError(
            f"{name} needs finite numbers {domain}, got {given[unfit][0]} in row {unfit.argmax()}; "
            "leave such rows out with subset, or add another transform to data as a column."
        )
    return Column(values)


def response_for(X: Any, y: Any, model: Model) -> Any:
    """Return the targets of new rows: for a model that follows R, on the scale of its formula.

    Without ``y`` they come from the frame ``X``, if it has any.
    """
    names = model.response.names
    if not (model.compat and names):
        return y
    function, _, inner = names[0].removesuffix(")").partition("(")
    if y is not None and (function not in TRANSFORMS or not inner or target_names(y) == names):
        return y
    if (own := _columns_in(X, names)) is not None:
        return Selection(own, "y", list(names)) if y is None else y
    raw = _columns_in(X, [inner]) if function in TRANSFORMS else None
    if raw is not None:
        computed = transformed(raw[0], function, names[0], ~raw[0].is_missing())
        # Neither a name nor the values tell the scale of y: np.log keeps the name of a Series.
        if y is None or _holds(y, raw[0]) or _holds(y, computed):
            return Selection([computed], "y", list(names))
    if y is None:
        return None
    raise ValueError(
        f"This model predicts {names[0]}, and y could be on either scale. Pass a frame X whose "
        f"column {inner!r} is y, or pass y as a Series of {function} values named {names[0]!r}."
    )


def _columns_in(X: Any, names: Sequence[str]) -> list[Column] | None:
    """Return these columns, if X is a frame that has them and the first has a value."""
    if not hasattr(type(X), "columns") or is_dask(X):
        return None
    frame = to_table(X, "X")
    labels = list(map(str, frame.labels or ()))
    if not set(names) <= set(labels):
        return None
    found = frame.columns([labels.index(name) for name in names])
    columns = [reread_numbers(column, in_frame=True) for column in found]
    return None if columns[0].is_missing().all() else columns


def _holds(y: Any, column: Column) -> bool:
    """Return whether y has the numbers of a column, to the precision of float32."""
    given, *others = (reread_numbers(c, in_frame=True) for c in read_columns(y, "y")[0])
    if others or given.kind not in NUMERIC or len(given.values) != len(column.values):
        return False
    found, wanted = (to_numbers(c, "y", exact=False) for c in (given, column))
    return np.allclose(found, wanted, rtol=1e-6, atol=0, equal_nan=True)


def with_a_response(kept: NDArray[np.bool_], y: Any, weight: Any) -> tuple[Any, Any, Any]:
    """Leave out the rows that miss the response too, as R does. Return those left, and theirs."""
    columns = [reread_numbers(column, in_frame=True) for column in read_columns(y, "y")[0]]
    if len(columns[0].values) != len(kept):
        return np.ones_like(kept), y, weight  # Reading them reports that.
    for column in columns:
        kept = kept & ~column.is_missing()
    if kept.all():
        return kept, y, weight
    if not kept.any():
        raise ValueError("y is missing in every row; give rows that have a response.")
    if np.shape(weight) == kept.shape:
        weight = np.asarray(weight)[kept]
    y = Selection([column.take(kept) for column in columns], "y", list(range(len(columns))))
    return kept, y, weight
