"""The search for a whole tree, against all trees, the greedy tree, and patterns that fool CART."""

import itertools
from functools import cache
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_wine
from support.engine_cases import TASKS, make
from support.oracle import assert_same_tree
from support.oracle_criteria import CRITERIA

import hornbeam as hb
from hornbeam._fit.lookahead import effort, replay
from hornbeam._fit.lookahead.plans import Goal

Classifier, Regressor = hb.DecisionTreeClassifier, hb.DecisionTreeRegressor
AHEAD = {"splitter": "lookahead"}


def cost_of(model, cp=0.0):
    tree = model.tree_
    return tree.risk[tree.is_leaf].sum() / tree.risk[0] + cp * tree.n_leaves


def least_cost(case, risk_of, max_depth, max_leaf_nodes=99, cp=0.0, min_samples_leaf=1):
    """Try every tree, with each subset of levels and the missing rows on either side."""
    X, everyone = np.asarray(case.X, float), tuple(range(len(case.y)))
    sides = []
    for j, x in enumerate(X.T):
        values = np.unique(x[x == x])
        if j in case.params.get("categorical_features", ()):
            marks = itertools.product([False, True], repeat=len(values))
            lefts = [np.isin(x, values[list(mark)]) for mark in marks]
        else:
            lefts = [x <= value for value in values]
        sides += lefts + [left | np.isnan(x) for left in lefts]
    sides = np.unique(sides, axis=0)
    risk = cache(lambda rows: float(risk_of(list(rows))))

    @cache
    def by_leaves(rows, depth):
        best, index = {1: risk(rows) / risk(everyone) + cp}, np.array(rows)
        for left in sides[:, index] if depth else []:
            if min_samples_leaf <= left.sum() <= len(rows) - min_samples_leaf:
                parts = [by_leaves(tuple(index[part]), depth - 1) for part in (left, ~left)]
                for (a, x), (b, y) in itertools.product(*(part.items() for part in parts)):
                    best[a + b] = min(best.get(a + b, np.inf), x + y)
        return best

    return min(cost for n, cost in by_leaves(everyone, max_depth).items() if n <= max_leaf_nodes)


LIMITS = [
    {"max_depth": 2},
    {"max_depth": 3, "max_leaf_nodes": 5},
    {"max_depth": 3, "cp": 0.03, "min_samples_leaf": 3},
]


@pytest.mark.parametrize(
    "task", ["squared_error", "gini-2", "entropy-3", "rate", "gamma", "absolute_error", "error"]
)
def test_small_trees_are_never_better_than_the_best_and_nearly_always_as_good(task):
    n_optimal = n_greedy_optimal = 0
    for seed, limits in enumerate(LIMITS * 2):
        options = [{}, {"weights": "real", "missing": 0.15}][seed % 2]
        case = make("gini-3" if task == "error" else task, seed, 30, 2, levels=3, **options)
        weight = np.ones(30) if case.weight is None else case.weight

        def risk_of(rows, case=case, weight=weight):
            if task == "error":
                return weight[rows].sum() - np.bincount(case.y[rows], weight[rows]).max()
            return CRITERIA[case.params["criterion"]](case.y[rows], weight[rows]).risk

        params = limits | ({"prune_by": "error"} if task == "error" else {})
        found, greedy = (cost_of(case.fit(**params, **s), limits.get("cp", 0)) for s in (AHEAD, {}))
        best = least_cost(case, risk_of, **limits)
        assert best - 1e-9 <= found <= greedy + 1e-9
        n_optimal += found < best + 1e-9
        n_greedy_optimal += greedy < best + 1e-9
    assert n_optimal >= max(5, n_greedy_optimal)


@pytest.mark.parametrize("task", ["gini-2", "entropy-4"])
@pytest.mark.parametrize("columns", ["continuous", "runs", "mostly-zero"])
def test_a_stump_makes_the_fewest_errors(task, columns):
    for seed, weights in enumerate([None, "real", "wide"]):
        case = make(task, seed, 500, 2, columns=columns, weights=weights, missing=0.1, noise=3)
        by_class = np.eye(4)[case.y] * (1 if weights is None else case.weight[:, None])
        fewest = np.inf
        for x in case.X.T:
            for left in (x <= x[:, None], ~(x > x[:, None])):
                right = sum((side @ by_class).max(axis=1) for side in (left, ~left))
                fewest = min(fewest, by_class.sum() - right.max())
        tree = case.fit(max_depth=1, prune_by="error", **AHEAD).tree_
        assert_allclose(tree.risk[tree.is_leaf].sum(), fewest)


