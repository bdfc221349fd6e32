"""The counts and values of a tree's nodes, from given rows."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam._data.decoding import column_values
from hornbeam._fit.edit.bounds import (
    bounds_at,
    constrained_splits,
    is_in_order,
    means_of,
    no_bounds,
    signs_of,
    values_of,
)
from hornbeam._fit.evaluate import count_missing_by_feature
from hornbeam._fit.limits import Limits
from hornbeam._fit.problem import Settings
from hornbeam._fit.targets import Floats, Targets, restore_units
from hornbeam._fit.threads import Pool
from hornbeam._fit.training import Start
from hornbeam._kernels.evaluate.summaries import summarize_nodes
from hornbeam._kernels.evaluate.sums import branch_sums, size_sums
from hornbeam._kernels.grow.builder import Builder
from hornbeam._kernels.grow.flatten import flatten
from hornbeam._kernels.presort.table import BoundMatrix
from hornbeam._tree.matrix import Matrix
from hornbeam._tree.nodes import LEFT, PER_NODE
from hornbeam._tree.splits import COMPETITOR, PRIMARY, Splits
from hornbeam._tree.tree import Tree

NO_LIMITS = Limits(None, None, 0.0, 0.0)


def rows_by_end(
    ends: NDArray[np.int64], n_nodes: int
) -> tuple[NDArray[np.intp] | None, NDArray[np.int64]]:
    """Return the rows in order of their end nodes, and the first place of each node and of none.

    The rows of a branch are then a range, since its ids are. The order is None if they have it.
    """
    if (ends[:-1] <= ends[1:]).all():
        return None, np.searchsorted(ends, np.arange(n_nodes + 1))
    if n_nodes <= 2**16:  # NumPy then sorts by radix.
        order = np.argsort(ends.astype(np.min_scalar_type(n_nodes - 1)), kind="stable")
    else:
        order = np.sort(ends << 32 | np.arange(len(ends))) & 0xFFFFFFFF
    return order, np.append(0, np.cumsum(np.bincount(ends, minlength=n_nodes)))


def summarized(
    tree: Tree,
    ends: NDArray[np.int64],
    targets: Targets,
    settings: Settings,
    bounds: Floats | None = None,
    only: NDArray[np.int64] | None = None,
) -> Tree:
    """Give a tree, or ``only`` some nodes, the statistics and gains of rows that end as given.

    A node without weight has no rows, and predicts its lower bound.
    """
    weight = targets.weight
    if weight is not None and not (settings.conventions.keeps_weightless_rows or weight.all()):
        ends, targets = ends[weight > 0], targets.take(np.flatnonzero(weight))
    rows, first = rows_by_end(ends, tree.node_count)
    left, right = tree.children_left, tree.children_right
    own = np.diff(first) if weight is None else np.bincount(ends, targets.weight, tree.node_count)
    is_wanted = branch_sums(left, right, own) > 0
    if only is not None:
        is_wanted &= np.bincount(only, minlength=tree.node_count) > 0
    starts, stops = first[:-1], np.where(is_wanted, first[tree.subtree_stop], first[:-1])
    bounds = no_bounds(tree.node_count) if bounds is None else bounds
    is_bounded = np.isfinite(bounds).any() or settings.monotonic is not None
    plain = Settings(max_depth=0, monotonic=np.ones(1, np.int8) if is_bounded else None)
    no_features = BoundMatrix(np.broadcast_to(False, (len(ends), 1)), np.zeros(1, np.int32))
    by_end = (
        no_features,
        targets if rows is None else targets.take(rows),
        plain,
        Start(0),
        NO_LIMITS,
    )
    builder = Builder(*by_end, Pool(1), 0, None, False, None)
    gains = summarize_nodes(builder, left, right, starts, stops, bounds)
    columns: dict[str, Any] = dict(zip(PER_NODE[1:], flatten(builder)[0][3:], strict=True))
    splits = tree.splits
    costs = 1 if settings.feature_costs is None else settings.feature_costs[splits.feature]
    splits = replace(
        splits, gain=np.where(splits.role == PRIMARY, gains[splits.node] / costs, splits.gain)
    )
    return restore_units(
        replace(tree, splits=splits, risk_exponent=0, unsmoothed=None, **columns), targets
    )


def refreshed(
    tree: Tree, matrix: Matrix, ends: NDArray[np.int64], targets: Targets, settings: Settings
) -> Tree:
    """Return a tree that routes alike, with the counts and values of other rows."""
    old, kept = tree, np.flatnonzero(tree.splits.role != COMPETITOR)
    tree = replace(tree, splits=tree.splits.take(kept, tree.splits.node[kept]))
    tree = summarized(tree, ends, targets, replace(settings, monotonic=None))
    is_empty = tree.n_node_samples == 0
    if (signs := signs_of(settings, targets)) is not None:
        before = values_of(old, targets)
        means = np.where(is_empty, before, means_of(tree, targets))
        nodes, low, high = constrained_splits(tree, signs)
        # Sides that these rows put out of order meet at the value that they have together.
        halfway = means[low] / 2 + means[high] / 2
        middles = np.where(is_in_order(means[low], means[high]), halfway, means[nodes])
        bounds = bounds_at(tree, low, high, middles)
        bounds[is_empty, 0] = np.clip(before, *bounds.T)[is_empty]
        tree = summarized(tree, ends, targets, settings, bounds)
    elif is_empty.any():
        value = np.where(is_empty[:, None, None], old.observed, tree.value)
        tree = replace(tree, value=value, label=np.where(is_empty[:, None], old.label, tree.label))
    return replace(tree, splits=_with_missing_rows(tree, matrix, ends, targets.weight, settings))


def _with_missing_rows(
    tree: Tree, matrix: Matrix, ends: NDArray[np.int64], weight: Floats | None, settings: Settings
) -> Splits:
    """Return the splits, with the rows that have each one's feature and the side of the others."""

    def passing(marks: Floats | None) -> Floats:
        own = size_sums(ends, marks, tree.node_count)[:, 0]
        return branch_sums(tree.children_left, tree.children_right, own)

    splits, present = tree.splits, passing(weight)
    features = np.unique(tree.feature[tree.inner])
    for j in features[count_missing_by_feature(matrix, features) > 0].tolist():
        is_missing = np.isnan(column_values(matrix, j)) * (1.0 if weight is None else weight)
        present -= passing(is_missing) * (tree.feature == j)
    is_primary = splits.role == PRIMARY
    n_rows = np.where(is_primary, present[splits.node], splits.n_rows).astype(np.int64)
    has_missing = is_primary & (n_rows < tree.n_node_samples[splits.node])
    goes_left = (tree.missing_route[splits.node] == LEFT) & (not settings.surrogate_mode)
    return replace(
        splits, n_rows=n_rows, missing_left=np.where(has_missing, goes_left, splits.missing_left)
    )
