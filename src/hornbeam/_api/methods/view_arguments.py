"""Arguments that the reports, plots and exports share."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from hornbeam._api.checks import in_order, invalid, is_whole, whole_between
from hornbeam._data.features import encode_for_predict
from hornbeam._data.rows import has_names, in_feature_order
from hornbeam._data.tables import Source, is_sparse
from hornbeam._tree.matrix import Matrix
from hornbeam._tree.model import Model
from hornbeam._tree.schema import Schema

Depth = int | Literal["auto"] | None
_MOST_DIGITS = 17


def shown_digits(digits: Any) -> int:
    """Check a number of significant digits."""
    return whole_between("digits", digits, 1, _MOST_DIGITS)


def renamed(model: Model, feature_names: Any, class_names: Any) -> Model:
    """Return the model under the names that a view is to show. It is not for reading data."""
    schema, response = model.schema, model.response
    if feature_names is not None:
        names = _shown_names("feature_names", feature_names, schema.names)
        features = [replace(f, name=name) for f, name in zip(schema.features, names, strict=True)]
        model = replace(model, schema=Schema(tuple(features), named=True))
    if class_names is None:
        return model
    if not response.classes:
        raise invalid("class_names", class_names, "None for a regression tree")
    by_output = [class_names] if len(response.classes) == 1 else class_names
    if not isinstance(by_output, list | tuple) or len(by_output) != len(response.classes):
        wanted = f"a list with the names for each of the {len(response.classes)} outputs"
        raise invalid("class_names", class_names, wanted)
    classes = [
        np.array(_shown_names("class_names", given, labels.tolist()), object)
        for given, labels in zip(by_output, response.classes, strict=True)
    ]
    return replace(model, response=replace(response, classes=tuple(classes)))


def _shown_names(argument: str, given: Any, own: Sequence[Any]) -> list[str]:
    from hornbeam._views.values import level_text

    listed = given
    # A Series that is labelled by position is a list, unless those labels are the classes.
    if hasattr(given, "items") and (not hasattr(given, "iloc") or given.index.isin(own).all()):
        listed = in_order(argument, {key: key for key in own} | dict(given.items()), own, 0)
    names = [] if isinstance(listed, str | set) or not np.iterable(listed) else list(listed)
    names = [level_text(name) for name in names]
    if not len(set(names)) == len(names) == len(own):
        wanted = f"{len(own)} distinct names in order, or a dict from old names to new ones"
        raise invalid(argument, given, wanted)
    return names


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
