"""Labels as plain strings, numbers and booleans, which every export and file can hold."""

from __future__ import annotations

import datetime as dt
import enum
from collections.abc import Sequence
from typing import Any

import numpy as np

from hornbeam._data.arrays import numpy_time
from hornbeam._data.column import Column

_PLAIN = frozenset((str, int, bool))


def labels_of(column: Column) -> Sequence[Any]:
    """Return a categorical column's plain labels. In a column of text, all of them are strings."""
    if set(map(type, column.labels)) == {str}:
        return column.labels
    labels = plain_labels(column.labels)
    return list(map(str, labels)) if column.is_text else labels


def plain_labels(labels: Sequence[Any]) -> list[Any]:
    """Return each label as `plain` does."""
    return list(labels) if set(map(type, labels)) <= _PLAIN else list(map(plain, labels))


def plain(label: Any) -> Any:
    """Return a label as a string, number or boolean, the same whichever library held it."""
    if isinstance(label, enum.Enum):
        label = label.value if isinstance(label, str | int) else label.name
    if isinstance(label, dt.datetime | dt.timedelta | np.datetime64 | np.timedelta64):
        return _time_text(numpy_time(label))
    if isinstance(label, np.generic):
        label = float(label) if isinstance(label, np.floating) else label.item()
    if type(label) in _PLAIN:
        return label
    if isinstance(label, bytes):
        return label.decode(errors="backslashreplace")
    if hasattr(label, "as_integer_ratio"):
        whole = float(label).is_integer() and abs(label) < 2**63 and label == int(label)
        return int(label) if whole else float(label)
    return str(label)


def _time_text(time: Any) -> str:
    """Spell a time or duration as Python does, and add the nanoseconds that it lacks."""
    whole = time.astype(f"{time.dtype.kind}8[us]")
    text, nanoseconds = str(whole.item()), (time - whole) // np.timedelta64(1, "ns")
    if nanoseconds:
        return f"{text}{'' if '.' in text else '.000000'}{nanoseconds:03}"
    return text.removesuffix(" 00:00:00")
