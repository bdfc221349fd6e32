"""The tree's predictions over a grid of one or two features."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from hornbeam._fit.model import Model
from hornbeam._tree.tree import LEFT, RIGHT, STAY
from hornbeam._views.meaning import Decision, decision_at
from hornbeam._views.values import level_names

_MOST_CELLS = 400

Floats = NDArray[np.float64]
Cells = tuple[NDArray[np.intp], ...]


def cell_edges(model: Model, column: int, values: Floats) -> Floats:
    """Divide the range of a feature's finite values at the tree's thresholds, or by level.

    If there are more thresholds than a picture can show, the cells are of equal width instead.
    """
    if levels := level_names(model.schema.features[column]):
        return np.arange(len(levels) + 1, dtype=np.float64) - 0.5
    low, high = values.min(), values.max()
    margin = 0.03 * high - 0.03 * low or max(0.03 * abs(low), 0.5)
    low, high = low - margin, high + margin
    cuts = np.unique(model.tree.threshold[model.tree.feature == column])
    cuts = cuts[(low < cuts) & (cuts < high)]
    if len(cuts) >= _MOST_CELLS:
        return np.linspace(low, high, _MOST_CELLS + 1)
    return np.concatenate([[low], cuts, [high]])


def surface(model: Model, columns: Sequence[int], edges: Sequence[Floats], table: Floats) -> Floats:
    """Look up, for each cell of a grid, the row of ``table`` for the node at which it ends.

    At a split on any other feature a cell goes both ways, in the shares of the training rows.
    The result is then the partial dependence on ``columns``.
    """
    # A numeric cell is open below and closed above, so its upper edge stands for it.
    points = [
        edge[1:] - 0.5 * bool(level_names(model.schema.features[column]))
        for column, edge in zip(columns, edges, strict=True)
    ]
    total = np.zeros((*map(len, points), table.shape[1]))
    for node, cells, share in _ends(model, list(columns), points):
        total[np.ix_(*cells)] += share * table[node]
    return total


def _ends(
    model: Model, columns: list[int], points: list[Floats]
) -> Iterator[tuple[int, Cells, float]]:
    tree = model.tree
    pending = [(0, tuple(np.arange(len(axis)) for axis in points), 1.0)]
    while pending:
        node, cells, share = pending.pop()
        if tree.is_leaf[node]:
            yield node, cells, share
            continue
        decision = decision_at(model, node)
        if decision.primary.column not in columns:
            weights = tree.weighted_n_node_samples[list(decision.children)]
            for child, weight in zip(decision.children, weights / weights.sum(), strict=True):
                pending.append((child, cells, share * weight))
            continue
        axis = columns.index(decision.primary.column)
        sides = _sides(decision, points[axis][cells[axis]])
        for side in np.unique(sides).tolist():
            part = (*cells[:axis], cells[axis][sides == side], *cells[axis + 1 :])
            if side == STAY:
                yield node, part, share
            else:
                pending.append((decision.children[side], part, share))


def _sides(decision: Decision, values: Floats) -> NDArray[np.intp]:
    split = decision.primary
    if not split.by_subset:
        return np.where(values <= split.threshold, LEFT, RIGHT)
    listed = [np.isin(values, split.codes(side) or ()) for side in (LEFT, RIGHT)]
    return np.select(listed, [LEFT, RIGHT], decision.missing_route)
