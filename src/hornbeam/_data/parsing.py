"""Text that holds numbers or dates, as a CSV reader leaves it. docs/columns.md gives the rule.

Everything here works on a column's distinct values, and stops at the first that settles the
question, so that a column of names costs next to nothing.
"""

from __future__ import annotations

import datetime as dt
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import filterfalse, repeat
from operator import floordiv, sub
from typing import Any

import numpy as np

from hornbeam._data.caller import warn
from hornbeam._data.column import EXACT, Column
from hornbeam._data.labels import labels_of
from hornbeam._data.text import MISSING_MARKERS
from hornbeam._tree.schema import Kind

# Up to this many values make a usable category, whatever they look like.
_FEW_VALUES = 20
# If at most one value in this many is a word, the column was meant to hold numbers or dates.
_VALUES_PER_WORD = 20

_CLOCK = r"\d\d:\d\d(?::\d\d(?:[.,]\d+)?)?"
# fromisoformat alone would also take codes such as 2024-01-31-07 and 2024W051.
_ISO_DATE = rf"\d{{4}}-\d\d-\d\d(?:[T ](?:{_CLOCK}|\d\d)(?:Z|[+-]\d\d(?::?\d\d)?)?)?"
_is_iso_date = re.compile(_ISO_DATE, re.ASCII).fullmatch
# Each form of ISO 8601, and what makes a whole date of it.
_ISO_FORMS: dict[str, Callable[[str], str]] = {
    _ISO_DATE: str,
    r"\d{4}-\d\d": "{}-01".format,
    _CLOCK: "1970-01-01T{}".format,
}
_TO_ZEROS = str.maketrans("123456789", "0" * 9)

_SIGN, _CURRENCY = r"[-+\u2212]?", r"(?:[A-Z]{0,2}[$€£¥₹₩₽]|USD|EUR|GBP|CHF)"
_GROUPED = r"\d{1,3}(?:(?:[,.'\u2019\s]\d{3})+|(?:,\d\d)+,\d{3})"
_DIGITS = rf"(?:(?:\d+|{_GROUPED})(?:[.,]\d*)?|[.,]\d+)(?:[eE][-+]?\d+)?"
# Without a space, most capitals are not units: 12A is a seat.
_UNIT = rf"\s?(?:%|°[CF]?|{_CURRENCY})|\s[^\W\d][^\s\d]{{0,11}}[23]?|[a-z]{{2,4}}|[ghkmsKM]|[kKMG]B"
_AMOUNT = rf"\(?{_SIGN}(?:{_CURRENCY}\s*{_SIGN})?\(?{_DIGITS}(?:{_UNIT}|-)?\)?"
_MONTH = (
    r"(?i:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|(?:nov|dec)(?:ember)?)\.?"
)
_DAY, _YEAR = r"\d\d?(?:st|nd|rd|th|\.)?", r"(?:\d\d){1,2}"
_DATE = (
    rf"(?:\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/]\d\d?[-/]{_YEAR}|\d\d?\.\d\d?\.\d{{4}}"
    rf"|\d\d\.\d\d\.\d\d|(?:[A-Za-z]{{3,9}},? )?"
    rf"(?:{_DAY}[-/ ]?{_MONTH},?|{_MONTH}(?:[-/ ]{_DAY},?)?)[-/ ]?{_YEAR})(?:[T ,:]+\d\d?:\d\d.*)?"
)
# A number or date in any common spelling. It is only recognised, since reading it needs a locale.
_FORMATTED = f"{_AMOUNT}|{_DATE}"


def reread(column: Column, what: str, in_frame: bool) -> Column:
    """Return plain text as numbers or dates if it holds them, and any other column as it is.

    Raise if it holds them in a spelling that cannot be read without a guess.
    """
    column = reread_numbers(column, in_frame)
    if not column.is_text or all(map(str.isdigit, _values(column.labels))):  # Codes stay text.
        return column
    if times := parse_times(column):
        return times
    _refuse_formatted(column.labels, what)
    return column


def reread_feature(column: Column, what: str, in_frame: bool) -> Column:
    """Return what `reread` does, and warn of many bare digits that stay text.

    They may be numbers whose only marker went with other rows. A prediction cannot tell, since a
    tree seldom splits on so many levels, and then the column is not read.
    """
    column = reread(column, what, in_frame)
    labels = column.labels if column.is_text else ()
    if len(labels) > _FEW_VALUES and all(map(str.isdigit, labels)) and not _holds_codes(labels):
        warn(
            f"{what} holds whole numbers as text, so it is read as a category of {len(labels)} "
            "unordered levels. If they are amounts, convert it, for instance with read_csv's "
            "na_values= or with to_numeric. If they are labels, make it a categorical."
        )
    return column


def reread_numbers(column: Column, in_frame: bool) -> Column:
    """Return plain text as numbers if it holds them, and as strings if they are codes or words."""
    if not column.is_text:
        return column
    text = as_text(column)
    # A reader would have parsed bare digits, so in a frame the user chose to hold them as text.
    is_chosen = in_frame and not column.is_unparsed
    if is_chosen and all(isinstance(label, str) and label.isdigit() for label in column.labels):
        return text
    return text if _holds_codes(text.labels) else parse_numbers(text) or text


def as_text(column: Column) -> Column:
    """Return a categorical column with strings for labels, as the parsers below need it."""
    return column._replace(labels=labels_of(column._replace(is_text=True)))


