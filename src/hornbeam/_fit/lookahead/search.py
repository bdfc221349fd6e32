"""Grow a tree from the top, and give each node the split that is followed by the best branch.

A split is judged by the greedy branch that follows it, and the best few again by a nested search.
A node inherits the best plan that is known for it and gives that up only for a better one, so no
step makes the tree worse (nested rollouts; Cazenave, IJCAI 2009). `prune/budget.pyx` defines costs.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import chain, zip_longest
from typing import NamedTuple

import numpy as np

from hornbeam._fit.lookahead.candidates import Exploration, openers
from hornbeam._fit.lookahead.effort import MAX_CELLS, full_effort, nested_effort
from hornbeam._fit.targets import Floats
from hornbeam._fit.threads import Pool
from hornbeam._kernels.lookahead.branch import Branch, Candidate
from hornbeam._kernels.lookahead.trials import N_LISTED, BranchPlan, Trials
from hornbeam._kernels.prune.budget import joined_curve, least_cost, outside_of_child
from hornbeam._kernels.prune.links import TOLERANCE

MAX_DEPTH = 64  # Deeper nodes grow greedily, which bounds the recursion.
_CELLS_TO_SHARE = 50_000  # Smaller trials take less time than waking a thread.
_NEGLIGIBLE = 1e-3  # A share of a plan's cost that is not worth a pass over a large node.


class Goal(NamedTuple):
    """The price of a leaf, and what the rest of the tree costs as a branch takes more splits."""

    price: float
    outside: Floats


@dataclass(frozen=True)
class Search:
    """The search of one tree.

    Attributes
    ----------
    trials : list of Trials
        One for each thread of the pool.
    n_rows : int
        Those of the root.
    exact_depth : int
        At this depth the greedy split is the best, since none can follow it.
    on_node : callable or None
        Told of each node once it is decided, and whether it stays a leaf. A nested search has none.
    """

    trials: list[Trials]
    pool: Pool
    n_rows: int
    exact_depth: int
    on_node: Callable[[Branch, bool], None] | None

    def greedy_plan(self, branch: Branch, goal: Goal, n_splits: int) -> BranchPlan:
        """Return the plan of CART, for a branch that is likely to have at most so many splits."""
        plan = self._complete(branch, goal, n_splits, [None])[0] if branch.can_split else None
        cost = branch.risk + goal.price
        return plan or BranchPlan(cost + goal.outside[0], np.array([cost]), 0, [], 0, 0, ())

    def improve(self, branch: Branch, goal: Goal, plan: BranchPlan) -> BranchPlan:
        """Grow a branch by the given plan or a better one, and return what came of it."""
        is_open = branch.can_split and branch.depth < MAX_DEPTH and branch.risk > goal.price
        is_open &= len(goal.outside) > self.trials[0].counts_splits
        if is_open and branch.depth < self.exact_depth:
            plan = _cheapest([plan, *self._rivals(branch, goal, plan)], goal, branch)
        elif not self.on_node:
            return plan
        as_leaf = branch.risk + goal.price + goal.outside[0]
        pays = is_open and bool(plan.splits) and least_cost(plan.curve, goal.outside) < as_leaf
        if self.on_node:
            self.on_node(branch, not pays)
        return (pays and self._follow(branch, goal, plan, self._improve_side)) or plan

    def _rivals(self, branch: Branch, goal: Goal, plan: BranchPlan) -> list[BranchPlan]:
        """Return the best plans that the effort at this node finds."""
        if branch.n_cells > 2 * MAX_CELLS:
            return self._rivals_by_sample(branch, goal, plan)
        trials, n_splits = self.trials[0], plan.n_splits
        effort = nested_effort(branch)
        if self.on_node:
            effort = full_effort(branch, n_splits, branch.n_rows / self.n_rows)
        first = chain(
            plan.splits[:1],
            trials.best_cuts(branch, 3, True) if trials.by_error else [],
            openers(branch, trials.best_cuts(branch, effort.n_features, False)),
        )
        tried = Exploration(branch, lambda splits: self._complete(branch, goal, n_splits, splits))
        leaders = tried.run(first, effort.n_greedy)
        if effort.n_searched < 2 or branch.depth + 1 >= self.exact_depth:
            return leaders[:1]

        def search_below(thread: int, split: Candidate) -> BranchPlan | None:
            own = self.trials[thread]
            nested = replace(self, trials=[own], pool=Pool(1, self.pool), on_node=None)
            start = plan._replace(splits=[split], below=())
            return nested._follow(own.copy(branch), goal, start, nested._improve_side)

        finalists = [leader.splits[0] for leader in leaders[: max(2, effort.n_searched * 2 // 5)]]
        searched = Exploration(branch, lambda splits: self.pool.map(search_below, splits))
        return leaders[:1] + searched.run(finalists, effort.n_searched)[:1]

    def _rivals_by_sample(self, branch: Branch, goal: Goal, plan: BranchPlan) -> list[BranchPlan]:
        """Explore a sample of a large node, and judge its best plan on all rows."""
        share = MAX_CELLS / branch.n_cells
        sample = self.trials[0].copy(branch, share)
        scaled = Goal(goal.price * share, goal.outside * share)
        # Noise does not shrink with the sample as the price does, so a small leaf tells nothing.
        start = plan._replace(n_splits=min(plan.n_splits, sample.n_rows // 64))
        is_usable = sample.can_split and sample.n_cells < branch.n_cells
        found = self._rivals(sample, scaled, start) if is_usable else []
        best = self._replayed(branch, goal, _cheapest(found, scaled, sample)) if found else None
        return [] if best is None else [self._sharpened(branch, goal, best, round(4 / share))]

    def _sharpened(self, branch: Branch, goal: Goal, plan: BranchPlan, step: int) -> BranchPlan:
        """Move a threshold in halving steps, while so many misplaced rows could matter."""
        step_that_matters = _NEGLIGIBLE * plan.curve[-1] / branch.risk * branch.n_rows
        while step > 4 * step_that_matters and step and not plan.splits[0].levels:
            split = plan.splits[0]
            place, n_present = branch.place_of(split.feature, split.threshold)
            for end in (max(place - 2 * step, 0), min(place + 2 * step, n_present)):
                if cut := branch.cut_between(split.feature, min(place, end), max(place, end)):
                    moved = plan._replace(splits=[split._replace(threshold=cut[1])])
                    plan = _cheapest([plan, self._replayed(branch, goal, moved)], goal, branch)
            step //= 2
        return plan

    def _replayed(self, branch: Branch, goal: Goal, plan: BranchPlan) -> BranchPlan | None:
        """Return what a plan for other rows comes to on a branch's, if the limits allow it."""

        def replay_side(
            side: Branch, goal: Goal, known: BranchPlan, given: BranchPlan | None
        ) -> BranchPlan:
            followed = self._follow(side, goal, given, replay_side, False) if given else None
            return _cheapest([known, followed], goal, side)

        return self._follow(self.trials[0].copy(branch), goal, plan, replay_side, False)

    def _improve_side(
        self, side: Branch, goal: Goal, known: BranchPlan, _: BranchPlan | None
    ) -> BranchPlan:
        return self.improve(side, goal, known)

    def _follow(
        self,
        branch: Branch,
        goal: Goal,
        plan: BranchPlan,
        grow_side: Callable[[Branch, Goal, BranchPlan, BranchPlan | None], BranchPlan],
        is_own: bool = True,
    ) -> BranchPlan | None:
        """Make a plan's first split, and grow each side given the other's best plan so far.

        Unless the plan `is_own`, its costs are those of other rows.
        """
        trials, counts = self.trials[0], self.trials[0].counts_splits
        can_split = branch.can_split and plan.splits and len(goal.outside) > counts
        made = trials.split(branch, plan.splits[0]) if can_split else None
        if made is None:
            return None
        split, sides, toll = made
        loose = Goal(goal.price, goal.outside[counts:])
        below = list(plan.below) if is_own and plan.below else None
        below = below or [self.greedy_plan(side, loose, plan.n_splits - 1) for side in sides]
        for k, given in enumerate(plan.below or (None, None)):
            outside = outside_of_child(goal.outside, below[1 - k].curve, counts)
            below[k] = grow_side(sides[k], Goal(goal.price, outside), below[k], given)
        left, right = below
        curve = joined_curve(branch.risk + goal.price, toll, left.curve, right.curve, counts)
        later = filter(None, chain.from_iterable(zip_longest(left.splits, right.splits)))
        return BranchPlan(
            least_cost(curve, goal.outside),
            curve,
            1 + left.n_splits + right.n_splits,
            [split, *later][:N_LISTED],
            left.curve[-1],
            right.curve[-1],
            (left, right),
        )

    def _complete(
        self, branch: Branch, goal: Goal, n_splits: int, splits: Sequence[Candidate | None]
    ) -> list[BranchPlan | None]:
        """Follow each split by a greedy branch, with room to outgrow one of so many splits."""
        most = max(3 * n_splits // 2 + 1, N_LISTED)
        if self.trials[0].counts_splits:
            most = min(most, len(goal.outside) - 1)

        def complete(thread: int, split: Candidate | None) -> BranchPlan | None:
            return self.trials[thread].complete(branch, split, most, *goal)

        if self.pool.size == 1 or branch.n_cells * (len(splits) - 1) < _CELLS_TO_SHARE:
            return [complete(0, split) for split in splits]
        return self.pool.map(complete, splits)


def _cheapest(plans: Sequence[BranchPlan | None], goal: Goal, branch: Branch) -> BranchPlan:
    """Return the first plan that only rounding sets apart from the best."""
    costs = [(least_cost(plan.curve, goal.outside), plan) for plan in plans if plan]
    limit = min(cost for cost, _ in costs) + TOLERANCE * branch.risk
    return next(plan for cost, plan in costs if cost <= limit)
