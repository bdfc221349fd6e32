"""Splits as SQL conditions."""

from __future__ import annotations

import math
import re
from bisect import bisect_left
from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from hornbeam._data.schema import DATES, Feature
from hornbeam._fit.model import Model
from hornbeam._views.condition import signs
from hornbeam._views.exports.dialects import Dialect
from hornbeam._views.meaning import Decision, Split

# The codes of ordered features that can still reach a node, by column.
Ranges = dict[int, range]

_MOST_ARGUMENTS = 100  # SQLite's functions take 127.
_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_YEARS_1_TO_9999 = (-62_135_596_800e6, 253_402_300_799e6)


class Conditions:
    """Writes the conditions of one model, whose features are in the given columns."""

    def __init__(self, model: Model, dialect: Dialect, columns: Sequence[str]) -> None:
        self.model, self.dialect, self.columns = model, dialect, columns
        self._operands: dict[int, str] = {}
        self._names: dict[bytes, str] = {}
        self._is_fine: dict[int, bool] = {}

    def goes(self, decision: Decision, side: int, ranges: Ranges) -> str:
        """Write a condition that is true if a row goes to a side, and else false or NULL."""
        split, by_default = decision.primary, decision.missing_route == side
        if split.feature.levels and not decision.surrogates:
            # One list of levels is enough, since the other side goes with the missing rows.
            listed = self._is_in(split, 1 - side if by_default else side, ranges)
            return f"NOT COALESCE({listed}, {self.dialect.false})" if by_default else listed
        tests = self._tests(decision, side, ranges)
        return _first_known(tests + [self.dialect.true] * by_default)

    def is_undirected(self, decision: Decision, ranges: Ranges) -> str:
        """Write a condition that is true if no split of a node can direct a row."""
        return f"({_first_known(self._tests(decision, 0, ranges))}) IS NULL"

    def _tests(self, decision: Decision, side: int, ranges: Ranges) -> list[str]:
        return [self._test(s, side, ranges) for s in (decision.primary, *decision.surrogates)]

    def _test(self, split: Split, side: int, ranges: Ranges) -> str:
        """Write whether a split sends a row to a side: NULL if it cannot direct the row."""
        dialect, is_low = self.dialect, side == split.low_side
        if split.feature.levels:
            here, there = (self._is_in(split, s, ranges) for s in (side, 1 - side))
            return f"CASE WHEN {here} THEN {dialect.true} WHEN {there} THEN {dialect.false} END"
        operand = self._operand(split)
        if split.tests_missing:
            return f"{operand} {'=' if is_low else '<>'} {operand}"
        strict = self.model.compat
        sign = signs(strict)[not is_low]
        if split.feature.kind in DATES and dialect.time is None:
            return f"{operand} {sign} {self._timestamp(split, strict)}"
        return f"{operand} {sign} {dialect.real(split.cut)}"

    def _is_in(self, split: Split, side: int, ranges: Ranges) -> str:
        levels, operand = split.feature.levels, self._operand(split)
        codes = split.codes(side) if split.by_subset else codes_within(split, side, ranges)
        if not codes:
            return self.dialect.false
        values = [text for code in codes for text in _spellings(levels[code], split.feature)]
        literals = (self.dialect.literal(int(v) if type(v) is bool else v) for v in values)
        return f"{operand} IN ({', '.join(literals)})"

    def _operand(self, split: Split) -> str:
        """Return a split's column, converted to what its cuts or levels are compared with."""
        if split.column not in self._operands:
            name = self.columns[split.column]
            if (twin := self._names.setdefault(self.dialect.folded(name), name)) != name:
                raise ValueError(
                    f"{self.dialect.name} cannot tell the columns {twin!r} and {name!r} apart; "
                    "give one another name with columns=."
                )
            template = self._template(split)
            self._operands[split.column] = template.format(self.dialect.identifier(name))
        return self._operands[split.column]

    def _template(self, split: Split) -> str:
        feature, dialect = split.feature, self.dialect
        types = set(map(type, feature.levels))
        if str in types and len(types) > 1:
            raise ValueError(
                f"The levels of {feature.name!r} mix text and numbers, as no SQL column can; "
                "make them all text, and refit."
            )
        if feature.kind == "duration":
            if dialect.duration is None:
                raise ValueError(
                    f"{feature.name!r} holds durations, for which {dialect.name} has no type; "
                    "convert it to a number, such as seconds, and refit."
                )
            return dialect.duration
        if feature.kind in DATES:
            return dialect.time or "{0}"
        if feature.kind == "boolean" or types == {bool}:
            return dialect.flag
        # Whole levels are compared as they are, since a double would merge large ones.
        return dialect.text if str in types else "{0}" if types == {int} else dialect.number

    def _timestamp(self, split: Split, strict: bool) -> str:
        """Write the last time on the low side, or if ``strict`` the first on the high side."""
        feature = split.feature
        if not _YEARS_1_TO_9999[0] < split.threshold < _YEARS_1_TO_9999[1]:
            raise ValueError(
                f"A cut of {feature.name!r} is outside the years 1 to 9999, which SQL's "
                "timestamps cover; convert it to a number, and refit."
            )
        is_fine = self.dialect.has_nanoseconds and not feature.timezone and self._has_nanos(split)
        ticks = _last_tick(split.threshold, 1000 if is_fine else 1) + strict
        text = str(np.datetime64(ticks, "ns" if is_fine else "us")).rstrip("0").rstrip(".")
        text = text.replace("T", " ")
        if feature.timezone:
            return f"TIMESTAMPTZ '{text}+00'"
        return f"TIMESTAMP{'_NS' * is_fine} '{text}'"

    def _has_nanos(self, split: Split) -> bool:
        """Whether the feature's training values were finer than microseconds."""
        if split.column not in self._is_fine:
            splits = self.model.tree.splits
            own = splits.feature == split.column
            seen = np.concatenate((splits.below[own], splits.above[own]))
            cuts = splits.threshold[own & np.isfinite(splits.threshold)]
            fits = np.abs(cuts).max() < 2**63 // 1000
            self._is_fine[split.column] = bool(fits and (np.floor(seen) < seen).any())
        return self._is_fine[split.column]


