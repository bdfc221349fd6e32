"""R's ways of writing numbers and vectors."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence

from hornbeam._fit.model import Model

WIDTH = 80


def common(values: Iterable[float], digits: int, min_decimals: int = 0) -> list[str]:
    """Format numbers alike and to one width, with the fewest digits that show them all.

    Each shows as well as it would with ``digits`` significant digits. Fixed notation is used
    unless scientific notation is narrower.
    """
    numbers = [float(value) + 0.0 for value in values]
    n_significant, n_decimals = 1, 0
    for number in filter(math.isfinite, numbers):
        mantissa, exponent = f"{abs(number):.{digits - 1}e}".split("e")
        needed = max(len(mantissa.replace(".", "").rstrip("0")), 1)
        n_significant = max(n_significant, needed)
        n_decimals = max(n_decimals, needed - 1 - int(exponent))
    fixed = _aligned(numbers, f".{n_decimals}f")
    scientific = _aligned(numbers, f".{n_significant - 1}e")
    if numbers and len(scientific[0]) < len(fixed[0]):
        return scientific
    return fixed if n_decimals >= min_decimals else _aligned(numbers, f".{min_decimals}f")


def rounded(values: Iterable[float], digits: int) -> list[str]:
    """Round numbers to ``digits`` significant digits, then format them alike."""
    return common((float(f"{value:.{digits}g}") for value in values), digits)


def padded(texts: Sequence[str], right: bool = False) -> list[str]:
    """Pad texts to one width, justified to the left unless ``right``."""
    width = max(map(len, texts), default=0)
    return [text.rjust(width) if right else text.ljust(width) for text in texts]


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


def _aligned(numbers: list[float], form: str) -> list[str]:
    texts = [format(x, form).replace("nan", "NaN").replace("inf", "Inf") for x in numbers]
    return padded(texts, right=True)
