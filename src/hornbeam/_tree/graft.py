"""Replace leaves of a tree by other trees."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import fields, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam._kernels.grow.frontier import best_first_splits
from hornbeam._tree.curves import Curves
from hornbeam._tree.nodes import LEAF, PER_NODE
from hornbeam._tree.splits import Splits
from hornbeam._tree.tree import Tree


def graft(stock: Tree, branches: Mapping[int, Tree]) -> tuple[Tree, NDArray[np.int64]]:
    """Put each branch in the place of a leaf. Return the tree, and the new ids of the old nodes.

    Its values are not smoothed, and its new nodes have no survival curves yet.
    """
    trees = [stock, *(_in_risk_unit(tree, stock.risk_exponent) for tree in branches.values())]
    counts = np.array([tree.node_count for tree in trees])
    sizes, starts = np.ones(stock.node_count, np.int64), np.cumsum(counts) - counts
    sizes[list(branches)] = counts[1:]
    new_id = np.cumsum(sizes) - sizes
    # The nodes of all trees are pooled in turn. `place` is the new id of each.
    place = np.arange(counts.sum()) + np.repeat(
        np.append(0, new_id[list(branches)]) - starts, counts
    )
    place[: len(new_id)] = new_id
    source = np.empty(sizes.sum(), np.int64)
    source[new_id] = np.arange(len(new_id))
    source[place[len(new_id) :]] = np.arange(len(new_id), len(place))

    def pooled(name: str) -> NDArray[Any]:
        return np.concatenate([getattr(tree, name) for tree in trees]).take(source, axis=0)

    columns: dict[str, Any] = {n: pooled("observed" if n == "value" else n) for n in PER_NODE}
    right = pooled("children_right")
    splits = _join_splits([tree.splits for tree in trees])
    owner = place[splits.node + np.repeat(starts, [len(tree.splits) for tree in trees])]
    rows = np.argsort(owner, kind="stable")
    tree = replace(
        stock,
        children_left=np.where(right == LEAF, LEAF, np.arange(1, len(source) + 1)),
        children_right=np.where(right == LEAF, LEAF, place[right + starts.repeat(counts)[source]]),
        splits=splits.take(rows, owner[rows]),
        unsmoothed=None,
        curves=stock.curves and _spaced(stock.curves, sizes),
        **columns,
    )
    return tree, new_id


def _in_risk_unit(tree: Tree, exponent: int) -> Tree:
    if not (shift := tree.risk_exponent - exponent):
        return tree
    splits = tree.splits
    with np.errstate(over="ignore", under="ignore"):
        gain = np.where(splits.adjusted > 0, splits.gain, np.ldexp(splits.gain, shift))
        return replace(tree, risk=np.ldexp(tree.risk, shift), splits=replace(splits, gain=gain))


def _join_splits(parts: list[Splits]) -> Splits:
    """Return the rows of all parts, in turn."""
    columns = {
        field.name: np.concatenate([getattr(part, field.name) for part in parts])
        for field in fields(Splits)
    }
    sizes = np.concatenate([[0], *(np.diff(part.level_start) for part in parts)])
    return Splits(**columns | {"level_start": np.cumsum(sizes)})


def _spaced(curves: Curves, sizes: NDArray[np.int64]) -> Curves:
    """Follow each node's curve with empty ones, to make so many in all."""
    return Curves(np.append(0, curves.start[1:].repeat(sizes)), curves.steps)


def keep_best_first(tree: Tree, max_leaves: int, fixed: NDArray[np.int64] | None = None) -> Tree:
    """Keep the splits that best-first growth makes, after those of the ``fixed`` nodes.

    Each branch was grown best first with the whole allowance, so it has all that it could win.
    """
    if tree.n_leaves <= max_leaves:
        return tree
    gain = np.append(tree.splits.gain, 0)[tree.split_start[:-1]]
    if fixed is not None:
        gain[fixed] = np.finfo(np.float64).max
    made = best_first_splits(tree.children_left, tree.children_right, gain, max_leaves - 1)
    return tree.collapse(~made)[0]
