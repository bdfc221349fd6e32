"""New data, encoded as the training data was. The schema decides how, and never the batch."""

from __future__ import annotations

import datetime as dt
from collections.abc import Callable, Sequence
from reprlib import repr as brief
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from hornbeam._data.caller import warn
from hornbeam._data.column import Column, MismatchError, to_numbers
from hornbeam._data.labels import labels_of, plain
from hornbeam._data.levels import as_categorical, label_values, recode
from hornbeam._data.parsing import (
    as_text,
    first_misfit,
    parse_booleans,
    parse_numbers,
    parse_times,
    parse_value,
)
from hornbeam._data.text import folded, is_marker
from hornbeam._tree.schema import CATEGORICAL, DATES, NUMERIC, TEMPORAL, Feature

# What to do about levels that the training data lacked, besides routing them as missing.
OnUnseen = Literal["ignore", "warn", "error"]

# Kinds that hold the same sort of value stand in for each other.
_HOLDS = {
    "number": "numbers",
    "boolean": "numbers",
    "date": "dates",
    "datetime": "dates",
    "duration": "durations",
}


def as_kind_of(column: Column, feature: Feature, what: str) -> Column:
    """Return a column that a new fit takes for the feature's kind. It may learn other levels."""
    if feature.kind not in CATEGORICAL:
        return _as_values(column, feature, what)
    if feature.kind == "category":
        column = as_text(column) if column.is_text else as_categorical(column)
        return column._replace(kind="category", is_text=False)
    if column.kind == "ordered":
        return column
    codes = np.nan_to_num(match_levels(column, feature, what, lambda: "warn"), nan=-1)
    return Column(codes.astype(np.int32), "ordered", labels=feature.levels, declared=True)


def match_values(column: Column, feature: Feature, what: str) -> NDArray[Any]:
    """Encode a column as a feature of numbers or times."""
    return to_numbers(_as_values(column, feature, what), what, exact=False)


def _as_values(column: Column, feature: Feature, what: str) -> Column:
    """Return a column as the feature's numbers or times, or say why it cannot stand for them."""
    if column.kind in CATEGORICAL:
        column = _read_labels(column.keep_labels(column.count_labels() > 0), feature, what)
    if _holds(column) == _holds(feature):
        return column
    if column.is_missing().all():  # The type of an empty column is an accident.
        return Column(np.full(len(column.values), np.nan))
    raise MismatchError(
        f"{what} holds {_holds(column)}, but it held {_holds(feature)} at fit; convert it."
    )


def find_levels(labels: Sequence[Any], feature: Feature) -> NDArray[np.intp]:
    """Return the index of the level that each plain label stands for, or -1."""
    return np.array([find_level(label, feature) for label in labels], np.intp)


def find_level(label: Any, feature: Feature) -> int:
    """Return the index of the level that a plain label stands for, or -1."""
    code = feature.code_of.get(label)
    return _find_other_spelling(label, feature) if code is None else code


def _holds(values: Column | Feature) -> str:
    return _HOLDS[values.kind] + " with a time zone" * (values.timezone is not None)


def _read_labels(column: Column, feature: Feature, what: str) -> Column:
    """Return a categorical column as the numbers or times that its labels spell."""
    if (values := label_values(column)) is not None:
        return Column(values)
    text = as_text(column)
    # Numbers come last for a feature of times: they cover a column of nothing but markers.
    found = parse_times(text) if feature.kind in TEMPORAL else None
    found = found or parse_numbers(text)
    if found is None and feature.kind == "boolean":
        found = parse_booleans(text)
    if found is None:
        is_numeric = feature.kind in NUMERIC
        example = first_misfit(text.labels, float | int if is_numeric else dt.date)
        spelling = "as plain numbers" if is_numeric else "in one form of ISO 8601"
        raise MismatchError(
            f"{what} holds text such as {example!r}, but it held {_holds(feature)} at fit. "
            f"Convert it, or write its values {spelling}."
        )
    return found


