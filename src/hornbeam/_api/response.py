"""The left side of a formula, in the training data and in new rows."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam._data.column import Column, to_numbers
from hornbeam._data.parsing import reread_numbers
from hornbeam._data.tables import Selection, is_dask, read_columns, to_table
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


def response_in(X: Any, model: Model) -> Selection | None:
    """Return the response of a model that follows R, if a frame holds it in any row."""
    names = model.response.names
    if not (model.compat and names and hasattr(type(X), "columns")) or is_dask(X):
        return None
    frame = to_table(X, "X")
    labels = list(map(str, frame.labels or ()))
    function, _, inner = names[0].removesuffix(")").partition("(")
    is_computed = names[0] not in labels and function in TRANSFORMS
    if not set(wanted := [inner] if is_computed else names) <= set(labels):
        return None
    found = frame.columns([labels.index(name) for name in wanted])
    columns = [reread_numbers(column, in_frame=True) for column in found]
    if (is_missing := columns[0].is_missing()).all():
        return None
    if is_computed:
        columns = [transformed(columns[0], function, names[0], ~is_missing)]
    return Selection(columns, "y", list(names))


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
