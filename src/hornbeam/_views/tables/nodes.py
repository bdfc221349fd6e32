"""The nodes and the splits of a tree, as tables."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam._tree.model import Model
from hornbeam._tree.nodes import LEFT, RIGHT
from hornbeam._tree.splits import SURROGATE
from hornbeam._views.meaning import read_splits
from hornbeam._views.order import r_numbers
from hornbeam._views.outcome import class_names, predictions
from hornbeam._views.tables.table import CutTable, Table

_ROLES = np.array(["primary", "competitor", "surrogate"], object)
_ROUTES = np.array(["left", "right", "stay", None], object)
_NO_ROUTE = 3


def node_columns(model: Model, nodes: NDArray[np.int64]) -> dict[str, NDArray[Any]]:
    """Return the columns that name nodes: the id, and R's number if reports show that."""
    return {"node": nodes, **({"r_node": r_numbers(model)[nodes]} if model.compat else {})}


def outcome_columns(model: Model, nodes: NDArray[np.int64]) -> dict[str, NDArray[Any]]:
    """Return the nodes' predictions and class probabilities, and what their own rows showed."""
    tree, classes, columns = model.tree, model.response.classes, {}
    for output in range(tree.n_outputs):
        tag = f"_{output}" if tree.n_outputs > 1 else ""
        columns[f"prediction{tag}"] = predictions(model, output)[nodes]
        names = [f"({name})" for name in class_names(model, output)] if classes else []
        for k, name in enumerate(names):
            columns[f"p{tag}{name}"] = tree.value[:, output, k][nodes]
        for k, name in enumerate(names or [""]) if model.smoothing else ():
            columns[f"observed{tag}{name}"] = tree.observed[:, output, k][nodes]
    if model.response.criterion.has_exposure:
        columns["events"], columns["exposure"] = tree.totals[nodes].T.copy()
    if tree.curves is not None:
        columns["median"] = tree.curves.median[nodes]
    return columns


def nodes_table(model: Model) -> Table:
    """Tabulate every node, in order of id."""
    tree, nodes = model.tree, np.arange(model.tree.node_count)
    # A leaf's feature is -2, which picks the first of these two blanks.
    names = np.array([*model.schema.names, None, None], object)
    return CutTable(
        {
            "node": nodes,
            "r_node": r_numbers(model),
            "parent": tree.parent.copy(),
            "depth": tree.depth.copy(),
            "is_leaf": tree.is_leaf.copy(),
            "left": tree.children_left.copy(),
            "right": tree.children_right.copy(),
            "feature": names[tree.feature],
            "threshold": np.where(tree.is_leaf, np.nan, tree.threshold),
            "missing": _ROUTES[np.where(tree.is_leaf, _NO_ROUTE, tree.missing_route)],
            "n": tree.n_node_samples.copy(),
            "weight": tree.weighted_n_node_samples.copy(),
            "impurity": tree.impurity.copy(),
            "risk": tree.absolute(tree.risk),
            **outcome_columns(model, nodes),
        },
        model,
    )


def splits_table(model: Model) -> Table:
    """Tabulate every primary split, competitor and surrogate, in order of node."""
    tree, splits = model.tree, model.tree.splits
    conditions = (split.conditions() for split in read_splits(model, np.arange(len(splits))))
    labels = np.array([side.text() for pair in conditions for side in pair], object)
    is_surrogate = splits.role == SURROGATE
    return CutTable(
        {
            **node_columns(model, splits.node.copy()),
            "role": _ROLES[splits.role],
            "feature": np.array(model.schema.names, object)[splits.feature],
            "threshold": splits.threshold.copy(),
            "left": labels[LEFT::2],
            "right": labels[RIGHT::2],
            "gain": np.where(is_surrogate, np.nan, tree.absolute(splits.gain)),
            "agreement": np.where(is_surrogate, splits.gain, np.nan),
            "adjusted": np.where(is_surrogate, splits.adjusted, np.nan),
            "n": splits.n_rows.copy(),
        },
        model,
    )
