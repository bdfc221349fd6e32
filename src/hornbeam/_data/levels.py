"""Categorical features, and their levels at fit time."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam._data.arrays import as_objects
from hornbeam._data.column import Column, to_numbers
from hornbeam._data.factorize import factorize, rank_labels
from hornbeam._data.labels import labels_of
from hornbeam._kernels.encode.distinct import factorize_objects
from hornbeam._tree.schema import CATEGORICAL, TEMPORAL, Feature


def as_categorical(column: Column) -> Column:
    """Return any column as a categorical one, with a label for each distinct value."""
    if column.kind in CATEGORICAL:
        return column
    present = ~column.is_missing()
    distinct, found = factorize(column.values[present])
    codes = np.full(len(present), -1, np.int32)
    codes[present] = found
    # tolist would turn nanoseconds into integers.
    labels = list(distinct) if column.kind in TEMPORAL else distinct.tolist()
    return Column(codes, "category", labels=labels)


def learn_levels(column: Column, name: str) -> tuple[NDArray[Any], Feature]:
    """Return a categorical column's codes and its feature. Undeclared levels are sorted."""
    labels = labels_of(column)
    # Labels such as 1 and "1" may have become equal.
    codes, levels = (
        factorize_objects(as_objects(labels)) if column.declared else rank_labels(labels)
    )
    return recode(column, codes, len(levels)), Feature(name, column.kind, tuple(levels))


def recode(column: Column, codes: NDArray[Any], n_levels: int) -> NDArray[Any]:
    """Return the code of each row's label, with NaN where it is -1 or the row is missing."""
    table: NDArray[Any]
    if codes.min(initial=0) < 0 or column.values.min(initial=0) < 0:
        # The last entry serves the missing rows. float32 counts exactly up to 2**24.
        dtype = np.float32 if n_levels < 2**24 else np.float64
        table = np.concatenate((codes, [-1]), dtype=dtype)
        table[table < 0] = np.nan
    elif (codes == np.arange(len(codes))).all():
        return column.values
    else:
        table = codes.astype(np.min_scalar_type(n_levels))
    return table.take(column.values)


def label_values(column: Column) -> NDArray[np.float64] | None:
    """Return the numbers that label the rows of a categorical column; None if any is text."""
    labels = labels_of(column)
    if any(isinstance(label, str) for label in labels):
        return None
    values = to_numbers(Column(np.array([*labels, np.nan], object)), "A label", exact=False)
    return values[column.values]
