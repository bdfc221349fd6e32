"""Hierarchical shrinkage, against its formula, imodels, and refits on the folds."""

import pickle
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
import sklearn.tree
from numpy.testing import assert_allclose, assert_array_equal
from support.engine_cases import TASKS, make

import hornbeam as hb


def by_the_formula(tree, strength):
    value = tree.value.copy()
    for node in range(1, tree.node_count):
        parent = tree.parent[node]
        n = int(tree.n_node_samples[parent])
        step = tree.value[node] - tree.value[parent]
        value[node] = value[parent] + step * float(Fraction(n, n + strength))
    return value


@pytest.mark.parametrize("weights", [None, "zeros"])
@pytest.mark.parametrize("task", TASKS)
def test_values_follow_the_formula(task, weights):
    case = make(task, 1, 200, weights=weights, missing=0.1, levels=4)
    plain, model = case.fit(), case.fit(smoothing=7)
    assert_allclose(model.tree_.value, by_the_formula(plain.tree_, 7), atol=1e-12)
    assert_array_equal(model.tree_.observed, plain.tree_.value)
    assert_array_equal(model.tree_.risk, plain.tree_.risk)
    assert (model.smoothing_, plain.smoothing_) == (7, 0)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("task", ["squared_error", "gini-3"])
def test_predictions_equal_those_of_imodels(task):
    imodels = pytest.importorskip("imodels")
    case = make(task, 0, 500, columns="float32", smooth=True)
    ours = case.fit(max_depth=3, smoothing=25)
    kind, method = ("Classifier", "predict_proba") if "-" in task else ("Regressor", "predict")
    tree = getattr(sklearn.tree, f"DecisionTree{kind}")(max_depth=3)
    theirs = getattr(imodels, f"HSTree{kind}")(tree, reg_param=25).fit(case.X, case.y)
    assert_allclose(getattr(ours, method)(case.X), getattr(theirs, method)(case.X))


def test_a_rare_class_is_never_impossible_and_labels_follow_the_probabilities():
    X = np.random.default_rng(0).random((2000, 3))
    y = np.random.default_rng(1).random(2000) < 0.03 + 0.2 * (X[:, 0] > 0.9)
    assert hb.DecisionTreeClassifier().fit(X, y).predict_proba(X).min() == 0
    for params in ({"smoothing": 1e-9}, {"smoothing": 30}, {"smoothing": "cv", "cv": 5}):
        model = hb.DecisionTreeClassifier(**params).fit(X, y)
        shares = model.predict_proba(X)
        assert shares.min() > 0
        assert_allclose(shares.sum(axis=1), 1)
        assert_array_equal(model.predict(X), shares[:, 1] > 0.5)


def test_labels_have_the_least_expected_loss_in_any_order_of_the_classes():
    case = make("gini-3", 0, 300, columns="continuous")
    y = pd.Categorical.from_codes(case.y, ["c", "a", "b"])
    loss = np.array([[0, 1, 4], [2, 0, 1], [1, 6, 0]])
    model = hb.DecisionTreeClassifier(loss_matrix=loss, compat="rpart", smoothing=20).fit(case.X, y)
    declared = model.predict_proba(case.X)[:, [2, 0, 1]]
    assert_array_equal(model.predict(case.X), y.categories[(declared @ loss).argmin(axis=1)])


def test_counts_are_rows_and_other_weights_have_no_unit():
    case = make("squared_error", 0, 100, weights="integer", smooth=True)
    copies = case.take(np.repeat(np.arange(100), case.weight.astype(int)))._replace(weight=None)
    counted = case.fit(smoothing=9, weight_type="counts")
    assert_allclose(counted.predict(case.X), copies.fit(smoothing=9).predict(case.X))
    scaled = case._replace(weight=case.weight * 1e200).fit(smoothing=9)
    assert_allclose(scaled.predict(case.X), case.fit(smoothing=9).predict(case.X))


