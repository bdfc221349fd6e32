"""One row without arrays, each operation on which costs as much as a whole cell does here.

This is only a short cut through `matching`, and decides nothing. It takes the cells whose meaning
is plain, and leaves the row to `matching` if any might be an error, a warning or a special case.
"""

from __future__ import annotations

import datetime as dt
from collections.abc import Sequence
from math import nan
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam._data.arrays import MISSING_TYPES
from hornbeam._data.column import EXACT, READABLE
from hornbeam._data.matching import find_level
from hornbeam._data.parsing import parse_value
from hornbeam._data.text import is_marker
from hornbeam._tree.schema import CATEGORICAL, DATES, NUMERIC, Feature, Schema

_NUMPY_SCALARS = frozenset((np.str_, *(dtype.type for dtype in READABLE)))
_EPOCH = dt.datetime(1970, 1, 1)
_UTC_EPOCH = _EPOCH.replace(tzinfo=dt.UTC)


def encode_cells(values: Sequence[Any], schema: Schema, wanted: Sequence[int]) -> Any:
    """Return the wanted values of a row as a matrix of one row, or None if one is not plain."""
    row: NDArray[np.float64] = np.zeros((1, len(values)))
    cells, features = row.data, schema.features
    for j in wanted:
        if (number := _encode(values[j], features[j])) is None:
            return None
        cells[0, j] = number  # type: ignore[call-overload]
    return row


def _encode(value: Any, feature: Feature) -> float | None:
    type_, kind = type(value), feature.kind
    if type_ is float and (kind in NUMERIC or value != value):
        return value
    if type_.__name__ in MISSING_TYPES:
        return nan
    if type_ in _NUMPY_SCALARS:
        return _encode(value.item(), feature)
    if kind in CATEGORICAL:
        if type_ is not str:
            return feature.code_of.get(value) if type_ in (int, bool, float) else None
        code = find_level(value, feature)
        return code if code >= 0 else None
    if type_ is str:
        text, value = value, parse_value(value)
        if value is None or (type(value) is bool and kind != "boolean"):
            return nan if is_marker(text) else None
        type_ = type(value)
    if kind in NUMERIC:
        return value if type_ is float or (type_ in (int, bool) and abs(value) <= EXACT) else None
    return _microseconds(value, feature) if kind in DATES else None


def _microseconds(time: Any, feature: Feature) -> float | None:
    if type(time) is dt.date:
        time = dt.datetime(time.year, time.month, time.day)
    elif type(time).__name__ == "Timestamp" and not time.nanosecond and 0 < time.year <= dt.MAXYEAR:
        time = time.to_pydatetime()
    if type(time) is not dt.datetime or (time.utcoffset() is None) != (feature.timezone is None):
        return None
    return (time - (_EPOCH if feature.timezone is None else _UTC_EPOCH)) // dt.timedelta.resolution
