"""Trees far deeper than a test could afford to grow."""

from dataclasses import fields, replace

import numpy as np

import hornbeam as hb


def chain(features, thresholds, values, weights):
    """Return a regressor whose k-th split sends ``x <= thresholds[k]`` to its k-th leaf."""
    depth, n_features = len(features), max(features) + 1
    stump = hb.DecisionTreeRegressor().fit(np.arange(2)[:, None] * np.ones(n_features), [0, 1])
    tree, inner = stump.tree_, 2 * np.arange(depth)
    like = np.r_[np.tile([0, 1], depth), 2]  # The stump's node that each of ours is like.
    arrays = {f.name: getattr(tree, f.name) for f in fields(tree)}
    arrays = {name: a[like] for name, a in arrays.items() if np.shape(a)[:1] == (3,)}
    arrays["children_left"][inner], arrays["children_right"][inner] = inner + 1, inner + 2
    arrays["value"][like > 0, 0, 0] = values
    arrays["weighted_n_node_samples"][like > 0] = weights
    arrays["weighted_n_node_samples"][inner] = np.cumsum(weights[::-1])[:0:-1]
    splits = tree.splits.take(np.zeros(depth, np.int64), inner)
    splits = replace(splits, feature=np.array(features), threshold=np.array(thresholds, float))
    return stump._with(replace(stump._model, tree=replace(tree, splits=splits, **arrays)))
