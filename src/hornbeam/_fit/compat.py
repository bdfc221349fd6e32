"""R's conventions for rows that no split directs, which differ with the occasion.

The kernels apply those of fitting, and record the heavier side in ``missing_route``.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from hornbeam._data.schema import Schema
from hornbeam._fit.problem import Settings
from hornbeam._tree.tree import LEFT, RIGHT, STAY, Tree


def for_held_out_rows(tree: Tree, settings: Settings) -> Tree:
    """Route by the majority of weight, and to R's right child where there is none."""
    route = np.minimum(tree.missing_route, RIGHT)
    if settings.surrogate_mode and settings.use_surrogate < 2:
        route[:] = STAY
    elif settings.surrogate_mode:
        undecided = (tree.missing_route == STAY) | (settings.max_surrogates == 0)
        nodes = np.flatnonzero(undecided & ~tree.is_leaf)
        route[nodes] = np.where(tree.splits.reverse[tree.split_start[nodes]], LEFT, RIGHT)
    return replace(tree, missing_route=route)


def for_new_rows(tree: Tree, schema: Schema, settings: Settings) -> Tree:
    """Route by the children's row counts, and put a level that lies on a cut below it."""
    route = np.minimum(tree.missing_route, RIGHT)
    if settings.surrogate_mode:
        left, right = (tree.n_node_samples[c] for c in (tree.children_left, tree.children_right))
        route[:] = np.where(left > right, LEFT, RIGHT)
        route[~tree.is_leaf & ((left == right) | (settings.use_surrogate < 2))] = STAY
    splits = tree.splits
    ordered = np.array([feature.kind == "ordered" for feature in schema.features])[splits.feature]
    threshold = np.where(ordered, np.nextafter(splits.threshold, np.inf), splits.threshold)
    return replace(tree, missing_route=route, splits=replace(splits, threshold=threshold))
