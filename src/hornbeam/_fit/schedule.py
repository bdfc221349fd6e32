"""Share the growth of one tree among threads: by columns at large nodes, by subtrees below.

A node's split never depends on who finds it or when, so any schedule grows the same tree.
"""

from __future__ import annotations

import heapq
from collections.abc import Callable
from time import perf_counter
from typing import NamedTuple

from hornbeam._fit.threads import Team
from hornbeam._kernels.grow import Frontier
from hornbeam._kernels.team import Workspace

Progress = Callable[[int], object] | None

# Work is counted in list entries. A kernel returns to Python about every slice, which is what
# lets Ctrl-C, the progress bar and idle threads have their turn.
_SLICE_SECONDS = 0.004
_FIRST_BUDGET = 200_000
_CELLS_PER_PART = 20_000_000
_TOO_FEW_TO_SHARE = 20_000


class Crew(NamedTuple):
    """A team with its workspaces, as the kernels call on it. ``work`` is that of the root."""

    team: Team
    workspaces: list[Workspace]
    work: int

    def share(self, step: Callable[[Workspace, int, int], None]) -> None:
        """Run all parts of one step over a node's columns."""
        n_parts = self.team.size * (1 + self.work // (self.team.size * _CELLS_PER_PART))
        self.team.map(lambda i, part: step(self.workspaces[i], part, n_parts), range(n_parts))


def grow_out(frontier: Frontier, crew: Crew, progress: Progress) -> None:
    """Split nodes until none is left."""
    pace = _Pace(crew, progress)
    if crew.team.size == 1 or frontier.best_first:
        while frontier:
            pace.grow(frontier, 0, crew)
        return
    waiting = _Queue(frontier)
    while waiting.heap:
        total = -sum(entry[0] for entry in waiting.heap)
        largest = -waiting.heap[0][0]
        if total < _TOO_FEW_TO_SHARE:
            frontier = waiting.pop()
            pace.grow(frontier, 0, None)
            waiting.push(frontier)
        elif 4 * (total - largest) < largest * (crew.team.size - 1):
            frontier = waiting.pop()
            pace.grow(frontier, 0, crew, most=1)
            waiting.push(frontier)
        else:
            _grow_side_by_side(waiting, pace, total)


class _Queue:
    """Single nodes, largest first. Each operation on the heap is atomic."""

    def __init__(self, frontier: Frontier) -> None:
        self.heap: list[tuple[int, int, Frontier]] = []
        self.push(frontier)

    def push(self, frontier: Frontier) -> None:
        for single in frontier.scatter():
            heapq.heappush(self.heap, (-single.n_cells, id(single), single))

    def pop(self) -> Frontier:
        return heapq.heappop(self.heap)[2]


class _Pace:
    """Adjusts the budget of a call to the kernels so that it lasts about one slice."""

    def __init__(self, crew: Crew, progress: Progress) -> None:
        self.crew, self.progress, self.budget = crew, progress, _FIRST_BUDGET

    def grow(self, frontier: Frontier, member: int, crew: Crew | None, most: int = 2**40) -> None:
        self.crew.team.check()
        start, budget = perf_counter(), min(self.budget, most)
        frontier.grow(self.crew.workspaces[member], budget, crew)
        if frontier and budget < most:
            spare = _SLICE_SECONDS / max(perf_counter() - start, _SLICE_SECONDS / 2)
            self.budget = max(int(budget * spare), _FIRST_BUDGET // 4)
        if self.progress:
            self.progress(frontier.n_rows_done)


def _grow_side_by_side(waiting: _Queue, pace: _Pace, total: int) -> None:
    """Give each thread its own nodes, until one of them finds the queue empty."""
    starved = False

    def work(member: int) -> None:
        nonlocal starved
        while not starved:
            try:
                frontier = waiting.pop()
            except IndexError:
                starved = True
            else:
                pace.grow(frontier, member, None, most=total)
                waiting.push(frontier)

    pace.crew.team.run(work)
