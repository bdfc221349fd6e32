"""R's ways of writing numbers and vectors."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from itertools import filterfalse, repeat
from math import isfinite

from hornbeam._tree.model import Model
from hornbeam._views.values import formatted, padded

WIDTH = 80


def common(values: Iterable[float], digits: int, min_decimals: int = 0) -> list[str]:
    """Format numbers alike and to one width, with the fewest digits that show them all.

    Each shows as well as it would with ``digits`` significant digits. Fixed notation is used
    unless scientific notation is narrower.
    """
    numbers = [value + 0.0 for value in values]
    ranked = sorted(filter(isfinite, dict.fromkeys(numbers)))
    n_significant, n_decimals = _digits_needed(sorted(map(abs, filter(None, ranked))), digits)
    # The widest text is that of a number at either end of the positive or the negative ones.
    zero = bisect_left(ranked, 0)
    ends = [*ranked[:1], *ranked[max(zero - 1, 0) : zero + 2], *ranked[-1:]]
    ends += filterfalse(isfinite, numbers)

    def width(form: str) -> int:
        return max(map(len, map(format, ends, repeat(form))), default=0)

    form = f".{n_significant - 1}e"
    if width(form) >= width(f".{n_decimals}f"):
        form = f".{max(n_decimals, min_decimals)}f"
    text = formatted(f"%{width(form)}{form}\n", numbers)
    return text.replace("nan", "NaN").replace("inf", "Inf").splitlines()


def rounded(values: Sequence[float], digits: int) -> list[str]:
    """Round numbers to ``digits`` significant digits, then format them alike."""
    texts = formatted(f"%.{digits}g ", values).split()
    return common(map(float, texts), digits)


def name_vector(names: Sequence[str]) -> list[str]:
    """Return the lines of a vector of strings, each led by the index of its first."""
    if not names:
        return ["character(0)"]
    cells, margin = padded(names), len(f"[{len(names)}]")
    per_line = max((WIDTH - margin) // (len(cells[0]) + 1), 1)
    return [
        " ".join([f"[{start + 1}]".rjust(margin), *cells[start : start + per_line]])
        for start in range(0, len(cells), per_line)
    ]


def named_vector(names: Sequence[str], values: Sequence[str]) -> list[str]:
    """Return lines of names, each over a line of their values."""
    width = max(map(len, [*names, *values]))
    per_line = max(WIDTH // (width + 1), 1)
    return [
        "".join(f"{text:>{width}} " for text in texts[start : start + per_line])
        for start in range(0, len(names), per_line)
        for texts in (names, values)
    ]


def count_line(model: Model) -> str:
    """Say how many rows were used, and how many dropped."""
    n_rows, n_dropped = model.tree.n_node_samples[0], model.n_dropped
    if not n_dropped:
        return f"n= {n_rows} "
    plural = "s" * (n_dropped != 1)
    return f"n={n_rows} ({n_dropped} observation{plural} deleted due to missingness)"


def _digits_needed(sizes: list[float], digits: int) -> tuple[int, int]:
    """Return the most significant digits and decimals that any of some ascending sizes has."""
    n_significant, n_decimals = 1, 0
    for size in sizes:
        mantissa, _, exponent = f"{size:#.{digits - 1}e}".partition("e")
        own = len(mantissa.rstrip("0")) - 1
        n_significant = max(n_significant, own)
        n_decimals = max(n_decimals, own - 1 - int(exponent))
        if own == digits:  # No larger number can need more.
            break
    return n_significant, n_decimals
