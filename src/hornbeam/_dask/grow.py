"""Grow one tree on the cluster: large nodes by blocks of columns, small ones by subtrees."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from operator import getitem
from typing import Any, NamedTuple

from distributed import Future

from hornbeam._dask import tasks
from hornbeam._dask.load import RemoteTable
from hornbeam._fit.limits import Limits
from hornbeam._fit.problem import UNLIMITED
from hornbeam._fit.training import GrownTree, Start
from hornbeam._kernels.search.primary import child_seed, choose_among_blocks
from hornbeam._tree.graft import graft, keep_best_first
from hornbeam._tree.tree import Tree

# The masks that one task reads then take 8 bytes a row.
_MASKS_PER_TASK = 64


class RemoteNode(NamedTuple):
    """A node that may yet be split, whose rows are marked on the cluster."""

    id: int  # In the tree so far.
    start: Start
    mask: Future
    n_rows: int = 0  # Not known at the root.


def grow_tree(data: RemoteTable, limits: Limits, fold: int | None = None) -> GrownTree:
    """Grow the tree that the local engine would, on all rows or on those outside a fold."""
    cluster, settings = data.cluster, data.header.settings
    folds = None if fold is None else data.folds
    rows = cluster.submit(tasks.training_rows, data.outcomes, folds, fold)
    level = [RemoteNode(0, Start(settings.seed), rows)]
    deepest = min(settings.max_depth, settings.max_leaves - 1)
    tree: Tree | None = None
    small: list[RemoteNode] = []
    while level:
        found, level = list(zip(level, _search(data, level, limits), strict=True)), []
        stumps = {node.id: _among_all_features(data, *best) for node, best in found}
        tree, new_id = graft(tree or stumps[0].collapse(stumps[0].depth == 0)[0], stumps)
        small = [node._replace(id=new_id.item(node.id)) for node in small]
        for node, (block, stump) in found:
            if stump.node_count == 1 or (depth := node.start.depth + 1) == deepest:
                continue
            sides = cluster.submit(tasks.divide, data.blocks[block], stump, node.mask)
            for side, mask in enumerate(cluster.cut(getitem, sides, range(2))):
                start, own = Start(child_seed(node.start.seed, side), depth), 1 + side
                child = RemoteNode(
                    new_id.item(node.id) + own, start, mask, stump.n_node_samples[own]
                )
                (small if child.n_rows <= data.plan.most_rows else level).append(child)
        root = tree.weighted_n_node_samples[0], tree.risk[0]
        limits = limits._replace(root=root)
    assert tree is not None
    tree, _ = graft(tree, _grow_subtrees(data, small, limits))
    return GrownTree(keep_best_first(tree, settings.max_leaves), limits.at(*root)[0])


def _grow_subtrees(data: RemoteTable, nodes: list[RemoteNode], limits: Limits) -> dict[int, Tree]:
    settings = replace(data.header.settings, regularized=data.regularized)
    nodes = sorted(nodes, key=lambda node: -node.n_rows)
    gathered = zip(nodes, gather_rows(data, [node.mask for node in nodes]), strict=True)
    calls = (
        (outcomes, blocks, settings, limits, node.start) for node, (outcomes, *blocks) in gathered
    )
    started = data.cluster.spread(tasks.grow_subtree, calls)
    if not data.fold_sizes:
        data.blocks.clear()  # No other tree needs them, and the subtrees can use their memory.
    subtrees = data.cluster.client.gather(started)
    return {node.id: grown.tree for node, grown in zip(nodes, subtrees, strict=True)}


def gather_rows(data: RemoteTable, masks: list[Future]) -> Iterator[tuple[Future, ...]]:
    """Yield the outcomes and the blocks of each set of rows."""
    cluster = data.cluster
    for batch in _batches(masks):
        pieces = [
            cluster.cut(getitem, cluster.submit(tasks.copy_rows, whole, batch), range(len(batch)))
            for whole in (data.outcomes, *data.blocks)
        ]
        yield from zip(*pieces, strict=True)


def _batches(masks: list[Any]) -> list[list[Any]]:
    """Group masks, so that a block that was spilled is read back once for many of them."""
    return [masks[i : i + _MASKS_PER_TASK] for i in range(0, len(masks), _MASKS_PER_TASK)]


def _search(data: RemoteTable, level: list[RemoteNode], limits: Limits) -> list[tuple[int, Tree]]:
    """Return each node's best block and its stump."""
    whole, found = replace(data.header.settings, max_leaves=UNLIMITED), []
    of_blocks = [
        replace(whole, first_feature=own.start, regularized=data.regularized[own])
        for own in data.plan.blocks
    ]
    for batch in _batches(level):
        nodes = [node.mask for node in batch], [node.start for node in batch]
        searches = [
            data.cluster.submit(tasks.search, block, data.outcomes, settings, limits, *nodes)
            for block, settings in zip(data.blocks, of_blocks, strict=True)
        ]
        stumps = data.cluster.client.gather(searches)
        found += [_best(data, node, rivals) for node, *rivals in zip(batch, *stumps, strict=True)]
    return found


def _best(data: RemoteTable, node: RemoteNode, stumps: list[GrownTree]) -> tuple[int, Tree]:
    choices = {
        block: (stump.root_choice[0], data.plan.blocks[block].start + stump.root_choice[1])
        for block, stump in enumerate(stumps)
        if stump.root_choice
    }
    tree = stumps[0].tree
    if not choices:
        return 0, tree
    impurity = tree.impurity[0] * tree.weighted_n_node_samples[0]
    block = list(choices)[choose_among_blocks(list(choices.values()), impurity, node.start.seed)]
    return block, stumps[block].tree


def _among_all_features(data: RemoteTable, block: int, stump: Tree) -> Tree:
    splits = replace(stump.splits, feature=stump.splits.feature + data.plan.blocks[block].start)
    return replace(stump, splits=splits, n_features=len(data.schema.features))
