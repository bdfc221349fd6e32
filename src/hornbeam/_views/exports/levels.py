"""How SQL tells which level a value is, in each spelling that ``predict`` takes for it."""

from __future__ import annotations

import datetime as dt
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from string import ascii_lowercase, ascii_uppercase
from typing import Any

import numpy as np

from hornbeam._data.column import EXACT
from hornbeam._data.labels import plain
from hornbeam._data.matching import find_levels
from hornbeam._data.parsing import parse_value
from hornbeam._data.text import MISSING_MARKERS, folded
from hornbeam._tree.schema import Feature
from hornbeam._views.exports.columns import SqlColumn
from hornbeam._views.exports.dialects import Dialect
from hornbeam._views.exports.spellings import (
    DOT,
    DOTTED_I,
    FINAL_SIGMA,
    SIGMA,
    capitals,
    other_widths,
)

_DURATION = re.compile(r"(?:(-?\d+) days?, )?(\d\d?):(\d\d):(\d\d)(?:\.(\d{6}))?", re.ASCII)
_ASCII_LOWER = str.maketrans(ascii_uppercase, ascii_lowercase)


class LevelColumn(SqlColumn):
    """A column that is split by sets of levels."""

    def is_in(self, codes: Iterable[int]) -> str:
        """Write whether a row has one of these levels: NULL or false if it is missing."""
        raise NotImplementedError

    def has_value(self) -> str:
        """Write whether a row holds anything but a missing value."""
        return f"{self.operand} IS NOT NULL"

    def refuse_unseen(self) -> None:
        """Refuse any level that the training data lacked."""
        known = self.is_in(range(len(self.feature.levels)))
        self.refuse(f"{self.has_value()} AND NOT {known}", "levels of the training data")

    def listed(self, operand: str, values: Iterable[Any]) -> str:
        """Write whether an operand is one of some values."""
        literals = ", ".join(map(self.dialect.literal, values))
        return f"{operand} IN ({literals})" if literals else self.dialect.false

    def spellings(self, candidates: Sequence[Iterable[Any]]) -> list[list[Any]]:
        """Return each level with those of its candidates that ``predict`` takes for it."""
        found = [[level] for level in self.feature.levels]
        others = list(dict.fromkeys(value for values in candidates for value in values))
        for value, code in zip(others, find_levels(others, self.feature).tolist(), strict=True):
            if code >= 0 and value != found[code][0]:
                found[code].append(value)
        return found


def level_column(feature: Feature, dialect: Dialect, column: str) -> LevelColumn:
    """Return the column of a categorical feature."""
    types = set(map(type, feature.levels))
    if str in types and len(types) > 1:
        raise ValueError(
            f"The levels of {feature.name!r} mix text and numbers, as no SQL column can; "
            "make them all text, and refit."
        )
    return (_TextLevels if str in types else _NumberLevels)(feature, dialect, column)


class _NumberLevels(LevelColumn):
    """Levels that are numbers or booleans, in floats of any width."""

    def __init__(self, feature: Feature, dialect: Dialect, column: str) -> None:
        super().__init__(feature, dialect, column)
        types = set(map(type, feature.levels))
        if types == {int} and max(map(abs, feature.levels)) >= EXACT:  # A double would merge them.
            self.operand = f"CAST({self.name} AS TEXT)"
            self.values = [[str(level)] for level in feature.levels]
            self.refuse(f"ltrim({self.operand}, '-0123456789') <> ''", "integers")
            return
        self.operand = self.read_numbers(types == {bool})
        widths = other_widths(np.array(feature.levels, np.float64)).T.tolist()
        spellings = self.spellings([map(plain, forms) for forms in widths])
        self.values = [[1 * value for value in values] for values in spellings]
        if types != {bool}:
            self._refuse_near_misses(np.float32)
            self._refuse_near_misses(np.float16)

    def _refuse_near_misses(self, width: type[np.floating]) -> None:
        """Refuse the other numbers that ``predict`` rounds to a level in a narrow float."""
        n_bits = np.finfo(width).nmant + 1
        levels = self.feature.levels
        beside = [float(level) * (1 + 2.0 ** -(n_bits + 2)) for level in levels]
        codes = [k for k, code in enumerate(find_levels(beside, self.feature)) if code == k]
        if codes := [code for code in codes if beside[code] != levels[code]]:
            # Veltkamp's splitting rounds to so many bits, which SQLite has no type for.
            x = f"CAST({self.name} AS {self.dialect.double})"
            scaled = f"{x} * {2 ** (53 - n_bits) + 1}"
            near = self.listed(f"{scaled} - ({scaled} - {x})", [levels[code] for code in codes])
            self.refuse(f"NOT {self.is_in(range(len(levels)))} AND {near}", "levels exactly")

    def is_in(self, codes: Iterable[int]) -> str:
        return self.listed(self.operand, (value for code in codes for value in self.values[code]))


