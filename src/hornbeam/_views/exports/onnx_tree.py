"""A tree as the attributes of ONNX's TreeEnsembleRegressor, laid out as ONNX Runtime needs.

The runtime copies a tree by recursion, false child first, and stores that child right after its
parent. A node that it meets again is not copied again, so only true children can be shared.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from hornbeam._tree.tree import Tree
from hornbeam._views.exports.comparisons import Comparisons, Ids, comparisons

# The recursion takes under 1 KB a level, and a thread may have as little as 128 KB.
STAGE_LENGTH = 64
MOST_ENDS = 2**24  # The operator gives float32, which counts no further.


def tree_attributes(tree: Tree) -> tuple[dict[str, Any], Ids, Ids]:
    """Return the attributes, the feature of each column that they read, and each result's node."""
    found, heads, lengths = comparisons(tree)
    if not len(heads):  # The number of rows still has to come from some feature.
        found, heads = found._replace(ends=np.zeros(1, np.int64)), np.zeros(1, np.int64)
    found = _with_own_high_sides(_staged(found, heads[0], heads[_stage_starts(tree, lengths)]))
    n_tests, n_ends = len(found.cut), len(found.ends)
    read, slots = np.unique(found.feature, return_inverse=True)
    ends, results = np.unique(found.ends, return_inverse=True)
    if len(ends) > MOST_ENDS:
        raise ValueError(f"to_onnx takes up to {MOST_ENDS:,} leaves; prune the tree.")
    ids, zeros = np.arange(n_tests + n_ends), np.zeros(n_ends, np.int64)
    attributes = {
        "n_targets": 1,
        "nodes_treeids": 0 * ids,
        "nodes_nodeids": ids,
        "nodes_modes": np.array([b"BRANCH_LEQ", b"LEAF"], object).repeat([n_tests, n_ends]),
        "nodes_featureids": np.append(slots, zeros),
        "nodes_values_as_tensor": np.append(found.cut, zeros),
        "nodes_missing_value_tracks_true": np.append(found.missing_is_low, zeros),
        "nodes_truenodeids": np.append(found.low, zeros),
        "nodes_falsenodeids": np.append(found.high, zeros),
        "target_treeids": zeros,
        "target_nodeids": ids[n_tests:],
        "target_ids": zeros,
        "target_weights": results.astype(np.float32),
    }
    return attributes, read, ends


def _stage_starts(tree: Tree, lengths: Ids) -> Ids:
    """Return the inner nodes, by index, at which the comparisons above pass a `STAGE_LENGTH`."""
    inner, size = tree.inner, tree.node_count + 1
    steps = np.bincount(inner + 1, lengths, size)
    stage = np.cumsum(steps - np.bincount(tree.subtree_stop[inner], lengths, size)) // STAGE_LENGTH
    return 1 + np.flatnonzero(stage[inner[1:]] > stage[tree.parent[inner[1:]]])


def _staged(found: Comparisons, root: int, starts: Ids) -> Comparisons:
    """Return comparisons that start at 0, and that the runtime copies without recursing far.

    Every row goes from 0 to the root. On the other side is a balanced tree that leads to the
    stages, the last first. The copy of each stage then stops where the next begins.
    """
    n = 1 << len(starts).bit_length()
    unused = len(found.cut) + len(found.ends) + np.arange(n - len(starts))
    # This is a heap: comparison k leads to 2 k and 2 k + 1.
    heap = np.concatenate((np.arange(n), n + starts[::-1], n + unused))
    high, low = heap.reshape(n, 2).T
    high[0], low[0] = heap[1], n + root
    moved = found._replace(low=found.low + n, high=found.high + n)
    return _joined(_always_low(found, low, high), moved, len(unused))


def _with_own_high_sides(found: Comparisons) -> Comparisons:
    """Put one more comparison, which every value meets, before each high side that is shared."""
    n = len(found.cut)
    is_shared = np.bincount(np.concatenate((found.low, found.high)))[found.high] > 1
    n_more = int(is_shared.sum())
    low, high = (np.where(ids < n, ids, ids + n_more) for ids in (found.low, found.high))
    more = n + np.arange(n_more)
    passing = _always_low(found, high[is_shared], more + n_more + len(found.ends))
    high[is_shared] = more
    return _joined(found._replace(low=low, high=high), passing, n_more)


def _always_low(found: Comparisons, low: Ids, high: Ids) -> Comparisons:
    """Return comparisons, without ends, that every value meets. They read no further feature."""
    feature = np.full(len(low), found.feature[:1].sum())
    return Comparisons(
        feature, np.full(len(low), np.inf), np.ones(len(low), bool), low, high, found.ends[:0]
    )


def _joined(first: Comparisons, second: Comparisons, n_unused: int) -> Comparisons:
    """Return two sets of comparisons as one, with so many more ends that no row reaches."""
    found = Comparisons(*(np.concatenate(pair) for pair in zip(first, second, strict=True)))
    return found._replace(ends=np.append(found.ends, found.ends[:1].repeat(n_unused)))
