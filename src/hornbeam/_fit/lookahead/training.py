"""A training set whose trees are searched for, and never cost more than the greedy ones."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam._fit.cross_validation import Pricing, grow_fold, held_out_errors
from hornbeam._fit.lookahead.plans import Goal, Planner
from hornbeam._fit.lookahead.search import Search
from hornbeam._fit.problem import Fold, Problem, Settings
from hornbeam._fit.schedule import Progress, grow_out
from hornbeam._fit.targets import Targets
from hornbeam._fit.threads import Pool
from hornbeam._fit.training import GrownTree, Start, TrainingSet
from hornbeam._kernels.grow.builder import Builder
from hornbeam._kernels.grow.frontier import Frontier
from hornbeam._kernels.lookahead.branch import Branch
from hornbeam._kernels.lookahead.trials import BranchPlan, Trials
from hornbeam._kernels.prune.budget import best_subtree
from hornbeam._kernels.prune.links import TOLERANCE
from hornbeam._tree.tree import Tree

_INNER_FOLDS, _INNER_ROWS = 5, 10_000  # Folds are grown until so many rows were held out.
_INNER_CPS = 2 ** (np.arange(0, -60, -1) / 2)


def training_set(
    problem: Problem, settings: Settings, targets: Targets | None = None, start: Start | None = None
) -> TrainingSet:
    """Return one that grows trees as the settings say."""
    return (SearchedSet if settings.lookahead else TrainingSet)(
        problem, settings, targets, None, start
    )


class SearchedSet(TrainingSet):
    """Grows each tree by lookahead."""

    def grow(
        self,
        pool: Pool,
        times: NDArray[Any] | None = None,
        *,
        progress: Progress = None,
        last_use: bool = False,
        **options: Any,
    ) -> GrownTree:
        """Search for a tree. One that finds its own price goes on greedily, for `cv` to prune."""
        greedy, alpha, _ = super().grow(pool, times, **options)
        builder = self.open(pool, times, **options)
        finds_price = self.settings.finds_own_price and alpha <= 0
        price = self._own_price(greedy, pool, times) if finds_price else alpha
        price = max(price, TOLERANCE * greedy.risk[0])  # Of two equal trees, the smaller wins.
        max_splits = self.settings.max_leaves - 1 if builder.best_first else None

        def best_of(tree: Tree) -> tuple[float, NDArray[np.bool_]]:
            return best_subtree(
                tree.children_left, tree.children_right, tree.risk, price, max_splits
            )

        to_beat, kept = best_of(greedy)
        goal = Goal(price, np.zeros(1 + (max_splits or 0)), builder.best_first)
        options["for_scoring"] = True
        draft = self.open(pool, times, **options)
        with self.listed(draft, pool, False):
            plan = self._draft(draft, pool, goal, max_splits or int(kept.sum()), progress)
        del draft
        with self.listed(builder, pool, last_use):
            root, frontier = Branch.root_of(builder), Frontier(builder)

            def go_on_greedily(branch: Branch, is_leaf: bool) -> None:
                if is_leaf:  # Others may yet leave it some of their splits.
                    branch.leave_to(frontier)

            search = self._search(builder, pool, root, go_on_greedily)
            search._replace(is_final=True).improve(root, goal, plan)
            grow_out(builder, frontier, pool, None)
        tree = self.tree_of(builder).tree
        cost, its_kept = best_of(tree)
        tree, kept = (tree, its_kept) if cost < to_beat * (1 - TOLERANCE) else (greedy, kept)
        return GrownTree(tree if finds_price else tree.collapse(~kept)[0], alpha)

    def _draft(
        self, builder: Builder, pool: Pool, goal: Goal, n_splits: int, progress: Progress
    ) -> BranchPlan:
        """Return the plan of a whole tree, for which greedy growth has so many splits."""

        def report(branch: Branch, is_leaf: bool) -> None:
            if progress:  # Each level is taken to be half of the work that is left.
                progress(branch.n_rows >> (branch.depth + (not is_leaf)))

        root = Branch.root_of(builder)
        search = self._search(builder, pool, root, report)
        return search.improve(root, goal, search.planner.greedy_plan(root, goal, n_splits))

    def _search(
        self, builder: Builder, pool: Pool, root: Branch, on_node: Callable[[Branch, bool], None]
    ) -> Search:
        settings, targets = self.settings, self.targets
        # The kernels count misclassified mass. That is the risk only if one output has no losses,
        # or two classes, and a limit on the gain would be in another unit.
        by_error = targets.prune_by_error and targets.y.shape[1] == 1
        by_error &= not settings.min_impurity_decrease
        has_losses = targets.loss is not None and len(targets.loss) > 2
        is_exact = not targets.prune_by_error or (by_error and not has_losses)
        planner = Planner([Trials(builder, k, by_error) for k in range(pool.size)], pool)
        return Search(planner, root.n_rows, settings.max_depth - is_exact, on_node)

    def _own_price(self, greedy: Tree, pool: Pool, times: NDArray[Any] | None) -> float:
        """Return the lowest price at which greedy trees do best, by folds of the tree's own rows.

        The folds of `cv` would tell as much, but would show the search its held-out rows.
        """
        targets, settings = self.targets, replace(self.settings, smoothings=(0.0,))
        data = TrainingSet(self.problem, settings, targets, self.orderings, self.start)
        weight = np.ones(len(targets.y)) if targets.weight is None else targets.weight
        rows = np.flatnonzero(weight if times is None else weight * times)
        rows = np.random.RandomState(0).permutation(rows)
        if len(rows) < _INNER_FOLDS or not greedy.risk[0]:
            return 0.0
        mean_risk = greedy.risk[0] / greedy.weighted_n_node_samples[0]
        pricing, errors = Pricing(_INNER_CPS * mean_risk, 1 / mean_risk), np.zeros(len(_INNER_CPS))
        for k in range(min(_INNER_FOLDS, _INNER_FOLDS * _INNER_ROWS // len(rows) + 1)):
            test = np.sort(rows[k::_INNER_FOLDS])
            fold = Fold(np.delete(rows, np.s_[k::_INNER_FOLDS]), test)
            grown = grow_fold(data, fold, 0.0, pool, None)
            sums = held_out_errors(grown, targets.take(test), settings, pricing, pool).sums
            errors += sums[0, :, 0]
        best = np.flatnonzero(errors <= errors.min() * (1 + TOLERANCE))[-1]
        return float(_INNER_CPS[best] * greedy.risk[0])
