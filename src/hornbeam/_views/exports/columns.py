"""How SQL reads a column of numbers or times, and which of its values it refuses.

A cast may make something of nearly any value. So each column comes with guards, which stand at
the head of the expression and make the engine raise where it would read a value differently
from ``predict``.
"""

from __future__ import annotations

import math
from fractions import Fraction

import numpy as np

from hornbeam._tree.schema import DATES, Feature
from hornbeam._views.exports.dialects import Dialect

_YEARS_1_TO_9999 = (-62_135_596_800e6, 253_402_300_799e6)
_DAY, _CLOCK = "[0-9]{4}-[0-9]{2}-[0-9]{2}", "[ T][0-9]{2}:[0-9]{2}(:[0-9]{2}([.][0-9]{1,6})?)?"
# Without a zone, and with one. Engines read much else, by their settings.
_ISO_PATTERNS = (f"^ *{_DAY}({_CLOCK})? *$", f"^ *{_DAY}{_CLOCK}(Z|[+-][0-9:]+) *$")


class SqlColumn:
    """A feature's column.

    Attributes
    ----------
    name : str
        The column, quoted.
    operand : str
        The column converted to what its cuts or levels are compared with.
    guards : list of str
        Arms of a CASE that raise.
    """

    operand: str

    def __init__(self, feature: Feature, dialect: Dialect, column: str) -> None:
        self.feature, self.dialect, self._column = feature, dialect, column
        self.name = dialect.identifier(column)
        self.guards: list[str] = []

    def refuse(self, condition: str, demand: str) -> None:
        """Make the engine raise on a row that meets a condition, with what the column must hold."""
        text = self.dialect.string(f"Column {self._column} must hold {demand}, not ")
        self.guards.append(self.dialect.guard.format(condition, text, self.name))

    def has_type(self, *sorts: str) -> str:
        """Write whether the column has a type of one of these sorts."""
        return self.dialect.has_type(self.name, sorts)

    def require_type(self, demand: str, *sorts: str) -> None:
        """Refuse the values of a column of any other type."""
        self.refuse(f"{self.name} IS NOT NULL AND NOT {self.has_type(*sorts)}", demand)

    def read_numbers(self, are_flags: bool) -> str:
        """Return the column as numbers, and refuse what the conversion would make up."""
        dialect = self.dialect
        if misread := dialect.misread_flag if are_flags else dialect.misread_number:
            demand = "0, 1 or NULL" if are_flags else "numbers or NULL"
            self.refuse(misread.format(self.name), demand)
        return (dialect.flag if are_flags else dialect.number).format(self.name)


class CutColumn(SqlColumn):
    """A column that is split at thresholds."""

    def __init__(self, feature: Feature, dialect: Dialect, column: str) -> None:
        super().__init__(feature, dialect, column)
        if feature.kind in DATES:
            self.operand = self._read_times()
        elif feature.kind == "duration":
            self.operand = self._read_durations()
        else:
            self.operand = self.read_numbers(feature.kind == "boolean")

    def _read_durations(self) -> str:
        if self.dialect.duration is None:
            raise ValueError(
                f"{self.feature.name!r} holds durations, for which {self.dialect.name} has no "
                "type; convert it to a number, such as seconds, and refit."
            )
        self.require_type("intervals or times of day", "duration")
        return self.dialect.duration.format(self.name)

    def _read_times(self) -> str:
        name, is_zoned = self.name, bool(self.feature.timezone)
        demand = f"ISO 8601 times with{'' if is_zoned else 'out'} a zone"
        if self.dialect.time is None:
            is_other = f"CAST({name} AS TEXT) !~ '{_ISO_PATTERNS[is_zoned]}'"
            is_typed = self.has_type("zoned" if is_zoned else "time")
            self.refuse(f"NOT {is_typed} AND {is_other}", demand)
            return f"CAST({name} AS TIMESTAMP{'TZ' * is_zoned})"
        operand, day = self.dialect.time.format(name), f"substr({name}, 1, 10)"
        # SQLite also reads numbers, "now" and the 30th of February. Its text has no type to say
        # that it is in UTC, so a zone may be left out.
        faults = [
            f"date({day}, '+0 days') IS NOT {day}",
            f"{name} IS NOT NULL AND {operand} IS NULL",
        ]
        faults += [f"substr({name}, 11) GLOB '*[-+Zz]*'"] * (not is_zoned)
        self.refuse(" OR ".join(faults), demand + " as Z or +hh:mm" * is_zoned)
        return operand

    def compare(self, sign: str, threshold: float, cut: float) -> str:
        """Write a comparison with a cut, which is the threshold or the float just above it."""
        feature, dialect = self.feature, self.dialect
        if feature.kind not in DATES or dialect.time is not None:
            return f"{self.operand} {sign} {dialect.real(cut)}"
        if not _YEARS_1_TO_9999[0] < threshold < _YEARS_1_TO_9999[1]:
            raise ValueError(
                f"A cut of {feature.name!r} is outside the years 1 to 9999, which SQL's "
                "timestamps cover; convert it to a number, and refit."
            )
        micro, nano = (_timestamp(threshold, unit, cut > threshold) for unit in (1, 1000))
        if feature.timezone:
            return f"{self.operand} {sign} TIMESTAMPTZ '{micro}+00'"
        test = f"{self.operand} {sign} TIMESTAMP '{micro}'"
        if not (dialect.has_nanoseconds and nano):
            return test
        # No one literal serves both types: nanoseconds reach only to the year 2262.
        finer = f"CAST({self.name} AS TIMESTAMP_NS) {sign} TIMESTAMP_NS '{nano}'"
        return f"if(typeof({self.name}) = 'TIMESTAMP_NS', {finer}, {test})"


def _timestamp(threshold: float, per_microsecond: int, strict: bool) -> str | None:
    """Write the last tick on the low side, or if ``strict`` the next. None if it overflows."""
    # A tick is on the low side if its microseconds, rounded to a double, are.
    halfway = Fraction(threshold) + Fraction(math.nextafter(threshold, math.inf) - threshold) / 2
    tick = math.floor(halfway * per_microsecond)
    tick += strict - (tick / per_microsecond > threshold)
    if abs(tick) >= 9.2e18:
        return None
    time = np.datetime64(tick, "us" if per_microsecond == 1 else "ns")
    return str(time).rstrip("0").rstrip(".").replace("T", " ")
