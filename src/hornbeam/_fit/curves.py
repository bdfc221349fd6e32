"""Estimate the Kaplan-Meier curves of a survival tree from rows."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam._data.rates import FollowUp, read_survival
from hornbeam._fit.predict import apply
from hornbeam._kernels.criteria.kaplan_meier import kaplan_meier
from hornbeam._tree.curves import Curves, join_curves
from hornbeam._tree.matrix import Matrix, Sparse, take_rows
from hornbeam._tree.model import Model
from hornbeam._tree.tree import Tree

# A curve of up to this many falls is exact. Any other is within this part of its whole fall.
MAX_STEPS = 500

Weights = NDArray[np.float64] | None


def with_curves(
    model: Model, matrix: Matrix, y: Any, weight: Weights, n_threads: int | None = None
) -> Model:
    """Give a survival model the curves of its training rows. Any other is returned as it is.

    The matrix is encoded for fitting, and ``y`` is as the user gave it.
    """
    tree, response = model.tree, model.response
    if response.criterion.target != "survival":
        return model
    if isinstance(matrix, Sparse):  # It is held by columns, and rows are routed.
        matrix = take_rows(matrix, np.arange(matrix.shape[0]))
    follow_up = read_survival(y, matrix.shape[0], response.event_status)
    curves = curves_of(tree, apply(tree, matrix, n_threads), follow_up, weight)
    return replace(model, tree=replace(tree, curves=curves))


def curves_of(tree: Tree, ends: NDArray[np.int64], follow_up: FollowUp, weight: Weights) -> Curves:
    """Return the curve of the rows that pass through each node, given where each row ends.

    A node that no row reaches keeps the curve that it has, or else takes its parent's.
    """
    signed = np.where(follow_up.event, 1.0, -1.0)
    if weight is not None:
        with np.errstate(under="ignore"):  # A power of two keeps the sums in range, exactly.
            signed *= np.ldexp(weight, 900 - np.frexp(weight.max())[1])
    rows = np.flatnonzero(signed)
    rows = rows[np.argsort(follow_up.time[rows], kind=None if weight is None else "stable")]
    by_time = ends[rows], follow_up.time[rows], signed[rows]
    curves = Curves(*kaplan_meier(tree.children_left, tree.children_right, *by_time, MAX_STEPS))
    is_empty, source = np.diff(curves.start) == 0, np.arange(tree.node_count)
    if not is_empty.any():
        return curves
    if tree.curves is not None:
        curves = join_curves([curves, tree.curves]).take(source + is_empty * tree.node_count)
        is_empty = np.diff(curves.start) == 0
    source[is_empty] = tree.parent[is_empty]
    while is_empty[source].any():
        source = source[source]
    return curves.take(source)
