"""Reading NumPy arrays, lists and Python objects."""

from __future__ import annotations

import datetime as dt
import enum
import numbers
from collections.abc import Sequence
from types import NoneType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam._data.column import EXACT, Column
from hornbeam._kernels.encode.distinct import factorize_fixed_width, factorize_objects, types_in

# By name, so that pandas and decimal need no import.
MISSING_TYPES = ("NoneType", "NAType", "NaTType", "MaskedConstant")
_NUMBER_TYPES = ("Decimal",)
_LABEL_TYPES = ("Interval",)  # The levels that pandas.cut makes.


def to_array(data: Any, what: str) -> NDArray[Any]:
    """Return an array-like as an array, with its mask if it has one, and its values unchanged."""
    if isinstance(data, np.ndarray):
        is_masked = hasattr(data, "filled") and (data.dtype.names or np.ma.is_masked(data))
        return data if is_masked else np.asarray(data)
    types = set(map(type, data)) if isinstance(data, list | tuple) else set()
    if types == {str}:  # NumPy is slow to pad them to one width.
        return as_objects(data)
    try:
        # NumPy drops the masks of rows in a list. The name spares the import of numpy.ma.
        if any(type_.__name__ == "MaskedArray" for type_ in types):
            return to_array(np.ma.stack(data), what)
        array = np.asarray(data)
    except ValueError as error:
        raise ValueError(f"{what} is not a rectangular array: {error}") from None
    if types:
        # NumPy turns numbers beside strings into strings, and integers beside floats into floats.
        huge = array.dtype == np.float64 and (np.abs(array) >= EXACT).any()
        if huge or array.dtype.kind in "US":
            objects = np.array(data, dtype=object)
            if len(types_in(objects.ravel())) > 1 or huge:
                return objects
    return array


def first_unusable(array: NDArray[Any]) -> type | None:
    """Return the type of an array's first item, if no column could hold it."""
    type_ = type(array.flat[0]) if array.dtype == object and array.size else float
    return type_ if _sort_of(type_) == "unusable" else None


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
            codes, labels = factorize_fixed_width(array)
            return Column(codes, "category", labels=labels, is_text=True)
        case "O" | "T" | "U" | "S":
            objects = array if missing is None else np.where(missing, np.array(None), array)
            return _read_objects(objects.astype(object, copy=False), what)
        case "c":
            raise ValueError(f"Complex data not supported: {what} is {array.dtype}; use its parts.")
    raise TypeError(f"{what} has the unusable dtype {array.dtype}; pass numbers or a data frame.")


def as_objects(items: Sequence[Any]) -> NDArray[np.object_]:
    """Return items as a 1-D array, even those that are sequences."""
    return np.fromiter(items, object, len(items))


def _read_objects(items: NDArray[np.object_], what: str) -> Column:
    """Read Python objects that are all of one sort, apart from the missing ones."""
    types = types_in(items)
    sorts = {_sort_of(type_) for type_ in types}
    if "unusable" in sorts:
        example = next(item for item in items if _sort_of(type(item)) == "unusable")
        raise TypeError(
            f"{what} holds a value of type {type(example).__name__}, but each argument must be a "
            "string, a number, a boolean, a date or a duration. Convert the column or drop it."
        )
    if sorts <= {"number", "missing"}:
        return _read_numbers(items, types)
    if any(type_.__name__ == "MaskedConstant" for type_ in types):  # It cannot be hashed.
        items = as_objects([None if item is np.ma.masked else item for item in items])
    codes, labels = factorize_objects(items)
    column = Column(codes, "category", labels=labels)
    if types <= {str, NoneType} or types_in(as_objects(labels)) == {str}:
        return column._replace(is_text=True)
    return _read_labels(drop_missing_labels(column), what)


def drop_missing_labels(column: Column) -> Column:
    """Remove labels such as None and NaN, and make their rows missing."""
    present = [type(label) is str or not _is_missing(label) for label in column.labels]
    return column.keep_labels(np.array(present, bool))


