"""Arguments that the reports, plots and exports share."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np

from hornbeam._api.checks import invalid, is_whole
from hornbeam._data.features import encode_for_predict
from hornbeam._data.rows import has_names, in_feature_order
from hornbeam._data.tables import Source, is_sparse
from hornbeam._tree.matrix import Matrix
from hornbeam._tree.model import Model
from hornbeam._tree.schema import Schema

Depth = int | Literal["auto"] | None


def shown_depth(model: Model, max_depth: Any, max_nodes: int = 10_000, deepest: int = 100) -> int:
    """Resolve ``max_depth``. "auto" keeps within both limits, by default those for text."""
    from hornbeam._views.order import depth_within

    if isinstance(max_depth, str) and max_depth == "auto":
        return min(depth_within(model, max_nodes), deepest)
    if max_depth is None:
        return model.tree.max_depth
    if is_whole(max_depth) and max_depth >= 0:
        return min(int(max_depth), model.tree.max_depth)
    raise invalid("max_depth", max_depth, "'auto', None or an int in the range [0, inf)")


def encode_row(name: str, row: Any, model: Model, refuse_unseen: bool) -> Matrix:
    """Encode one row: a mapping or a Series by name, a sequence, or a frame or matrix of one."""
    schema, used = model.schema, model.tree.used_features
    if has_names(row) and (ordered := in_feature_order([row], schema, name)) is not None:
        row = Source(ordered, name, schema.names)
    elif isinstance(row, list | tuple):
        # As objects, the values keep their own types.
        row = np.array(row, object)
    if not hasattr(row, "shape"):
        raise invalid(name, row, "one row: a dict, a Series, a sequence or a frame of one row")
    if len(row.shape) == 1:
        row = (row if is_sparse(row) else np.asanyarray(row)).reshape(1, -1)
    if row.shape[:1] != (1,):
        raise ValueError(f"{name} must be one row, but it has the shape {row.shape}; select one.")
    if isinstance(row, np.ndarray) or is_sparse(row):  # In the features' order, as documented.
        schema = Schema(schema.features, named=False)
    return encode_for_predict(row, schema, used, lambda _: "error" if refuse_unseen else "ignore")