def codes_within(split: Split, side: int, ranges: Ranges) -> range:
    """Return an ordered feature's codes that go to a side, of those that reach the node.

    Listing all of them at every split would make the text quadratic.
    """
    codes = ranges.get(split.column, range(len(split.feature.levels)))
    n_low = bisect_left(codes, True, key=lambda code: split.side_of(code) != split.low_side)
    return codes[:n_low] if side == split.low_side else codes[n_low:]


def _spellings(level: object, feature: Feature) -> list[object]:
    """Return a level and, for a day, its midnight: pandas stores dates as timestamps."""
    is_day = isinstance(level, str) and _DAY.fullmatch(level)
    if is_day and (midnight := f"{level} 00:00:00") not in feature.code_of:
        return [level, midnight]
    return [level]


def _last_tick(threshold: float, per_microsecond: int) -> int:
    """Return the last whole tick whose microseconds, rounded to a double, are at most so many."""
    halfway = Fraction(threshold) + Fraction(math.nextafter(threshold, math.inf) - threshold) / 2
    tick = math.floor(halfway * per_microsecond)
    return tick - (tick / per_microsecond > threshold)


def _first_known(tests: list[str]) -> str:
    while len(tests) > _MOST_ARGUMENTS:
        starts = range(0, len(tests), _MOST_ARGUMENTS)
        tests = [_first_known(tests[start : start + _MOST_ARGUMENTS]) for start in starts]
    return tests[0] if len(tests) == 1 else f"COALESCE({', '.join(tests)})"
