"""How many rows the weights of a fit stand for, and the weights that a fit can take."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from hornbeam._data.column import EXACT

# The kernels square the sums of light rows, scaled so that the heaviest is about 1.
MAX_RATIO = 1e100
MAX_TOTAL = 1e308


def rows_counted(weight: NDArray[np.float64], has_counts: bool) -> int:
    """Return the number of rows that the limits on size refer to."""
    _check_range(weight)
    if not has_counts:
        return int(np.count_nonzero(weight))
    wrong = weight != np.rint(weight)
    if wrong.any():
        row = int(wrong.argmax())
        raise ValueError(
            f"With weight_type='counts', sample_weight must hold whole numbers, but row {row} has "
            f"{weight[row]}; round them, or use weight_type='relative'."
        )
    if weight.sum() > EXACT:
        raise ValueError(
            f"With weight_type='counts', sample_weight may add up to at most {EXACT:,}; "
            "use weight_type='relative'."
        )
    return int(weight.sum())


def _check_range(weight: NDArray[np.float64]) -> None:
    heaviest, lightest = weight.max(), weight.min()
    lightest = lightest or weight.min(where=weight > 0, initial=heaviest)
    if lightest < float(heaviest) / MAX_RATIO:
        raise ValueError(
            f"sample_weight (times any class_weight) runs from {lightest:.3g} to {heaviest:.3g}, "
            f"but the limit is a ratio of {MAX_RATIO:g}; set the lightest weights to 0."
        )
    if float(heaviest) * len(weight) > MAX_TOTAL and (weight / MAX_TOTAL).sum() > 1:
        raise ValueError(
            f"sample_weight (times any class_weight) adds up to more than the limit of "
            f"{MAX_TOTAL:g}; only its ratios matter, so divide it by its largest value."
        )
