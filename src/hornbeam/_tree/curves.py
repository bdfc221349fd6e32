"""The Kaplan-Meier curves of a survival tree's nodes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam._kernels.criteria.kaplan_meier import medians
from hornbeam._tree.unpickle import rebuild


@dataclass(frozen=True, eq=False)
class Curves:
    """A step function for each node: 1 before its first step, and level after its last.

    The last step is at the end of the node's follow-up, where the curve need not fall.

    Attributes
    ----------
    start : ndarray of int64
        Node ``t`` owns ``steps[start[t]:start[t + 1]]``.
    steps : ndarray of shape (n_steps, 2)
        A time, and the share that survives past it.
    """

    start: NDArray[np.int64]
    steps: NDArray[np.float64]

    def __post_init__(self) -> None:
        self.start.setflags(write=False)
        self.steps.setflags(write=False)

    def __reduce__(self) -> tuple[Any, ...]:
        return rebuild, (Curves, self.start, self.steps)

    def of(self, node: int) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Return a node's times, ascending, and the share that survives past each."""
        steps = self.steps[self.start[node] : self.start[node + 1]]
        return steps[:, 0], steps[:, 1]

    @cached_property
    def median(self) -> NDArray[np.float64]:
        """Each node's median time, as in R's ``survfit``; NaN if over half outlive follow-up."""
        median = medians(self.start, self.steps)
        median.setflags(write=False)
        return median

    def at(self, times: NDArray[np.float64]) -> NDArray[np.float64]:
        """Return the share that survives past each time, with a row for each node."""
        order, n_nodes = np.argsort(times), len(self.start) - 1
        # A step lowers the curve from the first time that is not before it.
        column = np.searchsorted(times[order], self.steps[:, 0])
        table = np.ones((n_nodes, len(times) + 1))
        row_start = np.repeat(np.arange(n_nodes) * table.shape[1], np.diff(self.start))
        np.minimum.at(table.reshape(-1), row_start + column, self.steps[:, 1])
        return np.minimum.accumulate(table, axis=1, out=table).take(np.argsort(order), axis=1)

    def take(self, nodes: NDArray[np.int64]) -> Curves:
        """Return the curves of some nodes."""
        sizes = self.start[nodes + 1] - self.start[nodes]
        start = np.append(0, np.cumsum(sizes))
        rows = np.arange(start[-1]) + np.repeat(self.start[nodes] - start[:-1], sizes)
        return Curves(start, self.steps.take(rows, axis=0))


def join_curves(parts: Sequence[Curves]) -> Curves:
    """Return the curves of all the parts' nodes, in turn."""
    sizes = np.concatenate([[0], *(np.diff(part.start) for part in parts)])
    return Curves(np.cumsum(sizes), np.concatenate([part.steps for part in parts]))
