"""The sequence of nested trees that pruning passes through."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class PruningPath:
    """One row per size, from the root alone upward. All figures are shares of the root's risk.

    Attributes
    ----------
    complexity : ndarray of shape (node_count,)
        Per node of the model's tree: its split survives pruning at any cp below this.
    cp, n_splits, rel_error : ndarray
        The smallest cp that gives each tree, its size, and its training risk. After selection
        by cross-validation the rows go on beyond the model's own size.
    cv_error, cv_std : ndarray or None
        Held-out error and its standard error.
    """

    complexity: NDArray[np.float64]
    cp: NDArray[np.float64]
    n_splits: NDArray[np.int64]
    rel_error: NDArray[np.float64]
    cv_error: NDArray[np.float64] | None = None
    cv_std: NDArray[np.float64] | None = None
