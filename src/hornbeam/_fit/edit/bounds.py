"""The bounds that monotone constraints put on the nodes of a tree that exists already.

As in growth, a split on a constrained feature parts its node's bounds at a middle value. All
values here are those that the kernels bound: a prediction in their unit, or the second class's
share of the mass.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from hornbeam._fit.problem import Settings
from hornbeam._fit.targets import Floats, Targets
from hornbeam._tree.tree import Tree

_ROUNDING = 1e-9


def signs_of(settings: Settings, targets: Targets) -> NDArray[np.int8] | None:
    """Return the constraints on the kernels' values, whose second class may be our first."""
    is_flipped = targets.declared is not None and targets.declared[0] == 1
    return (
        -settings.monotonic if is_flipped and settings.monotonic is not None else settings.monotonic
    )


def values_of(tree: Tree, targets: Targets) -> Floats:
    """Return each node's own prediction for the first output."""
    if targets.class_start is None:
        return np.ldexp(tree.observed[:, 0, 0], -targets.y_exponent)
    shares = _in_declared_order(tree.observed[:, 0, : tree.n_classes[0]], targets)
    return _mean_class(
        shares if targets.class_scale is None else shares / targets.class_scale, targets
    )


def means_of(tree: Tree, targets: Targets) -> Floats:
    """Return what the search compares: `values_of` before a prior on rates, or clipped shares."""
    if targets.class_start is not None:
        return _mean_class(
            _in_declared_order(tree.totals[:, : tree.n_classes[0]], targets), targets
        )
    if not targets.criterion.has_exposure:
        return values_of(tree, targets)
    with np.errstate(invalid="ignore"):
        return tree.totals[:, 0] / tree.totals[:, 1]


def _in_declared_order(columns: Floats, targets: Targets) -> Floats:
    return columns if targets.declared is None else columns[:, targets.declared]


def _mean_class(weights: Floats, targets: Targets) -> Floats:
    mass = weights if targets.class_factor is None else weights * targets.class_factor
    with np.errstate(invalid="ignore"):
        return (mass * np.arange(mass.shape[1])).sum(axis=1) / mass.sum(axis=1)


def is_in_order(low: Floats, high: Floats) -> NDArray[np.bool_]:
    """Return where one value is at most another, but for rounding."""
    return low - high <= _ROUNDING * np.abs(high)


def constrained_splits(tree: Tree, signs: NDArray[np.int8]) -> tuple[NDArray[np.int64], ...]:
    """Return the nodes that split on a constrained feature, their low children and their high."""
    nodes = tree.inner[signs[tree.feature[tree.inner]] != 0]
    left, right = tree.children_left[nodes], tree.children_right[nodes]
    low = np.where(signs[tree.feature[nodes]] > 0, left, right)
    return nodes, low, left + right - low


def no_bounds(n_nodes: int) -> Floats:
    """Return a lower and an upper bound for each node, which hold nothing back."""
    return np.full((n_nodes, 2), (-np.inf, np.inf))


def bounds_at(
    tree: Tree, low: NDArray[np.int64], high: NDArray[np.int64], middles: Floats
) -> Floats:
    """Return each node's bounds, given the children and the middle of each constrained split."""
    bounds, stop = no_bounds(tree.node_count), tree.subtree_stop
    for below, above, middle in zip(low.tolist(), high.tolist(), middles.tolist(), strict=True):
        middle = min(max(middle, bounds[below, 0]), bounds[below, 1])
        bounds[below : stop[below], 1] = bounds[above : stop[above], 0] = middle
    return bounds


def bounds_of(tree: Tree, targets: Targets, settings: Settings) -> Floats:
    """Return bounds that the tree's values meet, and that new branches must meet."""
    if (signs := signs_of(settings, targets)) is None:
        return no_bounds(tree.node_count)
    nodes, low, high = constrained_splits(tree, signs)
    values, means = np.append(values_of(tree, targets), np.nan), means_of(tree, targets)
    ranges = (np.column_stack((side, tree.subtree_stop[side])).ravel() for side in (low, high))
    most = np.maximum.reduceat(values, next(ranges))[::2]
    least = np.minimum.reduceat(values, next(ranges))[::2]
    if len(broken := nodes[~is_in_order(most, least)]):
        raise ValueError(
            f"The split at node {broken[0]} breaks monotonic_cst, which was set after the fit; "
            "call refresh(X, y) to impose it, or fit again."
        )
    return bounds_at(
        tree, low, high, np.fmin(np.fmax(means[low] / 2 + means[high] / 2, most), least)
    )
