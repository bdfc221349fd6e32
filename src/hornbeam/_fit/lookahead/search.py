"""Grow a tree from the top, and give each node the split that is followed by the best branch.

A split is judged by the greedy branch that follows it, and the best few again by a nested search.
A node inherits the best plan that is known for it and gives that up only for a better one, so no
step makes the tree worse.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from itertools import chain
from typing import NamedTuple

from hornbeam._fit.lookahead.candidates import Exploration, openers
from hornbeam._fit.lookahead.effort import (
    MAX_SEARCHES,
    MIN_WORK,
    full_effort,
    nested_effort,
    share_to_sample,
    work_at,
)
from hornbeam._fit.lookahead.plans import Goal, Planner
from hornbeam._fit.lookahead.replay import moved_cuts, rivals_by_sample
from hornbeam._kernels.lookahead.branch import Branch, Candidate
from hornbeam._kernels.lookahead.trials import BranchPlan
from hornbeam._kernels.prune.budget import best_entry

MAX_DEPTH = 64  # Deeper nodes grow greedily, which bounds the recursion.


class Search(NamedTuple):
    """The search of one tree.

    Attributes
    ----------
    planner : Planner
    n_rows : int
        Those of the root.
    exact_depth : int
        At this depth the greedy split is the best, since none can follow it.
    on_node : callable or None
        Told of each node once it is decided, and whether it stays a leaf. A nested search has none.
    is_final : bool
        Whether it only adjusts the thresholds of a finished plan to the splits that came after.
    """

    planner: Planner
    n_rows: int
    exact_depth: int
    on_node: Callable[[Branch, bool], None] | None
    is_final: bool = False

    def improve(self, branch: Branch, goal: Goal, plan: BranchPlan) -> BranchPlan:
        """Grow a branch by the given plan or a better one, and return what came of it."""
        is_open = goal.allows_split(branch) and branch.depth < MAX_DEPTH
        if self.is_final:
            is_open &= bool(plan.below)
        elif self.on_node and branch.depth < self.exact_depth:
            is_open &= work_at(branch, branch.n_rows / self.n_rows) >= MIN_WORK
        if goal.counts:
            plan = plan._replace(n_splits=best_entry(plan.curve, goal.outside)[1])
        is_worth_it = self.on_node or not self._is_small(branch, plan.n_splits)
        if is_open and is_worth_it and (branch.depth < self.exact_depth or self.is_final):
            plan = goal.cheapest([plan, *self._rivals(branch, goal, plan)], branch)
        elif not self.on_node:
            return plan
        pays = is_open and goal.pays(plan, branch)
        if self.on_node:
            self.on_node(branch, not pays)
        return (pays and self._follow(branch, goal, plan)) or plan

    def _follow(self, branch: Branch, goal: Goal, plan: BranchPlan) -> BranchPlan | None:
        """Make a plan's first split, and improve each side given the other's best plan so far."""
        if (made := self.planner.trials[0].split(branch, plan.splits[0])) is None:
            return None
        split, sides, toll = made
        below = list(plan.below) or [
            self.planner.greedy_plan(side, goal.of_child(), plan.n_splits - 1) for side in sides
        ]
        for k, side in enumerate(sides):
            below[k] = self.improve(side, goal.of_child(below[1 - k]), below[k])
        return goal.joined(branch, split, toll, *below)

    def _is_small(self, branch: Branch, n_splits: int) -> bool:
        """Whether it is the price or the number of leaves that leaves a branch under two splits."""
        return n_splits < 2 and branch.depth + 2 < self.exact_depth

    def _rivals(self, branch: Branch, goal: Goal, plan: BranchPlan) -> list[BranchPlan]:
        if self.is_final:
            return moved_cuts(self.planner, branch, goal, plan)
        share_of_rows = branch.n_rows / self.n_rows
        explore = partial(self._explore, work=work_at(branch, share_of_rows))
        if (share := share_to_sample(branch, share_of_rows)) < 1:
            return rivals_by_sample(self.planner, branch, goal, plan, share, explore)
        return explore(branch, goal, plan)

    def _explore(
        self, branch: Branch, goal: Goal, plan: BranchPlan, work: float
    ) -> list[BranchPlan]:
        """Return the best plans that the effort at this node finds."""
        planner, trials = self.planner, self.planner.trials[0]
        complete = partial(planner.complete, branch, goal, plan.n_splits)
        is_exact = branch.depth + 1 >= self.exact_depth
        effort = nested_effort(branch, is_exact)
        if self.on_node:
            before = planner.work()
            complete([None])
            is_small = self._is_small(branch, plan.n_splits)
            effort = full_effort(branch, work, planner.work() - before, is_small)
        first = chain(
            plan.splits[:1],
            trials.best_cuts(branch, 3, True) if trials.by_error else [],
            openers(branch, trials.best_cuts(branch, effort.n_features, False)),
        )
        leaders = Exploration(branch, complete).run(first, effort.n_greedy)
        if leaders and effort.spare_work and not is_exact:
            n_splits = max(plan.n_splits, leaders[0].n_splits)
            if not self._is_small(branch, n_splits - 1):
                return leaders[:1] + self._search_below(branch, goal, leaders, effort.spare_work)
        return leaders[:1]

    def _search_below(
        self, branch: Branch, goal: Goal, leaders: list[BranchPlan], work: float
    ) -> list[BranchPlan]:
        """Explore again, from the best split of each feature, and judge by nested searches."""
        planner, before = self.planner, self.planner.work()

        def search(thread: int, split: Candidate) -> BranchPlan | None:
            nested = self._replace(planner=planner.alone(thread), on_node=None)
            copy = planner.trials[thread].copy(branch)
            return nested._follow(copy, goal, leaders[0]._replace(splits=[split]))

        def judge(splits: list[Candidate]) -> list[BranchPlan | None]:
            return planner.pool.map(search, splits) if planner.work() - before < work else []

        searched, finalists = Exploration(branch, judge), [plan.splits[0] for plan in leaders]
        searched.run(finalists[:2], 2)
        n_searches = int(min(2 * work / max(planner.work() - before, 1), MAX_SEARCHES))
        return searched.run(finalists[2 : n_searches * 2 // 5], max(n_searches - 2, 0))[:1]
