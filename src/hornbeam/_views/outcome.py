"""What the nodes predict, in the user's terms."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam._tree.model import Model
from hornbeam._views.values import level_text


def class_order(model: Model, output: int = 0) -> NDArray[np.int64]:
    """Return the indices of an output's classes as reports list them: R's order, or sorted."""
    declared = model.response.declared
    if declared is not None and output == 0:
        return declared
    return np.arange(len(model.response.classes[output]))


def class_names(model: Model, output: int = 0) -> list[str]:
    """Return the names of an output's classes, in sorted order."""
    return [level_text(label) for label in model.response.classes[output]]


def predictions(model: Model, output: int = 0) -> NDArray[Any]:
    """Return each node's predicted label or number."""
    if model.response.classes:
        return model.response.classes[output][model.tree.label[:, output]]
    return model.tree.value[:, output, 0]


def class_weights(model: Model) -> list[NDArray[np.float64]]:
    """Return, for each output, each node's weight of each class after the priors."""
    scale = model.response.class_scale
    totals = model.tree.totals * (1.0 if scale is None else scale)
    return np.split(totals, np.cumsum(model.tree.n_classes)[:-1], axis=1)


def own_shares(model: Model) -> NDArray[np.float64] | None:
    """Return ``tree.value`` as the rows had it before class weights or priors; None if unknown."""
    if not model.response.weighs_classes:
        return None
    totals = model.own_totals(slice(None))[:, None]
    with np.errstate(invalid="ignore"):
        return totals / totals.sum(axis=2, keepdims=True)


def class_losses(model: Model) -> NDArray[np.float64]:
    """Return the misclassification loss of each node's rows, averaged over the outputs."""
    tree, loss, weights = model.tree, model.response.loss, class_weights(model)
    if loss is not None:
        return (weights[0] * loss.T[tree.label[:, 0]]).sum(axis=1)
    wrong = [
        weight.sum(axis=1, where=np.arange(weight.shape[1]) != tree.label[:, [output]])
        for output, weight in enumerate(weights)
    ]
    return np.mean(wrong, axis=0)