@pytest.mark.parametrize("task", ["squared_error", "gini-2", "poisson", "rate", "absolute_error"])
def test_monotonic_constraints_hold_exactly(task):
    grid = np.random.default_rng(0).random((60, 1, 3)).repeat(80, axis=1)
    grid[:, :, 1] = np.linspace(0, 1, 80)
    for seed in range(8):
        case = make(task, seed, 400, columns="continuous", noise=2)
        model = case.fit(monotonic_cst=[0, 1, 0], smoothing=3.3**seed)
        fitted = model.tree_.value[model.apply(grid.reshape(-1, 3)), 0, -1].reshape(60, 80)
        assert (np.diff(fitted) >= 0).all()


def test_pruning_and_saving_keep_the_smoothing(tmp_path):
    case = make("entropy-3", 0, 300, columns="continuous")
    pruned = case.fit(smoothing=12).prune(cp=0.02)
    assert_allclose(pruned.tree_.value, case.fit(smoothing=12, cp=0.02).tree_.value)
    pruned.save(tmp_path / "model")
    for copy in (hb.load(tmp_path / "model"), pickle.loads(pickle.dumps(pruned))):
        assert copy.smoothing_ == 12
        assert_array_equal(copy.predict_proba(case.X), pruned.predict_proba(case.X))
        assert_array_equal(copy.tree_.observed, pruned.tree_.observed)


def test_held_out_errors_are_those_of_smoothed_refits():
    case = make("squared_error", 0, 240, columns="continuous", smooth=True)
    folds = np.arange(240) % 3
    predicted = np.empty(240)
    for k in range(3):
        predicted[folds == k] = case.take(folds != k).fit(smoothing=15).predict(case.X[folds == k])
    model = case.fit(smoothing=15, cv=folds, select=None)
    assert_allclose(hb.cv_predict(model, case.X, case.y, cp=0), predicted)
    error = np.mean((predicted - case.y) ** 2) / case.y.var()
    assert_allclose(model.cp_table()["cv_error"][-1], error)


@pytest.mark.parametrize("select", ["min", None])
@pytest.mark.parametrize(("task", "least"), [("squared_error", 0), ("entropy-3", 0.1)])
def test_cv_chooses_the_strength_and_size_of_least_error(task, least, select):
    case = make(task, 0, 400, columns="continuous", smooth=True)
    model = case.fit(smoothing="cv", cv=4, select=select)
    fits = [case.fit(smoothing=s, cv=4, select=select) for s in (least, 1, 3, 10, 30, 100, 300)]
    errors = [fit.cp_table()["cv_error"] for fit in fits]
    best = fits[np.argmin([error.min() if select else error[-1] for error in errors])]
    assert model.smoothing_ == best.smoothing_ > least
    assert_array_equal(model.tree_.value, best.tree_.value)
    assert_array_equal(model.cp_table()["cv_error"], best.cp_table()["cv_error"])
    assert_array_equal(*(hb.cv_predict(fit, case.X, case.y, cp=0.01) for fit in (model, best)))


def test_rpart_takes_it():
    case = make("squared_error", 0, 300, smooth=True)
    frame = pd.DataFrame(case.X, columns=list("abc")).assign(y=case.y)
    plain, model = hb.rpart("y ~ .", frame), hb.rpart("y ~ .", frame, smoothing=40)
    assert_allclose(model.tree_.value, by_the_formula(plain.tree_, 40))


@pytest.mark.parametrize("smoothing", [-1, np.nan, np.inf, "auto", None, [1], "cv"])
def test_bad_smoothing_is_refused(smoothing):
    with pytest.raises((ValueError, TypeError), match="smoothing"):
        make("squared_error").fit(smoothing=smoothing)


def test_cv_without_folds_is_refused_before_the_data_is_read():
    with pytest.raises(ValueError, match="smoothing='cv' needs folds"):
        hb.DecisionTreeRegressor(smoothing="cv").fit("no table", None)


def test_stability_takes_a_strength_that_cv_chooses():
    case = make("squared_error", 0, 100, smooth=True)
    model = case.fit(smoothing="cv", cv=3)
    same = case.fit(smoothing=model.smoothing_, cv=3)
    used = [hb.stability(fit, case.X, case.y, n_trees=4)["used"] for fit in (model, same)]
    assert_array_equal(*used)
