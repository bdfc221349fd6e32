"""A model as dicts, lists, scalars and arrays: what both files and pickles hold.

The names here are those of docs/file-format.md. They are spelled out, not read from the classes,
so that renaming a field cannot change the format unnoticed.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam._storage.errors import VERSION, check_version, record, require
from hornbeam._storage.validate import validate
from hornbeam._tree.criteria import FOR_CLASSES, FOR_NUMBERS, PARAMETERS
from hornbeam._tree.curves import Curves
from hornbeam._tree.model import Model, Response
from hornbeam._tree.path import PruningPath
from hornbeam._tree.schema import (
    CATEGORICAL,
    DATES,
    Feature,
    Kind,
    Numbered,
    Schema,
    numbered_schema,
)
from hornbeam._tree.splits import Splits
from hornbeam._tree.tree import Tree

# A file holds each kind as its index here.
KINDS: tuple[Kind, ...] = (
    "number", "boolean", "date", "datetime", "duration", "ordered", "category",
)  # fmt: skip

# A field is a type, or an array's (dtype, number of dimensions, whether it may be None).
_INTS, _FLOATS = (np.int64, 1, False), (np.float64, 1, False)
_BYTES, _FLAGS = (np.uint8, 1, False), (np.bool_, 1, False)
_MODEL = {
    "compat": bool,
    "surrogate_mode": bool,
    "n_dropped": int,
    "left_out": tuple,
    "smoothing": float,
}
_PARTS = {
    **dict.fromkeys(("schema", "response", "tree", "splits"), dict),
    **dict.fromkeys(("path", "curves"), dict | None),
}
_SCHEMA = {"named": bool, "kinds": _BYTES} | dict.fromkeys(("names", "levels", "timezones"), list)
_CRITERION = {"criterion": str} | dict.fromkeys(("power", "quantile"), float | None)
_RESPONSE = {
    "prune_by": str,
    "classes": tuple,
    "declared": (np.int64, 1, True),
    "class_scale": (np.float64, 1, True),
    "class_weight": (np.float64, 1, True),
    "loss": (np.float64, 2, True),
    "time_scale": (np.float64, 2, True),
    "event_status": int,
    "names": tuple,
}
_TREE = {
    "risk_exponent": int,
    "use_surrogates": bool,
    "missing_route": _BYTES,
    "value": (np.float64, 3, False),
    "unsmoothed": (np.float64, 3, True),
    "label": (np.int32, 2, False),
    "totals": (np.float64, 2, False),
    **dict.fromkeys(("children_left", "children_right", "n_node_samples", "n_classes"), _INTS),
    **dict.fromkeys(("impurity", "risk", "weighted_n_node_samples"), _FLOATS),
}
_SPLITS = {
    "role": _BYTES,
    "level_code": (np.int32, 1, False),
    **dict.fromkeys(("node", "feature", "n_rows", "level_start"), _INTS),
    **dict.fromkeys(("threshold", "below", "above", "gain", "adjusted"), _FLOATS),
    **dict.fromkeys(("reverse", "missing_left", "level_left"), _FLAGS),
}
_PATH = {
    "n_splits": _INTS,
    **dict.fromkeys(("complexity", "cp", "rel_error"), _FLOATS),
    **dict.fromkeys(("cv_error", "cv_std"), (np.float64, 1, True)),
}
_CURVES = {"start": _INTS, "steps": (np.float64, 2, False)}


def state_of(model: Model) -> dict[str, Any]:
    """Return the state, which shares the model's arrays.

    A pruning path that follows from the tree is left to be worked out when it is asked for.
    """
    criterion = model.response.criterion
    named = {"criterion": criterion.name} | {
        name: getattr(criterion, name) if name == criterion.parameter else None
        for name in PARAMETERS
    }
    return {
        "version": VERSION,
        **_take(model, _MODEL),
        "schema": _schema_state(model.schema),
        "response": named | _take(model.response, _RESPONSE),
        "tree": _take(model.tree, _TREE),
        "splits": _take(model.tree.splits, _SPLITS),
        "path": None if model.known_path is None else _take(model.known_path, _PATH),
        "curves": None if model.tree.curves is None else _take(model.tree.curves, _CURVES),
    }


def model_from(state: Any) -> Model:
    """Rebuild a model from a state that is not trusted."""
    require(type(state) is dict, "it holds no model")
    check_version(state.get("version"))
    if state["version"] == 1:
        state = _from_version_1(state)
    record("model", state, {"version": int, **_MODEL, **_PARTS})
    schema_state = _read("schema", state["schema"], _SCHEMA)
    schema = _schema_from(**schema_state)
    splits = Splits(**_read("splits", state["splits"], _SPLITS))
    tree = _read("tree", state["tree"], _TREE)
    path, curves = state["path"], state["curves"]
    tree["curves"] = None if curves is None else Curves(**_read("curves", curves, _CURVES))
    model = Model(
        Tree(**tree, splits=splits, n_features=len(schema.features)),
        schema,
        _response_from(**_read("response", state["response"], _RESPONSE | _CRITERION)),
        known_path=None if path is None else PruningPath(**_read("path", path, _PATH)),
        **{name: state[name] for name in _MODEL},
    )
    validate(model)
    return model


def _from_version_1(state: dict[str, Any]) -> dict[str, Any]:
    """Add the entries that are new in version 2, with the values that 0.1.0 implied."""
    for part in ("response", "tree"):
        require(type(state.get(part)) is dict, f"{part} is not a record")
    return state | {
        "left_out": (),
        "curves": None,
        "smoothing": 0.0,
        "tree": state["tree"] | {"unsmoothed": None},
        "response": state["response"]
        | {"event_status": 1, "power": None, "quantile": None, "names": (), "class_weight": None},
    }


def _response_from(criterion: str, **fields: Any) -> Response:
    known = FOR_CLASSES if fields["classes"] else FOR_NUMBERS
    require(criterion in known, f"the criterion is not one of {list(known)}")
    found, values = known[criterion], {name: fields.pop(name) for name in PARAMETERS}
    for name, value in values.items():
        require((value is None) != (name == found.parameter), f"response.{name} is out of place")
        least, most = PARAMETERS[name]
        require(value is None or least <= value <= most, f"response.{name} is out of range")
    return Response(found.member(values), **fields)


def _take(source: object, fields: dict[str, Any]) -> dict[str, Any]:
    values = {name: getattr(source, name) for name in fields}
    return {k: v.item() if isinstance(v, np.generic) else v for k, v in values.items()}


def _read(what: str, part: Any, fields: dict[str, Any]) -> dict[str, Any]:
    arrays = {name: field for name, field in fields.items() if isinstance(field, tuple)}
    types = {name: np.ndarray | None if field[2] else np.ndarray for name, field in arrays.items()}
    values = dict(record(what, part, fields | types))
    for name, (dtype, ndim, _) in arrays.items():
        if (array := values[name]) is not None:
            fits = array.ndim == ndim and array.dtype.newbyteorder("=") == dtype
            require(fits, f"{what}.{name} is {array.dtype} of shape {array.shape}")
            values[name] = array = np.require(array, dtype, ["C", "A", "E"])
            is_clean = dtype is not np.bool_ or array.view(np.uint8).max(initial=0) <= 1
            require(is_clean, f"{what}.{name} holds more than 0 and 1")
    return values


def _schema_state(schema: Schema) -> dict[str, Any]:
    # Even numbered features take a byte each, so that no small file can claim billions of them.
    kinds = np.zeros(len(schema.features), np.uint8)
    listed = () if isinstance(schema.features, Numbered) else schema.features
    kinds[: len(listed)] = [KINDS.index(feature.kind) for feature in listed]
    return {
        "named": schema.named,
        "kinds": kinds,
        "names": [feature.name for feature in listed],
        "levels": [list(feature.levels) for feature in listed],
        "timezones": [feature.timezone for feature in listed],
    }


def _schema_from(
    named: bool, kinds: NDArray[np.uint8], names: list[Any], levels: list[Any], timezones: list[Any]
) -> Schema:
    require(len(kinds) and kinds.max() < len(KINDS), "schema.kinds is empty or out of range")
    if not (named or names or levels or timezones or kinds.any()):
        return numbered_schema(len(kinds))
    require(
        len(kinds) == len(names) == len(levels) == len(timezones),
        "the schema's lists differ in length",
    )
    features = tuple(map(_feature, names, kinds.tolist(), levels, timezones))
    require(len(set(names)) == len(names), "two features have one name")
    return Schema(features, named)


def _feature(name: Any, kind: int, levels: Any, timezone: Any) -> Feature:
    require(isinstance(name, str), "a feature's name is not text")
    require(
        type(levels) is list
        and set(map(type, levels)) <= {str, int, float, bool}
        and len(set(levels)) == len(levels)
        and (not levels or KINDS[kind] in CATEGORICAL),
        f"feature {name!r} has invalid levels",
    )
    is_zone = isinstance(timezone, str) and KINDS[kind] in DATES
    require(timezone is None or is_zone, f"feature {name!r} has an invalid time zone")
    return Feature(name, KINDS[kind], tuple(levels), timezone)
