"""Edits against fits: on the training rows, each must give what the builder gives by itself."""

import copy
import io
import pickle
from functools import cache

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from support.model_kinds import grades, mixed, plain, use_in_every_way

import hornbeam as hb

Classifier, Regressor = hb.DecisionTreeClassifier, hb.DecisionTreeRegressor
N = 240
WEIGHTS = np.random.RandomState(0).randint(0, 4, N) * 1.0
LOSSES = [[0, 1, 2], [3, 0, 1], [1, 5, 0]]
AS_IN_R = {"compat": "rpart", "missing": "surrogate", "min_samples_leaf": 5}


def declared(y):
    return pd.Series(pd.Categorical(np.where(y > np.median(y), "a", "b"), ["b", "a"]))


def follow_up(y):
    return np.c_[y + 1, np.arange(N) % 4 > 0]


def as_sparse(n_rows, seed=0):
    X, y = plain(n_rows, seed)
    return sparse.csr_array(np.where(X < 0.3, 0, X)), y


# The data, the targets made of its signal, the estimator, and the weights.
CASES = {
    "numbers": (plain, None, Regressor(), None),
    "sparse": (as_sparse, None, Regressor(min_weight_fraction_leaf=0.04), None),
    "frame": (mixed, None, Regressor(ccp_alpha=0.002, feature_costs={"size": 2}), WEIGHTS),
    "huge": (plain, lambda y: y * 1e200, Regressor(cp=0.003), WEIGHTS * 1e100),
    "outputs": (plain, lambda y: np.c_[y, -y * y], Regressor(min_impurity_decrease=0.1), None),
    "median": (mixed, None, Regressor(criterion="absolute_error"), None),
    "quantile": (plain, None, Regressor(criterion="quantile", quantile=0.8), WEIGHTS),
    "poisson": (plain, np.floor, Regressor(criterion="poisson"), None),
    "gamma": (plain, np.exp, Regressor(criterion="gamma", smoothing=10), WEIGHTS),
    "rate": (mixed, lambda y: np.c_[1 + WEIGHTS, y // 2], Regressor(criterion="rate"), None),
    "survival": (plain, follow_up, Regressor(criterion="survival"), None),
    "events": (
        plain,
        follow_up,
        Regressor(criterion="survival", min_events_leaf=12, missing="surrogate"),
        WEIGHTS,
    ),
    "random": (plain, None, Regressor(max_features=2, random_state=3), None),
    "rising": (plain, np.sin, Regressor(monotonic_cst=[1, -1, 0]), None),
    "classes": (mixed, grades, Classifier(criterion="entropy", smoothing=5), None),
    "costs": (plain, grades, Classifier(priors=[0.2, 0.3, 0.5], loss_matrix=LOSSES), None),
    "balanced": (plain, lambda y: y > 4, Classifier(class_weight="balanced"), WEIGHTS),
    "counts": (plain, grades, Classifier(weight_type="counts", min_samples_leaf=9), WEIGHTS),
    "labels": (plain, lambda y: np.c_[y // 2, y > 3].astype(int), Classifier(), None),
    "surrogates": (mixed, None, Regressor(missing="surrogate"), WEIGHTS),
    "r": (mixed, None, Regressor(**AS_IN_R), None),
    "r stays": (mixed, None, Regressor(**AS_IN_R | {"compat": {"usesurrogate": 0}}), None),
    "r rising": (
        plain,
        declared,
        Classifier(monotonic_cst=[1, 0, 0], priors=[0.3, 0.7], compat="rpart"),
        None,
    ),
}
each_case = pytest.mark.parametrize("case", CASES)


def rows_of(case, seed=0):
    data, target, _, weight = CASES[case]
    X, y = data(N, seed)
    return X, target(y) if target else y, weight


@cache
def fitted(case, max_depth=4):
    return copy.copy(CASES[case][2]).set_params(max_depth=max_depth).fit(*rows_of(case))


def assert_same_tree(found, expected, but=()):
    a, b = found.tree_, expected.tree_
    for name in ("children_right", "n_node_samples", "label"):
        assert_array_equal(getattr(a, name), getattr(b, name), name)
    assert_array_equal(a.missing_route[a.inner], b.missing_route[a.inner])
    for name in ("value", "observed", "totals", "impurity", "risk", "weighted_n_node_samples"):
        tiny = 1e-12 * np.abs(np.nan_to_num(getattr(b, name), posinf=0)).max(initial=0)
        assert_allclose(getattr(a, name), getattr(b, name), 1e-9, tiny, err_msg=name)
    for name in vars(b.splits).keys() - set(but):
        own, other = getattr(a.splits, name), getattr(b.splits, name)
        assert_allclose(own, other, 1e-8, 1e-12 * b.risk[0] * (name == "gain"), err_msg=name)
    if b.curves is not None:
        assert_array_equal(a.curves.steps, b.curves.steps)


def assert_is_ordinary(model, X):
    loaded = hb.load(io.BytesIO(_saved(model)))
    assert use_in_every_way(loaded, X[:9]) == use_in_every_way(
        pickle.loads(pickle.dumps(model)), X[:9]
    )
    if isinstance(model, Regressor):
        total = model.shap_values(X).sum(axis=1) + model.expected_value_
        assert_allclose(total, model.predict(X), 1e-9, 1e-9 * abs(total).max())


def _saved(model):
    model.save(file := io.BytesIO())
    return file.getvalue()


@each_case
def test_growing_what_was_snipped_gives_the_fit(case):
    model, (X, y, weight) = fitted(case), rows_of(case)
    tree = model.tree_
    for nodes in (0, np.flatnonzero(tree.depth == 2)):
        assert_same_tree(model.snip(nodes).grow(X, y, sample_weight=weight), model)
    assert_same_tree(model.snip(1).grow(X, y, 1, weight), model)


@each_case
def test_refreshing_on_the_training_rows_changes_nothing(case):
    model = fitted(case)
    # A surrogate fit's gains are those among the rows that have the feature.
    but = ["gain"] if model.missing == "surrogate" else []
    assert_same_tree(model.refresh(*rows_of(case)), model, but)


@pytest.mark.parametrize("case", [c for c in CASES if c != "random"])
def test_forcing_a_nodes_own_feature_gives_its_split(case):
    model, (X, y, weight) = fitted(case), rows_of(case)
    tree = model.tree_
    for node in tree.inner[:4].tolist():
        expected = model.snip([node + 1, tree.children_right[node]])
        found = model.split(node, tree.feature[node], X, y, sample_weight=weight)
        assert_same_tree(found, expected)
        best = model.candidates(node, X, y, weight)
        assert best["gain"][0] == pytest.approx(
            tree.absolute(tree.splits.gain[tree.split_start[node]])
        )


@pytest.mark.parametrize(
    "case", ["sparse", "huge", "quantile", "poisson", "events", "rising", "costs", "r stays"]
)
def test_four_edits_give_an_ordinary_model(case):
    (X, y, weight), (new, later, _) = rows_of(case), rows_of(case, seed=1)
    second = fitted(case).candidates(0, X, y, weight)["feature"][1]
    model = fitted(case).split(0, second, X, y, sample_weight=weight)
    model = model.grow(X, y, sample_weight=weight, max_depth=7)
    assert model.nodes()["feature"][0] == second
    few = slice(30)
    refreshed = model.refresh(new[few], later[few])
    assert_array_equal(refreshed.apply(X), model.apply(X))
    assert_array_equal(refreshed.tree_.n_node_samples, model.evaluate(new[few])["n"])
    assert_is_ordinary(refreshed, X)
    assert_is_ordinary(refreshed.grow(new[few], later[few], max_depth=9), X)


@pytest.mark.parametrize("case", [c for c in CASES if c != "random"])
def test_forcing_a_nodes_own_cut_gives_its_split_and_competitors(case):
    X, y, weight = rows_of(case)
    model = copy.copy(CASES[case][2]).set_params(max_depth=2, max_competitors=2).fit(X, y, weight)
    tree, features = model.tree_, model._model.schema.features
    for node in tree.inner.tolist():
        feature, cut = features[tree.feature[node]], tree.threshold[node]
        if feature.kind == "category":
            splits, k = tree.splits, tree.split_start[node]
            own = slice(*splits.level_start[k : k + 2])
            cut = [feature.levels[code] for code in splits.level_code[own][splits.level_left[own]]]
        elif feature.kind != "number":
            continue
        elif model.compat:
            cut = np.nextafter(cut, np.inf)
        expected = model.snip([node + 1, tree.children_right[node]])
        found = model.split(node, feature.name, X, y, cut, weight)
        # A given set also directs the levels that the node lacks.
        assert_same_tree(found, expected, but=("level_start", "level_code", "level_left"))


@pytest.mark.parametrize("case", ["frame", "median", "huge", "r"])
def test_each_candidate_is_the_split_on_its_feature(case):
    model, (X, y, weight) = fitted(case), rows_of(case)
    table = model.candidates(0, X, y, weight)
    for name, left, gain in zip(table["feature"], table["left"], table["gain"], strict=True):
        found = model.split(0, name, X, y, sample_weight=weight).splits()
        assert (found["left"][0], found["gain"][0]) == (left, pytest.approx(gain))
