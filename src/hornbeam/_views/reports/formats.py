"""R's ways of writing numbers and vectors."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from hornbeam._tree.model import Model
from hornbeam._views.values import padded

WIDTH = 80


def common(values: Iterable[float], digits: int, min_decimals: int = 0) -> list[str]:
    """Format numbers alike and to one width, with the fewest digits that show them all.

    Each shows as well as it would with ``digits`` significant digits. Fixed notation is used
    unless scientific notation is narrower.
    """
    numbers = np.fromiter(values, np.float64) + 0.0
    finite = np.isfinite(numbers)
    n_significant, n_decimals = _digits_needed(numbers[finite], digits)
    # The widest text is that of a number at either end of the positive or the negative ones.
    parts = numbers[finite & (numbers > 0)], numbers[finite & (numbers < 0)]
    ends = [end for part in parts if len(part) for end in (part.min(), part.max())]
    ends += np.unique(numbers[~finite | (numbers == 0)]).tolist()

    def width(form: str) -> int:
        return max((len(format(end, form)) for end in ends), default=0)

    form = f".{n_significant - 1}e"
    if width(form) >= width(f".{n_decimals}f"):
        form = f".{max(n_decimals, min_decimals)}f"
    text = _joined(f"%{width(form)}{form}\n", numbers)
    return text.replace("nan", "NaN").replace("inf", "Inf").splitlines()


def rounded(values: Iterable[float], digits: int) -> list[str]:
    """Round numbers to ``digits`` significant digits, then format them alike."""
    texts = _joined(f"%.{digits}g ", np.fromiter(values, np.float64)).split()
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


def _joined(form: str, numbers: NDArray[np.float64]) -> str:
    # One call for all numbers is several times faster than one for each.
    return form * len(numbers) % tuple(numbers.tolist())


def _digits_needed(numbers: NDArray[np.float64], digits: int) -> tuple[int, int]:
    """Return the most significant digits and decimals that any number has once it is rounded."""
    sizes = np.unique(np.abs(numbers))
    # Each row reads "d.ddde+dd ", padded for an exponent of three digits.
    text = _joined(f"%-#{digits + 6}.{digits - 1}e", sizes)
    rows = np.frombuffer(text.encode(), np.uint8).reshape(len(sizes), digits + 6)
    places = np.where(rows[:, 2 : digits + 1] != ord("0"), np.arange(1, digits), 0)
    last = places.max(axis=1, initial=0)
    exponents = rows[:, digits + 2 :].copy().view("S4")[:, 0].astype(np.int64)
    return int(last.max(initial=0)) + 1, int((last - exponents).max(initial=0))
