"""``criterion="quantile"``, against brute force, NumPy's quantiles and absolute error."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import mean_pinball_loss
from support.engine_cases import make
from support.oracle import Fit, assert_same_splits, audit

import hornbeam as hb
from hornbeam._kernels.criteria.medians import MOVES_PER_ROW

QUANTILES = [0.02, 0.25, 0.9]


@pytest.mark.parametrize("weights", [None, "integer", "zeros", "wide"])
@pytest.mark.parametrize("quantile", QUANTILES)
def test_thresholds_levels_and_missing_values(quantile, weights):
    for seed, (task, missing) in enumerate([("quantile", "learn"), ("quantile*2", "surrogate")]):
        case = make(task, seed, n_rows=70, levels=6, missing=0.15, weights=weights, smooth=not seed)
        audit(case.fit(quantile=quantile, missing=missing, max_depth=4), *case.data)


@pytest.mark.parametrize("weights", [None, "real"])
@pytest.mark.parametrize("quantile", QUANTILES)
def test_columns_that_are_nearly_all_zero(quantile, weights):
    case = make("quantile", seed=1, n_rows=500, weights=weights, missing=0.02)
    X = case.X * (np.random.default_rng(1).random(case.X.shape) < 0.035)
    case = case._replace(X=X, y=case.y + 3 * np.nan_to_num(X[:, 0] - X[:, 1]))
    audit(case.fit(quantile=quantile, max_depth=3), *case.data)


def test_heavy_rows_that_drag_the_quantile_to_and_fro():
    rng, n_rows = np.random.default_rng(0), 40 * MOVES_PER_ROW
    y, weight = rng.random(n_rows), np.ones(n_rows)
    # Each late row outweighs all before it, and they lie at the two ends in turn.
    y[-60:], weight[-60:] = np.resize([-1.0, 2.0], 60), n_rows * 5.0 ** np.arange(60)
    y[-30:], weight[-30:] = rng.random(30), weight[-31] * rng.random(30)
    X = np.arange(n_rows)[:, None]
    model = hb.DecisionTreeRegressor(criterion="quantile", quantile=0.3, max_depth=2)
    audit(model.fit(X, y, weight), X, y, weight)


@pytest.mark.parametrize("quantile", [1e-6, 0.1, 1 / 3, 0.75, 1 - 1e-6])
def test_a_node_predicts_the_quantile_of_its_rows(quantile):
    case = make("quantile", seed=2, n_rows=120, columns="continuous", smooth=True)
    model = case.fit(quantile=quantile, min_samples_leaf=3)
    for node in Fit(model, *case.data).nodes():
        y = case.y[node.rows]
        # Where a whole interval is best, its middle; the nudges are for NumPy's rounding.
        nudged = np.quantile(y, quantile * np.array([1 - 1e-9, 1 + 1e-9]), method="inverted_cdf")
        assert_allclose(model.tree_.value[node.id, 0, 0], nudged.mean())
        loss = mean_pinball_loss(y, np.full(len(y), nudged[0]), alpha=quantile)
        assert_allclose(model.tree_.impurity[node.id], loss)


@pytest.mark.parametrize("weights", [None, "real"])
@pytest.mark.parametrize("levels", [5, 30])
def test_the_middle_is_absolute_error_and_a_mirror_image_swaps_the_ends(levels, weights):
    case = make("quantile", 3, n_rows=600, levels=levels, weights=weights, smooth=True, noise=0.2)
    middle, absolute = case.fit(max_depth=4), case.fit(criterion="absolute_error", max_depth=4)
    assert_same_splits(middle, absolute)
    assert_array_equal(middle.tree_.value, absolute.tree_.value)
    assert_array_equal(2 * middle.tree_.risk, absolute.tree_.risk)
    high = case.fit(quantile=0.77, max_depth=2)
    low = case._replace(y=-case.y).fit(quantile=0.23, max_depth=2)
    assert_allclose(high.predict(case.X), -low.predict(case.X))


@pytest.mark.parametrize("weights", [None, "real"])
@pytest.mark.parametrize("quantile", [0.2, 0.5, 0.9])
def test_monotone_constraints(quantile, weights):
    case = make("quantile", 4, n_rows=120, columns="runs", weights=weights, smooth=True)
    model = case.fit(quantile=quantile, monotonic_cst=[-1, 1, 0], max_depth=5)
    audit(model, *case.data)
    assert model.get_n_leaves() > 8


def test_the_held_out_error_is_the_pinball_loss():
    case = make("quantile", 5, n_rows=200, columns="runs", weights="real", smooth=True)
    model = case.fit(quantile=0.8, max_depth=3, cv=np.arange(200) % 4, select=None)
    predicted = hb.cv_predict(model, case.X, case.y, sample_weight=case.weight)
    losses = [
        mean_pinball_loss(case.y, p, sample_weight=case.weight, alpha=0.8) for p in predicted.T
    ]
    assert_allclose(model.cp_table()["cv_error"], np.array(losses) / model.tree_.impurity[0])


def test_single_splits_take_the_quantile():
    x, y, given = [1, 2, 3, 4], [0, 1, 2, 12], {"criterion": "quantile", "quantile": 0.9}
    # The root predicts 12 and loses 3.3. The first three rows then predict 2 and lose 0.3.
    assert hb.best_split(x, y, **given)[::3][:2] == (3.5, pytest.approx(3))
    assert hb.split_gain(x, y, 2, **given) == pytest.approx(2.2)
    assert_allclose(hb.split_profile(x, y, **given)["gain"], [1.2, 2.2, 3])


def test_a_saved_model_keeps_its_quantile(tmp_path):
    model = make("quantile").fit(quantile=0.9).set_params(quantile=0.1)
    model.save(tmp_path / "model")
    for restored in hb.load(tmp_path / "model"), pickle.loads(pickle.dumps(model)):
        assert restored._model.response.criterion.quantile == 0.9
        assert "pinball loss" in restored.summary()
    state = model.__getstate__()
    state["_model"]["response"]["quantile"] = 1.5
    with pytest.raises(ValueError, match="damaged"):
        hb.DecisionTreeRegressor().__setstate__(state)


@pytest.mark.parametrize("quantile", [0, 1, 90, np.nan, "0.5", None])
def test_a_quantile_is_between_0_and_1(quantile):
    with pytest.raises(ValueError, match="'quantile' parameter"):
        make("quantile").fit(quantile=quantile)
