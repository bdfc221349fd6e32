"""Join stumps and subtrees into one tree."""

from __future__ import annotations

from dataclasses import fields, replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from hornbeam._kernels.grow.frontier import best_first_splits
from hornbeam._tree.nodes import LEAF, PER_NODE
from hornbeam._tree.splits import Splits
from hornbeam._tree.tree import Tree

# The leaf that a piece replaces: the number of an earlier piece and a node of it. The root's is ().
Place: TypeAlias = tuple[int, ...]


def graft(pieces: dict[Place, Tree]) -> Tree:
    """Return the tree that the pieces make, in preorder. Only stumps bear other pieces."""
    trees = list(pieces.values())
    number_at = {place: number for number, place in enumerate(pieces)}
    bearing = {place[0] for place in pieces if place}
    # Runs of nodes in preorder: a whole piece, or one node of a stump.
    runs: list[tuple[Tree, slice]] = []
    rights: list[NDArray[np.int64]] = []
    splits, size = [], 0
    stack: list[tuple[Place, int | None]] = [((), None)]
    while stack:
        place, parent_run = stack.pop()
        if parent_run is not None:
            rights[parent_run] = np.array([size])
        if (number := number_at.get(place)) is None:
            tree, nodes = trees[place[0]], slice(place[1], place[1] + 1)
        else:
            tree, nodes = trees[number], slice(1 if number in bearing else None)
            splits.append(replace(tree.splits, node=tree.splits.node + size))
            if number in bearing:
                stack += [((number, 2), len(runs)), ((number, 1), None)]
        runs.append((tree, nodes))
        rights.append(np.where(tree.is_leaf[nodes], LEAF, tree.children_right[nodes] + size))
        size += len(rights[-1])
    right = np.concatenate(rights)
    columns: dict[str, Any] = {
        name: np.concatenate([getattr(t, name)[run] for t, run in runs]) for name in PER_NODE
    }
    return replace(
        trees[0],
        children_left=np.where(right == LEAF, LEAF, np.arange(1, size + 1)),
        children_right=right,
        splits=_join(splits),
        **columns,
    )


def _join(parts: list[Splits]) -> Splits:
    columns = {
        field.name: np.concatenate([getattr(part, field.name) for part in parts])
        for field in fields(Splits)
    }
    sizes = np.concatenate([[0], *(np.diff(part.level_start) for part in parts)])
    return Splits(**columns | {"level_start": np.cumsum(sizes)})


def keep_best_first(tree: Tree, max_leaves: int) -> Tree:
    """Keep the splits that best-first growth makes.

    Each subtree was grown best first with the whole allowance, so it has all that it could win.
    """
    if tree.n_leaves <= max_leaves:
        return tree
    gain = np.append(tree.splits.gain, 0)[tree.split_start[:-1]]
    made = best_first_splits(tree.children_left, tree.children_right, gain, max_leaves - 1)
    return tree.collapse(~made)[0]
