"""Categories of many levels compete by what they can be trusted to tell about new rows."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support.engine_cases import SINGLE_TASKS, TASKS, make
from support.oracle import Fit, assert_same_tree, check_allowed, check_statistics

import hornbeam as hb


def with_column(case, column):
    X = np.column_stack([case.X, column])
    return case._replace(X=X, params=case.params | {"categorical_features": [X.shape[1] - 1]})


@pytest.mark.parametrize("weights", [None, "real", "wide"])
@pytest.mark.parametrize("task", TASKS)
def test_an_identifier_changes_nothing(task, weights):
    case = make(task, seed=1, n_rows=300, columns="runs", weights=weights, missing=0.1)
    named = with_column(case, np.arange(300))
    for params in {}, {"cv": 3}, {"missing": "surrogate", "max_competitors": 2}:
        assert_same_tree(named.fit(**params), case.fit(**params))
    assert named.fit(regularize_levels=False).tree_.feature[0] == 3


@pytest.mark.parametrize(
    "params",
    [{"class_weight": "balanced"}, {"priors": [0.1, 0.9]}, {"splitter": "random"}],
    ids=str,
)
def test_an_identifier_is_never_used(params):
    case = with_column(make("gini-2", seed=2, n_rows=500, columns="runs"), np.arange(500))
    assert case.fit(**params).feature_importances_[-1] == 0
    table = hb.stability(case.estimator(**params), case.X, case.y, n_trees=5)
    assert (table["feature"][-1], table["used"][-1]) == ("x3", 0)


@pytest.mark.parametrize("weights", [None, "real"])
@pytest.mark.parametrize("task", [*SINGLE_TASKS, "squared_error*3", "gini-3*2"])
def test_levels_of_noise_rarely_offer_a_split(task, weights):
    n_offered = 0
    for seed in range(40):
        case = make(task, seed, n_rows=600, columns="runs", weights=weights)
        levels = np.random.default_rng(seed + 99).integers(0, 150, 600)
        alone = with_column(case._replace(X=case.X[:, :0]), levels)
        n_offered += alone.fit(max_depth=1).get_n_leaves() > 1
    assert n_offered <= 4


@pytest.mark.parametrize("weights", [None, "real"])
@pytest.mark.parametrize("task", TASKS)
def test_levels_that_matter_keep_their_worth_and_report_their_real_gain(task, weights):
    case = make(task, seed=3, n_rows=3000, n_features=1, levels=100, weights=weights, missing=0.1)
    for params in {}, {"min_samples_leaf": 400}:
        model, plain = (case.fit(max_depth=2, regularize_levels=r, **params) for r in (True, False))
        assert model.tree_.splits.gain[0] > 0.95 * plain.tree_.splits.gain[0]
        for node in Fit(model, *case.data).nodes():
            check_statistics(node)
            if not node.is_leaf:
                check_allowed(node)


def test_the_subset_is_the_best_on_the_credibility_estimates():
    rng = np.random.default_rng(4)
    level = np.repeat(np.arange(60), rng.integers(1, 12, 60))
    y = rng.normal(size=60)[level] + rng.normal(size=len(level))
    n, residual = np.bincount(level), y - y.mean()
    means = np.bincount(level, residual) / n
    noise = np.mean(np.bincount(level, residual**2) / n)
    spread = (n @ means**2 - (59 + 2 * np.sqrt(118)) * noise) / (len(y) - n @ n / len(y))
    trust = n * spread / (n * spread + y.var())
    shrunk = trust * means + (1 - trust) * np.average(means, weights=trust)
    expected = hb.DecisionTreeRegressor(max_depth=1).fit(shrunk[level, None], shrunk[level])
    model = hb.DecisionTreeRegressor(max_depth=1, categorical_features=[0]).fit(level[:, None], y)
    assert_array_equal(model.apply(level[:, None]), expected.apply(shrunk[level, None]))
    plain = hb.best_split(level, y, categorical=True)
    assert len(plain.left_levels) != len(model.tree_.splits.levels(0)[0])


def test_only_levels_that_occur_and_have_weight_count_toward_the_twenty():
    y = np.arange(25.0)
    X = pd.DataFrame({"name": pd.Categorical(np.arange(25), categories=range(40))})
    assert hb.DecisionTreeRegressor().fit(X[:21], y[:21]).get_n_leaves() == 1
    assert hb.DecisionTreeRegressor().fit(X[:20], y[:20]).get_n_leaves() == 20
    assert hb.DecisionTreeRegressor().fit(X, y, y < 20).get_n_leaves() == 20


def test_a_column_of_many_levels_is_a_surrogate_only_if_it_knows_the_primary():
    rng = np.random.default_rng(5)
    x = rng.random(3000)
    X = pd.DataFrame({"x": x, "noise": rng.integers(0, 900, 3000), "zone": (x * 100).astype(int)})
    model = hb.DecisionTreeClassifier(
        max_depth=1, missing="surrogate", categorical_features=[1, 2], feature_costs={"zone": 9}
    ).fit(X, x > 0.505)
    splits = model.splits()
    assert splits["feature"].tolist() == ["x", "zone"]
    agrees = model.predict(X.assign(x=np.nan)) == (x > 0.505)
    assert_allclose(splits["agreement"][1], agrees.mean())


@pytest.mark.parametrize(("n_classes", "n_rows"), [(4, 300), (8, 20_000)])
def test_twenty_levels_are_searched_whole_where_that_is_affordable(n_classes, n_rows):
    rng = np.random.default_rng(6)
    x, y = rng.integers(0, 20, n_rows), rng.integers(0, n_classes, n_rows)
    counts = np.histogram2d(x, y, (20, n_classes))[0]
    left = (np.arange(1, 2**19)[:, None] >> np.arange(20) & 1) @ counts
    purity = [(s**2).sum(axis=1) / s.sum(axis=1) for s in (left, counts.sum(axis=0) - left)]
    best = np.max(purity[0] + purity[1]) - (counts.sum(axis=0) ** 2).sum() / n_rows
    assert hb.best_split(x, y, criterion="gini", categorical=True).gain == pytest.approx(best)
