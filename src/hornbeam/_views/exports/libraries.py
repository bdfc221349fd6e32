"""A tree for SHAP and scikit-learn, which know only numeric cuts and a side for missing values."""

from __future__ import annotations

from copy import copy
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam._kernels.predict.pack import asked_splits
from hornbeam._tree.model import Model
from hornbeam._tree.nodes import STAY
from hornbeam._tree.path import TOLERANCE
from hornbeam._tree.schema import CATEGORICAL, NUMERIC
from hornbeam._tree.splits import PRIMARY
from hornbeam._tree.tree import Tree
from hornbeam._views.values import formatted

# These are exact, so a whole number divided by one is rounded as its decimal text would be.
_POWERS_OF_TEN = np.array([float(10**k) for k in range(23)])
_OTHER_WAYS = {"to_shap": "shap_values", "to_sklearn": "to_onnx or to_sql"}


def to_shap(model: Model, complete_rows: bool) -> dict[str, Any]:
    """Return the dict that ``shap.TreeExplainer`` takes as a model."""
    tree = _plain_tree(model, "to_shap", complete_rows)
    if len(model.response.classes) > 1:
        raise ValueError(
            f"to_shap cannot hold the classes of {tree.n_outputs} outputs; use shap_values."
        )
    arrays = {
        "children_left": tree.children_left,
        "children_right": tree.children_right,
        "children_default": np.where(
            tree.missing_go_to_left, tree.children_left, tree.children_right
        ),
        "features": tree.feature,
        "thresholds": _cuts_for_float32(tree),
        "values": tree.value.reshape(tree.node_count, -1),
        "node_sample_weight": _positive_weights(tree),
    }
    # SHAP writes to some of these.
    trees = [{name: np.require(array, requirements="W") for name, array in arrays.items()}]
    output = "probability" if model.response.classes else "raw_value"
    return {
        "trees": trees,
        "input_dtype": np.float64,
        "internal_dtype": np.float64,
        "tree_output": output,
    }


def _positive_weights(tree: Tree) -> NDArray[np.float64]:
    """Return the nodes' weights, with next to nothing in place of 0, by which SHAP would divide.

    Below an empty node they halve at each split, as they do for ``shap_values``.
    """
    weights = tree.weighted_n_node_samples
    if not len(empty := np.flatnonzero(weights == 0)):
        return weights
    n_above = np.arange(len(empty)) - np.searchsorted(
        np.sort(tree.subtree_stop[empty]), empty, "right"
    )
    weights = weights.copy()
    weights[empty] = np.ldexp(weights[weights > 0].min(), -64 - n_above)
    if not weights.all():
        raise ValueError("to_shap cannot weigh so deep a branch without rows; use shap_values.")
    return weights


def _cuts_for_float32(tree: Tree) -> NDArray[np.float64]:
    """Return the thresholds, each moved just enough if rounding it would send a value astray.

    With background data, SHAP compares the values with the cuts' nearest float32. That must still
    part the training values beside the cut. It should also keep on its side a round number that
    lies on the cut (unless the move could pass a whole number), or else all float32 data.
    """
    splits, thresholds = tree.splits, tree.threshold.copy()
    with np.errstate(all="ignore"):
        is_inexact = splits.threshold.astype(np.float32) != splits.threshold
        rows = np.flatnonzero(is_inexact & (splits.role == PRIMARY))
        cuts, below, above = splits.threshold[rows], splits.below[rows], splits.above[rows]
        narrow, round_cuts = cuts.astype(np.float32), _round_numbers(cuts)
        is_narrow = (below.astype(np.float32) == below) & (above.astype(np.float32) == above)
        probes = np.where(np.isnan(round_cuts), np.where(is_narrow, narrow, below), round_cuts)
        is_astray = (probes <= cuts) != (probes <= narrow)
        other = np.nextafter(narrow, np.where(narrow > cuts, -np.inf, np.inf).astype(np.float32))
        moves = is_astray | (narrow < below) | (narrow >= above)
        moves = np.flatnonzero(moves & (below <= other) & (other < above))
        narrow, other = narrow[moves], other[moves]
        # This is the nearest double that rounds to the other float32.
        moved = np.nextafter((other.astype(np.float64) + narrow) / 2, other)
    thresholds[splits.node[rows[moves]]] = np.where(np.isinf(narrow), other, moved)
    return thresholds


