"""The distinct values of a column, and the index of each row among them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray

# Below this many rows, sorting is quicker than setting up a table.
_FEW_ROWS = 256


def factorize(values: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return the sorted distinct values of a 1-D array that has none missing, and the codes."""
    if len(values) > _FEW_ROWS:
        if values.dtype.kind in "biuf" and (found := _by_counting(values)):
            return found
        if values.dtype.kind in "US" and (found := _by_searching(values)):
            return found
    return np.unique(values, return_inverse=True)


def _by_counting(values: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]] | None:
    """Factorize whole numbers of a narrow range in linear time; None for any others."""
    low, high = values.min().item(), values.max().item()
    if not (-(2**30) < low <= high < 2**30 and high - low < len(values)):
        return None
    offsets = values.astype(np.int32)
    if values.dtype.kind == "f" and (offsets.astype(values.dtype) != values).any():
        return None
    if low:
        offsets -= int(low)
    if high - low <= 1:
        return np.arange(int(low), int(high) + 1).astype(values.dtype), offsets
    occurs = np.bincount(offsets) > 0
    distinct = (np.flatnonzero(occurs) + int(low)).astype(values.dtype)
    if occurs.all():
        return distinct, offsets
    return distinct, (np.cumsum(occurs, dtype=np.int32) - 1).take(offsets)


def _by_searching(values: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]] | None:
    """Look strings up among those of a sample; None if it lacks any. A full sort is far slower."""
    distinct = np.unique(values[:: len(values) // _FEW_ROWS])
    if len(distinct) > _FEW_ROWS // 8:
        return None
    codes = np.searchsorted(distinct[:-1], values)
    return (distinct, codes) if (distinct[codes] == values).all() else None


def factorize_objects(items: Sequence[Any]) -> tuple[NDArray[Any], list[Any]]:
    """Return the codes of hashable objects, and the distinct ones in the order of appearance."""
    # An identifier needs no table of codes, which takes four times as long to build as a set.
    if all(len(set(part)) == len(part) for part in (items[:_FEW_ROWS], items)):
        return np.arange(len(items), dtype=np.int32), list(items)
    code_of: dict[Any, int] = defaultdict(count().__next__)
    return np.fromiter(map(code_of.__getitem__, items), np.int32, len(items)), list(code_of)
