"""Choose which splits of one node to try.

The first are each feature's best cut, which is all that CART knows, and its median, which shows
an interaction that no single cut gains from. The rest follow from the results so far: the splits
further down in the best plan, and cuts between the most promising neighbours.
"""

from __future__ import annotations

from bisect import insort
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice, pairwise
from math import inf
from typing import NamedTuple

from hornbeam._kernels.lookahead.branch import Branch, Candidate
from hornbeam._kernels.lookahead.trials import BranchPlan
from hornbeam._kernels.prune.links import TOLERANCE

BATCH = 4  # Trials between two looks at the results, on any number of threads.
# At 1, gaps are tried in the order of their bounds, which proves a best cut soonest. At 0 only the
# neighbours of the best cut are. Little optimism finds good cuts soonest.
OPTIMISM = 0.15
# Costs are compared in whole steps, so that rounding, and with it the unit of y or of the weights,
# settles no tie. A step is this share of the node's risk: well under the least price of a leaf.
_STEP = TOLERANCE / 4


class Point(NamedTuple):
    """A threshold that has so many rows below it, and what its plan and its two sides cost."""

    place: int
    cost: float
    left: float
    right: float


def openers(branch: Branch, best_cuts: list[Candidate]) -> Iterator[Candidate]:
    """Yield each best cut, and the median of its feature with the missing rows on either side."""
    for own in best_cuts:
        yield own
        n_present = 0 if own.levels else branch.place_of(own.feature, own.threshold)[1]
        if median := branch.cut_between(own.feature, 0, n_present):
            for missing_left in (False, True)[: 1 + (n_present < branch.n_rows)]:
                yield Candidate(own.feature, median[1], missing_left, b"")


class Exploration:
    """The plans that begin with different splits of a branch. `judge` makes several at once."""

    def __init__(
        self, branch: Branch, judge: Callable[[list[Candidate]], list[BranchPlan | None]]
    ) -> None:
        self._branch, self._judge = branch, judge
        self._step = _STEP * branch.risk
        self._plans: dict[Candidate, BranchPlan] = {}
        self._asked: set[Candidate] = set()
        # By feature and by the side of the missing rows, in the order of their places.
        self._points: dict[tuple[int, bool], list[Point]] = {}
        self._halved: set[tuple[tuple[int, bool], int, int]] = set()

    def run(self, first: Iterable[Candidate], n_trials: int) -> list[BranchPlan]:
        """Try at most so many splits. Return the best plan of each feature, the best first."""
        n_trials -= self._try(first, n_trials)
        while n_trials > 0 and self._plans:
            best = min(self._plans.values(), key=self._cost_of)
            further = chain(best.splits, self._between(self._cost_of(best)))
            n_tried = self._try(further, min(BATCH, n_trials))
            n_trials -= n_tried or n_trials
        by_feature: dict[int, BranchPlan] = {}
        for plan in sorted(self._plans.values(), key=self._cost_of):
            by_feature.setdefault(plan.splits[0].feature, plan)
        return list(by_feature.values())

    def _cost_of(self, plan: BranchPlan) -> int:
        return round(plan.cost / self._step)

    def _try(self, candidates: Iterable[Candidate], most: int) -> int:
        batch = list(islice(filter(self._is_new, candidates), most))
        for plan in self._judge(batch):
            # Rules that differ may cut these rows alike, and a plan holds the cut as it was made.
            if plan is not None and self._plans.setdefault(plan.splits[0], plan) is plan:
                self._enter(plan)
        return len(batch)

    def _is_new(self, candidate: Candidate) -> bool:
        is_new = candidate not in self._asked
        self._asked.add(candidate)
        return is_new

    def _enter(self, plan: BranchPlan) -> None:
        split = plan.splits[0]
        self._asked.add(split)
        if split.levels:
            return
        place, n_present = self._branch.place_of(split.feature, split.threshold)
        key = split.feature, split.missing_left and n_present < self._branch.n_rows
        left, right = round(plan.left / self._step), round(plan.right / self._step)
        if key not in self._points:
            whole = left + right
            self._points[key] = [Point(0, inf, 0, whole), Point(n_present, inf, whole, 0)]
        insort(self._points[key], Point(place, self._cost_of(plan), left, right))

    def _between(self, best: float) -> Iterator[Candidate]:
        """Yield cuts amid neighbours that may hide a better one than the best.

        The best tree of a side costs no less as it gains rows. So no cut between two costs less
        than the left side of the lower and the right side of the higher (Brita and others, 2025).
        """
        gaps = []
        for key, points in self._points.items():
            for low, high in pairwise(points):
                if low.cost > high.cost:
                    cost, slack = high.cost, high.left - low.left
                else:
                    cost, slack = low.cost, low.right - high.right
                may_win = cost - slack < best - 2  # Four costs are each off by up to half a step.
                if may_win and (key, low.place, high.place) not in self._halved:
                    gaps.append((cost - OPTIMISM * slack, key, low.place, high.place))
        for _, key, start, stop in sorted(gaps):
            self._halved.add((key, start, stop))
            if cut := self._branch.cut_between(key[0], start, stop):
                yield Candidate(key[0], cut[1], key[1], b"")
