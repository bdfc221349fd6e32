"""Names and conditions, broken into short lines."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import replace

from hornbeam._views.condition import Condition
from hornbeam._views.plots.style import clipped

_WIDTH, _NAME_WIDTH, _LONGEST_NAME, _MOST_LEVEL_LINES = 24, 32, 72, 8
_MOST_REPEATED_LINES = 3  # Of a list of levels that the other branch shows too.


def name_lines(name: str, width: int) -> list[str]:
    """Break a name after spaces and underscores."""
    return _packed(re.split(r"(?<=[ _])", clipped(name, _LONGEST_NAME)), width)


def feature_lines(condition: Condition) -> list[str]:
    """Write the name of a condition's feature."""
    return name_lines(condition.feature.name, _NAME_WIDTH)


def answer_lines(condition: Condition, sibling: Condition) -> list[str]:
    """Write a condition without its feature, breaking no level or value. A long list is cut."""
    if condition.is_run:
        first, last = map(clipped, condition.level_texts)
        lines = _packed([f"from {first} ", f"to {last}"], _WIDTH)
    elif condition.codes:
        lines = _level_lines("not" if condition.negated else "=", condition.level_texts)
        if (
            condition.negated
            and len(lines) > _MOST_REPEATED_LINES
            and sibling.codes == condition.codes
        ):
            lines = ["any other"]
    else:
        nameless = replace(condition, learned=False).text().removeprefix(condition.feature.name)
        lines = [nameless.strip().replace("<=", "≤").replace(">=", "≥")]
    return lines + ["or missing"] * condition.or_missing


def condition_lines(condition: Condition, sibling: Condition) -> list[str]:
    """Write a whole condition, on one line if it is short."""
    names, answers = feature_lines(condition), answer_lines(condition, sibling)
    if condition.or_missing and len(names[0]) + len(answers[0]) >= _WIDTH:
        answers[-2:] = _packed([f"{answers[-2]} ", answers[-1]], _WIDTH)
    elif len(names) == 1 and len(names[0]) + len(answers[0]) < _WIDTH:
        return [f"{names[0]} {answers[0]}", *answers[1:]]
    return names + answers


def _level_lines(sign: str, levels: list[str]) -> list[str]:
    lines, line = [], sign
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
