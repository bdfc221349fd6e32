"""Categorical features: their levels at fit time, and matching by label afterwards."""

from __future__ import annotations

import datetime as dt
import enum
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam._data.column import Column, to_numbers
from hornbeam._data.factorize import factorize
from hornbeam._data.schema import CATEGORICAL, TEMPORAL, Feature

_PLAIN = frozenset((str, int, bool))


def as_categorical(column: Column) -> Column:
    """Return any column as a categorical one, with a label for each distinct value."""
    if column.kind in CATEGORICAL:
        return column
    present = ~column.is_missing()
    distinct, found = factorize(column.values[present])
    codes = np.full(len(present), -1, np.int32)
    codes[present] = found
    if column.kind in TEMPORAL:
        distinct = distinct.astype(f"{distinct.dtype.kind}8[us]")
    return Column(codes, "category", labels=distinct.tolist())


def learn_levels(column: Column, name: str) -> tuple[NDArray[Any], Feature]:
    """Return a categorical column's codes and its feature. Undeclared levels are sorted."""
    labels = _plain_labels(column.labels)
    levels = tuple(dict.fromkeys(labels) if column.declared else sorted(set(labels)))
    feature = Feature(name, column.kind, levels)
    return _recode(column, labels, feature), feature


def match_levels(column: Column, feature: Feature, what: str) -> NDArray[Any]:
    """Return a column as indices into the feature's levels, with NaN for any other value."""
    column = as_categorical(column)
    labels = _plain_labels(column.labels)
    if labels and feature.levels and not any(label in feature.code_of for label in labels):
        known = {isinstance(level, str) for level in feature.levels}
        if known.isdisjoint(isinstance(label, str) for label in labels):
            raise TypeError(
                f"{what} holds values such as {labels[0]!r}, but its levels at fit were such as "
                f"{feature.levels[0]!r}. Levels are matched by label, so pass the same type."
            )
    return _recode(column, labels, feature)


def label_values(column: Column) -> NDArray[np.float64] | None:
    """Return the numbers that label the rows of a categorical column; None if any is text."""
    labels = _plain_labels(column.labels)
    if any(isinstance(label, str) for label in labels):
        return None
    values = to_numbers(Column(np.array([*labels, np.nan], object)), "A label", exact=False)
    return values[column.values]


def _recode(column: Column, labels: list[Any], feature: Feature) -> NDArray[Any]:
    codes = [feature.code_of.get(label, -1) for label in labels]
    table: NDArray[Any]
    if -1 in codes or column.values.min(initial=0) < 0:
        # The last entry serves the missing rows. float32 counts exactly up to 2**24.
        table = np.array([*codes, -1], np.float32 if len(feature.levels) < 2**24 else np.float64)
        table[table < 0] = np.nan
    elif codes == list(range(len(codes))):
        return column.values
    else:
        table = np.array(codes, np.min_scalar_type(len(feature.levels)))
    return table.take(column.values)


def _plain_labels(labels: Sequence[Any]) -> list[Any]:
    return list(labels) if set(map(type, labels)) <= _PLAIN else [_plain(x) for x in labels]


def _plain(label: Any) -> Any:
    """Return a label as a string, number or boolean, which every export and file can hold."""
    if isinstance(label, enum.Enum):
        label = label.value if isinstance(label, str | int) else label.name
    if isinstance(label, np.generic):
        label = float(label) if isinstance(label, np.floating) else label.item()
    if type(label) in _PLAIN:
        return label
    if isinstance(label, bytes):
        return label.decode(errors="backslashreplace")
    if isinstance(label, dt.datetime):
        if label.tzinfo:
            label = label.astimezone(dt.UTC).replace(tzinfo=None)
        return str(label).removesuffix(" 00:00:00")
    if isinstance(label, dt.timedelta):
        return str(dt.timedelta(label.days, label.seconds, label.microseconds))
    if hasattr(label, "as_integer_ratio"):
        whole = float(label).is_integer() and abs(label) < 2**63 and label == int(label)
        return int(label) if whole else float(label)
    return str(label)
