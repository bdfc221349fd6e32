"""New branches below the leaves of a fitted tree. Each is a fit of its own, on the leaf's rows."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from hornbeam._fit.edit.refresh import rows_by_end
from hornbeam._fit.edit.rows import Edit
from hornbeam._fit.fit import fit_model
from hornbeam._fit.problem import UNLIMITED, Fold, Settings
from hornbeam._fit.targets import Floats
from hornbeam._kernels.prune.budget import best_subtree
from hornbeam._tree.graft import graft, keep_best_first
from hornbeam._tree.model import Model
from hornbeam._tree.path import TOLERANCE
from hornbeam._tree.tree import Tree


def grow_branches(
    edit: Edit, leaves: NDArray[np.int64], folds: list[Fold], select: str | None
) -> Model:
    """Grow below these leaves. With folds, the rule chooses the size of each branch."""
    rows, ends = edit.reaching(leaves)
    order, first = rows_by_end(ends[rows], edit.model.tree.node_count)
    order = rows if order is None else rows[order]
    tree, settings = edit.stock(leaves, order, ends), edit.settings
    n_more = settings.max_leaves - tree.n_leaves
    can_split = (tree.depth < settings.max_depth) & (tree.n_node_samples > 1) & (n_more > 0)
    can_split &= (tree.impurity > 0) | (tree.risk > 0)
    leaves = leaves[can_split[leaves]]
    if settings.max_leaves < UNLIMITED:
        settings = replace(settings, max_leaves=n_more + 1)
    folds_at = _fold_divider(ends, folds, order, first)
    branches = {}
    for leaf, start in zip(leaves.tolist(), edit.starts(tree, leaves), strict=True):
        problem, targets = edit.part(order[first[leaf] : first[leaf + 1]])
        own = [fold for fold in folds_at(leaf) if _is_usable(fold, len(problem.y), problem.weight)]
        if own or not folds:
            below = for_branch(settings, tree, leaf)
            branches[leaf] = fit_model(problem, below, own, select, targets, start).tree
    grown, new_id = graft(tree, branches)
    limit = max(edit.settings.max_leaves, tree.n_leaves)
    keep = _keep_best_subtree if settings.lookahead else keep_best_first
    return edit.model_of(keep(grown, limit, new_id[tree.inner]))


def _keep_best_subtree(tree: Tree, max_leaves: int, fixed: NDArray[np.int64]) -> Tree:
    """Keep the splits that leave the least risk. A searched one may pay only through the next."""
    if tree.n_leaves <= max_leaves:
        return tree
    risk = tree.risk.copy()
    risk[fixed] = 2 * risk.sum()  # No fixed node is then worth making a leaf.
    price = TOLERANCE * tree.risk[0]
    _, kept = best_subtree(tree.children_left, tree.children_right, risk, price, max_leaves - 1)
    return tree.collapse(~kept)[0]


def for_branch(settings: Settings, tree: Tree, leaf: int) -> Settings:
    """Turn the limits that are shares of the root's weight or risk into shares of a leaf's."""
    weight = tree.weighted_n_node_samples
    heavier = weight.item(0) / (weight.item(leaf) or 1.0)
    riskier = tree.risk.item(0) / risk if (risk := tree.risk.item(leaf)) > 0 else 1.0
    return replace(
        settings,
        cp=settings.cp * riskier,
        ccp_alpha=settings.ccp_alpha * heavier,
        min_impurity_decrease=settings.min_impurity_decrease * heavier,
        min_weight_fraction=min(settings.min_weight_fraction * heavier, 1.0),
    )


def _fold_divider(
    ends: NDArray[np.int64], folds: list[Fold], order: NDArray[np.intp], first: NDArray[np.int64]
) -> Callable[[int], Iterator[Fold]]:
    """Return a function that yields each fold's part of a leaf, in the leaf's own row numbers."""
    if not folds:
        return lambda leaf: iter(())
    n_nodes = len(first) - 1
    number = np.empty(len(ends), np.intp)
    number[order] = np.arange(len(order)) - first[ends[order]]

    def places_in(rows: NDArray[np.intp] | None) -> Callable[[int], NDArray[np.intp]]:
        places, own = rows_by_end(ends[:0] if rows is None else ends[rows], n_nodes)
        places = np.arange(own[-1]) if places is None else places
        return lambda leaf: places[own[leaf] : own[leaf + 1]]

    divided = [(fold, places_in(fold.train), places_in(fold.test)) for fold in folds]

    def folds_at(leaf: int) -> Iterator[Fold]:
        for (train, test, shares), in_train, in_test in divided:
            yield Fold(
                None if train is None else number[train[in_train(leaf)]],
                number[test[in_test(leaf)]],
                None if shares is None else shares[in_test(leaf)],
            )

    return folds_at


def _is_usable(fold: Fold, n_rows: int, weight: Floats | None) -> bool:
    """Whether a fold both trains on and holds out rows that count."""
    counts = np.ones(n_rows, bool) if weight is None else weight > 0
    held_out = counts[fold.test]
    if fold.train is not None:
        return bool(held_out.any() and counts[fold.train].any())
    whole = held_out if fold.shares is None else held_out & (fold.shares == 1)
    return bool(held_out.any() and whole.sum() < counts.sum())
