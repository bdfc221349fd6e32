"""The table of splits: primaries, competitors and surrogates."""

from __future__ import annotations

from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import NDArray

PRIMARY, COMPETITOR, SURROGATE = 0, 1, 2


@dataclass(frozen=True, eq=False, repr=False)
class Splits:
    """Every split that a tree records, sorted by node, then role, then rank.

    Each internal node has one primary split. A numeric split sends ``x <= threshold`` left,
    except for a reversed surrogate. An infinite threshold with missing rows on the right
    reads "is missing".

    Attributes
    ----------
    node, feature : ndarray of int64
    role : ndarray of uint8
        ``PRIMARY``, ``COMPETITOR`` or ``SURROGATE``.
    threshold : ndarray of float64
        NaN for a split by subsets of levels.
    below, above : ndarray of float64
        The training values next to the threshold; any number in ``[below, above)`` divides the
        node's rows alike. NaN where there is none.
    reverse : ndarray of bool
        For a numeric surrogate, ``x <= threshold`` goes right. For a primary or a competitor,
        R would call our right side its left; this never changes where a row goes.
    missing_left : ndarray of bool
        Where the rows that miss the feature were put, if they were part of the search.
    gain : ndarray of float64
        Drop in weighted impurity over the feature's cost, in the tree's risk unit. For a
        surrogate, its share of agreement with the primary.
    adjusted : ndarray of float64
        A surrogate's agreement beyond the majority rule; otherwise 0.
    n_rows : ndarray of int64
        Rows of positive weight with the feature present. For a surrogate, the rows it directed.
    level_start : ndarray of int64
        Split ``i`` owns entries ``level_start[i]:level_start[i + 1]`` of the next two arrays.
    level_code : ndarray of int32
        The levels that the split met, ascending. Any other level counts as missing.
    level_left : ndarray of bool
        Whether that level goes left.
    """

    node: NDArray[np.int64]
    role: NDArray[np.uint8]
    feature: NDArray[np.int64]
    threshold: NDArray[np.float64]
    below: NDArray[np.float64]
    above: NDArray[np.float64]
    reverse: NDArray[np.bool_]
    missing_left: NDArray[np.bool_]
    gain: NDArray[np.float64]
    adjusted: NDArray[np.float64]
    n_rows: NDArray[np.int64]
    level_start: NDArray[np.int64]
    level_code: NDArray[np.int32]
    level_left: NDArray[np.bool_]

    def __post_init__(self) -> None:
        for array in vars(self).values():
            array.setflags(False)

    def __len__(self) -> int:
        return len(self.node)

    def levels(self, split: int) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
        """Return the codes of the levels that a split sends left, and those it sends right."""
        own = slice(self.level_start[split], self.level_start[split + 1])
        codes, left = self.level_code[own], self.level_left[own]
        return codes[left], codes[~left]

    def take(self, rows: NDArray[np.int64], node: NDArray[np.int64]) -> Splits:
        """Return the given rows, as the splits of the given nodes."""
        # An edited array must not decide how much is allocated.
        bounds = np.concatenate(([0], self.level_start, [len(self.level_code)]))
        if (bounds[1:] < bounds[:-1]).any():
            raise ValueError("splits.level_start must ascend within level_code; do not edit it.")
        starts, stops = self.level_start[rows], self.level_start[rows + 1]
        entries = joined_ranges(starts, stops)
        return Splits(
            node=node,
            level_start=np.concatenate(([0], np.cumsum(stops - starts))),
            level_code=self.level_code[entries],
            level_left=self.level_left[entries],
            **{name: getattr(self, name).take(rows) for name in _PER_SPLIT},
        )


def joined_ranges(starts: NDArray[np.int64], stops: NDArray[np.int64]) -> NDArray[np.int64]:
    """Return the numbers from each start up to its stop, one range after another."""
    sizes = stops - starts
    return np.arange(sizes.sum()) + np.repeat(stops - np.cumsum(sizes), sizes)


_PER_SPLIT = [f.name for f in fields(Splits) if not f.name.startswith(("node", "level_"))]
