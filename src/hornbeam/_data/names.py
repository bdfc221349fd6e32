"""Finding a model's features among the names of a frame's columns, or of a row's values."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from hornbeam._data.text import folded


def find_names(labels: Iterable[Any], wanted: Sequence[str], what: str, fix: str = "") -> list[int]:
    """Return the position of each wanted name among the labels. Raise unless it is there once."""
    names = list(map(str, labels))
    position_of = {name: j for j, name in enumerate(names)}
    if absent := [name for name in wanted if name not in position_of]:
        spellings = set(map(folded, absent))
        if alike := [name for name in names if folded(name) in spellings]:
            fix = f" Rename {listed(alike)}: padding and letter case count."
        raise ValueError(
            f"{what} lacks the column{'s' * (len(absent) > 1)} {listed(absent)}. The feature "
            f"names should match those that were passed during fit, in any order.{fix}"
        )
    refuse_repeats(names, wanted, what)
    return [position_of[name] for name in wanted]


def refuse_repeats(names: Sequence[str], needed: Iterable[str], what: str) -> None:
    """Raise if a name that is needed stands more than once."""
    if len(set(names)) < len(names):
        counts = Counter(names)
        if repeated := [name for name in dict.fromkeys(needed) if counts[name] > 1]:
            raise ValueError(
                f"{what} has duplicate column names: {listed(repeated)}. Columns are matched by "
                "name, so give each a unique one."
            )


def listed(names: Sequence[str]) -> str:
    """Return the first few names, for a message."""
    more = f" and {len(names) - 10} more" if len(names) > 10 else ""
    return ", ".join(map(repr, names[:10])) + more
