"""Names and conditions, broken into short lines."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import replace

from hornbeam._views.condition import Condition
from hornbeam._views.plots.style import clipped

_WIDTH, _NAME_WIDTH, _LONGEST_NAME, _MOST_LEVEL_LINES = 24, 32, 72, 5


def name_lines(name: str, width: int) -> list[str]:
    """Break a name after spaces and underscores."""
    return _packed(re.split(r"(?<=[ _])", clipped(name, _LONGEST_NAME)), width)


def condition_lines(condition: Condition) -> list[str]:
    """Write a condition without breaking a level or a value. A long list of levels is cut short."""
    names = name_lines(condition.feature.name, _NAME_WIDTH)
    if condition.is_run:
        first, last = map(clipped, condition.level_texts)
        tests = _packed([f"from {first} ", f"to {last}"], _WIDTH)
    elif condition.codes:
        tests = _level_lines(condition.level_texts)
    else:
        nameless = replace(condition, learned=False).text().removeprefix(condition.feature.name)
        tests = [nameless.strip().replace("<=", "≤").replace(">=", "≥")]
    if len(names) == len(tests) == 1 and len(names[0]) + len(tests[0]) < _WIDTH:
        return [f"{names[0]} {tests[0]}", *["or missing"] * condition.or_missing]
    if condition.or_missing:
        tests[-1:] = _packed([f"{tests[-1]} ", "or missing"], _WIDTH)
    return names + tests


def _level_lines(levels: list[str]) -> list[str]:
    lines, line = [], "="
    for n_shown, level in enumerate(map(clipped, levels)):
        n_left = len(levels) - n_shown
        if n_shown and len(line) + len(level) >= _WIDTH:
            lines.append(line)
            line = ""
            if len(lines) >= _MOST_LEVEL_LINES - 1 and n_left > 1:
                return [*lines, f"and {n_left:,} more"]
        line = f"{line} {level}{',' * (n_left > 1)}".lstrip()
    return [*lines, line]


def _packed(pieces: Iterable[str], width: int) -> list[str]:
    lines = [""]
    for piece in pieces:
        if lines[-1] and len(lines[-1]) + len(piece.rstrip()) > width:
            lines.append("")
        lines[-1] += piece
    return [line.rstrip() for line in lines]
