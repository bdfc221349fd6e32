"""The tree's predictions over a grid of one or two features."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from hornbeam._tree.model import Model
from hornbeam._tree.nodes import LEFT, RIGHT, STAY
from hornbeam._views.meaning import Decision, decisions_at
from hornbeam._views.values import level_names

Floats = NDArray[np.float64]
# Along each axis a node holds a range of cells or, after a split by levels, any set of them.
Run = slice | NDArray[np.intp]


def cell_edges(model: Model, column: int, values: Floats, max_cells: int) -> Floats:
    """Divide the range of a feature's finite values at the tree's thresholds, or by level.

    If that would exceed ``max_cells``, the cells are of equal width instead.
    """
    if levels := level_names(model.schema.features[column]):
        return np.arange(len(levels) + 1, dtype=np.float64) - 0.5
    low, high = values.min(), values.max()
    margin = 0.03 * high - 0.03 * low or max(0.03 * abs(low), 0.5)
    low, high = low - margin, high + margin
    cuts = np.unique(model.tree.threshold[model.tree.feature == column])
    cuts = cuts[(low < cuts) & (cuts < high)]
    if len(cuts) >= max_cells:
        return np.linspace(low, high, max_cells + 1)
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
    # The ends of a branch that splits only on other features have one tuple of cells.
    for _, ends in groupby(_ends(model, list(columns), points), lambda end: id(end[1])):
        nodes, (cells, *_), shares = zip(*ends, strict=True)
        sets = [run for run in cells if not isinstance(run, slice)]
        total[np.ix_(*sets) if len(sets) > 1 else cells] += np.dot(shares, table.take(nodes, 0))
    return total


def _ends(
    model: Model, columns: list[int], points: list[Floats]
) -> Iterator[tuple[int, tuple[Run, ...], float]]:
    tree = model.tree
    weight = tree.weighted_n_node_samples
    whole: tuple[Run, ...] = tuple(slice(0, len(axis)) for axis in points)
    decisions, reached = decisions_at(model, tree.inner), {0: (whole, 1.0)}
    for node, is_leaf in enumerate(tree.is_leaf.tolist()):
        decision = None if is_leaf else next(decisions)
        if node not in reached:
            continue
        cells, share = reached.pop(node)
        if decision is None:
            yield node, cells, share
        elif decision.primary.column not in columns:
            both = sum(map(weight.item, decision.children))
            for child in decision.children:
                reached[child] = cells, share * (weight.item(child) / both if both else 0.5)
        else:
            axis = columns.index(decision.primary.column)
            for side, run in _divide(decision, points[axis], cells[axis]):
                part = (*cells[:axis], run, *cells[axis + 1 :])
                if side == STAY:
                    yield node, part, share
                else:
                    reached[decision.children[side]] = part, share


def _divide(decision: Decision, points: Floats, run: Run) -> list[tuple[int, Run]]:
    """Return each side that some of the cells take, with those cells."""
    split = decision.primary
    if isinstance(run, slice) and not split.subsets:
        middle = run.start + int(points[run].searchsorted(split.threshold, "right"))
        ranges = (LEFT, slice(run.start, middle)), (RIGHT, slice(middle, run.stop))
        return [(side, part) for side, part in ranges if part.start < part.stop]
    codes = np.arange(len(points))[run]
    listed = [np.isin(codes, split.codes(side) or ()) for side in (LEFT, RIGHT)]
    sides = np.select(listed, [LEFT, RIGHT], decision.missing_route)
    return [(side, codes[sides == side]) for side in np.unique(sides).tolist()]
