"""What the folds hold out, and what they measure."""

import tracemalloc

import numpy as np
import pytest
import sklearn
from numpy.testing import assert_allclose
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, cross_validate
from support.engine_cases import make
from support.oracle import assert_same_tree

import hornbeam as hb


def test_a_rare_class_keeps_its_split():
    rng = np.random.default_rng(0)
    x = rng.random((10_000, 1))
    y = rng.random(10_000) < np.where(x[:, 0] > 0.73, 0.115, 0.03)
    assert hb.DecisionTreeClassifier(cv=10).fit(x, y).tree_.threshold[0] == pytest.approx(
        0.73, 0.02
    )


@pytest.mark.parametrize(
    "params",
    [
        {},
        {"loss_matrix": [[0, 1], [15, 0]]},
        {"priors": [0.9, 0.1], "loss_matrix": [[0, 2], [1, 0]]},
        {"class_weight": {0: 1, 1: 4}},
        {"monotonic_cst": [0, 1, 0]},
    ],
    ids=str,
)
@pytest.mark.parametrize("prune_by", ["impurity", "error"])
@pytest.mark.parametrize("task", ["gini-2", "entropy-2"])
def test_a_fold_scored_on_its_own_rows_has_the_risk_that_is_pruned(task, prune_by, params):
    case = make(task, seed=1, n_rows=2000, columns="runs", weights="real", noise=2)
    own = [(np.arange(2000),) * 2]
    model = case.fit(cv=own, prune_by=prune_by, max_depth=4, min_samples_leaf=60, **params)
    assert_allclose(model.cp_table()["cv_error"], model.cp_table()["rel_error"], 1e-9)


@pytest.mark.parametrize("criterion", ["squared_error", "absolute_error", "poisson"])
def test_the_risk_of_a_monotone_tree_is_that_of_its_clipped_values(criterion):
    n_clipped = 0
    for seed in range(10):
        case = make(criterion, seed, n_rows=300, columns="continuous", smooth=True)
        model = case.fit(monotonic_cst=[0, 1, 0], cv=[(np.arange(300),) * 2], select=None, cp=0.003)
        table = model.cp_table()
        assert_allclose(table["cv_error"], table["rel_error"], 1e-9)
        leaves = model.tree_.is_leaf
        unclipped = model.tree_.impurity[leaves] @ model.tree_.n_node_samples[leaves]
        n_clipped += unclipped < 0.999 * model.tree_.risk[leaves].sum()
    assert n_clipped


def test_small_errors_survive_a_split_that_explains_nearly_everything():
    rng = np.random.default_rng(2)
    X = np.column_stack([rng.integers(0, 2, 2000), rng.normal(size=2000)])
    y = 1e9 * X[:, 0] + np.sin(2 * X[:, 1]) + rng.normal(0, 0.5, 2000)
    model = hb.DecisionTreeRegressor(cv=10, select=None, max_depth=5).fit(X, y)
    errors = (hb.cv_predict(model, X, y) - y[:, None]) ** 2 / (y.var() * 2000)
    assert_allclose(model.cp_table()["cv_error"], errors.sum(axis=0), 1e-5)
    assert_allclose(model.cp_table()["cv_std"], errors.std(axis=0) * 2000**0.5, 1e-5)


def patients():
    """Each patient has several rows, and nothing about one patient tells about another."""
    rng = np.random.default_rng(3)
    groups = np.repeat(np.arange(150), rng.integers(2, 9, 150))
    return rng.random((150, 3))[groups], rng.normal(size=150)[groups], groups


@pytest.mark.parametrize("as_text", [False, True])
def test_a_number_of_folds_keeps_each_group_together(as_text):
    X, y, groups = patients()
    groups = [f"p{group}" for group in groups] if as_text else groups
    model = hb.DecisionTreeRegressor(cv=5, select=None)
    assert model.fit(X, y).cp_table()["cv_error"][-1] < 0.3
    assert model.fit(X, y, groups=groups).cp_table()["cv_error"].min() > 0.9
    assert not (hb.cv_predict(model, X, y, cp=0, groups=groups) == y).any()


def test_a_splitter_is_given_the_groups():
    X, y, groups = patients()
    by_pairs = hb.DecisionTreeRegressor(cv=list(GroupKFold(4).split(X, y, groups))).fit(X, y)
    model = hb.DecisionTreeRegressor(cv=GroupKFold(4)).fit(X, y, groups=groups)
    assert_allclose(model.cp_table()["cv_error"], by_pairs.cp_table()["cv_error"])


@pytest.mark.parametrize("cv", [4, GroupKFold(4), KFold(4), None], ids=str)
def test_routed_groups_reach_the_folds_that_can_use_them(cv):
    X, y, groups = patients()
    model, own = hb.DecisionTreeRegressor(cv=cv), None if isinstance(cv, KFold) else groups
    with sklearn.config_context(enable_metadata_routing=True):
        search = GridSearchCV(model, {"max_depth": [9]}, cv=GroupKFold(3)).fit(X, y, groups=groups)
        cross_validate(
            model, X, y, cv=GroupKFold(3), params={"groups": groups}, error_score="raise"
        )
    assert_same_tree(search.best_estimator_, model.set_params(max_depth=9).fit(X, y, groups=own))


@pytest.mark.parametrize(
    ("cv", "groups"), [(2, [1, 2]), (2, [1, 1, 1]), (2, [1, None, 2]), ([0, 1, 1], [1, 2, 3])]
)
def test_unusable_groups_are_refused(cv, groups):
    with pytest.raises(ValueError, match="groups"):
        hb.DecisionTreeRegressor(cv=cv).fit([[0], [1], [2]], [0, 1, 2], groups=groups)


def test_each_bootstrap_tree_draws_its_own_features():
    X = np.random.default_rng(4).random((200, 6))
    model = hb.DecisionTreeRegressor(max_features=1, max_depth=1, random_state=0)
    assert hb.stability(model, X, X.sum(axis=1), n_trees=120)["at_root"].max() < 0.3


def test_importance_does_not_depend_on_position():
    rng = np.random.default_rng(5)
    fits = (
        hb.DecisionTreeClassifier().fit(rng.random((500, 8)), rng.integers(0, 2, 500))
        for _ in range(150)
    )
    assert_allclose(np.mean([fit.feature_importances_ for fit in fits], axis=0), 1 / 8, atol=0.012)


def test_cv_predict_takes_little_more_memory_than_its_result():
    rng = np.random.default_rng(6)
    X, y = rng.normal(size=(3000, 5)), rng.integers(0, 100, 3000)
    tracemalloc.start()
    result = hb.cv_predict(hb.DecisionTreeClassifier(n_jobs=1), X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < result.nbytes + 40e6


def test_cv_predict_refuses_a_default_that_would_fill_the_memory():
    rng = np.random.default_rng(7)
    X, y = rng.random((40_000, 2)), rng.random(40_000)
    with pytest.raises(ValueError, match="cp="):
        hb.cv_predict(hb.DecisionTreeRegressor(), X, y)
