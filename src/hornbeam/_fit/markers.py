"""Missing values in new data, where the training data spelt them as a level such as "NA"."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from hornbeam._data.text import is_marker
from hornbeam._tree.model import Model
from hornbeam._tree.nodes import LEFT, RIGHT
from hornbeam._tree.splits import PRIMARY


def follow_markers(model: Model) -> Model:
    """Send missing values the way of the missing markers, at each split that met only those.

    polars reads "NA" as text and pandas as NaN, so a tree fitted on the one's frame must know
    where to send the other's rows. No training row moves, since these nodes had no missing value.
    """
    if model.schema.numeric or model.surrogate_mode or model.compat:
        return model
    tree, splits = model.tree, model.tree.splits
    owner = np.repeat(np.arange(len(splits)), np.diff(splits.level_start))
    is_open = (splits.role == PRIMARY) & (splits.n_rows == tree.n_node_samples[splits.node])
    goes = np.zeros((2, tree.node_count), bool)
    for j in np.unique(splits.feature[is_open & np.isnan(splits.threshold)]).tolist():
        marked = np.fromiter(map(is_marker, model.schema.features[j].levels), bool)
        if marked.any():
            entries = np.flatnonzero((is_open & (splits.feature == j))[owner])
            entries = entries[marked[splits.level_code[entries]]]
            sides = np.where(splits.level_left[entries], LEFT, RIGHT)
            goes[sides, splits.node[owner[entries]]] = True
    if not goes.any():
        return model
    route = np.where(goes[LEFT] != goes[RIGHT], goes.argmax(axis=0), tree.missing_route)
    return replace(model, tree=replace(tree, missing_route=route.astype(np.uint8)))
