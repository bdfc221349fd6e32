"""Hierarchical shrinkage of a tree's values (Agarwal and others, ICML 2022).

A node's smoothed value depends only on its ancestors, so pruning leaves it as it is.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from hornbeam._kernels.prune.shrink import shrunk_values
from hornbeam._tree.model import Model
from hornbeam._tree.tree import Tree


def strengths_to_try(n_rows: int, has_classes: bool) -> tuple[float, ...]:
    """Return the strengths that cross-validation chooses from: 1, 3, 10 and so on, and the least.

    That is not 0 for classes, whose small leaves would then call a class impossible.
    """
    steps = [step * 10.0**k for k in range(len(str(n_rows))) for step in (1, 3)]
    return (0.1 if has_classes else 0.0, *(step for step in steps if step <= n_rows))


def smooth_model(model: Model, strength: float, has_counts: bool) -> Model:
    """Return a model whose values are its observed ones, smoothed."""
    if not strength:
        return model
    response = model.response
    tree = smoothed(model.tree, strength, float(has_counts), response.loss, response.declared)
    return replace(model, tree=tree, smoothing=strength)


def smoothed(
    tree: Tree,
    strength: float,
    one_count: float,
    loss: NDArray[np.float64] | None,
    declared: NDArray[np.int64] | None = None,
) -> Tree:
    """Smooth a tree's values, and give each node the label that they call for.

    ``one_count`` is the weight of one row if weights are counts, and otherwise 0.
    """
    if not strength:
        return tree
    observed, label = tree.observed, tree.label
    sizes = tree.weighted_n_node_samples / one_count if one_count else tree.n_node_samples
    n_rows = sizes.astype(np.float64)
    by_channel = observed.reshape(len(observed), -1)
    value = shrunk_values(tree.children_left, tree.children_right, by_channel, n_rows, strength)
    value = value.reshape(observed.shape)
    if label.size:
        costs = -value if loss is None else np.einsum("nkt,tg->nkg", value, loss)
        order = np.arange(tree.max_n_classes) if declared is None else declared
        label = order[costs[..., order].argmin(axis=2)].astype(np.int32)
        label[0] = tree.label[0]  # The root keeps its value, and so its side of any tie.
    return replace(tree, value=value, label=label, unsmoothed=observed)