def match_levels(
    column: Column,
    feature: Feature,
    what: str,
    on_unseen: Callable[[], OnUnseen],
    count_unseen: Callable[[int], None] | None = None,
) -> NDArray[Any]:
    """Return a column as indices into the feature's levels, with NaN for any other value."""
    holds_dates, column = column.kind in DATES, as_categorical(column)
    labels = labels_of(column)
    codes = find_levels(labels, feature)
    if codes.min(initial=0) < 0:
        n_rows = column.count_labels()
        # A marker that is no level is a missing value: the reader at fit made it one.
        n_rows[[k for k in np.flatnonzero(codes < 0).tolist() if is_marker(labels[k])]] = 0
        unseen = [labels[k] for k in np.flatnonzero((codes < 0) & (n_rows > 0)).tolist()]
        n_unseen, n_values = int(n_rows[codes < 0].sum()), int(n_rows.sum())
        if count_unseen:
            count_unseen(n_unseen)
        if unseen and n_unseen == n_values:
            _refuse_other_type(unseen, holds_dates, feature, what)
        if unseen and on_unseen() == "error":
            raise ValueError(
                f"{what} holds the level {unseen[0]!r}, which the training data lacked. Correct "
                "it, or set handle_unknown='missing' to route such levels as missing values."
            )
        if 2 * n_unseen > n_values and on_unseen() == "warn":
            warn(
                f"{what} mostly holds levels that the training data lacked, such as "
                f"{unseen[0]!r}, and they are routed as missing values. At fit its levels were "
                f"{brief(list(feature.levels[:7]))}; check how the column is spelt."
            )
    return recode(column, codes, len(feature.levels))


def _refuse_other_type(labels: list[Any], are_dates: bool, feature: Feature, what: str) -> None:
    """Raise if labels are not even of a sort that any level has."""
    values = feature.codes_by(_value)  # Those of dates are text, and the others numbers.
    if are_dates:
        fits = any(isinstance(value, str) for value in values)
    elif isinstance(labels[0], str) and feature.codes_by(_folded):
        fits = True
    else:
        fits = any(map(_is_number, values)) and any(_is_number(_value(x)) for x in labels)
    if feature.levels and not fits:
        raise MismatchError(
            f"{what} holds values such as {labels[0]!r}, but its levels at fit were such as "
            f"{feature.levels[0]!r}. Levels are matched by label, so pass the same type."
        )


def _find_other_spelling(label: Any, feature: Feature) -> int:
    """Return the index of the only level that a label spells in another way, or -1."""
    code = feature.codes_by(_folded).get(_folded(label), -1)
    if code >= 0 or not feature.codes_by(_value):
        return code
    for convert in (_value, _as_float32, _as_float16):
        converted = convert(label)
        code = feature.codes_by(convert).get(converted, -1)
        # One must have been made from the other: 7 from "007", but not "7".
        if code >= 0 and converted in (label, feature.levels[code]):
            return code
    return -1


def _folded(label: Any) -> str | None:
    return folded(label) if isinstance(label, str) else None


def _value(label: Any) -> Any:
    """Return the plain label that a reader would make of text, or None if it would stay text."""
    if not isinstance(label, str):
        return label
    value = parse_value(label)
    return plain(value) if isinstance(value, dt.datetime) else value


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float)


def _as_float32(label: Any) -> float | None:
    value = _value(label)
    # Past 2**24, float32 would take one whole number for the next.
    most = 2**24 if isinstance(value, int) else float(np.finfo(np.float32).max)
    return float(np.float32(value)) if _is_number(value) and abs(value) < most else None


def _as_float16(label: Any) -> float | None:
    value = _value(label)
    if not (isinstance(value, float) and abs(value) < 2**10):  # Beyond, it holds no fractions.
        return None
    # So coarse a type would take 0.5001 for 0.5, so the result must show that it was rounded.
    rounded = np.float16(value)
    return None if float(str(rounded)) == float(rounded) else float(rounded)
