"""Make, join and compare plans for a branch. `_kernels/prune/budget.pyx` defines their costs."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain, zip_longest
from typing import NamedTuple

import numpy as np

from hornbeam._fit.targets import Floats
from hornbeam._fit.threads import Pool
from hornbeam._kernels.lookahead.branch import Branch, Candidate
from hornbeam._kernels.lookahead.trials import N_LISTED, BranchPlan, Trials
from hornbeam._kernels.prune.budget import best_entry, joined_curve, outside_of_child
from hornbeam._kernels.prune.links import TOLERANCE

_CELLS_TO_SHARE = 50_000  # Smaller trials take less time than waking a thread.


class Goal(NamedTuple):
    """What a branch is to achieve for its tree.

    ``outside`` is what the rest of the tree costs as the branch takes more splits. It has one
    entry unless the goal `counts` splits.
    """

    price: float
    outside: Floats
    counts: bool

    def allows_split(self, branch: Branch) -> bool:
        """Return whether a branch has a split to make, and risk enough to pay for it."""
        return branch.can_split and branch.risk > self.price and len(self.outside) > self.counts

    def cost_of(self, plan: BranchPlan) -> float:
        """Return the least cost of the whole tree under a plan."""
        return best_entry(plan.curve, self.outside)[0]

    def pays(self, plan: BranchPlan, branch: Branch) -> bool:
        """Return whether a plan does better than a leaf, and not only by rounding."""
        as_leaf = branch.risk * (1 - TOLERANCE) + self.price + self.outside[0]
        return bool(plan.splits) and self.cost_of(plan) < as_leaf

    def cheapest(self, plans: list[BranchPlan], branch: Branch) -> BranchPlan:
        """Return the first plan that only rounding sets apart from the best."""
        limit = min(map(self.cost_of, plans)) + TOLERANCE * branch.risk
        return next(plan for plan in plans if self.cost_of(plan) <= limit)

    def of_child(self, sibling: BranchPlan | None = None) -> Goal:
        """Return the goal of one side. Without a plan, the other takes no splits."""
        if sibling is None or not self.counts:
            return self._replace(outside=self.outside[self.counts :])
        return self._replace(outside=outside_of_child(self.outside, sibling.curve))

    def joined(
        self, branch: Branch, split: Candidate, toll: float, left: BranchPlan, right: BranchPlan
    ) -> BranchPlan:
        """Return the plan of a branch that was split, from those of its sides."""
        curve = joined_curve(branch.risk + self.price, toll, left.curve, right.curve, self.counts)
        later = filter(None, chain.from_iterable(zip_longest(left.splits, right.splits)))
        cost, n_splits = best_entry(curve, self.outside)[0], 1 + left.n_splits + right.n_splits
        splits = [split, *later][:N_LISTED]
        return BranchPlan(
            cost, curve, n_splits, splits, left.curve[-1], right.curve[-1], (left, right)
        )


class Planner(NamedTuple):
    """Trials for each thread of a pool. Each may grow at least `least_splits` splits."""

    trials: list[Trials]
    pool: Pool
    least_splits: int = N_LISTED

    def alone(self, thread: int) -> Planner:
        """Return the planner of one thread's nested search, whose trials are smaller."""
        return Planner([self.trials[thread]], Pool(1, self.pool), 3)

    def work(self) -> int:
        """Return the work that all threads have done."""
        return sum(trials.work for trials in self.trials)

    def greedy_plan(self, branch: Branch, goal: Goal, n_splits: int) -> BranchPlan:
        """Return the plan of CART, for a branch that is likely to have at most so many splits."""
        cost = branch.risk + goal.price
        plan = goal.allows_split(branch) and self.complete(branch, goal, n_splits, [None])[0]
        return plan or BranchPlan(cost + goal.outside[0], np.array([cost]), 0, [], 0, 0, ())

    def complete(
        self, branch: Branch, goal: Goal, n_splits: int, splits: Sequence[Candidate | None]
    ) -> list[BranchPlan | None]:
        """Follow each split by a greedy branch, with room to outgrow one of so many splits."""
        most = max(3 * n_splits // 2 + 1, self.least_splits)
        if goal.counts:
            most = min(most, len(goal.outside) - 1)

        def complete(thread: int, split: Candidate | None) -> BranchPlan | None:
            return self.trials[thread].complete(branch, split, most, goal.price, goal.outside)

        if self.pool.size == 1 or branch.n_cells * (len(splits) - 1) < _CELLS_TO_SHARE:
            return [complete(0, split) for split in splits]
        return self.pool.map(complete, splits)
