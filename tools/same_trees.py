"""Check that two platforms grow the same trees: `record FILE` on one, `check FILE` on the other.

The file holds the data too, since NumPy's sine and exponential round differently by processor.
"""

import pickle
import platform
import sys
from pathlib import Path

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from support.engine_cases import COLUMNS, MAIN_TASKS, TASKS, make
from support.oracle import assert_same_tree

MIXED = {"columns": "runs", "weights": "real", "missing": 0.1, "levels": 7}
OPTIONS = [
    {"cv": 5, "smoothing": "cv"},
    {"splitter": "lookahead", "max_depth": 3},
    {"max_leaf_nodes": 30},
    {"missing": "surrogate", "max_competitors": 2},
    {"splitter": "random", "max_features": 2, "random_state": 0},
    {"compat": "rpart", "cp": 0.001},
]


def problems():
    """Yield cases with their parameters: every criterion, tied gains, and large nodes."""
    for task in TASKS:
        yield make(task, 0, 1000), {}
        yield make(task, 1, 2500, columns="float32", smooth=True), {}
        yield make(task, 2, 2500, **MIXED), {}
        yield make(task, 3, 2500, levels=40), {}
    for task in MAIN_TASKS:
        yield from ((make(task, 4, 2500, **MIXED), options) for options in OPTIONS)
        for columns in COLUMNS:
            yield make(task, 5, 35_000, 6, columns=columns, noise=3), {"max_depth": 8, "n_jobs": 2}


def record(path):
    fits = [(case, params, case.fit(**params)) for case, params in problems()]
    path.write_bytes(pickle.dumps([(*fit, fit[2].apply(fit[0].X)) for fit in fits]))


def check(path):
    fits, n_identical = pickle.loads(path.read_bytes()), 0
    for case, params, theirs, leaves in fits:
        ours = case.fit(**params)
        assert_same_tree(ours, theirs)
        assert_array_equal(ours.apply(case.X), leaves)
        assert_array_equal(theirs.apply(case.X), leaves)
        assert_allclose(ours.tree_.value, theirs.tree_.value, 1e-12)
        n_identical += np.array_equal(ours.tree_.value, theirs.tree_.value)
    print(
        f"All {len(fits)} trees are the same on {platform.machine()}, and {n_identical} of them "
        "have the same values to the last bit."
    )


if __name__ == "__main__":
    {"record": record, "check": check}[sys.argv[1]](Path(sys.argv[2]))
