"""Judge a plan on other rows than it was made for: all of a sampled node, or a moved cut's."""

from __future__ import annotations

from collections.abc import Callable

from hornbeam._fit.lookahead.effort import MAX_CELLS
from hornbeam._fit.lookahead.plans import Goal, Planner
from hornbeam._kernels.lookahead.branch import Branch
from hornbeam._kernels.lookahead.trials import BranchPlan

# Noise does not shrink with a sample as the price does, so smaller leaves would tell nothing.
_ROWS_PER_LEAF = 64
_MOST_SPLITS_HELD = 32  # More have fitted themselves to the cut, and each costs a step in Python.
_NEGLIGIBLE = 0.02  # Unless a step's rows bear this share of the cost, a large node keeps its cut.


def rivals_by_sample(
    planner: Planner,
    branch: Branch,
    goal: Goal,
    plan: BranchPlan,
    share: float,
    explore: Callable[[Branch, Goal, BranchPlan], list[BranchPlan]],
) -> list[BranchPlan]:
    """Return what the best plan for a share of the rows comes to on all, if there is one."""
    sample = planner.trials[0].copy(branch, share)
    scaled = Goal(goal.price * share, goal.outside * share, goal.counts)
    start = plan._replace(n_splits=min(plan.n_splits, sample.n_rows // _ROWS_PER_LEAF))
    found = explore(sample, scaled, start) if scaled.allows_split(sample) else []
    if not (found and scaled.pays(best := scaled.cheapest(found, sample), sample)):
        return []
    return [_replay(planner, planner.trials[0].copy(branch), goal, best)]


def _replay(planner: Planner, branch: Branch, goal: Goal, plan: BranchPlan) -> BranchPlan:
    """Grow a branch by a plan for other rows, as far as the limits allow."""
    is_open = plan.splits and goal.allows_split(branch)
    if not (is_open and (made := planner.trials[0].split(branch, plan.splits[0]))):
        return planner.greedy_plan(branch, goal, plan.n_splits)
    split, sides, toll = made
    greedy = plan._replace(n_splits=plan.n_splits - 1, below=())
    below = [
        _replay(planner, side, goal.of_child(), own if own.below else own._replace(splits=[]))
        for side, own in zip(sides, plan.below or (greedy, greedy), strict=True)
    ]
    return goal.joined(branch, split, toll, *below)


def moved_cuts(planner: Planner, branch: Branch, goal: Goal, plan: BranchPlan) -> list[BranchPlan]:
    """Move a plan's first threshold in halving steps, with the splits below it held fixed."""
    if plan.splits[0].levels or plan.n_splits > _MOST_SPLITS_HELD:
        return []
    step, negligible = max(branch.n_rows // 16, 1), 0.0
    if branch.n_cells > 2 * MAX_CELLS:  # A sample has placed it to within some of its own rows.
        step, negligible = 16 * branch.n_cells // MAX_CELLS, _NEGLIGIBLE
    while plan.below and step * branch.risk > negligible * plan.curve[-1] * branch.n_rows:
        split = plan.splits[0]
        place, n_present = branch.place_of(split.feature, split.threshold)
        for end in (max(place - 2 * step, 0), min(place + 2 * step, n_present)):
            if cut := branch.cut_between(split.feature, min(place, end), max(place, end)):
                moved = plan._replace(splits=[split._replace(threshold=cut[1])])
                moved = _replay(planner, planner.trials[0].copy(branch), goal, moved)
                plan = goal.cheapest([plan, moved], branch)
        step //= 2
    return [plan]
