"""Join stumps and subtrees into one tree."""

from __future__ import annotations

import heapq
from dataclasses import dataclass, fields, replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from hornbeam._kernels.search import least_tied
from hornbeam._tree.splits import Splits
from hornbeam._tree.tree import LEAF, PER_NODE, Tree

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


@dataclass(slots=True)
class _Candidate:
    """A split in the kernels' order: by gain, and on a tie the node that was opened first."""

    gain: float
    serial: int
    node: int

    def __lt__(self, other: _Candidate) -> bool:
        if min(self.gain, other.gain) >= least_tied(max(self.gain, other.gain), 0.0):
            return self.serial < other.serial
        return self.gain > other.gain


def keep_best_first(tree: Tree, max_leaves: int) -> Tree:
    """Keep the splits that best-first growth makes.

    Each subtree was grown best first with the whole allowance, so it has all that it could win.
    """
    if tree.n_leaves <= max_leaves:
        return tree
    gain = tree.splits.gain
    to_leaf = np.ones(tree.node_count, bool)
    heap = [_Candidate(gain[0], 0, 0)]
    for step in range(max_leaves - 1):
        node = heapq.heappop(heap).node
        to_leaf[node] = False
        for side, child in enumerate((node + 1, tree.children_right[node])):
            if not tree.is_leaf[child]:
                candidate = _Candidate(gain[tree.split_start[child]], 2 * step + side, child)
                heapq.heappush(heap, candidate)
    return tree.collapse(to_leaf)[0]
