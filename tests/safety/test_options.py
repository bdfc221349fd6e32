"""Any options on any legal data give a model that works in every way, or a clear refusal.

HORNBEAM_EXAMPLES=5000 searches for longer, from a new seed.
"""

import os
import re
import traceback
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from hypothesis import HealthCheck, event, given, settings
from numpy.testing import assert_allclose, assert_array_equal
from support.hostile import problems
from support.model_kinds import use_in_every_way

import hornbeam as hb

N_EXAMPLES = os.environ.get("HORNBEAM_EXAMPLES")


def assert_is_clear(error, model):
    """A clear error is one that hornbeam raised on purpose, and that names what was wrong."""
    last = traceback.extract_tb(error.__traceback__)[-1]
    names = "|".join(["X", "y", "sample_weight", "[Cc]olumn", *model.get_params()])
    if not (last.line.startswith("raise") and re.search(rf"\b({names})\b", str(error))):
        raise error


def assert_is_sound(model, X):
    tree = model.tree_
    inner = np.flatnonzero(tree.children_left >= 0)
    counts = tree.n_node_samples
    below = counts[tree.children_left[inner]] + counts[tree.children_right[inner]]
    assert (counts > 0).all()
    assert np.isfinite(tree.value).all()
    assert not np.isnan(tree.impurity).any()
    assert model.get_depth() <= (model.max_depth or np.inf)
    assert model.get_n_leaves() <= (model.max_leaf_nodes or np.inf)
    if model.compat is None:  # Under R's conventions a row may stay at a split.
        assert_array_equal(below, counts[inner])
        assert (tree.children_left[model.apply(X)] < 0).all()
    if isinstance(model, hb.DecisionTreeClassifier) and model.n_outputs_ == 1:
        assert_allclose(model.predict_proba(X).sum(axis=1), 1)


@settings(
    max_examples=int(N_EXAMPLES or 200),
    derandomize=not N_EXAMPLES,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
@given(problems())
def test_a_fit_works_or_is_refused(problem):
    model, X, y, weight = problem
    try:
        model.fit(X, y, weight)
    except ValueError as error:
        assert_is_clear(error, model)
        event(f"refused: {str(error)[:30]}")
        return
    assert_is_sound(model, X)
    if model.compat is None:
        counted = slice(None) if weight is None else weight > 0
        arrived = np.bincount(model.apply(X)[counted], minlength=model.tree_.node_count)
        leaves = model.tree_.children_left < 0
        assert_array_equal(arrived[leaves], model.tree_.n_node_samples[leaves])
    with TemporaryDirectory() as folder:
        model.save(Path(folder, "model"))
        loaded = hb.load(Path(folder, "model"))
    assert use_in_every_way(loaded, X) == use_in_every_way(model, X)
