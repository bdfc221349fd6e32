"""Exact quantiles of the targets that pass through each node.

Sorted once, the rows can be partitioned down the tree. But sorting takes much longer than a
prediction by a small tree, so many rows are first counted in cells, by end node and bin of the
target. The counts show which bins hold a node's quantiles. Only the rows of those cells are sorted,
and every other cell goes along as one heavy row.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam._kernels.evaluate.quantiles import BinnedRows, quantile_ranges
from hornbeam._tree.tree import Tree

Floats = NDArray[np.float64]

# A row has its cell opened by any of 5 to 7 quantiles of each ancestor, so few bins save nothing.
MIN_BINS, MAX_BINS = 64, 1024
ROWS_PER_CELL = 16
_SAMPLE = 1000  # Rows that set the range of the bins.


class RoutedTargets(NamedTuple):
    """Each row's end node, target and weight."""

    ends: NDArray[np.int64]
    y: Floats
    weight: Floats | None


def node_quantiles(tree: Tree, rows: RoutedTargets, shares: Floats) -> Floats:
    """Return each node's quantiles at its row of ``shares``; NaN if it has no rows.

    Where a share of the weight is reached exactly between two targets, this is their middle.
    """
    n_bins = min(len(rows.y) // (ROWS_PER_CELL * tree.node_count), MAX_BINS)
    ranges = _ranges(
        tree, _thinned(tree, rows, shares, n_bins) if n_bins >= MIN_BINS else rows, shares
    )
    return ranges[..., 0] / 2 + ranges[..., 1] / 2


def _ranges(tree: Tree, rows: RoutedTargets, shares: Floats) -> Floats:
    order = np.argsort(rows.y)
    order = order if rows.weight is None else order[rows.weight[order] > 0]
    return quantile_ranges(tree.children_left, tree.children_right, order, *rows, shares)


def _thinned(tree: Tree, rows: RoutedTargets, shares: Floats, n_bins: int) -> RoutedTargets:
    """Return fewer rows that have the same quantiles."""
    sample = np.sort(rows.y[:: max(len(rows.y) // _SAMPLE, 1)])
    margin = len(sample) // 50  # The outer bins take the tails.
    cells = BinnedRows(*rows, tree.node_count, n_bins, sample[margin], sample[-1 - margin])
    weight, y = cells.contents.T
    filled = np.flatnonzero(weight)
    binned = RoutedTargets(filled // n_bins, (filled % n_bins).astype(float), weight[filled])
    found = _ranges(tree, binned, shares).reshape(tree.node_count, -1)
    nodes = np.flatnonzero(~np.isnan(found[:, 0]))[:, None]
    bins = found[nodes[:, 0]].astype(np.intp)
    # A node's bins are open throughout its branch, which is a range of ids.
    steps = np.zeros((tree.node_count + 1, n_bins), np.int32)
    np.add.at(steps, (nodes, bins), 1)
    np.add.at(steps, (tree.subtree_stop[nodes], bins), -1)
    taken = cells.take_out(steps[:-1].cumsum(axis=0, dtype=np.int32).ravel() > 0)
    return RoutedTargets(
        np.append(binned.ends, rows.ends[taken]),
        np.append(y[filled], rows.y[taken]),
        np.append(
            weight[filled], np.ones(len(taken)) if rows.weight is None else rows.weight[taken]
        ),
    )
