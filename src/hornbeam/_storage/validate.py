"""What every model obeys, checked before any kernel or view reads a loaded one.

The arrays already have their dtypes and numbers of dimensions. Sums of weights and of squares
may be infinite in a real model, so most figures are only required not to be NaN.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam._data.limits import MAX_CLASSES, MAX_ROWS
from hornbeam._kernels.common.shape import check_links
from hornbeam._storage.errors import Damaged, require
from hornbeam._tree.curves import Curves
from hornbeam._tree.model import Model, Response
from hornbeam._tree.nodes import PER_NODE, STAY
from hornbeam._tree.path import PruningPath
from hornbeam._tree.schema import TEMPORAL
from hornbeam._tree.splits import PRIMARY, SURROGATE
from hornbeam._tree.tree import Tree

_ROUNDING, _MOST_SHARE = 1e-6, 1e100
_LARGEST = float(np.finfo(np.float64).max)
# The exponents of a squared target and of a weight, with their scaling, add up to less.
_MOST_EXPONENT = 8192
# Microseconds in the longest of Python's timedeltas, as which durations are printed.
_MOST_TIME = 999_999_999 * 864e8


def validate(model: Model) -> None:
    """Raise `Damaged` unless the model's parts fit together."""
    require(0 <= model.n_dropped <= MAX_ROWS, "n_dropped is out of range")
    require(all(isinstance(name, str) for name in model.left_out), "left_out is not made of names")
    require(0 <= model.smoothing < np.inf, "smoothing is out of range")
    is_smoothed = model.tree.unsmoothed is not None
    require(is_smoothed == (model.smoothing > 0), "tree.unsmoothed is out of place")
    _check_response(model.response)
    _check_nodes(model.tree)
    _check_outcomes(model.tree, model.response)
    _check_names(model.response, model.tree.n_outputs)
    _check_splits(model.tree)
    _check_levels(model)
    if not model.schema.numeric:
        _check_times(model)
    if model.known_path is not None:
        _check_path(model.known_path, model.tree)
    if model.tree.curves is not None:
        require(model.response.criterion.target == "survival", "the curves are out of place")
        _check_curves(model.tree.curves, model.tree.node_count)


def _within(name: str, array: NDArray[Any], least: float, most: float) -> None:
    """NaN is in no range."""
    fits = not array.size or (least <= array.min() and array.max() <= most)
    require(fits, f"{name} is out of range")


def _shaped(name: str, array: NDArray[Any], *shape: int) -> None:
    require(array.shape == shape, f"{name} has shape {array.shape} in place of {shape}")


def _check_response(response: Response) -> None:
    classes = response.classes
    rules = ("impurity", "error") if classes else ("impurity",)
    require(response.prune_by in rules, f"prune_by is not one of {rules}")
    for labels in classes:
        _check_classes(labels)
    n_classes = len(classes[0]) if classes else 0
    if response.declared is not None:
        is_order = classes and np.array_equal(np.sort(response.declared), np.arange(n_classes))
        require(is_order, "response.declared is not an order of the classes")
    for name, ndim in (("class_scale", 1), ("class_weight", 1), ("loss", 2)):
        if (array := getattr(response, name)) is not None:
            require(len(classes) == 1, f"response.{name} needs one output of classes")
            _shaped(f"response.{name}", array, *[n_classes] * ndim)
            _within(f"response.{name}", array, 0, np.inf)
    require(response.event_status in (1, 2), "response.event_status is not 1 or 2")
    scale = response.time_scale
    require(
        (scale is None) != (response.criterion.target == "survival"), "time_scale is out of place"
    )
    if scale is not None:
        _shaped("response.time_scale", scale, 2, max(scale.shape[1], 2))
        _within("response.time_scale", scale, 0, np.inf)
        require((scale[:, 1:] >= scale[:, :-1]).all(), "response.time_scale does not ascend")


def _check_names(response: Response, n_outputs: int) -> None:
    counts = (0, n_outputs, n_outputs + response.criterion.has_exposure)
    fits = len(response.names) in counts and all(isinstance(name, str) for name in response.names)
    require(fits, "response.names does not name the columns of y")


def _check_classes(labels: Any) -> None:
    is_list = isinstance(labels, np.ndarray) and labels.ndim == 1 and labels.dtype.kind not in "cV"
    require(is_list and 0 < len(labels) <= MAX_CLASSES, "the classes are not a list of labels")
    try:
        is_sorted = (labels[:-1] < labels[1:]).all() and len(set(labels.tolist())) == len(labels)
    except (TypeError, ValueError):
        is_sorted = False
    require(is_sorted, "the classes are not distinct and sorted")


def _check_nodes(tree: Tree) -> None:
    try:
        check_links(tree.children_left, tree.children_right)
    except ValueError:
        raise Damaged("the children do not form a binary tree in preorder") from None
    for name in PER_NODE:
        require(len(getattr(tree, name)) == tree.node_count, f"tree.{name} is not one per node")
    _within("tree.missing_route", tree.missing_route, 0, STAY)
    _within("tree.n_node_samples", tree.n_node_samples, 0, MAX_ROWS)
    _within("tree.weighted_n_node_samples", tree.weighted_n_node_samples, 0, np.inf)
    has_rows = tree.n_node_samples[0] > 0 and tree.weighted_n_node_samples[0] > 0
    require(has_rows, "the root has no weight")
    _within("tree.impurity", tree.impurity, -np.inf, np.inf)
    _within("tree.risk", tree.risk, -_LARGEST, _LARGEST)
    require(abs(tree.risk_exponent) <= _MOST_EXPONENT, "tree.risk_exponent is out of range")