def _read_labels(column: Column, what: str) -> Column:
    """Read a column of distinct objects as what they hold."""
    codes, labels = column.values, column.labels
    types = set(map(type, labels))
    sorts, missing = set(map(_sort_of, types)), codes < 0
    # A reader that works in chunks or by cell leaves numbers beside the text of one column.
    if "text" in sorts:
        is_text = any(issubclass(t, str | bytes) and not issubclass(t, enum.Enum) for t in types)
        if is_text or sorts == {"text"}:
            return column._replace(is_text=is_text)
    if sorts == {"boolean"}:
        values = np.array([*labels, False])[codes]
        return Column(values, "boolean", missing if missing.any() else None)
    if sorts <= {"boolean", "number"}:
        return Column(np.array([*labels, np.nan], dtype=object)[codes])
    if sorts == {"duration"} or sorts <= {"date", "datetime"}:
        # By name, since dateutil's zones cannot be hashed.
        zones = {str(getattr(label, "tzinfo", None)) for label in labels}
        if "None" in zones and len(zones) > 1:
            raise TypeError(f"{what} mixes times with and without a time zone; give all one.")
        times = np.array([*map(numpy_time, labels)], "m8" if "duration" in sorts else "M8")
        times = np.append(times, np.array("NaT", times.dtype))  # A NaT of no unit is deprecated.
        zone = None if "None" in zones else zones.pop() if len(zones) == 1 else "UTC"
        return read_array(times[codes], what)._replace(timezone=zone)
    shown = " and ".join({_sort_of(type(label)): repr(label) for label in labels}.values())
    raise TypeError(
        f"{what} mixes values of different types, such as {shown}. Convert them all to strings "
        "or all to numbers, with None or NaN where one is missing."
    )


def _read_numbers(items: NDArray[np.object_], types: set[type]) -> Column:
    if all(issubclass(type_, float | None) for type_ in types):
        return Column(items.astype(np.float64))
    if all(issubclass(type_, numbers.Integral) for type_ in types):
        integers = np.array(items.tolist())
        if integers.dtype.kind in "iu":
            return Column(integers)
    # Kept as objects, so that a check can tell whether float64 merges any of them.
    values = items.copy()
    absent = {type_ for type_ in types if _sort_of(type_) == "missing"}
    if absent:
        values[np.fromiter(map(absent.__contains__, map(type, items)), bool, len(items))] = np.nan
    return Column(values)


def _sort_of(type_: type) -> str:
    if type_.__name__ in MISSING_TYPES:
        return "missing"
    if issubclass(type_, str | bytes | enum.Enum) or type_.__name__ in _LABEL_TYPES:
        return "text"
    if issubclass(type_, bool | np.bool_):
        return "boolean"
    if issubclass(type_, dt.timedelta | dt.time | np.timedelta64):
        return "duration"
    if issubclass(type_, numbers.Real) or type_.__name__ in _NUMBER_TYPES:
        return "number"
    if issubclass(type_, dt.datetime | np.datetime64):
        return "datetime"
    return "date" if issubclass(type_, dt.date) else "unusable"


def _is_missing(item: Any) -> bool:
    return type(item).__name__ in MISSING_TYPES or bool(item != item)


def numpy_time(time: Any) -> Any:
    """Return a date, time or duration as NumPy's, in UTC. A time of day counts from midnight."""
    if isinstance(time, dt.time):
        time = dt.datetime.combine(dt.date.min, time, None) - dt.datetime.min
    if hasattr(time, "to_numpy"):  # pandas' scalars, which may hold nanoseconds.
        return time.to_numpy()
    if isinstance(time, dt.timedelta | np.timedelta64):
        return np.timedelta64(time)
    if getattr(time, "tzinfo", None):
        return np.datetime64(time.replace(tzinfo=None)) - np.timedelta64(time.utcoffset())
    return np.datetime64(time)
