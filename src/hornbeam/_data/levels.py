"""Categorical features, and their levels at fit time."""

from __future__ import annotations

from collections.abc import Sequence
from operator import lt
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam._data.column import Column, to_numbers
from hornbeam._data.factorize import factorize, factorize_objects
from hornbeam._data.labels import labels_of
from hornbeam._data.schema import CATEGORICAL, TEMPORAL, Feature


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
    if not column.declared and all(map(lt, labels, labels[1:])):
        levels, codes = tuple(labels), np.arange(len(labels))
    else:
        levels, codes = _merge_equal(labels, sort=not column.declared)
    return recode(column, codes, len(levels)), Feature(name, column.kind, levels)


def _merge_equal(labels: Sequence[Any], sort: bool) -> tuple[tuple[Any, ...], NDArray[Any]]:
    """Return the distinct labels and the code of each: 1 and "1", say, may have become equal."""
    if not sort:
        codes, distinct = factorize_objects(labels)
        return tuple(distinct), codes
    order = np.array(sorted(range(len(labels)), key=labels.__getitem__))
    ranked = np.fromiter(labels, object, len(labels))[order]
    is_new = np.append(True, ranked[1:] != ranked[:-1])
    codes = np.empty_like(order)
    codes[order] = np.cumsum(is_new) - 1
    return tuple(ranked[is_new].tolist()), codes


def recode(column: Column, codes: NDArray[Any], n_levels: int) -> NDArray[Any]:
    """Return the code of each row's label, with NaN where it is -1 or the row is missing."""
    table: NDArray[Any]
    if codes.min(initial=0) < 0 or column.values.min(initial=0) < 0:
        # The last entry serves the missing rows. float32 counts exactly up to 2**24.
        table = np.append(codes, -1).astype(np.float32 if n_levels < 2**24 else np.float64)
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
