"""Share the growth of one tree among threads: by columns at large nodes, by subtrees below.

A node's split never depends on who finds it or when, so any schedule grows the same tree.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from time import perf_counter

from hornbeam._fit.threads import Pool
from hornbeam._kernels.grow.builder import Builder
from hornbeam._kernels.grow.frontier import Frontier

Progress = Callable[[int], object] | None

# Work is counted in list entries. A kernel returns to Python about every slice, which is what
# lets the progress bar and idle threads have their turn.
_SLICE_SECONDS = 0.004
_FIRST_BUDGET = 200_000
_TOO_FEW_TO_SHARE = 20_000


def grow_out(builder: Builder, frontier: Frontier, pool: Pool, progress: Progress) -> None:
    """Split a frontier's nodes until none is left."""
    pace = _Pace(pool, progress)
    if pool.size == 1 or builder.best_first:
        while frontier:
            pace.grow(frontier, 0, others_are_idle=True)
        return
    waiting = _Waiting(frontier)
    while sizes := waiting.sizes():
        total, largest = sum(sizes), sizes[0]
        if total >= _TOO_FEW_TO_SHARE and 4 * (total - largest) >= largest * (pool.size - 1):
            _grow_side_by_side(waiting, pace, total)
            continue
        frontier = waiting.pop()
        pace.grow(frontier, 0, others_are_idle=True, most=2**40 if total < _TOO_FEW_TO_SHARE else 1)
        waiting.push(frontier)


class _Waiting:
    """Single nodes, in a list for each power of two of their work, the greatest first.

    Threads share it without a lock, which Ctrl-C could leave taken. A list's append and pop are
    atomic with or without the GIL, as heapq is not before Python 3.14.
    """

    def __init__(self, frontier: Frontier) -> None:
        self._by_size: list[list[Frontier]] = [[] for _ in range(64)]
        self.push(frontier)

    def sizes(self) -> list[int]:
        """Return the work of each node, in the order of `pop`. No other thread may be at work."""
        return [node.n_cells for nodes in self._by_size if nodes for node in reversed(nodes)]

    def push(self, frontier: Frontier) -> None:
        for single in frontier.scatter():
            self._by_size[-1 - single.n_cells.bit_length()].append(single)

    def pop(self) -> Frontier:
        """Take one of the largest nodes. Raise IndexError if there is none."""
        for nodes in filter(None, self._by_size):
            with suppress(IndexError):  # Another thread took the last one.
                return nodes.pop()
        raise IndexError


class _Pace:
    """Adjusts the budget of a call to the kernels so that it lasts about one slice."""

    def __init__(self, pool: Pool, progress: Progress) -> None:
        self.pool, self.progress, self.budget = pool, progress, _FIRST_BUDGET

    def grow(
        self, frontier: Frontier, thread: int, others_are_idle: bool, most: int = 2**40
    ) -> None:
        self.pool.check()
        start, budget = perf_counter(), min(self.budget, most)
        frontier.grow(thread, budget, others_are_idle)
        if frontier and budget < most:
            spare = _SLICE_SECONDS / max(perf_counter() - start, _SLICE_SECONDS / 2)
            self.budget = max(int(budget * spare), _FIRST_BUDGET // 4)
        if self.progress:
            self.progress(frontier.n_rows_done)


def _grow_side_by_side(waiting: _Waiting, pace: _Pace, total: int) -> None:
    """Give each thread its own nodes, until one of them finds none waiting."""
    starved = False

    def work(thread: int) -> None:
        nonlocal starved
        while not starved:
            try:
                frontier = waiting.pop()
            except IndexError:
                starved = True
            else:
                pace.grow(frontier, thread, others_are_idle=False, most=total)
                waiting.push(frontier)

    pace.pool.run(work)
