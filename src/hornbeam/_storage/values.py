"""Plain values as strict JSON, with their arrays set aside as raw bytes."""

from __future__ import annotations

import math
import re
import sys
from reprlib import repr as brief
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam._storage.errors import Damaged, require
from hornbeam._storage.omitted import Omitted

ALIGNMENT = 8
_DEEPEST = 16
_AS_THEY_ARE = frozenset((str, int, bool, type(None)))
_DTYPE = re.compile(r"\|[biu]1|<[iuf][248]|(<U|\|S)[1-9]\d{0,7}|<[Mm]8\[([YMWDhms]|[munpfa]s)\]")


def pack(value: Any, arrays: list[NDArray[Any]]) -> Any:
    """Return what `json` can write, and append the arrays in it to ``arrays``."""
    if type(value) in _AS_THEY_ARE:
        return value
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else {"$float": str(float(value))}
    if isinstance(value, list | tuple):
        items = [pack(item, arrays) for item in value]
        return items if isinstance(value, list) else {"$tuple": items}
    if isinstance(value, dict):
        if all(type(key) is str and not key.startswith("$") for key in value):
            return {key: pack(item, arrays) for key, item in value.items()}
        return {"$dict": pack([list(pair) for pair in value.items()], arrays)}
    if isinstance(value, np.ndarray):
        return _pack_array(value, arrays)
    if isinstance(value, np.generic) and value.dtype.kind in "biufUS":
        return pack(float(value) if isinstance(value, np.floating) else value.item(), arrays)
    if isinstance(value, bytes):
        return {"$bytes": value.hex()}
    if isinstance(value, Omitted):
        return {"$omitted": value.what}
    raise _unsavable(value)


def _pack_array(array: NDArray[Any], arrays: list[NDArray[Any]]) -> Any:
    if array.dtype.kind in "OT":
        items = pack(array.tolist(), arrays)
        return {"$objects": items} if array.ndim == 1 else items
    dtype = array.dtype.newbyteorder("<")
    if not _DTYPE.fullmatch(dtype.str):
        raise _unsavable(array)
    arrays.append(np.ascontiguousarray(array, dtype))
    return {"$array": [dtype.str, *array.shape]}


def _unsavable(value: object) -> TypeError:
    return TypeError(
        f"A model file holds no code, so it cannot hold the {type(value).__name__} {brief(value)}. "
        "Give class labels and parameters as text or numbers, or use pickle."
    )


class Unpacker:
    """Undoes `pack`. The arrays are views of ``data``, taken one after the other."""

    def __init__(self, data: NDArray[np.uint8]) -> None:
        self.data, self.position = data, 0

    def unpack(self, value: Any, depth: int = 0) -> Any:
        """Return the value that some parsed JSON stands for."""
        if type(value) not in (list, dict):
            return value
        require(depth < _DEEPEST, "its header is nested too deeply")
        if type(value) is list:
            return [self.unpack(item, depth + 1) for item in value]
        entries = {key: self.unpack(item, depth + 1) for key, item in value.items()}
        if not any(key.startswith("$") for key in entries):
            return entries
        try:
            return self._tagged(*entries.items())
        except Damaged:
            raise
        except (TypeError, ValueError):
            raise Damaged(f"its header holds {brief(value)}") from None

    def _tagged(self, entry: tuple[str, Any]) -> Any:
        match entry:
            case "$float", str(text):
                return float(text)
            case "$bytes", str(text):
                return bytes.fromhex(text)
            case "$omitted", str(text):
                return Omitted(text)
            case "$tuple", list(items):
                return tuple(items)
            case "$dict", list(pairs):
                return dict(pairs)
            case "$objects", list(items):
                return np.fromiter(items, object, len(items))
            case "$array", [str(code), *shape] if _DTYPE.fullmatch(code) and len(shape) <= 3:
                return self._array(np.dtype(code), shape)
        raise ValueError

    def _array(self, dtype: np.dtype[Any], shape: list[Any]) -> NDArray[Any]:
        require(all(type(n) is int and n >= 0 for n in shape), "an array has an invalid shape")
        start, size = self.position, math.prod(shape) * dtype.itemsize
        self.position += size + -size % ALIGNMENT
        # Even an array of no bytes costs time in proportion to its other dimensions.
        extent = math.prod(n or 1 for n in shape)
        require(max(self.position, extent) <= len(self.data), "an array is larger than the file")
        raw = self.data[start : start + size]
        if dtype.kind == "U":
            require(raw.view("<u4").max(initial=0) <= sys.maxunicode, "some text is not Unicode")
        return raw.view(dtype).reshape(shape)