def parse_numbers(column: Column) -> Column | None:
    """Read labels as numbers, and markers as missing. None if any label is something else."""
    labels = column.labels
    try:
        values = np.fromiter(map(float, _trimmed(labels, "nan")), np.float64, len(labels))
    except ValueError:
        return None
    if not _is_ordinary("".join(labels)):
        return None
    huge = np.flatnonzero((np.abs(values) >= EXACT) & np.isfinite(values))
    if len(huge):  # As integers, so that a check can tell whether float64 merges any.
        values = values.astype(object)
        values[huge] = [parse_value(labels[k]) for k in huge.tolist()]
    return Column(np.append(values, np.nan)[column.values])


def parse_times(column: Column) -> Column | None:
    """Read labels in one form of ISO 8601, and markers as missing. None if any is something else.

    A time of day is the duration since midnight.
    """
    labels = column.labels
    first = next(_values(labels), "")
    form = next((form for form in _ISO_FORMS if re.fullmatch(form, first, re.ASCII)), None)
    if form is None:
        return None
    cells = list(_trimmed(labels, ""))
    texts = list(filter(None, cells))
    shapes = set("\n".join(texts).translate(_TO_ZEROS).split("\n"))  # A handful, so quick to check.
    if not all(re.fullmatch(form, shape, re.ASCII) for shape in shapes):
        return None
    try:
        zone = dt.UTC if dt.datetime.fromisoformat(_ISO_FORMS[form](first)).tzinfo else None
        times = map(dt.datetime.fromisoformat, map(_ISO_FORMS[form], texts))
        spans = map(sub, times, repeat(dt.datetime(1970, 1, 1, tzinfo=zone)))
        ticks = np.fromiter(map(floordiv, spans, repeat(dt.timedelta.resolution)), np.int64)
    except (TypeError, ValueError):  # Only some have a zone, or there is no such day.
        return None
    values = np.full(len(labels) + 1, "NaT", "m8[us]" if form == _CLOCK else "M8[us]")
    values[np.flatnonzero(np.fromiter(map(bool, cells), bool))] = ticks.view(values.dtype)
    kind: Kind = "datetime" if max(map(len, shapes)) > len("2024-01-31") else "date"
    timezone = None if zone is None else "UTC"
    return Column(values[column.values], "duration" if form == _CLOCK else kind, timezone=timezone)


def parse_booleans(column: Column) -> Column | None:
    """Read labels that are true or false in any case, or markers. None if any is something else."""
    table = {"true": 1.0, "false": 0.0, "": np.nan}
    try:
        values = [table[text.lower()] for text in _trimmed(column.labels, "")]
    except KeyError:
        return None
    return Column(np.array([*values, np.nan])[column.values], "boolean")


def parse_value(text: str) -> Any:
    """Return the boolean, number or time that a reader would make of one cell, or else None."""
    text = text.strip()
    if (lowered := text.lower()) in ("true", "false"):
        return lowered == "true"
    try:
        if _is_iso_date(text):
            return dt.datetime.fromisoformat(text)
        if _is_ordinary(text) and lowered not in MISSING_MARKERS:
            return int(text) if text.lstrip("+-").isdigit() else float(text)
    except ValueError:
        pass
    return None


def first_misfit(labels: Sequence[str], types: Any) -> str:
    """Return a label that is neither a marker nor a value of these types, or else the first."""
    misfits = (text for text in _values(labels) if not isinstance(parse_value(text), types))
    return next(misfits, next(_values(labels), labels[0]))


def _trimmed(labels: Sequence[str], marker: str) -> Iterator[str]:
    """Return the labels without padding, with `marker` in place of each missing marker."""
    return (marker if text.lower() in MISSING_MARKERS else text for text in map(str.strip, labels))


def _values(labels: Sequence[str]) -> Iterator[str]:
    return filter(None, _trimmed(labels, ""))


def _holds_codes(labels: Sequence[str]) -> bool:
    """Whether the values are digits, some with a leading zero, or there is no value at all."""
    if not all(map(str.isdigit, _values(labels))):
        return False
    return not any(_values(labels)) or any(x[0] == "0" and len(x) > 1 for x in _values(labels))


def _is_ordinary(text: str) -> bool:
    """Whether text lacks what only Python reads in a number: 2024_01, and other scripts' digits."""
    return "_" not in text and (text.isascii() or "".join(text.split()).isascii())


def _refuse_formatted(labels: Sequence[str], what: str) -> None:
    """Raise for many values that are numbers or dates to a person, but not without a guess."""
    if len(labels) <= _FEW_VALUES:
        return
    is_formatted, most = re.compile(_FORMATTED).fullmatch, len(labels) // _VALUES_PER_WORD
    words: dict[str, None] = {}
    for word in filterfalse(is_formatted, _values(labels)):
        words[word] = None
        if len(words) > most:
            return
    n_values = len(set(_values(labels)))
    if n_values > _FEW_VALUES and len(words) * _VALUES_PER_WORD <= n_values:
        example = next(iter(words), None) or first_misfit(labels, int | float | dt.datetime)
        raise ValueError(
            f"{what} is text that mostly holds numbers or dates, but {example!r} cannot be read "
            "as one of them without a guess. Convert the column, for instance with read_csv's "
            "thousands=, decimal= or na_values=, or with to_numeric or to_datetime(format=). Or, "
            "if its values are labels, name it in categorical_features or make it a categorical."
        )
