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


def to_shap(model: Model) -> dict[str, Any]:
    """Return the dict that ``shap.TreeExplainer`` takes as a model."""
    tree = _plain_tree(model, "to_shap")
    if len(model.response.classes) > 1:
        raise ValueError(
            f"to_shap cannot hold the classes of {tree.n_outputs} outputs; fit a tree for each."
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
        "node_sample_weight": tree.weighted_n_node_samples,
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


def to_sklearn(model: Model, params: dict[str, Any]) -> Any:
    """Return a fitted scikit-learn tree that has the given parameters."""
    from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

    classes, criterion = model.response.classes, model.response.criterion
    tree = _plain_tree(model, "to_sklearn")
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


def _plain_tree(model: Model, method: str) -> Tree:
    """Return the tree, if both libraries can hold it."""
    # They follow indices unchecked, so no edit of ``tree_`` or of its caches may reach them.
    tree = replace(model.tree)
    has_surrogates = len(asked_splits(tree)) >= tree.n_leaves
    if not model.schema.numeric:
        odd = next(f for f in model.schema.features if f.kind not in NUMERIC)
        sort = "categorical" if odd.kind in CATEGORICAL else f"a {odd.kind}"
        raise ValueError(
            f"{method} takes numeric features only, but {odd.name!r} is {sort}. Encode it as "
            "numbers and refit, or use to_sql."
        )
    if has_surrogates:
        raise ValueError(
            f"{method} has no place for surrogate splits, so rows with missing values would go "
            "astray. Refit with missing='learn', or use to_sql."
        )
    if len(stays := np.flatnonzero((tree.missing_route == STAY) & ~tree.is_leaf)):
        raise ValueError(
            f"{method} must send a missing value to one side, but by R's conventions it stays at "
            f"node {stays[0]}. Refit with missing='learn', or use to_sql."
        )
    return tree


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
            "predict another. Refit with class_weight in its place, or use to_sql."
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
