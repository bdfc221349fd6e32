"""A model as an ONNX graph.

ONNX's tree operator compares doubles, but gives float32. So it only finds where a row ends, and
the predictions are then looked up in tables.
"""

from __future__ import annotations

from collections.abc import Iterable
from importlib.metadata import version
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam._data.labels import plain_labels
from hornbeam._data.matching import find_levels
from hornbeam._data.text import MISSING_MARKERS, is_marker
from hornbeam._tree.model import Model
from hornbeam._tree.schema import CATEGORICAL, DATES, Feature
from hornbeam._views.exports.onnx_tree import tree_attributes

try:
    from onnx import AttributeProto, ModelProto, TensorProto, helper, numpy_helper
except ImportError as error:
    raise ImportError("to_onnx needs the onnx package: pip install 'hornbeam[onnx]'.") from error

_ML = "ai.onnx.ml"
# Older runtimes load older versions. Version 4 is the first in which levels can be doubles.
_IR_VERSION, _OPSETS = 9, {"": 19, _ML: 4}
_MOST_BYTES = 2**31 - 1  # Of a protocol buffer.


class _Graph:
    """A graph that is being written, with names for its values that no feature has."""

    def __init__(self, features: Iterable[str]) -> None:
        self.model = ModelProto(ir_version=_IR_VERSION, producer_name="hornbeam")
        self.model.producer_version = version("hornbeam")
        self.model.opset_import.extend(helper.make_opsetid(*pair) for pair in _OPSETS.items())
        self.proto, self._taken = self.model.graph, set(features)
        self.proto.name = "tree"

    def _free(self, name: str) -> str:
        while name in self._taken:
            name += "_"
        self._taken.add(name)
        return name

    def constant(self, array: NDArray[Any]) -> str:
        """Add a table, and return its name."""
        name = self._free(f"table_{len(self.proto.initializer)}")
        self.proto.initializer.append(numpy_helper.from_array(array, name))
        return name

    def add(self, operator: str, *inputs: str, result: str = "", **attributes: Any) -> str:
        """Add an operator, and return the name of its result."""
        result = self._free(result or f"{operator}_{len(self.proto.node)}")
        domain = _ML if operator in ("LabelEncoder", "TreeEnsembleRegressor") else ""
        node = self.proto.node.add(name=result, op_type=operator, domain=domain)
        node.input.extend(inputs)
        node.output.append(result)
        node.attribute.extend(_attribute(*pair) for pair in attributes.items())
        return result

    def look_up(self, name: str, table: NDArray[Any], rows: str) -> None:
        """Add an output that holds the given rows of a table."""
        result = self.add("Gather", self.constant(table), rows, result=name)
        kind, shape = self.proto.initializer[-1].data_type, ["rows", *table.shape[1:]]
        self.proto.output.append(helper.make_tensor_value_info(result, kind, shape))


def _attribute(name: str, value: Any) -> AttributeProto:
    if not isinstance(value, np.ndarray):
        return helper.make_attribute(name, value)
    if name.endswith("_tensor"):
        return helper.make_attribute(name, numpy_helper.from_array(value))
    # make_attribute would check the type of each item.
    field = {"f": "floats", "O": "strings"}.get(value.dtype.kind, "ints")
    kind = AttributeProto.AttributeType.Value(field.upper())
    return AttributeProto(name=name, type=kind, **{field: value.tolist()})


def to_onnx(model: Model, refuse_unseen: bool) -> ModelProto:
    """Return a graph with an input for each feature, which predicts as the model does."""
    tree, features = model.tree, model.schema.features
    graph = _Graph(model.schema.names)
    graph.proto.input.extend(map(_input, features))
    attributes, read, ends = tree_attributes(tree)
    columns = [_numbers(graph, features[j], refuse_unseen) for j in read.tolist()]
    axis = graph.constant(np.array([1]))
    matrix = graph.add("Concat", *(graph.add("Unsqueeze", c, axis) for c in columns), axis=1)
    end = graph.add("Squeeze", graph.add("TreeEnsembleRegressor", matrix, **attributes), axis)
    end = graph.add("Cast", end, to=TensorProto.INT64)
    outputs = {name: table[ends] for name, table in _outputs(model).items()}
    if graph.model.ByteSize() + sum(table.nbytes for table in outputs.values()) > _MOST_BYTES:
        raise ValueError("An ONNX model holds at most 2 GB, and this needs more; prune the tree.")
    for name, table in outputs.items():
        graph.look_up(name, table, end)
    return graph.model


