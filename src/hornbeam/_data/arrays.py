"""Reading NumPy arrays, lists and Python objects."""

from __future__ import annotations

import datetime as dt
import enum
import numbers
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from itertools import compress, count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam._data.column import EXACT, Column
from hornbeam._data.factorize import factorize

# By name, so that pandas and decimal need no import.
_MISSING_TYPES = ("NoneType", "NAType", "NaTType", "MaskedConstant")
_NUMBER_TYPES = ("Decimal",)
_LABEL_TYPES = ("Interval",)  # The levels that pandas.cut makes.


def to_array(data: Any, what: str) -> NDArray[Any]:
    """Return an array-like as an array, with its mask if it has one, and its values unchanged."""
    if isinstance(data, np.ndarray):
        return data if hasattr(data, "filled") and np.ma.is_masked(data) else np.asarray(data)
    try:
        array = np.asarray(data)
    except ValueError as error:
        raise ValueError(f"{what} is not a rectangular array: {error}") from None
    if isinstance(data, list | tuple):
        # NumPy turns numbers beside strings into strings, and integers beside floats into floats.
        huge = array.dtype == np.float64 and (np.abs(array) >= EXACT).any()
        if huge or array.dtype.kind in "US":
            objects = np.array(data, dtype=object)
            if len(set(map(type, objects.flat))) > 1 or huge:
                return objects
    return array


def read_array(array: NDArray[Any], what: str) -> Column:
    """Read a 1-D array, which may be masked."""
    missing = None
    if type(array) is not np.ndarray:
        array, missing = np.asarray(array), np.ma.getmaskarray(array)
    match array.dtype.kind:
        case "f" | "i" | "u":
            return Column(array, "number", missing)
        case "b":
            return Column(array, "boolean", missing)
        case "m":
            return Column(array, "duration", missing)
        case "M":
            whole_days = np.datetime_data(array.dtype)[0] in ("Y", "M", "W", "D")
            return Column(array, "date" if whole_days else "datetime", missing)
        case "U" | "S" if missing is None:
            labels, codes = factorize(array)
            return Column(codes, "category", labels=labels.tolist())
        case "O" | "T" | "U" | "S":
            objects = array if missing is None else np.where(missing, np.array(None), array)
            return read_objects(objects.tolist(), what)
        case "c":
            raise ValueError(f"Complex data not supported: {what} is {array.dtype}; use its parts.")
    raise TypeError(f"{what} has the unusable dtype {array.dtype}; pass numbers or a data frame.")


def read_objects(items: list[Any], what: str) -> Column:
    """Read Python objects that are all of one sort, apart from the missing ones."""
    if items and type(items[0]) is str:
        # Text is by far the commonest, and its types can be checked on the distinct values.
        with suppress(TypeError):  # An unhashable item is reported below.
            return _read_distinct(items, what)
    types = set(map(type, items))
    sorts = {_sort_of(type_) for type_ in types}
    if "unusable" in sorts:
        example = next(item for item in items if _sort_of(type(item)) == "unusable")
        raise TypeError(
            f"{what} holds a value of type {type(example).__name__}, but each argument must be a "
            "string, a number, a boolean, a date or a duration. Convert the column or drop it."
        )
    if sorts <= {"number", "missing"}:
        return _read_numbers(items, types)
    return _read_distinct(items, what)


def drop_missing_labels(codes: NDArray[Any], labels: list[Any]) -> tuple[NDArray[Any], list[Any]]:
    """Remove labels such as None and NaN, and give their rows the code -1."""
    present = [not _is_missing(label) for label in labels]
    if all(present):
        return codes, labels
    new_codes = np.append(np.where(present, np.cumsum(present) - 1, -1), -1)
    return new_codes.take(codes), list(compress(labels, present))


def _read_distinct(items: list[Any], what: str) -> Column:
    code_of: dict[Any, int] = defaultdict(count().__next__)
    codes = np.fromiter(map(code_of.__getitem__, items), np.int32, len(items))
    return _read_labelled(*drop_missing_labels(codes, list(code_of)), what)


def _read_labelled(codes: NDArray[Any], labels: Sequence[Any], what: str) -> Column:
    """Read rows given as indices into distinct Python objects, with -1 for missing."""
    examples = {_sort_of(type(label)): label for label in labels}
    sorts, missing = set(examples), codes < 0
    if sorts == {"text"}:
        return Column(codes, "category", labels=labels)
    if sorts == {"boolean"}:
        values = np.array([*labels, False])[codes]
        return Column(values, "boolean", missing if missing.any() else None)
    if sorts <= {"boolean", "number"}:
        return Column(np.array([*labels, np.nan], dtype=object)[codes])
    if sorts == {"duration"} or sorts <= {"date", "datetime"}:
        zones = {getattr(label, "tzinfo", None) for label in labels}
        if None in zones and len(zones) > 1:
            raise TypeError(f"{what} mixes times with and without a time zone; give all one.")
        times = np.array([*map(_numpy_time, labels)], "m8" if "duration" in sorts else "M8")
        times = np.append(times, np.array("NaT", times.dtype))  # A NaT of no unit is deprecated.
        zone = None if None in zones else str(zones.pop()) if len(zones) == 1 else "UTC"
        return read_array(times[codes], what)._replace(timezone=zone)
    shown = " and ".join(repr(example) for example in examples.values())
    raise TypeError(
        f"{what} mixes values of different types, such as {shown}. Convert them all to strings "
        "or all to numbers, with None or NaN where one is missing."
    )


def _read_numbers(items: list[Any], types: set[type]) -> Column:
    if all(issubclass(type_, float | None) for type_ in types):
        return Column(np.array(items, np.float64))
    if all(issubclass(type_, numbers.Integral) for type_ in types):
        integers = np.array(items)
        if integers.dtype.kind in "iu":
            return Column(integers)
    # Kept as objects, so that a check can tell whether float64 merges any of them.
    values = np.fromiter(items, object, len(items))
    absent = {type_ for type_ in types if _sort_of(type_) == "missing"}
    if absent:
        values[np.fromiter(map(absent.__contains__, map(type, items)), bool, len(items))] = np.nan
    return Column(values)


def _sort_of(type_: type) -> str:
    if type_.__name__ in _MISSING_TYPES:
        return "missing"
    if issubclass(type_, str | bytes | enum.Enum) or type_.__name__ in _LABEL_TYPES:
        return "text"
    if issubclass(type_, bool | np.bool_):
        return "boolean"
    if issubclass(type_, dt.timedelta | np.timedelta64):
        return "duration"
    if issubclass(type_, numbers.Real) or type_.__name__ in _NUMBER_TYPES:
        return "number"
    if issubclass(type_, dt.datetime | np.datetime64):
        return "datetime"
    return "date" if issubclass(type_, dt.date) else "unusable"


def _is_missing(item: Any) -> bool:
    return type(item).__name__ in _MISSING_TYPES or bool(item != item)


def _numpy_time(time: Any) -> Any:
    if hasattr(time, "to_numpy"):  # pandas' scalars, which may hold nanoseconds.
        return time.to_numpy()
    if isinstance(time, dt.timedelta | np.timedelta64):
        return np.timedelta64(time)
    if getattr(time, "tzinfo", None):
        time = time.astimezone(dt.UTC).replace(tzinfo=None)
    return np.datetime64(time)
