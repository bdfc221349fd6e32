"""Grow one tree on the cluster: large nodes by blocks of columns, small ones by subtrees."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from operator import getitem
from typing import NamedTuple

from distributed import Future

from hornbeam._dask import tasks
from hornbeam._dask.graft import Place, graft, keep_best_first
from hornbeam._dask.load import Data
from hornbeam._fit.grow import Grown, Limits
from hornbeam._kernels.search import least_tied
from hornbeam._tree.tree import Tree

# The masks that one task reads then take 8 bytes a row.
_MASKS_PER_TASK = 64


class Node(NamedTuple):
    """A node that may yet be split."""

    place: Place
    depth: int
    mask: Future
    n_rows: int = 0  # Not known at the root.


def grow_tree(data: Data, fold: int | None = None, alpha_per_weight: float | None = None) -> Grown:
    """Grow the tree that the local engine would, on all rows or on those outside a fold."""
    cluster, settings = data.cluster, data.summary.outcomes.settings
    folds = None if fold is None else data.folds
    level = [Node((), 0, cluster.submit(tasks.training_rows, data.outcomes, folds, fold))]
    deepest = min(settings.max_depth, settings.max_leaves - 1)
    pieces: dict[Place, Tree] = {}
    small: list[Node] = []
    limits = None
    while level:
        found, limits = _search(data, level, limits, alpha_per_weight)
        parents, level = level, []
        for node, (block, stump) in zip(parents, found, strict=True):
            number = len(pieces)
            pieces[node.place] = _among_all_features(data, block, stump)
            if stump.node_count == 1 or node.depth + 1 == deepest:
                continue
            sides = cluster.submit(tasks.divide, data.blocks[block], stump, node.mask)
            for child, mask in enumerate(cluster.cut(getitem, sides, range(2)), start=1):
                opened = Node((number, child), node.depth + 1, mask, stump.n_node_samples[child])
                (small if opened.n_rows <= data.plan.most_rows else level).append(opened)
    assert limits is not None
    pieces.update(_grow_subtrees(data, small, limits))
    return Grown(keep_best_first(graft(pieces), settings.max_leaves), limits.alpha)


def _grow_subtrees(data: Data, nodes: list[Node], limits: Limits) -> dict[Place, Tree]:
    nodes = sorted(nodes, key=lambda node: -node.n_rows)
    gathered = zip(nodes, gather_rows(data, [node.mask for node in nodes]), strict=True)
    calls = ((outcomes, blocks, node.depth, limits) for node, (outcomes, *blocks) in gathered)
    started = data.cluster.spread(tasks.grow_subtree, calls)
    if not data.summary.fold_sizes:
        data.blocks.clear()  # No other tree needs them, and the subtrees can use their memory.
    subtrees = data.cluster.client.gather(started)
    return {node.place: tree for node, tree in zip(nodes, subtrees, strict=True)}


def gather_rows(data: Data, masks: list[Future]) -> Iterator[tuple[Future, ...]]:
    """Yield the outcomes and the blocks of each set of rows."""
    cluster = data.cluster
    for batch in _batches(masks):
        pieces = [
            cluster.cut(getitem, cluster.submit(tasks.deal, whole, batch), range(len(batch)))
            for whole in (data.outcomes, *data.blocks)
        ]
        yield from zip(*pieces, strict=True)


def _batches(masks: list[Future]) -> list[list[Future]]:
    """Group masks, so that a block that was spilled is read back once for many of them."""
    return [masks[i : i + _MASKS_PER_TASK] for i in range(0, len(masks), _MASKS_PER_TASK)]


def _search(
    data: Data, level: list[Node], limits: Limits | None, alpha_per_weight: float | None
) -> tuple[list[tuple[int, Tree]], Limits | None]:
    """Return each node's best block and its stump, and the limits of the tree."""
    cluster, found = data.cluster, []
    for batch in _batches([node.mask for node in level]):
        searches = [
            cluster.submit(tasks.search, block, data.outcomes, batch, limits, alpha_per_weight)
            for block in data.blocks
        ]
        stumps, (limits, *_) = zip(*cluster.client.gather(searches), strict=True)
        found += [_best(rivals) for rivals in zip(*stumps, strict=True)]
    return found, limits


def _best(stumps: tuple[Tree, ...]) -> tuple[int, Tree]:
    """Return the first stump whose gain is tied with the best, as the kernels do for columns."""
    gains = [stump.splits.gain.max(initial=-float("inf")) for stump in stumps]
    top, impurity = max(gains), stumps[0].impurity[0] * stumps[0].weighted_n_node_samples[0]
    least = least_tied(top, impurity)
    block = next(block for block, gain in enumerate(gains) if gain >= least)
    return block, stumps[block]


def _among_all_features(data: Data, block: int, stump: Tree) -> Tree:
    splits = replace(stump.splits, feature=stump.splits.feature + data.plan.blocks[block].start)
    return replace(stump, splits=splits, n_features=len(data.schema.features))
