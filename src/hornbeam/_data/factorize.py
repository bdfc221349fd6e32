"""The distinct values of a NumPy array, and the index of each row among them."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

# Below this many rows, sorting is quicker than setting up a table.
_FEW_ROWS = 256
_HASH_BITS = 18


def factorize(values: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return the sorted distinct values of a 1-D array that has none missing, and the codes."""
    if len(values) > _FEW_ROWS:
        if values.dtype.kind in "biuf" and (found := _by_counting(values)):
            return found
        if values.dtype.kind in "US" and (found := _by_hashing(values)):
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


def _by_hashing(values: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]] | None:
    """Factorize fixed-width strings in linear time; None if two of them share a hash."""
    unit = np.uint32 if values.dtype.kind == "U" else np.uint8
    letters: NDArray[Any] = np.ascontiguousarray(values).view(unit).reshape(len(values), -1)
    multipliers = np.cumprod(np.full(letters.shape[1], 0x9E3779B1, np.uint32), dtype=np.uint32)
    slots = (np.einsum("ij,j->i", letters, multipliers) >> (32 - _HASH_BITS)).astype(np.intp)
    table = np.full(1 << _HASH_BITS, -1, np.int32)
    table[slots] = np.arange(len(values), dtype=np.int32)
    taken = np.flatnonzero(table >= 0)
    taken = taken[np.argsort(values[table[taken]])]
    examples = table[taken]
    table[taken] = np.arange(len(taken))
    codes = table.take(slots)
    if not np.array_equal(letters[examples].take(codes, axis=0), letters):
        return None
    return values[examples], codes
