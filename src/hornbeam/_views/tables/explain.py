"""One row's way through the tree, and what decided each step."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import NDArray

from hornbeam._data.decoding import column_values
from hornbeam._fit.predict import apply
from hornbeam._tree.matrix import Matrix
from hornbeam._tree.model import Model
from hornbeam._tree.nodes import STAY
from hornbeam._views.meaning import Decision, Split, decisions_at
from hornbeam._views.tables.nodes import node_columns, outcome_columns
from hornbeam._views.tables.table import Table
from hornbeam._views.values import value_text


def visited_nodes(model: Model, row: Matrix) -> NDArray[np.int64]:
    """Return the ids of the nodes that one encoded row visits, from the root."""
    end = apply(model.tree, row)[0]
    return np.flatnonzero(model.tree.subtree_stop[: end + 1] > end)


def explain(model: Model, row: Matrix) -> Table:
    """Tabulate the nodes that one encoded row visits."""
    nodes = visited_nodes(model, row)
    steps = [_step(step, row) for step in decisions_at(model, nodes[~model.tree.is_leaf[nodes]])]
    steps += [("", "", "leaf")] * (len(nodes) - len(steps))
    values, conditions, reasons = map(list, zip(*steps, strict=True))
    return Table(
        {
            **node_columns(model, nodes),
            "value": values,
            "condition": conditions,
            "decided_by": reasons,
            "n": model.tree.n_node_samples[nodes],
            **outcome_columns(model, nodes),
        }
    )


def _step(decision: Decision, row: Matrix) -> tuple[str, str, str]:
    """Return the values that a node read, the condition that they met, and what decided."""
    read = []
    for split in (decision.primary, *decision.surrogates):
        value = column_values(row, split.column).item()
        side = split.side_of(value)
        read.append(_reading(split, value, side is not None))
        if side is not None:
            reason = "split" if split is decision.primary else "surrogate"
            return ", ".join(read), split.label(side), reason
    if decision.missing_route == STAY:
        return ", ".join(read), "", "no route: stays"
    return ", ".join(read), decision.primary.label(decision.missing_route), "missing route"


def _reading(split: Split, value: float, directs: bool) -> str:
    name = split.feature.name
    if math.isnan(value):
        return f"{name} is missing{' or a new level' * bool(split.feature.levels)}"
    return f"{name} = {value_text(split.feature, value)}{' (not seen here)' * (not directs)}"
