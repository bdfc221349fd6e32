"""The curves of a survival tree: route the rows in parts, then estimate where the times are."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from hornbeam._dask.grow import gather_rows
from hornbeam._dask.load import RemoteTable
from hornbeam._dask.parts import Block, Mask, Outcomes, side_by_side
from hornbeam._data.rates import FollowUp
from hornbeam._fit.curves import curves_of
from hornbeam._fit.predict import apply
from hornbeam._tree.curves import Curves
from hornbeam._tree.model import Model
from hornbeam._tree.tree import Tree


def with_remote_curves(model: Model, data: RemoteTable) -> Model:
    """Give a survival model the curves of a table's rows."""
    cluster, size = data.cluster, data.plan.most_rows
    masks = [cluster.submit(_run, data.n_rows, row, size) for row in range(0, data.n_rows, size)]
    tree = cluster.submit(replace, model.tree)  # It is sent once, and not with each part.
    ends = [cluster.submit(_route, tree, blocks) for _, *blocks in gather_rows(data, masks)]
    curves = cluster.submit(_estimate, tree, ends, data.follow_up, data.outcomes).result()
    return replace(model, tree=replace(model.tree, curves=curves))


def _run(n_rows: int, start: int, size: int) -> Mask:
    marked = np.zeros(n_rows, bool)
    marked[start : start + size] = True
    return np.packbits(marked)


def _route(tree: Tree, blocks: list[Block]) -> NDArray[np.int64]:
    return apply(tree, side_by_side(blocks).matrix, n_threads=1)


def _estimate(
    tree: Tree, ends: list[NDArray[np.int64]], follow_up: FollowUp, outcomes: Outcomes
) -> Curves:
    return curves_of(tree, np.concatenate(ends), follow_up, outcomes.targets.weight)