OPTIONS = [
    {"max_depth": 3, "min_samples_leaf": 15},
    {"max_leaf_nodes": 6, "min_weight_fraction_leaf": 0.08},
    {"cp": 0.02, "missing": "surrogate", "max_competitors": 2},
    {"max_depth": 3, "min_impurity_decrease": 0.004, "min_samples_split": 40},
]


@pytest.mark.parametrize(("seed", "task"), list(enumerate(TASKS)))
def test_any_tree_keeps_its_limits_and_costs_no_more_than_the_greedy_one(seed, task):
    params = OPTIONS[seed % 4]
    weights = [None, "zeros", "real"][seed % 3]
    case = make(task, seed, 200, columns="runs", weights=weights, missing=0.1, levels=5)
    model, cp = case.fit(**params, **AHEAD), params.get("cp", 0)
    assert cost_of(model, cp) <= cost_of(case.fit(**params), cp) + 1e-9
    tree, weight = model.tree_, np.ones(200) if weights is None else case.weight
    arrived = np.bincount(model.apply(case.X), weight, tree.node_count)
    assert_allclose(arrived[tree.is_leaf], tree.weighted_n_node_samples[tree.is_leaf])
    assert tree.max_depth <= params.get("max_depth", 99)
    assert tree.n_leaves <= params.get("max_leaf_nodes", 99)
    assert tree.n_node_samples.min() >= params.get("min_samples_leaf", 1)
    assert tree.n_node_samples[tree.inner].min() >= params.get("min_samples_split", 2)
    assert arrived[tree.is_leaf].min() >= params.get("min_weight_fraction_leaf", 0) * weight.sum()
    gains = tree.splits.gain[tree.split_start[tree.inner]]
    assert gains.min() >= params.get("min_impurity_decrease", 0) * weight.sum()
    if "missing" not in params:
        drops = tree.risk - tree.risk[tree.children_left] - tree.risk[tree.children_right]
        assert_allclose(gains, drops[tree.inner], atol=1e-9)


def board(n_rows, n_squares, n_features=8, seed=0):
    X = np.random.default_rng(seed).random((n_rows, n_features))
    return X, ((X[:, 2] * n_squares).astype(int) + (X[:, 5] * n_squares).astype(int)) % 2


@pytest.mark.parametrize(
    ("n_squares", "params"),
    [
        (2, {"max_depth": 2}),
        (2, {"max_leaf_nodes": 4}),
        (2, {"cp": 0.05}),
        (2, {"cv": 2}),
        (3, {"max_leaf_nodes": 9}),
        (4, {"max_depth": 4}),
        (4, {"cp": 0.01}),
    ],
    ids=str,
)
def test_it_finds_a_checkerboard_among_noise(n_squares, params):
    X, y = board(1000, n_squares)
    model = Classifier(**params, **AHEAD).fit(X, y)
    assert (model.score(X, y), model.get_n_leaves()) == (1, n_squares**2)
    assert cost_of(Classifier(**params).fit(X, y), 0.01) > cost_of(model, 0.01)


def test_it_finds_an_interaction_of_categories():
    a, b, c = np.random.default_rng(0).integers(0, 6, (3, 1500))
    frame = pd.DataFrame({"a": a, "b": b, "c": c}).astype("category")
    y = np.isin(a, [0, 3, 4]) ^ np.isin(b, [1, 2, 4])
    assert Classifier(max_depth=2, **AHEAD).fit(frame, y).score(frame, y) == 1


def test_a_large_node_is_explored_on_a_sample_and_cut_on_all_rows(monkeypatch):
    for module in (effort, replay):
        monkeypatch.setattr(module, "MAX_CELLS", 4000)
    X, y = board(8000, 2)
    y ^= X[:, 0] > 0.7
    assert Classifier(max_depth=3, **AHEAD).fit(X, y).score(X, y) == 1


@pytest.mark.parametrize(
    "model",
    [
        Classifier(class_weight="balanced"),
        Classifier(criterion="entropy"),
        Regressor(criterion="poisson"),
    ],
    ids=["balanced", "entropy", "poisson"],
)
def test_a_sample_keeps_rare_classes_and_events(model, monkeypatch):
    for module in (effort, replay):
        monkeypatch.setattr(module, "MAX_CELLS", 8000)
    X, y = board(20_000, 2)
    for seed in range(3):
        rare = y * (np.random.default_rng(seed).random(20_000) < 0.005)
        tree = model.set_params(max_depth=2, **AHEAD).fit(X, rare).tree_
        assert set(tree.feature) == {-2, 2, 5}


