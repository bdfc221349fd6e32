"""The other forms of a level that ``predict`` takes for it, for engines that must list them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from functools import cache

import numpy as np
from numpy.typing import NDArray

# Python lowers a capital sigma by its place in the word, and a dotted capital I to two characters.
SIGMA, FINAL_SIGMA, DOTTED_I, DOT = "\u03c3", "\u03c2", "\u0130", "\u0307"
_CAPITAL_SIGMA = SIGMA.upper()
_LAST_CASED, _LAST_SPACE = 0x1E943, 0x3000


def other_widths(levels: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return rows of some numbers in each narrower float, and of the shortest decimals of those."""
    with np.errstate(all="ignore"):
        narrow = levels.astype(np.float32), levels.astype(np.float16)
    # The decimals give 0.1 for 0.10000000149.
    return np.array([form.astype(np.float64) for x in narrow for form in (x, x.astype(str))])


@cache
def capitals() -> list[tuple[str, str]]:
    """Return each character that has a small form, with that form."""
    return [(c, c.lower()) for c in map(chr, range(_LAST_CASED + 1)) if c.lower() != c]


def case_pattern(key: str) -> str:
    """Write in RE2's syntax the texts whose ``lower()`` is a key.

    RE2's own ``(?i)`` would differ: it takes a long s for an s, and a final sigma for any other.
    """
    parts = list(map(_either_case, key))
    for k, c in enumerate(key):
        if c in (SIGMA, FINAL_SIGMA):
            fits = (key[:k] + _CAPITAL_SIGMA + key[k + 1 :]).lower() == key
            parts[k] = _one_of(c + _CAPITAL_SIGMA * fits)
    dotted = _either_case("i") + _either_case(DOT)
    return "".join(parts).replace(dotted, f"(?:{dotted}|{DOTTED_I})")


def padded_pattern(patterns: Iterable[str]) -> str:
    """Write the texts that match one of some patterns after ``strip()``."""
    return f"{_space()}*(?:{'|'.join(patterns)}){_space()}*"


@cache
def _space() -> str:
    return _one_of(filter(str.isspace, map(chr, range(_LAST_SPACE + 1))))


@cache
def _capitals_of() -> dict[str, str]:
    found = defaultdict[str, str](str)
    for capital, small in capitals():
        found[small] += capital
    return dict(found)


@cache
def _either_case(small: str) -> str:
    return _one_of(small + _capitals_of().get(small, ""))


def _one_of(characters: Iterable[str]) -> str:
    return f"[{''.join(c if c.isalnum() else _escaped(c) for c in characters)}]"


def _escaped(character: str) -> str:
    return f"\\x{{{ord(character):x}}}"
