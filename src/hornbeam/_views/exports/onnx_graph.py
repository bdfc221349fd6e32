"""A model as an ONNX graph.

ONNX's tree operator compares doubles, but gives float32. So it only finds where a row ends, and
the predictions are then looked up in tables.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from importlib.metadata import version
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam._data.labels import plain_labels
from hornbeam._data.matching import find_levels
from hornbeam._data.text import MISSING_MARKERS, folded
from hornbeam._tree.model import Model
from hornbeam._tree.schema import CATEGORICAL, DATES, Feature
from hornbeam._views.exports.onnx_tree import tree_attributes
from hornbeam._views.exports.spellings import case_pattern, other_widths, padded_pattern

try:
    from onnx import AttributeProto, ModelProto, TensorProto, helper, numpy_helper
except ImportError as error:
    raise ImportError("to_onnx needs the onnx package: pip install 'hornbeam[onnx]'.") from error

_ML = "ai.onnx.ml"
# Older runtimes load older versions. These are the first with patterns, and with doubles as levels.
_IR_VERSION, _OPSETS = 9, {"": 20, _ML: 4}
_MOST_BYTES = 2**31 - 1  # Of a protocol buffer.
# RE2 logs errors and slows down from about 15,000 instructions in a pattern.
_MOST_INSTRUCTIONS = 8000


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
    """Add the encoding of a feature, and return the name of its doubles.

    A value first becomes an index: a level's code, the next number if it is missing, and the one
    after if it is unseen. An index beyond the table of doubles stops the runtime.
    """
    if feature.kind not in CATEGORICAL:
        return feature.name
    n_levels, takes_text = len(feature.levels), _takes_text(feature)
    keys, codes = _texts(feature) if takes_text else _widths(feature)
    index = graph.add(
        "LabelEncoder",
        feature.name,
        keys_tensor=keys,
        values_tensor=np.where(codes < 0, n_levels, codes).astype(np.int64),
        default_tensor=np.array([n_levels + 1], np.int64),
    )
    if takes_text:
        index = _with_other_spellings(graph, feature, index, refuse_unseen)
    table = graph.constant(np.append(np.arange(n_levels), [np.nan] * (2 - refuse_unseen)))
    return graph.add("Gather", table, index, result=f"known level of {feature.name}")


def _texts(feature: Feature) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return the levels as they are spelt with their codes, and two texts for missing with -1."""
    # The runtime makes these of None and NaN, which must not pass for a level such as "none".
    codes = {"None": -1, "nan": -1} | {str(level): k for k, level in enumerate(feature.levels)}
    return np.array(list(codes), object), np.array(list(codes.values()))


def _with_other_spellings(graph: _Graph, feature: Feature, index: str, with_markers: bool) -> str:
    """Add a second look at the rows that seem unseen, for a level in any case and padding.

    No operator trims or lowers text as Python does, but a pattern can match it. Each pattern that
    matches takes its weight off the row's index.
    """
    unseen = len(feature.levels) + 1
    keys = list(dict.fromkeys(folded(str(level)) for level in feature.levels))
    # A key in unlikely padding finds a level only if no other level has that key.
    codes = find_levels([f"\x1c{key}\x1f" for key in keys], feature).tolist()
    drops = dict.fromkeys(sorted(MISSING_MARKERS) if with_markers else (), 1)
    drops |= {key: unseen - code for key, code in zip(keys, codes, strict=True) if code >= 0}
    if not drops:
        return index
    patterns, weights = zip(*_weighted_patterns(drops), strict=True)
    unseen_index = graph.constant(np.array([unseen], np.int64))
    rows = graph.add("NonZero", graph.add("Equal", index, unseen_index))  # Of shape (1, n).
    texts = graph.add("Gather", feature.name, rows)
    matches = [graph.add("RegexFullMatch", texts, pattern=pattern) for pattern in patterns]
    bits = graph.add("Cast", graph.add("Concat", *matches, axis=0), to=TensorProto.INT64)
    drop = graph.add("MatMul", graph.constant(np.array(weights, np.int64)), bits)
    found = graph.add("Sub", unseen_index, drop)
    return graph.add("ScatterND", index, graph.add("Transpose", rows), found)


def _weighted_patterns(numbers: dict[str, int]) -> Iterator[tuple[str, int]]:
    """Yield patterns with weights. Those that match a spelling of a key add up to its number.

    Each batch of keys has one pattern for its least number, and one for each bit of the excess.
    """
    patterns, values = np.array(list(map(case_pattern, numbers)), object), list(numbers.values())
    # A character takes one instruction, and up to four more for each further byte of UTF-8.
    sizes = [4 * len(key.encode()) - 3 * len(key) + 1 for key in numbers]
    batches = np.cumsum(sizes) // _MOST_INSTRUCTIONS
    for batch in np.unique(batches):
        own, wanted = patterns[batches == batch], np.compress(batches == batch, values)
        yield padded_pattern(own), (least := int(wanted.min()))
        for bit in range(int(np.ptp(wanted)).bit_length()):
            if (has_bit := (wanted - least) >> bit & 1 == 1).any():
                yield padded_pattern(own[has_bit]), 1 << bit


def _widths(feature: Feature) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return numeric levels in each width of float with their codes, and NaN with -1."""
    levels = np.array(feature.levels, np.float64)
    keys = np.unique(np.concatenate([levels, *other_widths(levels)]))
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