def _round_numbers(cuts: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return the number of seven digits that lies on each cut below 2**23, or else NaN."""
    sizes = np.abs(cuts)
    decimals = 6 - np.floor(np.log10(sizes)).astype(np.intp)
    scales = _POWERS_OF_TEN.take(decimals, mode="clip")
    numbers = np.rint(cuts * scales) / scales
    tiny = np.flatnonzero(decimals >= len(_POWERS_OF_TEN))
    numbers[tiny] = formatted("%.7g ", np.nextafter(cuts[tiny], 0).tolist()).split()
    is_on_cut = np.abs(numbers - cuts) <= 1e-13 * sizes + 1e-300  # R's cut at 0 is -5e-324.
    return np.where(is_on_cut & (sizes < 2**23), numbers, np.nan)


def to_sklearn(model: Model, params: dict[str, Any], complete_rows: bool) -> Any:
    """Return a fitted scikit-learn tree that has the given parameters."""
    from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

    classes, criterion = model.response.classes, model.response.criterion
    tree = _plain_tree(model, "to_sklearn", complete_rows)
    _require_float32(model)
    make = DecisionTreeClassifier if classes else DecisionTreeRegressor
    stump = _stump(make, tree.n_features, tree.n_outputs)
    estimator = make(criterion=criterion.sklearn_name, **params)
    value = _leading_labels(model) if classes else tree.value
    estimator.tree_ = _sklearn_tree(tree, value, stump.tree_)
    for name, attribute in vars(stump).items():
        if name not in vars(estimator):
            setattr(estimator, name, copy(attribute))
    if model.schema.named:
        estimator.feature_names_in_ = np.array(model.schema.names, object)
    if classes:
        copies, counts = [labels.copy() for labels in classes], tree.n_classes.astype(np.intp)
        estimator.classes_ = copies[0] if len(classes) == 1 else copies
        estimator.n_classes_ = counts[0] if len(classes) == 1 else counts
    return estimator


@lru_cache(maxsize=8)
def _stump(make: Any, n_features: int, n_outputs: int) -> Any:
    """Return a fit on one row, which has whatever attributes the installed release reads."""
    return make(random_state=0).fit(np.zeros((1, n_features)), np.zeros((1, n_outputs)))


def _plain_tree(model: Model, method: str, complete_rows: bool) -> Tree:
    """Return the tree, if both libraries can hold all that its predictions use."""
    # They follow indices unchecked, so no edit of ``tree_`` or of its caches may reach them.
    tree = replace(model.tree)
    asked = asked_splits(tree)
    for j in [] if model.schema.numeric else np.unique(tree.feature[tree.inner]).tolist():
        if (odd := model.schema.features[j]).kind not in NUMERIC:
            sort = "categorical" if odd.kind in CATEGORICAL else f"a {odd.kind}"
            raise ValueError(
                f"{method} takes splits on numbers only, but {odd.name!r} is {sort}. Use "
                f"{_OTHER_WAYS[method]}, or encode it as numbers and refit."
            )
    has_surrogates = np.bincount(tree.splits.node[asked], minlength=tree.node_count) > 1
    is_odd = has_surrogates | (tree.missing_route == STAY) & ~tree.is_leaf
    if is_odd.any() and not complete_rows:
        for node in np.flatnonzero(is_odd & ~_is_never_missing(tree, is_odd))[:1]:
            way = "follows surrogate splits" if has_surrogates[node] else "stays"
            raise ValueError(
                f"{method} must send a missing value to one side, but it {way} at node {node}. "
                f"Use {_OTHER_WAYS[method]}, or refit with missing='learn'. If the copy will "
                "meet no missing value, pass complete_rows=True."
            )
    return tree


def _is_never_missing(tree: Tree, is_odd: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Return whether a plain split above each node diverts the rows that lack its feature."""
    plain = tree.inner[~is_odd[tree.inner]]
    spared = np.where(tree.missing_go_to_left[plain], tree.children_right[plain], plain + 1)
    # Each feature has its own range of keys, in which a spared branch is an interval.
    base = tree.feature * (tree.node_count + 1)
    starts, stops = np.sort(base[plain] + (spared, tree.subtree_stop[spared]))
    keys = base + np.arange(tree.node_count)
    return np.searchsorted(starts, keys, "right") > np.searchsorted(stops, keys, "right")


def _require_float32(model: Model) -> None:
    splits = model.tree.splits
    with np.errstate(over="ignore", under="ignore"):
        merges = splits.below.astype(np.float32) == splits.above.astype(np.float32)
    if len(merged := np.flatnonzero(merges & (splits.role == PRIMARY))):
        split = merged[0]
        raise ValueError(
            f"scikit-learn rounds features to float32, which merges {splits.below[split]} and "
            f"{splits.above[split]}, the values of "
            f"{model.schema.features[splits.feature[split]].name!r} that node "
            f"{splits.node[split]} separates. Subtract an origin or refit on float32 data."
        )


def _leading_labels(model: Model) -> NDArray[np.float64]:
    """Return the probabilities with each label's in the lead, as scikit-learn predicts by it."""
    tree = model.tree
    value, label = tree.value.copy(), tree.label[..., None]
    own, best = np.take_along_axis(value, label, 2), value.max(axis=2, keepdims=True)
    is_passed = (value.argmax(axis=2)[..., None] != label) & tree.is_leaf[:, None, None]
    if (is_passed & (own < best * (1 - TOLERANCE))).any():
        raise ValueError(
            "scikit-learn predicts the most probable class, but loss_matrix makes this tree "
            "predict another. Refit with class_weight in its place, or use to_onnx."
        )
    # What is left are ties, which R's order of the classes or rounding broke the other way.
    np.put_along_axis(value, label, np.where(is_passed, np.nextafter(best, 1), own), 2)
    return value


def _sklearn_tree(tree: Tree, value: NDArray[np.float64], stump: Any) -> Any:
    # scikit-learn has no public way to build a tree, so this takes the way of its pickles.
    build, (n_features, _, *others), state = stump.__reduce__()
    nodes = np.zeros(tree.node_count, state["nodes"].dtype)
    renamed = {"left_child": "children_left", "right_child": "children_right"}
    for field in set(state["nodes"].dtype.names) - {"left_cat_bitset"}:
        nodes[field] = getattr(tree, renamed.get(field, field))
    result = build(n_features, tree.n_classes.astype(np.intp), *others)
    result.__setstate__(
        {"max_depth": tree.max_depth, "node_count": len(nodes), "nodes": nodes, "values": value}
    )
    return result
