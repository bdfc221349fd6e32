"""Shapley values by brute force."""

import math
from dataclasses import replace

import numpy as np
from numpy.testing import assert_allclose

from hornbeam._tree.nodes import STAY


def flat(result, n_axes):
    """Return a result with so many leading axes, and then one for all outputs and classes."""
    parts = result if isinstance(result, list) else [result]
    return np.concatenate([np.reshape(p, (*np.shape(p)[:n_axes], -1)) for p in parts], axis=-1)


def explained(model, X):
    return flat(model.predict_proba(X) if hasattr(model, "classes_") else model.predict(X), 1)


def ways(model, X):
    """Return where each split would send each row, by predicting with that split as the root."""
    tree, found = model.tree_, {}
    for node in tree.inner:
        own = np.flatnonzero(tree.splits.node == node)
        ids = np.array([node, node + 1, tree.children_right[node]])
        stump = replace(
            tree,
            children_left=np.array([1, -1, -1]),
            children_right=np.array([2, -1, -1]),
            missing_route=tree.missing_route[ids],
            n_node_samples=tree.n_node_samples[ids],
            splits=tree.splits.take(own, 0 * own),
        )
        found[node] = ids[model._with(replace(model._model, tree=stump)).apply(X)]
    return found


def brute_force(model, X):
    """Return the Shapley values, from the prediction for every set of known features."""
    tree, way, n = model.tree_, ways(model, X), model.n_features_in_
    weight, sets = tree.weighted_n_node_samples, np.arange(2**n)
    values = np.hstack([tree.value[:, k, :width] for k, width in enumerate(tree.n_classes)])
    reach, worth = {0: np.ones((len(sets), len(X)))}, 0
    for node in range(tree.node_count):
        here = reach[node]
        if node in way:
            is_known = (sets >> tree.feature[node] & 1)[:, None]
            children = [node + 1, tree.children_right[node]]
            total = weight[node] if tree.missing_route[node] == STAY else weight[children].sum()
            for child in children:
                share = weight[child] / total if total else 0.5
                reach[child] = reach[node] * np.where(is_known, way[node] == child, share)
                here = here - reach[child]
        worth = worth + here[..., None] * values[node]
    result = []
    for feature in range(n):
        without = sets[sets >> feature & 1 == 0]
        orders = [1 / (n * math.comb(n - 1, int(known).bit_count())) for known in without]
        result.append(np.tensordot(orders, worth[without + 2**feature] - worth[without], 1))
    return np.stack(result, axis=1), worth[0, 0]


def assert_is_shapley(model, X):
    values, base = flat(model.shap_values(X), 2), flat(model.expected_value_, 0)
    true_values, true_base = brute_force(model, X)
    close = {"rtol": 0, "atol": 1e-13 * np.abs(model.tree_.value).max()}
    assert_allclose(values, true_values, **close)
    assert_allclose(base, true_base, **close)
    assert_allclose(base + values.sum(axis=1), explained(model, X), **close)
