"""Rows that carry their own names: dicts, pandas Series, named tuples and NumPy's records."""

from __future__ import annotations

from collections.abc import Mapping, Sequence, Sized
from contextlib import suppress
from itertools import chain
from operator import itemgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam._data.names import find_names
from hornbeam._tree.schema import Feature, Schema


def has_names(row: Any) -> bool:
    """Return whether this is a row whose values have keys."""
    if hasattr(type(row), "keys"):
        return getattr(row, "ndim", 1) == 1
    return hasattr(type(row), "_asdict") or _is_record(row)


def _is_record(row: Any) -> bool:
    """Whether this is an item of a structured array. That of a masked one is no `np.void`."""
    return (isinstance(row, np.void) or type(row).__name__ == "mvoid") and bool(row.dtype.names)


def is_vector(value: Any) -> bool:
    """Return whether this is a sequence of values, where one value might stand."""
    if isinstance(value, (float, int, str, bytes, dict)):
        return False
    return isinstance(value, Sized) and getattr(value, "ndim", 1) > 0


def in_feature_order(rows: Sequence[Any], schema: Schema, name: str) -> NDArray[np.object_] | None:
    """Return the rows as a matrix of objects, or None if their keys only stand for positions."""
    shape = len(rows), len(schema.features)
    if not rows:
        return np.empty(shape, object)
    if set(map(type, rows)) == {dict} and shape[1] > 1:  # One name would give no tuples.
        with suppress(KeyError):
            cells = chain.from_iterable(map(itemgetter(*schema.names), rows))
            return np.fromiter(cells, object).reshape(shape)
    ordered = [
        values_by_name(row, schema, name if len(rows) == 1 else f"Row {i} of {name}")
        for i, row in enumerate(rows)
    ]
    if all(values is None for values in ordered):
        return None
    if None in ordered:
        raise ValueError(f"Only some rows of {name} name the features; name them in all or none.")
    return np.fromiter(chain.from_iterable(filter(None, ordered)), object).reshape(shape)


def columns_of(rows: Sequence[Any], name: str) -> dict[str, NDArray[np.object_]]:
    """Return a list of dicts as a column for each key, which every row must have."""
    keys = dict.fromkeys(chain.from_iterable(filter(has_names, rows)))
    schema = Schema(tuple(Feature(str(key)) for key in keys), named=True)
    cells = in_feature_order(rows, schema, name)
    assert cells is not None
    return dict(zip(schema.names, cells.T, strict=True))


def values_by_name(row: Any, schema: Schema, what: str) -> list[Any] | None:
    """Return a row's value of each feature, or None if it has no names that could be theirs."""
    if type(row) is dict:  # A subclass might make up the values that it lacks.
        try:
            return [row[name] for name in schema.names]
        except KeyError:
            pass
    if not has_names(row):
        return None
    keys, values = _keys_and_values(row)
    if not isinstance(row, Mapping) and not set(schema.names) <= set(map(str, keys)):
        # A tuple's fields must be identifiers, so they cannot spell every name.
        is_positional = isinstance(row, tuple) or keys == list(range(len(keys)))
        if is_positional or not schema.named:
            return None
    fix = " Give None where a value is missing."
    if not schema.named:
        fix = " The tree was fitted without names; pass a list of rows, or set feature_names_in_."
    elif not isinstance(row, Mapping) and hasattr(row, "to_frame"):
        fix = f" A Series is one row; for a single column, pass {what}.to_frame()."
    return [values[j] for j in find_names(keys, schema.names, what, fix)]


def _keys_and_values(row: Any) -> tuple[list[Any], Sequence[Any]]:
    if _is_record(row):
        return list(row.dtype.names), [row[field] for field in row.dtype.names]
    if hasattr(type(row), "_asdict"):
        row = row._asdict()
    if isinstance(row, Mapping):
        return list(row), list(row.values())
    return list(row.keys()), list(row)  # A Series and a row of sqlite3 iterate over their values.
