"""The gamma and Tweedie criteria, against brute force and scikit-learn's deviances."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import mean_tweedie_deviance
from sklearn.model_selection import KFold
from support.engine_cases import make
from support.oracle import audit

import hornbeam as hb

POWERS = [1.01, 1.3, 1.5, 1.99, 2, 2.01, 3, 5]


def case_for(power, **options):
    case = make("gamma" if power >= 2 else "tweedie", smooth=True, **options)
    case = case._replace(y=case.y ** (0.5 if power > 3 else 1))  # Its span has a lower limit.
    return case._replace(params={"criterion": "tweedie", "power": power})


@pytest.mark.parametrize("power", POWERS)
@pytest.mark.parametrize(("n_rows", "depth"), [(80, None), (3000, 3)])
def test_every_power_finds_the_best_splits(power, n_rows, depth):
    case = case_for(power, n_rows=n_rows, columns="continuous", weights="real", missing=0.1)
    audit(case.fit(max_depth=depth), *case.data)


@pytest.mark.parametrize("power", [1, *POWERS])
def test_risks_and_residuals_are_the_deviances_of_scikit_learn(power):
    case = case_for(power, n_rows=400, weights="real")
    (X, y, weight), model = case.data, case.fit(max_depth=3)
    predicted, tree = model.predict(X), model.tree_
    deviance = mean_tweedie_deviance(y, predicted, sample_weight=weight, power=power)
    leaves = tree.children_left < 0
    assert_allclose(
        2 * np.average(tree.impurity[leaves], 0, tree.weighted_n_node_samples[leaves]), deviance
    )
    assert_allclose(np.average(model.residuals(X, y, "deviance") ** 2, 0, weight), deviance)
    assert_allclose(model.residuals(X, y, "pearson"), (y - predicted) / np.sqrt(predicted**power))


@pytest.mark.parametrize("power", [1.5, 2, 3])
def test_the_held_out_error_is_the_deviance(power):
    case = case_for(power, n_rows=300)
    model = case.fit(max_depth=3, cv=KFold(5), select=None)
    errors = [
        mean_tweedie_deviance(case.y, column, power=power)
        for column in hb.cv_predict(model, case.X, case.y).T
    ]
    assert_allclose(model.cp_table()["cv_error"] * 2 * model.tree_.impurity[0], errors)


@pytest.mark.parametrize(("power", "name"), [(1, "poisson"), (2, "gamma")])
def test_whole_powers_are_the_named_criteria(power, name):
    case = case_for(power, n_rows=300)
    assert_array_equal(case.fit().tree_.threshold, case.fit(criterion=name).tree_.threshold)


@pytest.mark.parametrize("unit", [1e-35, 0.01, 1e35])
@pytest.mark.parametrize("power", [1.5, 2, 5])
def test_the_unit_of_the_amounts_changes_no_split(power, unit):
    case = case_for(power, n_rows=2000, columns="continuous")
    trees = [c.fit(max_depth=5).tree_ for c in (case, case._replace(y=case.y * unit))]
    assert_array_equal(*(tree.threshold for tree in trees))


@pytest.mark.parametrize(("power", "span"), [(2, 1e12), (2.5, 1e12), (3, 1e6), (4, 1e3), (5, 100)])
def test_one_target_as_small_as_is_allowed_hides_no_split(power, span):
    X = np.random.default_rng(0).normal(size=(300, 3))
    y = np.where(X[:, 2] > 0, 2.0, 1.0)
    y[7] = 2.01 / span
    model = hb.DecisionTreeRegressor(criterion="tweedie", power=power, min_samples_leaf=30, cv=5)
    assert model.fit(X, y).tree_.feature[0] == 2


def test_reports_say_that_the_risk_is_half_the_deviance():
    model = hb.DecisionTreeRegressor(criterion="gamma").fit([[0], [1]], [1, 3])
    assert "n, half deviance, yval" in model.to_text()
    assert f"root 2 {mean_tweedie_deviance([1, 3], [2, 2], power=2):.5f}" in model.to_text()


def test_a_saved_model_keeps_the_power_of_its_fit(tmp_path):
    case = case_for(1.3)
    model = case.fit(max_depth=2)
    expected = model.residuals(case.X, case.y, "deviance")
    model.set_params(power=1.9).save(tmp_path / "model")
    for copy in (hb.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert_array_equal(copy.residuals(case.X, case.y, "deviance"), expected)


def test_single_splits_take_the_power():
    x, y = [0, 1, 2, 3], np.array([1.0, 2, 7, 10])
    before, after = (mean_tweedie_deviance(y, m, power=3) for m in ([5] * 4, [1.5, 1.5, 8.5, 8.5]))
    gain = hb.split_gain(x, y, 1.5, criterion="tweedie", power=3)
    assert gain == pytest.approx(len(y) * (before - after) / 2)


@pytest.mark.parametrize(
    ("params", "y", "message"),
    [
        ({"criterion": "gamma"}, [0, 1], "y are 0.*power below 2"),
        ({"criterion": "tweedie"}, [-1, 1], "y are negative"),
        ({"criterion": "tweedie"}, [0, 0], "sum of y is not positive"),
        ({"criterion": "gamma"}, [1e-13, 1], r"ratio of 1e\+12"),
        ({"criterion": "tweedie", "power": 4}, [1e-4, 1], r"ratio of 1e\+03"),
        ({"criterion": "tweedie", "power": 5}, [1e41, 2e41], "change their unit"),
        ({"criterion": "tweedie", "power": 0.5}, [1, 2], "power"),
    ],
)
def test_targets_outside_the_domain_are_refused(params, y, message):
    with pytest.raises(ValueError, match=message):
        hb.DecisionTreeRegressor(**params).fit([[0], [1]], y)


@pytest.mark.parametrize("criterion", ["poisson", "tweedie", "gamma"])
@pytest.mark.parametrize("odd", [0, -1, 1e-30, 1e300])
def test_a_row_of_zero_weight_may_hold_any_amount(criterion, odd):
    random = np.random.default_rng(0)
    X, y, folds = random.normal(size=(80, 2)), random.gamma(2, size=80), np.arange(80) % 4
    y[0] = odd
    model = hb.DecisionTreeRegressor(criterion=criterion, cv=folds, select=None)
    expected = hb.DecisionTreeRegressor(criterion=criterion, cv=folds[1:], select=None)
    model.fit(X, y, np.arange(80) > 0)
    expected.fit(X[1:], y[1:])
    assert_allclose(model.predict(X[1:]), expected.predict(X[1:]))
    assert_allclose(model.cp_table()["cv_error"], expected.cp_table()["cv_error"])
    assert y[0] == odd
