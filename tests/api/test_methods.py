"""Predictions, scores, residuals, pruning and folds, through the estimators."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import metrics
from sklearn.model_selection import KFold
from support.samples import assert_same_tree, classification, frame, regression

import hornbeam as hb

Regressor, Classifier = hb.DecisionTreeRegressor, hb.DecisionTreeClassifier
WEIGHT = np.random.default_rng(5).integers(0, 4, 200) / 2


@pytest.mark.parametrize("method", ["predict", "predict_proba", "apply", "decision_path"])
def test_use_before_fit(method):
    with pytest.raises(ValueError, match="not fitted yet; call fit"):
        getattr(Classifier(), method)([[0]])


def test_no_rows_give_no_predictions():
    X, y = classification()
    model = Classifier().fit(X, y)
    assert model.predict(X[:0]).shape == (0,) and model.predict_proba(X[:0]).shape == (0, 2)
    assert model.decision_path(X[:0]).shape == (0, model.tree_.node_count)
    with pytest.raises(ValueError, match="no rows"):
        model.score(X[:0], y[:0])


def test_results_belong_to_the_caller():
    X, y = classification()
    weight = WEIGHT.copy()
    model = Classifier(class_weight="balanced").fit(X, y, weight)
    before = model.predict_proba(X).copy()
    model.predict_proba(X)[:] = -1
    assert_array_equal(model.predict_proba(X), before)
    assert_array_equal(weight, WEIGHT)


def test_feature_names_follow_the_latest_fit():
    model = Regressor().fit(*frame())
    assert model.feature_names_in_.tolist() == ["colour", "age", "size"]
    assert not hasattr(model.fit(*regression()), "feature_names_in_")


def test_outputs_keep_their_own_types_of_label():
    X, y = classification(labels="abc")
    targets = pd.DataFrame({"letter": y, "number": (X[:, 2] > 0) * 10})
    model = Classifier().fit(X, targets)
    assert model.predict(X).tolist() == targets.to_numpy().tolist()
    assert [p.shape for p in model.predict_log_proba(X)] == [(200, 3), (200, 2)]
    assert model.score(X, targets) == 1


@pytest.mark.parametrize("scale", [1.0, 1e-200, 1e200])
def test_r_squared_in_any_unit(scale):
    X, y = regression()
    y = np.column_stack((y, X[:, 2], np.full(200, 0.125)))
    expected = metrics.r2_score(
        y, Regressor(max_depth=2).fit(X, y).predict(X), sample_weight=WEIGHT
    )
    model = Regressor(max_depth=2).fit(X, y * scale)
    assert model.score(X, y * scale, WEIGHT * scale) == pytest.approx(expected)


def test_accuracy_counts_an_unknown_label_as_wrong():
    X, y = classification()
    model = Classifier(max_depth=1).fit(X, y)
    y = np.where(X[:, 2] > 1, "maybe", y)
    expected = metrics.accuracy_score(y, model.predict(X), sample_weight=WEIGHT)
    assert model.score(X, y, WEIGHT) == pytest.approx(expected)
    with pytest.raises(ValueError, match="not in classes_"):
        model.residuals(X, y)
    with pytest.raises(ValueError, match="none of which"):
        model.score(X, np.zeros(200, int))
    with pytest.raises(ValueError, match="y has 2 columns"):
        model.score(X, np.column_stack((y, y)))


def test_class_residuals():
    X, y = classification()
    model = Classifier(max_depth=1).fit(X, y)
    share = model.predict_proba(X)[np.arange(200), (y == "yes") * 1]
    assert_array_equal(model.residuals(X, y), model.predict(X) != y)
    assert_allclose(model.residuals(X, y, "pearson"), 1 / share - 1)
    deviance = 2 * metrics.log_loss(y, model.predict_proba(X))
    assert model.residuals(X, y, "deviance").mean() == pytest.approx(deviance)
    with pytest.raises(ValueError, match="type"):
        model.residuals(X, y, "working")


def test_rate_residuals_and_score():
    X, y = regression()
    random = np.random.default_rng(0)
    exposure = random.uniform(0.5, 3, 200)
    events = random.poisson(exposure * np.exp(y / 3))
    y = np.column_stack((exposure, events))
    model = Regressor(criterion="rate", max_depth=2).fit(X, y)
    expected = model.predict(X) * exposure
    assert_allclose(model.residuals(X, y), events - expected)
    assert_allclose(model.residuals(X, y, "pearson"), (events - expected) / np.sqrt(expected))
    deviance = metrics.mean_poisson_deviance(events, expected)
    assert np.mean(model.residuals(X, y, "deviance") ** 2) == pytest.approx(deviance)
    share = metrics.d2_tweedie_score(
        events / exposure, model.predict(X), sample_weight=exposure * WEIGHT, power=1
    )
    assert model.score(X, y, WEIGHT) == pytest.approx(share)


def test_survival_residuals_use_the_time_scale_of_the_fit():
    X, y = regression()
    y = np.column_stack((np.random.default_rng(0).exponential(np.exp(-y / 2)), X[:, 3] < 1))
    model = Regressor(criterion="survival", max_depth=2, shrink=0).fit(X, y)
    residuals = model.residuals(X, y)
    assert_allclose(np.bincount(model.apply(X), residuals), 0, atol=1e-9)
    assert_allclose(model.residuals(X[:9], y[:9]), residuals[:9])


def test_prune_equals_a_refit_and_leaves_the_original():
    X, y = regression()
    model = Regressor().fit(X, y)
    assert_same_tree(model.prune(cp=0.01), Regressor(cp=0.01).fit(X, y))
    assert model.prune(n_leaves=2).get_n_leaves() == 2
    assert model.prune(cp=np.inf).get_n_leaves() == model.prune(n_leaves=1).get_n_leaves() == 1
    assert model.get_n_leaves() == model.prune(n_leaves=10**30).get_n_leaves() == 200
    assert Regressor().fit(X, np.ones(200)).prune(alpha=1).get_n_leaves() == 1


@pytest.mark.parametrize("rule", ["1se", "min"])
def test_prune_by_rule_equals_selection(rule):
    X, y = regression()
    whole = Regressor(cv=5, select=None).fit(X, y)
    assert_same_tree(whole.prune(rule=rule), Regressor(cv=5, select=rule).fit(X, y))
    assert whole.prune(rule=rule).get_n_leaves() < whole.get_n_leaves() == 200


@pytest.mark.parametrize("scale", [1e-300, 1e300])
def test_alphas_beyond_float64_are_refused(scale):
    X, y = regression()
    with pytest.raises(ValueError, match="use cp"):
        Regressor().cost_complexity_pruning_path(X, y * scale)


def test_snip():
    X, y = regression()
    model = Regressor(max_depth=3).fit(X, y)
    children = [1, model.tree_.children_right[0]]
    assert_same_tree(model.snip(children), Regressor(max_depth=1).fit(X, y))
    assert_same_tree(model.snip(r_nodes=[4, 5, 6, 7]), Regressor(max_depth=2).fit(X, y))
    assert_same_tree(model.snip([]), model)
    assert model.snip(0).get_n_leaves() == 1


def test_r_node_2_is_the_side_of_lower_mean_under_compat():
    X, y = regression()
    model = Regressor(max_depth=2, compat="rpart").fit(X, -y).snip(r_nodes=2)
    assert len(np.unique(model.predict(X[X[:, 0] > 0.1]))) == 1
    assert model.get_n_leaves() == 3


@pytest.mark.parametrize(
    ("method", "arguments", "message"),
    [
        ("prune", {}, "exactly one"),
        ("prune", {"cp": 0.1, "alpha": 0.1}, "cp and alpha"),
        ("prune", {"cp": -1}, "cp"),
        ("prune", {"alpha": np.nan}, "alpha"),
        ("prune", {"n_leaves": 0}, "n_leaves"),
        ("prune", {"rule": "best"}, "rule"),
        ("prune", {"rule": "1se"}, "fit with cv"),
        ("snip", {}, "exactly one"),
        ("snip", {"nodes": [3]}, r"\[0, 2\]"),
        ("snip", {"nodes": -1}, "nodes"),
        ("snip", {"nodes": [0.5]}, "nodes"),
        ("snip", {"r_nodes": [4]}, "r_nodes"),
    ],
)
def test_bad_pruning_arguments(method, arguments, message):
    with pytest.raises(ValueError, match=message):
        getattr(Regressor(max_depth=1).fit(*regression()), method)(**arguments)


def cv_error(X, y, **params):
    return Regressor(max_depth=3, **params).fit(X, y).cp_table()["cv_error"]


def test_every_form_of_cv_gives_the_same_folds():
    X, y = regression()
    labels = np.arange(200) // 50
    forms = [
        labels - 7,
        pd.Series(list("dcba")).repeat(50),
        (labels / 2).tolist(),
        KFold(4),
        KFold(4).split(X),
        [(np.flatnonzero(labels != k).tolist(), labels == k) for k in range(4)],
    ]
    for cv in forms:
        assert_allclose(cv_error(X, y, cv=cv), cv_error(X, y, cv=labels))


def test_random_folds_repeat_by_default_and_follow_the_seed():
    X, y = regression()
    assert_array_equal(cv_error(X, y, cv=5), cv_error(X, y, cv=5))
    assert not np.allclose(cv_error(X, y, cv=5), cv_error(X, y, cv=5, random_state=1))


def test_more_folds_than_rows_leave_one_out():
    X, y = regression(8)
    assert_allclose(cv_error(X, y, cv=10**30), cv_error(X, y, cv=np.arange(8)))
    assert Regressor(cv=10).fit([[1]], [2]).predict([[0]]) == 2


def test_a_spent_generator_of_folds_is_reported():
    X, y = regression()
    model = Regressor(cv=KFold(4).split(X)).fit(X, y)
    with pytest.raises(ValueError, match="make it a list"):
        model.fit(X, y)