def _check_outcomes(tree: Tree, response: Response) -> None:
    is_rate, n_nodes = response.criterion.has_exposure, tree.node_count
    counts = [len(labels) for labels in response.classes]
    n_outputs = len(counts) or (1 if is_rate else max(tree.n_outputs, 1))
    _shaped("tree.value", tree.value, n_nodes, n_outputs, max(counts, default=1))
    _shaped("tree.label", tree.label, n_nodes, len(counts))
    _shaped("tree.totals", tree.totals, n_nodes, 2 if is_rate else sum(counts))
    require(
        tree.n_classes.tolist() == (counts or [1] * n_outputs),
        "tree.n_classes does not count the classes",
    )
    slack = _ROUNDING if counts else np.inf if is_rate else _LARGEST
    _within("tree.value", tree.value, -slack, 1 + slack)
    if tree.unsmoothed is not None:
        _shaped("tree.unsmoothed", tree.unsmoothed, *tree.value.shape)
        _within("tree.unsmoothed", tree.unsmoothed, -slack, 1 + slack)
    _within("tree.totals", tree.totals, 0, np.inf)
    for output, count in enumerate(counts):
        _within("tree.label", tree.label[:, output], 0, count - 1)


def _check_splits(tree: Tree) -> None:
    splits = tree.splits
    for name, array in vars(splits).items():
        if not name.startswith("level_"):
            _shaped(f"splits.{name}", array, len(splits))
    _within("splits.role", splits.role, PRIMARY, SURROGATE)
    _within("splits.feature", splits.feature, 0, tree.n_features - 1)
    _within("splits.n_rows", splits.n_rows, 0, MAX_ROWS)
    _within("splits.gain", splits.gain, -np.inf, np.inf)
    _within("splits.adjusted", splits.adjusted, -_LARGEST, _LARGEST)
    is_primary = splits.role == PRIMARY
    goes_on = (splits.node[1:] == splits.node[:-1]) & (splits.role[1:] >= splits.role[:-1])
    require(
        np.array_equal(splits.node[is_primary], np.flatnonzero(~tree.is_leaf))
        and is_primary[:1].all()
        and (is_primary[1:] | goes_on).all(),
        "the splits are not those of the internal nodes, in order",
    )


def _check_levels(model: Model) -> None:
    splits = model.tree.splits
    start, codes = splits.level_start, splits.level_code
    _shaped("splits.level_start", start, len(splits) + 1)
    _shaped("splits.level_left", splits.level_left, len(codes))
    _within("splits.level_start", start, 0, len(codes))
    sizes, n_levels = np.diff(start), model.schema.n_levels[splits.feature]
    by_subset = n_levels > 0
    require(
        start[0] == 0
        and start[-1] == len(codes)
        and sizes.min(initial=0) >= 0
        and np.array_equal(sizes > 0, by_subset)
        and np.array_equal(np.isnan(splits.threshold), by_subset),
        "the splits' thresholds and levels do not match the kinds of their features",
    )
    if len(codes):
        counts = np.array([len(feature.levels) for feature in model.schema.features])
        ascends = np.append(True, codes[1:] > codes[:-1])
        ascends[start[:-1][by_subset]] = True
        is_known = codes.min() >= 0 and (codes < np.repeat(counts[splits.feature], sizes)).all()
        require(is_known and ascends.all(), "splits.level_code is out of range or of order")


def _check_times(model: Model) -> None:
    splits = model.tree.splits
    is_time = np.array([feature.kind in TEMPORAL for feature in model.schema.features])
    cuts = splits.threshold[is_time[splits.feature]]
    _within("the threshold of a time", cuts[cuts != np.inf], -_MOST_TIME, _MOST_TIME)


def _check_curves(curves: Curves, n_nodes: int) -> None:
    start, steps = curves.start, curves.steps
    _shaped("curves.start", start, n_nodes + 1)
    ascends = start[0] == 0 and (start[1:] > start[:-1]).all()
    require(ascends, "curves.start does not ascend from 0")
    _shaped("curves.steps", steps, start[-1], 2)
    time, survival = steps.T
    _within("the time of a step", time, 0, _LARGEST)
    _within("the survival at a step", survival, 0, 1)
    falls = (time[1:] > time[:-1]) & (survival[1:] <= survival[:-1])
    falls[start[1:-1] - 1] = True
    require(falls.all(), "curves.steps does not fall with time")


def _check_path(path: PruningPath, tree: Tree) -> None:
    n_rows = max(len(path.cp), 1)
    require((path.cv_error is None) == (path.cv_std is None), "cv_error and cv_std are no pair")
    for name, array in vars(path).items():
        if array is not None:
            _shaped(f"path.{name}", array, tree.node_count if name == "complexity" else n_rows)
            if not name.startswith("cv_"):
                _within(f"path.{name}", array, -np.inf, np.inf)
    _within("path.n_splits", path.n_splits, 0, MAX_ROWS)
    _within("path.rel_error", path.rel_error, -_MOST_SHARE, _MOST_SHARE)
    require(path.cv_std is None or not (path.cv_std < 0).any(), "path.cv_std is negative")
    ascends = path.n_splits[0] == 0 and (np.diff(path.n_splits) > 0).all()
    require(ascends, "path.n_splits does not ascend from 0")
