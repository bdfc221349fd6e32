"""How many rows the weights of a fit stand for, and the weights that a fit can take."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from hornbeam._data.column import EXACT


def rows_counted(weight: NDArray[np.float64], has_counts: bool) -> int:
    """Return the number of rows that the limits on size refer to."""
    if not has_counts:
        return int(np.count_nonzero(weight))
    wrong = weight != np.rint(weight)
    if wrong.any():
        row = int(wrong.argmax())
        raise ValueError(
            f"With weight_type='counts', sample_weight must hold whole numbers, but row {row} has "
            f"{weight[row]}; round them, or use weight_type='relative'."
        )
    if weight.max() > EXACT or weight.sum() > EXACT:
        raise ValueError(
            f"With weight_type='counts', sample_weight may add up to at most {EXACT:,}; "
            "use weight_type='relative'."
        )
    return int(weight.sum())
