"""Encoded values, thresholds and names, written as the user knows them."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from decimal import Context, Decimal
from fractions import Fraction
from functools import cache
from typing import Any, Literal
from zoneinfo import ZoneInfo

import numpy as np

from hornbeam._tree.schema import TEMPORAL, Feature

DIGITS = 7
_ROUND_DIGITS = 11

_NANOSECONDS: dict[Literal["D", "h", "m", "s", "ms", "us", "ns"], int] = {
    "D": 86_400 * 10**9,
    "h": 3_600 * 10**9,
    "m": 60 * 10**9,
    "s": 10**9,
    "ms": 10**6,
    "us": 10**3,
    "ns": 1,
}


class Printout(str):
    """A string that a notebook or a prompt shows as it prints, and not quoted on one line."""

    __repr__ = str.__str__


def one_line(text: str) -> str:
    """Spell out line breaks and control characters, which would break a layout."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def padded(texts: Sequence[str], right: bool = False) -> list[str]:
    """Pad texts to one width, justified to the left unless ``right``."""
    width = max(map(len, texts), default=0)
    return [text.rjust(width) if right else text.ljust(width) for text in texts]


def formatted(form: str, numbers: Sequence[float]) -> str:
    """Write numbers one after another. One call for all is several times faster than one each."""
    return form * len(numbers) % tuple(numbers)


def short_numbers(values: Sequence[float], digits: int) -> list[str]:
    """Round to significant digits, but keep whole numbers of an everyday size in full."""
    texts = formatted(f"%.{digits}g ", [value + 0.0 for value in values]).split()
    return [
        f"{value:.0f}" if "e+" in text and abs(value) < 1e12 else text
        for text, value in zip(texts, values, strict=True)
    ]


def level_text(level: Any) -> str:
    """Write a level or a class label. Whole floats lose their ``.0``, as in R."""
    return str(level).removesuffix(".0") if isinstance(level, float | np.floating) else str(level)


def level_names(feature: Feature) -> tuple[Any, ...]:
    """Return the values that a feature's codes stand for; empty unless it has levels."""
    return (False, True) if feature.kind == "boolean" else feature.levels


def value_text(feature: Feature, value: float) -> str:
    """Write one encoded value in full."""
    if math.isnan(value):
        return "missing"
    if levels := level_names(feature):
        return level_text(levels[int(value)]) if 0 <= value < len(levels) else "missing"
    if feature.kind in TEMPORAL and math.isfinite(value):
        return _time_text(feature, round(Fraction(value) * 1000))
    return level_text(value)


def cut_text(
    feature: Feature,
    cut: float,
    below: float,
    above: float,
    strict: bool,
    digits: int = DIGITS,
    as_r: bool = False,
) -> str:
    """Write a cut so that no value as round as the text seems to go the other way.

    The low side is ``x < cut`` if ``strict``, and ``x <= cut`` otherwise. So the cut is rounded up
    if ``strict`` and down otherwise, and never past its neighbours ``below`` and ``above``. Where
    they are unknown (NaN), it is written in full. A number keeps at least ``digits`` significant
    digits, and a time its seconds. With ``as_r`` a number is rounded to the nearest, as in R.
    """
    if not math.isfinite(cut):
        return str(cut)
    if feature.kind in TEMPORAL:
        exact, to_whole = Fraction(cut) * 1000, math.ceil if strict else math.floor
        for step in [_NANOSECONDS["D"]] * (feature.kind == "date") + [10**9, 10**6, 10**3, 1]:
            rounded = to_whole(exact / step) * step
            is_as_fine = not any(math.isfinite(v) and v % (step / 1000) for v in (below, above))
            if is_as_fine and _separates(rounded / 1000, cut, below, above, strict):
                break
        return _time_text(feature, rounded)
    for precision in range(digits if as_r else _telling_digits(cut, digits), 16):
        text = f"{cut:.{precision}g}"
        value = float(text)
        if not as_r and (value < cut if strict else value > cut):
            context = _decimals(precision)
            value = float((context.next_plus if strict else context.next_minus)(Decimal(text)))
            text = f"{value:.{precision}g}"
        if math.isfinite(value) and _separates(value, cut, below, above, strict):
            return min(f"{value:.0f}", text, key=len) if "e+" in text else text
    return repr(cut)


def _separates(value: float, cut: float, below: float, above: float, strict: bool) -> bool:
    return value == cut or (below < value <= above if strict else below <= value < above)


def _telling_digits(cut: float, least: int) -> int:
    """Return the digits that a cut needs for its units, and for all of it if it is round itself."""
    # A midpoint of round values is round but for the last bits.
    mantissa, _, exponent = f"{abs(cut):.13e}".partition("e")
    if least < (n_round := len(mantissa.rstrip("0")) - 1) <= _ROUND_DIGITS:
        least = n_round
    return n_whole if least < (n_whole := int(exponent) + 1) < 16 else least


@cache
def _decimals(precision: int) -> Context:
    return Context(precision, traps=[])


def _time_text(feature: Feature, nanoseconds: int) -> str:
    if feature.kind == "duration":
        microseconds, rest = divmod(abs(nanoseconds), 1000)
        text = str(timedelta(microseconds=microseconds)).replace(",", "")
        if rest:
            text += f"{'' if '.' in text else '.000000'}{rest:03}"
        return "-" * (nanoseconds < 0) + text.removesuffix(" 0:00:00")
    suffix = ""
    if feature.timezone:
        offset = _offset_at(zone_named(feature.timezone), nanoseconds // 10**9)
        nanoseconds += offset // timedelta(microseconds=1) * 1000
        # An offset, since a zone's own abbreviation can be ambiguous.
        suffix = " " + (str(timezone(offset)).removeprefix("UTC") or "UTC")
    # A datetime always shows its time: "<= 2024-01-20" would seem to take in that whole day.
    unit = next(
        unit
        for unit, step in _NANOSECONDS.items()
        if nanoseconds % step == 0 and unit != "h" and (unit != "D" or feature.kind == "date")
    )
    text = str(np.datetime64(nanoseconds // _NANOSECONDS[unit], unit)).replace("T", " ")
    return text + suffix


@cache
def zone_named(name: str) -> tzinfo:
    """Return a feature's time zone, however its library spelt it; UTC if it is not known here."""
    if found := re.fullmatch(r"(?:UTC)?([-+])([01]\d|2[0-3]):?(\d\d)", name):
        sign, hours, minutes = found.groups()
        return timezone(timedelta(hours=int(sign + hours), minutes=int(sign + minutes)))
    # dateutil names a zone by its file. A name can also be a folder, or no key at all.
    with suppress(LookupError, ValueError, OSError):
        return ZoneInfo(re.sub(r"^tzfile\('(?:.*zoneinfo/)?(.*)'\)$", r"\1", name))
    return UTC


def _offset_at(zone: tzinfo, seconds: int) -> timedelta:
    with suppress(OverflowError):  # Beyond Python's years, UTC serves.
        moment = datetime.fromtimestamp(0, UTC) + timedelta(seconds=seconds)
        return moment.astimezone(zone).utcoffset() or timedelta()
    return timedelta()
