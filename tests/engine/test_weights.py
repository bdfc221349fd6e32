"""Weights are relative unless they are counts, and may differ by any ratio up to the limit."""

from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support.engine_cases import SINGLE_TASKS, make
from support.oracle import assert_same_splits, audit

import hornbeam as hb


def repeated(case):
    rows = np.repeat(np.arange(len(case.y)), case.weight.astype(int))
    return case.take(rows)._replace(weight=None), rows


@pytest.mark.parametrize("unit", [1e-30, 0.37, 1000])
@pytest.mark.parametrize("task", SINGLE_TASKS)
def test_the_unit_of_the_weights_changes_no_figure_of_the_table(task, unit):
    case = make(task, seed=1, n_rows=400, columns="runs", weights="integer", levels=30, smooth=True)
    params = {"cv": 4, "max_depth": 4, "min_samples_leaf": 5} | (
        {"shrink": 1} if task == "rate" else {}
    )
    one, other = (case._replace(weight=case.weight * u).fit(**params) for u in (1, unit))
    assert_allclose(one.tree_.value, other.tree_.value)
    for name, column in one.cp_table().items():
        assert_allclose(other.cp_table()[name], column, 1e-7, 1e-12, err_msg=name)


@pytest.mark.parametrize(
    ("task", "params"),
    [
        *((task, {}) for task in SINGLE_TASKS),
        ("rate", {"shrink": 1.0}),
        ("gini-2", {"class_weight": "balanced"}),
        ("entropy-3", {"class_weight": {0: 3, 1: 0.5, 2: 1}, "ccp_alpha": 0.01}),
        ("gini-3", {"class_weight": {0: 0, 1: 2, 2: 1}}),
        ("gini-2", {"loss_matrix": [[0, 1], [3, 0]], "min_samples_leaf": 0.02}),
        ("squared_error", {"missing": "surrogate"}),
    ],
    ids=str,
)
def test_counts_are_repeated_rows(task, params):
    case = make(
        task, 2, 200, columns="runs", weights="integer", levels=30, missing=0.1, smooth=True
    )
    expanded, rows = repeated(case)
    folds = np.arange(200) % 3
    params = {"min_samples_leaf": 7, "min_samples_split": 30, "select": None} | params
    counted = case.fit(weight_type="counts", cv=folds, **params)
    expected = expanded.fit(cv=folds[rows], **params)
    assert_same_splits(counted, expected)
    assert_allclose(counted.tree_.value, expected.tree_.value, atol=1e-12)
    for name, column in expected.cp_table().items():
        # A fold's prices scale with its counts, but with the class weights of repeated rows.
        if not (name.startswith("cv_") and "class_weight" in params):
            assert_allclose(counted.cp_table()[name], column, 1e-7, 1e-12, err_msg=name)


def test_random_folds_divide_a_count_as_they_would_its_rows():
    """A table of frequencies has too few rows to hold any out whole."""
    rng = np.random.default_rng(3)
    X = np.repeat(np.indices((2, 12)).reshape(2, -1).T, 2, axis=0)
    y = np.arange(48) % 2
    counts = rng.poisson(np.where(X[:, 0] == y, 300, 100))
    table = hb.DecisionTreeClassifier(cv=10, weight_type="counts").fit(X, y, counts).cp_table()
    rows = np.repeat(np.arange(48), counts)
    expected = hb.DecisionTreeClassifier(cv=10).fit(X[rows], y[rows]).cp_table()
    assert_allclose(table["cv_error"], expected["cv_error"], atol=0.003)
    assert_allclose(table["cv_std"][1:], expected["cv_std"][1:], 0.02)
    assert table["cv_error"][-1] > table["cv_error"][1]


def test_counts_of_one_are_no_weights_and_huge_counts_cost_no_memory():
    case = make("squared_error", seed=4, n_rows=100, columns="runs")
    ones = case._replace(weight=np.ones(100)).fit(cv=5, weight_type="counts")
    assert_allclose(ones.cp_table()["cv_std"], case.fit(cv=5).cp_table()["cv_std"])
    huge = case._replace(weight=np.full(100, 1e12))
    model = huge.fit(cv=5, weight_type="counts", min_samples_leaf=0.1)
    assert_same_splits(model, case.fit(min_samples_leaf=10))
    table = hb.stability(model, case.X, case.y, sample_weight=huge.weight, n_trees=5)
    assert table["at_root"].max() == 1


