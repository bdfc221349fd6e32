"""One column as the user gave it, whichever library held it, and its reading as numbers."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam._tree.schema import CATEGORICAL, TEMPORAL, Kind

# The dtypes that the kernels read in place.
READABLE = frozenset(np.dtype(code) for code in "?bBhHiIlLqQfd")
# Every whole number up to this size is a float64.
EXACT = 2**53

_MICROSECONDS_IN = {"W": 6048e8, "D": 864e8, "h": 36e8, "m": 6e7, "s": 1e6, "ms": 1e3, "us": 1.0}
_IN_A_MICROSECOND = {"ns": 10**3, "ps": 10**6, "fs": 10**9, "as": 10**12}


class MismatchError(TypeError, ValueError):
    """Input that cannot stand for what is wanted, be it for its type or for one of its values."""


class Column(NamedTuple):
    """Values at their own precision.

    Attributes
    ----------
    values : ndarray
        Numbers, datetime64 or timedelta64. For the categorical kinds, indices into ``labels``,
        with -1 for missing.
    kind : str
    missing : ndarray of bool or None
        Rows that are missing besides those that hold NaN, NaT or -1.
    labels : sequence
    declared : bool
        Whether the column's type fixes the labels and their order. If not, all of them occur.
    timezone : str or None
    is_text : bool
        Whether this is plain text, which may hold numbers or dates, and not a categorical type.
    is_enum : bool
        Whether this is a polars Enum, which lists its labels in an order that may mean nothing.
    is_unparsed : bool
        Whether a reader may have left this as text without looking at any of its values.
    """

    values: NDArray[Any]
    kind: Kind = "number"
    missing: NDArray[np.bool_] | None = None
    labels: Sequence[Any] = ()
    declared: bool = False
    timezone: str | None = None
    is_text: bool = False
    is_enum: bool = False
    is_unparsed: bool = False

    def is_missing(self) -> NDArray[np.bool_]:
        """Return whether each row is missing."""
        found = self.values < 0 if self.kind in CATEGORICAL else self.values != self.values
        return found if self.missing is None else found | self.missing

    def count_labels(self) -> NDArray[np.intp]:
        """Return the number of rows that hold each label."""
        return np.bincount(self.values.astype(np.intp) + 1, minlength=len(self.labels) + 1)[1:]

    def keep_labels(self, kept: NDArray[np.bool_]) -> Column:
        """Return the column with the marked labels only. Rows that hold another are missing."""
        if kept.all():
            return self
        codes = np.append(np.where(kept, np.cumsum(kept) - 1, -1), -1)
        labels = list(compress(self.labels, kept.tobytes()))  # Bytes are quick to iterate over.
        return self._replace(values=codes[self.values], labels=labels)

    def take(self, rows: NDArray[np.bool_]) -> Column:
        """Return the marked rows."""
        missing = None if self.missing is None else self.missing[rows]
        part = self._replace(values=self.values[rows], missing=missing)
        if self.declared or self.kind not in CATEGORICAL:
            return part
        return part.keep_labels(part.count_labels() > 0)


def to_numbers(column: Column, what: str, exact: bool) -> NDArray[Any]:
    """Return a column that is not categorical as numbers that the kernels can read.

    With ``exact``, distinct values that would become one float64 are an error about ``what``.
    """
    values = column.values
    if values.dtype in READABLE and values.flags.aligned:
        numbers, rounded = values, exact and has_huge_integers(values)
    elif column.kind in TEMPORAL:
        numbers, rounded = _microseconds(values)
    else:
        numbers = _readable(values, what)
        rounded = exact and (has_huge_integers(numbers) or bool((numbers != values).any()))
    if exact and rounded:
        present = ~column.is_missing()
        refuse_merges(values[present], numbers[present].astype(np.float64), what)
    if column.missing is not None:
        numbers = numbers.astype(np.result_type(numbers.dtype, np.float32))
        np.putmask(numbers, column.missing, np.nan)
    return numbers


def has_huge_integers(values: NDArray[Any]) -> bool:
    """Return whether an integer array reaches beyond the whole numbers of float64."""
    if values.dtype.kind not in "iu" or values.dtype.itemsize < 8 or not values.size:
        return False
    return int(values.max()) > EXACT or int(values.min()) < -EXACT


def refuse_merges(values: NDArray[Any], floats: NDArray[np.float64], what: str) -> None:
    """Raise if two distinct values have the same float, since no threshold could part them."""
    order = np.argsort(floats)
    values, floats = values[order], floats[order]
    merged = np.flatnonzero((floats[1:] == floats[:-1]) & (values[1:] != values[:-1]))
    if len(merged):
        first, second = values[merged[0] : merged[0] + 2]
        raise ValueError(
            f"{what} holds distinct values, such as {first!s} and {second!s}, that float64 cannot "
            "tell apart, so they would be merged. Subtract an origin from the column or round it."
        )


def _readable(values: NDArray[Any], what: str) -> NDArray[Any]:
    dtype = values.dtype.newbyteorder("=")
    if dtype not in READABLE:
        dtype = np.dtype(np.float32 if dtype == np.float16 else np.float64)
    try:
        with np.errstate(over="raise", under="ignore"):
            return values.astype(dtype)
    except (OverflowError, FloatingPointError):
        raise ValueError(f"{what} holds a number too large for float64; rescale it.") from None


def _microseconds(values: NDArray[Any]) -> tuple[NDArray[Any], bool]:
    """Return times as microseconds, alike for every unit, and whether any may be rounded."""
    unit = np.datetime_data(values.dtype)[0]
    if unit in ("Y", "M", "generic"):
        unit = "D"
    values = values.astype(f"{values.dtype.kind}8[{unit}]", copy=False)
    ticks, rounded = values.view(np.int64), False
    missing = np.isnat(values)
    if missing.any():
        ticks = np.where(missing, 0, ticks)
    if unit in _MICROSECONDS_IN:
        numbers = ticks * _MICROSECONDS_IN[unit]
    else:
        fine, ticks = ticks, ticks // _IN_A_MICROSECOND[unit]
        rest = fine - ticks * _IN_A_MICROSECOND[unit]
        numbers, rounded = ticks.astype(np.float64), bool(rest.any())
        if rounded:
            numbers += rest / _IN_A_MICROSECOND[unit]
    rounded = rounded or has_huge_integers(ticks)
    np.putmask(numbers, missing, np.nan)
    return numbers, rounded
