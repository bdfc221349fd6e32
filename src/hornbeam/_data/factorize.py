"""The distinct values of a column, and the index of each row among them."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from operator import lt
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam._data.arrays import as_objects

# Below this many rows, sorting is quicker than setting up a table.
_FEW_ROWS = 256
# So many bytes tell nearly all strings apart, and one long string cannot pad the rest to more.
_KEY_BYTES = 64


def factorize(values: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return the sorted distinct values of a 1-D array that has none missing, and the codes."""
    if len(values) > _FEW_ROWS and values.dtype.kind in "biuf" and (found := _by_counting(values)):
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


def _ties(ranked: NDArray[Any]) -> NDArray[np.intp]:
    """Return the places of the sorted values that equal a neighbour."""
    is_equal = np.pad(ranked[1:] == ranked[:-1], 1)
    return np.flatnonzero(is_equal[1:] | is_equal[:-1])


def rank_labels(labels: Sequence[Any]) -> tuple[NDArray[Any], Sequence[Any]]:
    """Return the codes of plain labels, and the distinct ones in sorted order."""
    if all(map(lt, labels, labels[1:])):
        return np.arange(len(labels)), labels
    order, tied = _sort_by_prefix(labels)
    order[tied] = sorted(order[tied].tolist(), key=labels.__getitem__)
    ranked = as_objects(labels)[order]
    is_new = np.ones(len(labels), bool)
    is_new[tied[1:]] = ranked[tied[1:]] != ranked[tied[:-1]]
    codes = np.empty_like(order)
    codes[order] = np.cumsum(is_new) - 1
    return codes, (ranked if is_new.all() else ranked[is_new]).tolist()


def _sort_by_prefix(labels: Sequence[Any]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Return an order of the labels, and the places in it that are left to sort.

    UTF-8 sorts as its text does, and NumPy sorts bytes much faster than Python sorts strings.
    """
    if len(labels) > _FEW_ROWS:
        with suppress(TypeError, UnicodeEncodeError):  # Numbers and lone surrogates have no UTF-8.
            width = min(max(map(len, labels)), _KEY_BYTES) or 1
            keys = np.fromiter(map(str.encode, labels), f"S{width}", len(labels))
            order = np.argsort(_leading_words(keys))
            order = order[np.argsort(keys[order], kind="stable")]  # Quick on what is nearly sorted.
            return order, _ties(keys[order])
    return np.arange(len(labels)), np.arange(len(labels))


def _leading_words(keys: NDArray[np.bytes_]) -> NDArray[np.uint64]:
    """Return the first eight bytes that vary between the keys, as integers, which sort fastest."""
    letters = keys.view(np.uint8).reshape(len(keys), -1)
    varying = np.flatnonzero((letters != letters[0]).any(axis=0))
    return letters.take(np.resize(varying, 8), axis=1).view(">u8")[:, 0].astype(np.uint64)