@pytest.mark.parametrize(
    ("weight", "params", "message"),
    [
        ([1, 2, 0.5], {"weight_type": "counts"}, "row 2 has 0.5"),
        ([1, 2, 1e17], {"weight_type": "counts"}, "at most"),
        ([1, 2, 3], {"weight_type": "frequency"}, "weight_type"),
        ([1, 1e-101, 0], {}, "ratio of 1e\\+100"),
        ([1e308] * 3, {}, "adds up to more"),
    ],
)
def test_weights_past_a_limit_are_refused(weight, params, message):
    with pytest.raises(ValueError, match=message):
        hb.DecisionTreeRegressor(**params).fit([[0], [1], [2]], [0, 1, 2], weight)


def exact_squared_error(y, weight):
    y, weight = ([Fraction(v) for v in column] for column in (y, weight))
    mean = np.dot(y, weight) / sum(weight)
    return np.dot([(v - mean) ** 2 for v in y], weight)


@pytest.mark.parametrize("ratio", [1e16, 1e30, 1e60, 1e99])
def test_one_heavy_row_does_not_drown_the_others(ratio):
    rng = np.random.default_rng(5)
    for _ in range(30):
        x, y, weight = rng.permutation(12), rng.random(12), rng.uniform(0.5, 1.5, 12)
        weight[rng.integers(12)] *= ratio
        risks = [
            sum(exact_squared_error(y[side], weight[side]) for side in (x <= cut, x > cut))
            for cut in range(11)
        ]
        tree = hb.DecisionTreeRegressor(max_depth=1).fit(x[:, None], y, weight).tree_
        assert tree.threshold[0] == np.argmin(risks) + 0.5
        assert tree.absolute(tree.risk[0]) == pytest.approx(float(exact_squared_error(y, weight)))


@pytest.mark.parametrize("missing", ["learn", "surrogate"])
@pytest.mark.parametrize("task", SINGLE_TASKS)
def test_a_row_that_is_heavy_enough_may_grow_heavier_without_effect(task, missing):
    for seed in range(8):
        case = make(task, seed, 40, columns="mostly-zero", levels=5, missing=0.1, smooth=True)
        heavy = np.arange(40) == seed
        one, other = (
            case._replace(weight=np.where(heavy, w, 1.0)).fit(max_depth=1, missing=missing)
            for w in (1e9, 1e80)
        )
        # The risk of a class or of a 0 that gets ever nearer to certain grows with the weight.
        if task.startswith("entropy") or (task == "tweedie" and case.y[seed] == 0):
            assert other.get_n_leaves() == 2
            continue
        gains = [m.tree_.absolute(m.tree_.splits.gain[0]) for m in (one, other)]
        assert_allclose(*gains, 1e-5)


@pytest.mark.parametrize("weight", [1e9, 1e20, 1e80])
def test_a_heavy_count_does_not_hide_the_events_of_light_rows(weight):
    x, y = np.arange(5.0)[:, None], [1, 1, 0, 9, 9]
    model = hb.DecisionTreeRegressor(criterion="poisson", max_depth=1)
    assert model.fit(x, y, [weight, 1, 1, 1, 1]).tree_.threshold[0] == 2.5


def test_the_least_weight_of_a_leaf_is_not_compared_with_exposure():
    x, events = np.arange(400.0)[:, None], np.where(np.arange(400) < 3, 200, 1)
    y = np.column_stack([np.full(400, 100), events])
    model = hb.DecisionTreeRegressor(criterion="rate", shrink=0, min_weight_fraction_leaf=0.2)
    audit(model.fit(x, y), x, y)
    assert model.tree_.n_node_samples[1] == 80


@pytest.mark.parametrize("weight", [None, 0.1])
def test_absolute_error_grows_one_tree_in_dollars_and_in_cents(weight):
    rng = np.random.default_rng(6)
    X, y = rng.integers(0, 10, (60_000, 3)), rng.choice([0, 9.99, 19.99], 60_000, p=[0.3, 0.4, 0.3])
    params = {"criterion": "absolute_error", "max_depth": 3, "categorical_features": [2]}
    dollars, cents = (
        hb.DecisionTreeRegressor(**params).fit(X, v, weight) for v in (y, np.rint(100 * y))
    )
    assert_same_splits(dollars, cents)
    assert not dollars.feature_importances_.any()
    assert_array_equal(dollars.cp_table()["n_splits"], [0, 7])