def test_the_unit_of_the_weights_settles_no_tie():
    X, y = load_wine(return_X_y=True)
    X, weight = X[:, :8], 1 + np.arange(len(y)) % 3
    model = Classifier(max_leaf_nodes=6, prune_by="error", **AHEAD)
    first, *others = (model.fit(X, y, weight * unit).apply(X) for unit in (1, 0.1, 3.7e5))
    assert_array_equal(others, [first, first])


@pytest.mark.parametrize("splits", [[], ["any"]], ids=["leaf", "split"])
def test_a_plan_does_not_pay_by_rounding(splits):
    plan = SimpleNamespace(curve=np.array([0.3]), splits=splits)
    assert not Goal(0.0, np.zeros(1), False).pays(plan, SimpleNamespace(risk=0.1 + 0.2))


def test_a_pruning_path_has_the_size_that_cp_finds():
    X, y = board(300, 2, 6)
    y ^= np.random.default_rng(1).random(300) < 0.1
    model = Classifier(cp=0.05, **AHEAD)
    path, tree = model.cost_complexity_pruning_path(X, y), model.fit(X, y).tree_
    risk = path.impurities[np.searchsorted(path.ccp_alphas, 0.05 * tree.impurity[0]) - 1]
    assert_allclose(risk, cost_of(model) * tree.impurity[0])


def test_rpart_takes_it():
    X, y = board(600, 2)
    frame = pd.DataFrame(X).add_prefix("x").assign(y=np.where(y, "a", "b"))
    frame.loc[::9, "x0"] = np.nan
    model = hb.rpart("y ~ .", frame, xval=2, **AHEAD)
    assert (model.get_n_leaves(), model.score(frame, frame["y"])) == (4, 1)
    assert model.cp_table()["cv_error"][-1] < 0.1
    assert len(model.splits()["feature"]) >= 3 * 5


def test_losses_and_monotonic_constraints_hold():
    case = make("gini-3", 0, 300, columns="continuous")
    loss = np.array([[0, 1, 5], [1, 0, 1], [2, 3, 0]])
    fits = [case.fit(max_depth=2, loss_matrix=loss, prune_by="error", **s) for s in (AHEAD, {})]
    ours, greedy = (loss[case.y, fit.predict(case.X)].sum() for fit in fits)
    assert ours < greedy
    case = make("squared_error", 1, 300, columns="continuous", noise=1)
    model = case.fit(max_leaf_nodes=8, monotonic_cst=[-1, 1, 0], **AHEAD)
    for step in ([-0.1, 0, 0], [0, 0.1, 0]):
        assert (model.predict(case.X + step) >= model.predict(case.X)).all()


def test_an_identifier_is_not_sought_out():
    X, y = board(800, 2, 6)
    y ^= np.random.default_rng(1).random(800) < 0.2
    frame = pd.DataFrame(X).add_prefix("x")
    frame["shop"] = pd.Categorical(np.random.default_rng(2).integers(0, 200, 800))
    assert set(Classifier(max_leaf_nodes=4, **AHEAD).fit(frame, y).tree_.feature) == {-2, 2, 5}


def test_the_tree_does_not_depend_on_threads():
    case = make("entropy-3", 0, 4000, 5, columns="continuous", missing=0.1, levels=6)
    assert_same_tree(*(case.fit(max_leaf_nodes=5, n_jobs=n, **AHEAD) for n in (1, 3)))


@pytest.mark.parametrize("params", [{}, {"max_depth": 2}], ids=str)
def test_no_fold_sees_its_own_rows(params):
    random = np.random.default_rng(0)
    X, y, folds = random.random((240, 3)), random.normal(size=240), np.arange(240) % 3
    model = Regressor(cv=folds, select=None, **params, **AHEAD)
    table = model.fit(X, y).cp_table()
    assert table["rel_error"][-1] < 0.9
    assert table["cv_error"].min() > 0.97
    changed = np.where(folds == 0, 5 * X[:, 0], y)
    before, after = (hb.cv_predict(model, X, target, cp=0) for target in (y, changed))
    assert_array_equal(before[folds == 0], after[folds == 0])


@pytest.mark.parametrize(
    ("params", "named"),
    [
        ({}, "max_depth"),
        ({"max_depth": 2, "max_features": 1}, "max_features"),
        ({"max_depth": 2, "feature_costs": [1, 2, 3]}, "feature_costs"),
        ({"max_leaf_nodes": 5000}, "at most 1024"),
    ],
)
def test_what_it_cannot_do_is_refused_by_name(params, named):
    with pytest.raises(ValueError, match=f"lookahead.*{named}|{named}.*lookahead"):
        make("squared_error").fit(**params, **AHEAD)
