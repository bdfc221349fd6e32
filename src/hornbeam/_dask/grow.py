"""Grow one tree on the cluster: large nodes by blocks of columns, small ones by subtrees."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from operator import getitem
from typing import Any, NamedTuple

import numpy as np
from distributed import Future

from hornbeam._dask import tasks
from hornbeam._dask.graft import Place, graft, keep_best_first
from hornbeam._dask.load import Data
from hornbeam._dask.parts import Flags
from hornbeam._fit.grow import MAX_PLAIN_LEVELS, Grown, Limits
from hornbeam._fit.problem import Settings
from hornbeam._kernels.search import child_seed, least_tied, rank_in_ties
from hornbeam._tree.tree import Tree

# The masks that one task reads then take 8 bytes a row.
_MASKS_PER_TASK = 64


class Node(NamedTuple):
    """A node that may yet be split."""

    place: Place
    depth: int
    seed: int
    mask: Future
    n_rows: int = 0  # Not known at the root.


def find_many_levels(data: Data) -> Flags:
    """Return which features are regularized, which the rows of one node could not tell."""
    if data.schema.n_levels.max() <= MAX_PLAIN_LEVELS:
        return np.zeros(len(data.schema.features), bool)
    found = [data.cluster.submit(tasks.find_many_levels, b, data.outcomes) for b in data.blocks]
    return np.concatenate(data.cluster.client.gather(found))


def grow_tree(
    data: Data, regularized: Flags, fold: int | None = None, alpha_per_weight: float | None = None
) -> Grown:
    """Grow the tree that the local engine would, on all rows or on those outside a fold."""
    cluster = data.cluster
    settings = replace(data.summary.outcomes.settings, regularized=regularized)
    folds = None if fold is None else data.folds
    level = [
        Node((), 0, settings.seed, cluster.submit(tasks.training_rows, data.outcomes, folds, fold))
    ]
    deepest = min(settings.max_depth, settings.max_leaves - 1)
    pieces: dict[Place, Tree] = {}
    small: list[Node] = []
    limits = None
    while level:
        found, limits = _search(data, settings, level, limits, alpha_per_weight)
        parents, level = level, []
        for node, (block, stump) in zip(parents, found, strict=True):
            number = len(pieces)
            pieces[node.place] = _among_all_features(data, block, stump)
            if stump.node_count == 1 or node.depth + 1 == deepest:
                continue
            sides = cluster.submit(tasks.divide, data.blocks[block], stump, node.mask)
            for child, mask in enumerate(cluster.cut(getitem, sides, range(2)), start=1):
                seed, n_rows = child_seed(node.seed, child - 1), stump.n_node_samples[child]
                opened = Node((number, child), node.depth + 1, seed, mask, n_rows)
                (small if opened.n_rows <= data.plan.most_rows else level).append(opened)
    assert limits is not None
    pieces.update(_grow_subtrees(data, settings, small, limits))
    return Grown(keep_best_first(graft(pieces), settings.max_leaves), limits.alpha)


def _grow_subtrees(
    data: Data, settings: Settings, nodes: list[Node], limits: Limits
) -> dict[Place, Tree]:
    nodes = sorted(nodes, key=lambda node: -node.n_rows)
    gathered = zip(nodes, gather_rows(data, [node.mask for node in nodes]), strict=True)
    calls = (
        (
            outcomes,
            blocks,
            replace(settings, max_depth=settings.max_depth - node.depth, seed=node.seed),
            limits,
        )
        for node, (outcomes, *blocks) in gathered
    )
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


def _batches(masks: list[Any]) -> list[list[Any]]:
    """Group masks, so that a block that was spilled is read back once for many of them."""
    return [masks[i : i + _MASKS_PER_TASK] for i in range(0, len(masks), _MASKS_PER_TASK)]


def _search(
    data: Data,
    settings: Settings,
    level: list[Node],
    limits: Limits | None,
    alpha_per_weight: float | None,
) -> tuple[list[tuple[int, Tree]], Limits | None]:
    """Return each node's best block and its stump, and the limits of the tree."""
    cluster, found = data.cluster, []
    assert settings.regularized is not None
    of_blocks = [
        replace(settings, first_feature=own.start, regularized=settings.regularized[own])
        for own in data.plan.blocks
    ]
    for batch in _batches(level):
        nodes = [node.mask for node in batch], [node.seed for node in batch]
        searches = [
            cluster.submit(
                tasks.search, block, data.outcomes, own, *nodes, limits, alpha_per_weight
            )
            for block, own in zip(data.blocks, of_blocks, strict=True)
        ]
        stumps, (limits, *_) = zip(*cluster.client.gather(searches), strict=True)
        found += [_best(data, node, rivals) for node, *rivals in zip(batch, *stumps, strict=True)]
    return found, limits


def _best(data: Data, node: Node, stumps: list[tasks.Stump]) -> tuple[int, Tree]:
    """Return the block and the stump that win, by the kernels' rule for columns."""
    choices = {block: stump.choice for block, stump in enumerate(stumps) if stump.choice}
    tree = stumps[0].tree
    if not choices:
        return 0, tree
    top = max(score for score, _ in choices.values())
    least = least_tied(top, tree.impurity[0] * tree.weighted_n_node_samples[0])
    _, block = min(
        (rank_in_ties(node.seed, data.plan.blocks[block].start + feature), block)
        for block, (score, feature) in choices.items()
        if score >= least
    )
    return block, stumps[block].tree


def _among_all_features(data: Data, block: int, stump: Tree) -> Tree:
    splits = replace(stump.splits, feature=stump.splits.feature + data.plan.blocks[block].start)
    return replace(stump, splits=splits, n_features=len(data.schema.features))
