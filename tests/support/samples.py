"""Small seeded data sets for the tests of the estimators."""

import numpy as np
import pandas as pd


def regression(n_rows=200, seed=0):
    """Four features that float32 holds exactly, of which the first two matter."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(n_rows, 4)).astype(np.float32).astype(float)
    return X, 3 * (X[:, 0] > 0) + X[:, 1] + 0.5 * random.normal(size=n_rows)


def classification(n_rows=200, seed=0, labels=("no", "yes")):
    X, y = regression(n_rows, seed)
    cuts = np.quantile(y, np.linspace(0.2, 1, len(labels) + 1)[1:-1])
    return X, np.array(list(labels))[np.searchsorted(cuts, y)]


def frame(n_rows=200, seed=0):
    X, y = regression(n_rows, seed)
    colour = np.where(X[:, 0] > 0, "red", np.where(X[:, 2] > 0, "green", "blue"))
    size = pd.Categorical.from_codes(np.searchsorted([-0.5, 0.5], X[:, 3]), list("SML"), True)
    return pd.DataFrame({"colour": colour, "age": X[:, 1], "size": size}), y


def assert_same_tree(first, second):
    for name in ("children_left", "feature", "threshold"):
        np.testing.assert_array_equal(getattr(first.tree_, name), getattr(second.tree_, name))
    np.testing.assert_allclose(first.tree_.value, second.tree_.value, atol=1e-12)