class _TextLevels(LevelColumn):
    """Levels that are text, which is also how times and durations are held.

    The operand is trimmed and lowered by the engine, which knows fewer kinds of padding and often
    fewer capitals than Python. The usual spellings of each level are listed, and a guard refuses
    any other that ``predict`` would take for a level.

    Attributes
    ----------
    loose : list of list of str
        For each level, the values of the operand that stand for it.
    exact : list of list of str
        For each level, the texts that only match as they are, since another differs only in case.
    spans : dict
        The microseconds of each level that is a duration.
    """

    def __init__(self, feature: Feature, dialect: Dialect, column: str) -> None:
        super().__init__(feature, dialect, column)
        values = [parse_value(level) for level in feature.levels]
        times = [value for value in values if isinstance(value, dt.datetime)]
        self.text = (dialect.iso_text if times else dialect.text).format(self.name)
        self.operand = dialect.lowered.format(self.text)
        self.spans = _spans(feature.levels)
        texts = self.spellings([_time_spellings(time) for time in times])
        codes = defaultdict(set)
        for code, own in enumerate(texts):
            for text in own:
                codes[_coarse(text).replace(DOT, "")].add(code)

        def is_loose(text: str) -> bool:
            key = _coarse(text)
            return SIGMA not in key and DOT not in key and len(codes[key]) == 1

        self.loose = [_usual_cases(filter(is_loose, own), dialect) for own in texts]
        self.exact = [[text for text in own if not is_loose(text)] for own in texts]
        # Integers are written as these levels are, and nothing else could stand for a level.
        pairs = zip(feature.levels, values, strict=True)
        numbers = [type(v) is int and str(v) == text for text, v in pairs if v is not None]
        sorts = ["text", *["integer"] * (bool(numbers) and all(numbers))]
        sorts += ["time"] * bool(times) + ["duration"] * bool(self.spans)
        self.require_type("text" + " or times without a zone" * bool(times), *sorts)
        self._refuse_unusual_spellings(texts)
        if times:
            self._refuse_unusual_times()
        if self.spans and not dialect.duration:  # This is how pandas stores a time of day as text.
            known = self.is_in(self.spans)
            self.refuse(f"{self.operand} LIKE '%:__.000000' AND NOT {known}", "times as hh:mm:ss")

    def is_in(self, codes: Iterable[int]) -> str:
        codes = list(codes)
        loose = [text for code in codes for text in self.loose[code]]
        test = self.listed(self.operand, loose)
        if exact := [text for code in codes for text in self.exact[code]]:
            as_it_is = self.listed(self.text, exact)
            test = f"({test} OR {as_it_is})" if loose else as_it_is
        if not (self.spans and self.dialect.duration):
            return test
        interval = self.dialect.duration.format(f"CAST(CAST({self.name} AS TEXT) AS INTERVAL)")
        spans = self.listed(interval, (self.spans[code] for code in codes if code in self.spans))
        return f"CASE WHEN {self.has_type('duration')} THEN {spans} ELSE {test} END"

    def has_value(self) -> str:
        return f"NOT {self.listed(self.operand, sorted(MISSING_MARKERS))}"

    def _refuse_unusual_spellings(self, texts: list[list[str]]) -> None:
        dialect, levels = self.dialect, self.feature.levels
        keys = [folded(level) for level in levels]
        # No other spelling can stand for two levels that differ only in case or padding.
        is_alone = find_levels([f"{key}\t" for key in keys], self.feature) >= 0
        keys = [_coarse(text) for k in np.flatnonzero(is_alone).tolist() for text in texts[k]]
        if not keys:
            return
        alphabet = set("".join(keys))
        if dialect.lowers_unicode:
            dotted = DOTTED_I.lower() if DOT in alphabet else "i?"  # Any mark keeps it apart.
            pairs = [(DOTTED_I, dotted)] * ("i" in alphabet)
        else:
            pairs = [(c, low) for c, low in capitals() if not c.isascii() and set(low) <= alphabet]
        text = dialect.replaced(dialect.stripped.format(self.text), pairs)
        text = dialect.replaced(f"lower({text})", [(FINAL_SIGMA, SIGMA)] * (SIGMA in alphabet))
        is_level = self.listed(text, dict.fromkeys(keys))
        is_found = self.listed(self.operand, (text for own in self.loose for text in own))
        # An engine that lowers a dotted I to a plain one may also find a level where there is none.
        differs = "({0}) <> ({1})" if dialect.lowers_unicode else "NOT {0} AND {1}"
        condition = differs.format(is_found, is_level)
        if exact := [text for own in self.exact for text in own]:
            condition += f" AND NOT {self.listed(self.text, exact)}"
        self.refuse(condition, "levels in their usual case, and padded only with spaces")

    def _refuse_unusual_times(self) -> None:
        day, known = f"{self.operand} LIKE '____-__-__", self.is_in(range(len(self.loose)))
        condition = f"{day}_%' AND NOT {day}___:__:__' AND NOT {known}"
        self.refuse(condition, "times as YYYY-MM-DD hh:mm:ss, without a zone")


def _coarse(text: str) -> str:
    return folded(text).replace(FINAL_SIGMA, SIGMA)


def _usual_cases(texts: Iterable[str], dialect: Dialect) -> list[str]:
    """Return what the engine makes of texts as they are, in small letters and with capitals."""
    found = {}
    for text in texts:
        key = folded(text)
        for case in (key, text.strip(" "), key.upper(), key.title()):
            if folded(case) == key:
                found[case.lower() if dialect.lowers_unicode else case.translate(_ASCII_LOWER)] = 0
    return list(found)


def _time_spellings(time: dt.datetime) -> list[str]:
    """Return a time as engines write it. pandas stores a day as a timestamp."""
    text = plain(time)
    full = text if " " in text else f"{text} 00:00:00"
    short = full.rstrip("0") if "." in full else full
    return [text, full, short, short.replace(" ", "T")]


def _spans(levels: Sequence[str]) -> dict[int, int]:
    spans = {}
    for code, level in enumerate(levels):
        if found := _DURATION.fullmatch(level):
            days, hours, minutes, seconds, rest = map(int, found.groups("0"))
            spans[code] = (((days * 24 + hours) * 60 + minutes) * 60 + seconds) * 10**6 + rest
    return spans
