"""What each parameter accepts, and that it reaches the fit."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support.samples import assert_same_tree, classification, frame, regression

import hornbeam as hb

Regressor, Classifier = hb.DecisionTreeRegressor, hb.DecisionTreeClassifier

BAD = {
    "criterion": ["mse", None, ["gini"]],
    "splitter": ["worst", 1],
    "max_depth": [0, -1, 2.0, "3", True],
    "min_samples_split": [1, 0.0, 1.5, None, np.nan],
    "min_samples_leaf": [0, 1.0, -0.1, "1"],
    "min_weight_fraction_leaf": [-0.1, 0.6, np.nan],
    "max_features": [0, 1.5, "auto", np.nan, [1]],
    "random_state": [-1, 2**32, "seed", 1.5],
    "max_leaf_nodes": [1, 2.5],
    "min_impurity_decrease": [-1, np.nan, None],
    "ccp_alpha": [-0.1, np.nan, "0", 10**400],
    "cp": [-0.1, np.nan, None],
    "monotonic_cst": [[1], [2, 0, 0, 0], {"z": 1}, "up", 1, [[1, 0, 0, 0]]],
    "feature_costs": [[1, 1], [0, 1, 1, 1], [np.inf, 1, 1, 1], [1e-320] * 4, {"z": 2}],
    "select": ["best", 1],
    "missing": ["drop", None],
    "max_surrogates": [-1, 1.5],
    "max_competitors": [-1, None],
    "categorical_features": ["all", [9]],
    "n_jobs": [0, 1.5, "2"],
    "verbose": ["yes", None],
    "compat": ["R", True, {"xval": 3}],
    "cv": [
        *(0, 1, -2, 2.5, True, "10", [], np.array(3), [0, 1], [0] * 40, [0, 1, None, 1] * 10),
        pd.DataFrame({"a": [0, 1] * 20, "b": 0}),
        *([([0], [40])], [([-1], [2])], [([], [2])], [([0.5], [2])], [([0], [1], [2])]),
    ],
}
CASES = [
    *(
        (kind, n, v)
        for kind in (Regressor, Classifier)
        for n, values in BAD.items()
        for v in values
    ),
    *((Regressor, "shrink", v) for v in (-1, np.nan, np.inf)),
    (Classifier, "prune_by", "loss"),
    *(
        (Classifier, "class_weight", v)
        for v in ("even", [1, 2], {0: -1}, {0: np.nan}, {0: 0, 1: 0}, {"0": 2}, [{}, {}])
    ),
    *(
        (Classifier, "priors", v)
        for v in ([1.0], [0.5, 0.6], [1.5, -0.5], [1, 0], {2: 1.0}, {0: 0.5}, "even")
    ),
    *(
        (Classifier, "loss_matrix", v)
        for v in (
            [0, 1, 1, 0],
            [[1, 1], [1, 0]],
            [[0, -1], [1, 0]],
            [[0, 1e308], [1, 0]],
            [[0, 0], [1, 0]],
            [[0], [1, 0]],
        )
    ),
]


@pytest.mark.parametrize(("kind", "name", "value"), CASES, ids=lambda v: str(v)[-24:])
def test_a_bad_parameter_is_named_and_leaves_the_earlier_fit(kind, name, value):
    X, y = classification(40, labels=(0, 1))
    model = kind().fit(X, y)
    tree = model.tree_
    with pytest.raises(ValueError, match=name):
        model.set_params(**{name: value}).fit(X[:, ::-1], y)
    assert model.tree_ is tree


@pytest.mark.parametrize("key", ["usesurrogate", "surrogatestyle", "method"])
def test_a_bad_compat_setting_is_named(key):
    with pytest.raises(ValueError, match=key):
        Regressor(compat={key: 3}).fit(*regression(20))


@pytest.mark.parametrize(
    ("params", "n_outputs", "message"),
    [
        ({"priors": [0.5, 0.5]}, 2, "priors needs a single output"),
        ({"loss_matrix": [[0, 1], [1, 0]]}, 2, "loss_matrix needs a single output"),
        ({"monotonic_cst": {"age": 1}}, 2, "multiple outputs"),
        ({"monotonic_cst": {"colour": 1}}, 1, "'colour', whose levels have no order"),
        ({"priors": [0.5, 0.5], "class_weight": "balanced"}, 1, "cancel class_weight"),
    ],
)
def test_combinations_without_meaning_are_refused(params, n_outputs, message):
    X, y = frame()
    with pytest.raises(ValueError, match=message):
        Classifier(**params).fit(X, np.tile(y[:, None] > 1, n_outputs))


def test_an_interrupted_fit_leaves_the_earlier_one():
    class Interrupted:
        def split(self, X, y):
            raise KeyboardInterrupt

    X, y = classification()
    model = Classifier().fit(X, y)
    with pytest.raises(KeyboardInterrupt):
        model.set_params(cv=Interrupted()).fit(X[:, :2], y == "no")
    assert model.n_features_in_ == 4
    assert_array_equal(model.predict(X), y)


def test_numpy_scalars_and_huge_limits():
    X, y = regression()
    odd = Regressor(
        max_depth=np.int8(3),
        min_samples_leaf=np.uint64(5),
        cp=np.float32(0),
        max_leaf_nodes=10**30,
        max_features=10**30,
        max_surrogates=10**30,
        max_competitors=10**30,
        n_jobs=np.int64(-1),
    )
    assert_same_tree(odd.fit(X, y), Regressor(max_depth=3, min_samples_leaf=5).fit(X, y))
    for name in ("min_samples_leaf", "min_samples_split", "cp", "ccp_alpha"):
        assert Regressor(**{name: 10**30}).fit(X, y).get_n_leaves() == 1


@pytest.mark.parametrize(
    ("kind", "params"),
    [
        (Regressor, {"min_samples_leaf": 0.1, "min_samples_split": 0.3}),
        (Regressor, {"cv": 5, "min_samples_leaf": 5}),
        (Classifier, {"class_weight": "balanced", "max_depth": 3}),
        (Classifier, {"priors": [0.2, 0.8], "max_depth": 3}),
    ],
)
def test_rows_of_zero_weight_change_nothing(kind, params):
    X, y = classification(labels=(0, 1))
    kept = np.random.default_rng(0).random(len(y)) < 0.6
    weighted = kind(**params).fit(X, y, kept.astype(float))
    assert_same_tree(weighted, kind(**params).fit(X[kept], y[kept]))


def test_costs_and_constraints_by_name_equal_those_by_position():
    X, y = frame()
    by_name = Regressor(feature_costs=pd.Series({"colour": 50}), monotonic_cst={"age": -1})
    by_position = Regressor(feature_costs=[50, 1, 1], monotonic_cst=[0, -1, 0])
    assert_same_tree(by_name.fit(X, y), by_position.fit(X, y))
    older = by_name.predict(X.assign(age=X["age"] + 1))
    assert (older <= by_name.predict(X)).all()
    assert Regressor().fit(X, y).tree_.feature[0] == 0
    assert Regressor(feature_costs={"colour": 50}).fit(X, y).tree_.feature[0] == 1


@pytest.mark.parametrize(
    "source", [int, np.random.RandomState, np.random.default_rng], ids=lambda s: s.__name__
)
def test_random_state_repeats_and_varies(source):
    X, y = regression()
    fits = [Regressor(splitter="random", random_state=source(s)).fit(X, y) for s in (1, 1, 2)]
    assert_same_tree(fits[0], fits[1])
    assert fits[0].tree_.threshold[0] != fits[2].tree_.threshold[0]


def test_priors_act_as_class_weights():
    X, y = classification(labels="abc")
    priors = {"c": 0.6, "a": 0.1, "b": 0.3}
    weights = {label: prior / np.mean(y == label) for label, prior in priors.items()}
    expected = Classifier(class_weight=weights, max_depth=3).fit(X, y)
    for form in (priors, pd.Series(priors), [0.1, 0.3, 0.6]):
        model = Classifier(priors=form, max_depth=3).fit(X, y)
        assert_allclose(model.tree_.value[0, 0], [0.1, 0.3, 0.6])
        assert_same_tree(model, expected)


def test_labels_minimise_the_expected_loss():
    X, y = classification(labels="abc")
    loss = np.array([[0, 1, 2], [7, 0, 1], [3, 11, 0]])
    model = Classifier(loss_matrix=loss, min_samples_leaf=30).fit(X, y)
    best = (model.predict_proba(X) @ loss).argmin(axis=1)
    assert_array_equal(model.predict(X), model.classes_[best])
    assert_array_equal(model.residuals(X, y), loss[np.searchsorted(model.classes_, y), best])


def test_priors_hold_for_the_heaviest_weights():
    model = Classifier(priors=[0.3, 0.7]).fit(*classification(), np.full(200, 4e305))
    assert_allclose(model.tree_.value[0, 0], [0.3, 0.7])


def test_a_loss_matrix_labelled_in_another_order_is_refused():
    X, y = classification()
    loss = pd.DataFrame([[0, 9], [1, 0]], index=["yes", "no"], columns=["yes", "no"])
    with pytest.raises(ValueError, match="reorder"):
        Classifier(loss_matrix=loss).fit(X, y)
    model = Classifier(loss_matrix=loss.iloc[::-1, ::-1], cp=1.0).fit(X, y)
    assert set(model.residuals(X, y)) == {0, 1}


def test_only_compat_reads_priors_and_losses_in_declared_order():
    X, y = classification(labels="abc")
    declared, order = pd.Series(pd.Categorical(y, list("cab"))), [2, 0, 1]
    priors, loss = np.array([0.1, 0.3, 0.6]), np.array([[0, 1, 2], [7, 0, 1], [3, 11, 0]])
    params = {"compat": "rpart", "min_samples_leaf": 20}
    model = Classifier(priors=priors[order], loss_matrix=loss[np.ix_(order, order)], **params)
    expected = Classifier(priors=priors, loss_matrix=loss, **params).fit(X, y)
    assert_same_tree(model.fit(X, declared), expected)
    assert_array_equal(model.predict(X), expected.predict(X))
    assert_allclose(Classifier(priors=priors).fit(X, declared).tree_.value[0, 0], priors)


def test_repr_and_set_params():
    model = Classifier(max_depth=3, cv=np.arange(5000) % 2)
    assert repr(Regressor()) == "DecisionTreeRegressor()"
    assert repr(model).endswith("max_depth=3)") and len(repr(model)) < 140
    with pytest.raises(ValueError, match="'depth'"):
        model.set_params(max_depth=5, depth=5)
    assert model.max_depth == 3
