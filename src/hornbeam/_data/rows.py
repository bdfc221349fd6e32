"""New rows that carry their own names: dicts, pandas Series and named tuples."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import chain
from reprlib import repr as brief
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam._tree.schema import Schema


def has_names(row: Any) -> bool:
    """Return whether this is a row whose values have keys."""
    if hasattr(type(row), "items"):
        return row.ndim == 1 if hasattr(type(row), "ndim") else isinstance(row, Mapping)
    return hasattr(type(row), "_asdict")


def in_feature_order(rows: Sequence[Any], schema: Schema, name: str) -> NDArray[np.object_] | None:
    """Return the rows as a matrix of objects, or None if their keys only stand for positions."""
    ordered = [_values_by_name(row, schema, name) for row in rows]
    if all(values is None for values in ordered):
        return None
    if None in ordered:
        raise ValueError(f"Only some rows of {name} name the features; name them in all or none.")
    shape = len(rows), len(schema.features)
    return np.fromiter(chain.from_iterable(filter(None, ordered)), object).reshape(shape)


def _values_by_name(row: Any, schema: Schema, name: str) -> list[Any] | None:
    if not has_names(row):
        return None
    items = (row._asdict() if hasattr(type(row), "_asdict") else row).items()
    values = {str(key): value for key, value in items}
    absent = [feature for feature in schema.names if feature not in values]
    if not absent:
        return [values[feature] for feature in schema.names]
    # A tuple's fields must be identifiers, so they cannot spell every name.
    is_positional = isinstance(row, tuple) or list(values) == list(map(str, range(len(values))))
    if isinstance(row, Mapping) or (schema.named and not is_positional):
        raise ValueError(
            f"{name} lacks the features {brief(absent)}; give None where one is missing."
        )
    return None