def _takes_text(feature: Feature) -> bool:
    """Whether a feature has a level that is no double."""
    return any(isinstance(level, str) or float(level) != level for level in feature.levels)


def _input(feature: Feature) -> Any:
    if not feature.name:
        raise ValueError("ONNX has no input without a name; rename the feature ''.")
    kind, meaning = TensorProto.DOUBLE, "A number, or NaN if missing."
    if _takes_text(feature):
        kind, meaning = TensorProto.STRING, "A level, or if missing a marker such as '' or 'NA'."
    elif feature.kind in DATES:
        meaning = f"Microseconds since 1970{' in UTC' * bool(feature.timezone)}, or NaN if missing."
    elif feature.kind == "duration":
        meaning = "Microseconds, or NaN if missing."
    return helper.make_tensor_value_info(feature.name, kind, ["rows"], meaning)


def _numbers(graph: _Graph, feature: Feature, refuse_unseen: bool) -> str:
    """Add the encoding of a feature, and return the name of its doubles."""
    if feature.kind not in CATEGORICAL:
        return feature.name
    keys, codes = _spellings(feature) if _takes_text(feature) else _widths(feature)
    n_levels = len(feature.levels)
    # The table's last entry serves missing values. An index beyond it stops the runtime.
    index = graph.add(
        "LabelEncoder",
        feature.name,
        keys_tensor=keys,
        values_tensor=np.where(codes < 0, n_levels, codes).astype(np.int64),
        default_tensor=np.array([n_levels + refuse_unseen], np.int64),
    )
    table = graph.constant(np.append(np.arange(n_levels), np.nan))
    return graph.add("Gather", table, index, result=f"known level of {feature.name}")


def _spellings(feature: Feature) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return the usual spellings of the levels with their codes, and those of missing with -1."""
    exact = {str(level): code for code, level in enumerate(feature.levels)}
    cases = (str, str.lower, str.upper, str.title, str.capitalize)
    texts = [*exact, *sorted(MISSING_MARKERS), "NaN", "NaT"]
    others = list(dict.fromkeys(case(text.strip()) for text in texts for case in cases))
    found = zip(others, find_levels(others, feature).tolist(), strict=True)
    codes = {text: code for text, code in found if code >= 0 or is_marker(text)}
    # The runtime makes these of None and NaN, which must not pass for a level such as "none".
    codes |= {"None": -1, "nan": -1} | exact
    return np.array(list(codes), object), np.array(list(codes.values()))


def _widths(feature: Feature) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return numeric levels in each width of float with their codes, and NaN with -1."""
    levels = np.array(feature.levels, np.float64)
    with np.errstate(all="ignore"):
        narrow: list[NDArray[Any]] = [levels.astype(np.float32), levels.astype(np.float16)]
    decimals = [values.astype(str).astype(np.float64) for values in narrow]  # 0.1 for 0.10000000149
    keys = np.unique(np.concatenate([levels, *narrow, *decimals]))
    codes = find_levels(plain_labels(keys.tolist()), feature)
    return np.append(keys[codes >= 0], np.nan), np.append(codes[codes >= 0], -1)


def _outputs(model: Model) -> dict[str, NDArray[Any]]:
    """Return each output's name, and its entry for each node."""
    value, classes = model.tree.value, model.response.classes
    if not classes:
        return {"prediction": value[:, 0, 0] if value.shape[1] == 1 else value[:, :, 0]}
    outputs = {}
    for k, labels in enumerate(classes):
        suffix = f"_{k}" * (len(classes) > 1)
        outputs["label" + suffix] = _labels(labels)[model.tree.label[:, k]]
        outputs["probabilities" + suffix] = value[:, k, : len(labels)]
    return outputs


def _labels(classes: NDArray[Any]) -> NDArray[Any]:
    if classes.dtype.kind in "biuf":
        return classes
    if all(isinstance(label, str) for label in classes):
        return classes.astype(object)
    raise ValueError(
        f"ONNX has no type for class labels such as {classes[0]!r}; refit on numbers or text."
    )
