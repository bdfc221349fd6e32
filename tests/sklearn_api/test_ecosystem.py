"""The estimators inside scikit-learn's tools, against its own trees in the same place."""

import inspect
import io
import pickle
import re

import numpy as np
import pandas as pd
import pytest
import sklearn
from joblib import Parallel, cpu_count, delayed
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_matrix
from sklearn import tree as theirs
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import (
    AdaBoostClassifier,
    AdaBoostRegressor,
    BaggingClassifier,
    BaggingRegressor,
)
from sklearn.exceptions import NotFittedError, UnsetMetadataPassedError
from sklearn.inspection import partial_dependence, permutation_importance
from sklearn.model_selection import GridSearchCV, cross_val_score, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_html_repr
from sklearn.utils.validation import check_is_fitted
from support.samples import assert_same_tree, classification, frame, regression

import hornbeam as hb
from hornbeam._fit.threads import usable_threads

NAMES = [
    f"{way}Tree{task}" for way in ("Decision", "Extra") for task in ("Regressor", "Classifier")
]
# Leaves this large make ties between features unlikely, so the two libraries grow the same tree.
SMALL = {"max_depth": 2, "min_samples_leaf": 20}


def both(name, **params):
    return getattr(hb, name)(**params), getattr(theirs, name)(**params)


@pytest.mark.parametrize("name", NAMES)
def test_every_parameter_default_and_public_member_is_there(name):
    ours, reference = both(name)
    defaults = reference.get_params() | {"categorical_features": "from_dtype"}  # 1.10 has None.
    assert defaults.items() <= ours.get_params().items()
    X, y = frame()
    X, y = X[["age"]], y > 1
    ours.fit(X, y), reference.fit(X, y)
    wanted = {member for member in dir(reference) if not member.startswith("_")}
    assert wanted - set(dir(ours)) <= {"class_weight"}  # Their regressor has one, unused.
    assert {m for m in dir(reference.tree_) if not m.startswith("_")} <= set(dir(ours.tree_))
    theirs = inspect.signature(reference.fit).parameters
    assert list(inspect.signature(ours.fit).parameters) == [*theirs, "groups"]


def test_kind_of_estimator_and_fitted_state():
    assert is_regressor(hb.DecisionTreeRegressor()) and is_classifier(hb.DecisionTreeClassifier())
    with pytest.raises(NotFittedError):
        check_is_fitted(hb.DecisionTreeRegressor())
    check_is_fitted(hb.DecisionTreeRegressor().fit(*regression()))


def test_a_clone_is_unfitted_and_refits_the_same_tree():
    X, y = frame()
    model = hb.DecisionTreeRegressor(cv=np.arange(200) % 5, feature_costs={"age": 2}).fit(X, y)
    twin = clone(model)
    assert not hasattr(twin, "tree_") and twin.cv is not model.cv
    assert_same_tree(twin.fit(X, y), model)


def test_pipeline():
    X, y = regression()
    scores = [
        cross_val_score(make_pipeline(StandardScaler(), model), X, y)
        for model in both("DecisionTreeRegressor", **SMALL)
    ]
    assert_allclose(*scores)


def test_the_diagram_of_a_pipeline_lists_the_parameters():
    model = hb.DecisionTreeRegressor(cv=np.arange(200) % 2, categorical_features=["<u>"])
    page = estimator_html_repr(make_pipeline("passthrough", model))
    rows = re.findall(r'(?s)<tr class="([\w-]+)">.*?copyToClipboard\(\'(\w+)', page)
    kinds = {name: kind for kind, name in rows if name in model.get_params()}
    assert kinds.keys() == model.get_params().keys() and "<u>" not in page
    assert {name for name in kinds if kinds[name] == "user-set"} == {"cv", "categorical_features"}


@pytest.mark.parametrize("name", NAMES[2:])
def test_an_extra_tree_is_a_random_tree_that_keeps_its_class(name):
    X, y = classification(labels=[0, 1, 2])
    model = getattr(hb, name)(random_state=0).fit(X, y)
    plain = getattr(hb, name.replace("Extra", "Decision"))(**model.get_params())
    assert repr(model) == f"{name}(random_state=0)" and plain.splitter == "random"
    model.save(file := io.BytesIO())
    loaded = hb.load(io.BytesIO(file.getvalue()))
    for twin in loaded, pickle.loads(pickle.dumps(model)), clone(model).fit(X, y):
        assert type(twin) is type(model)
        assert_same_tree(twin, plain.fit(X, y))


def test_categories_and_the_threshold_of_an_ordered_one():
    size = pd.Categorical(list("SMLSML"), list("SML"), ordered=True)
    X = pd.DataFrame({"n": 0, "town": list("bbbaaa"), "size": size})
    model = hb.DecisionTreeRegressor(max_depth=1).fit(X, size == "L")
    assert model.is_categorical_.tolist() == [False, True, True]
    numbers, towns, sizes = model.categories_
    assert (numbers, towns.tolist(), sizes.tolist()) == (None, ["a", "b"], list("SML"))
    assert sizes[np.arange(3) <= model.tree_.threshold[0]].tolist() == ["S", "M"]
    model.fit([[0, 1]], [0])
    assert (model.is_categorical_.tolist(), model.categories_) == ([False] * 2, [None] * 2)


def test_grid_search_in_worker_processes():
    X, y = regression()
    ours, reference = both("DecisionTreeRegressor", min_samples_leaf=20)
    grid = {"max_depth": [1, 2, 3]}
    ours = GridSearchCV(ours, grid, n_jobs=2).fit(X, y)
    reference = GridSearchCV(reference, grid).fit(X, y)
    assert_allclose(ours.cv_results_["mean_test_score"], reference.cv_results_["mean_test_score"])


def test_workers_do_not_oversubscribe(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    threads = Parallel(n_jobs=2)(delayed(usable_threads)(None) for _ in range(2))
    assert max(threads) <= max(1, cpu_count() // 2)


def test_metadata_routing_passes_weights_under_an_alias():
    X, y = regression()
    weight = np.random.default_rng(1).uniform(0.1, 5, len(y))
    with sklearn.config_context(enable_metadata_routing=True):
        with pytest.raises(UnsetMetadataPassedError):
            cross_validate(hb.DecisionTreeRegressor(), X, y, params={"sample_weight": weight})
        scores = []
        for model in both("DecisionTreeRegressor", **SMALL):
            model.set_fit_request(sample_weight="w").set_score_request(sample_weight=True)
            search = GridSearchCV(clone(model), {"max_depth": [1, 2]})
            search.fit(X, y, w=weight, sample_weight=weight[::-1])
            scores.append(search.cv_results_["mean_test_score"])
    assert_allclose(*scores)


@pytest.mark.parametrize("ensemble", [BaggingClassifier, AdaBoostClassifier])
def test_ensembles_of_classifiers(ensemble):
    X, y = classification(400, labels="abc")
    trees = both("DecisionTreeClassifier", max_depth=1)
    fits = [ensemble(tree, n_estimators=8, random_state=0).fit(X, y) for tree in trees]
    assert_allclose(fits[0].predict_proba(X), fits[1].predict_proba(X))


@pytest.mark.parametrize("ensemble", [BaggingRegressor, AdaBoostRegressor])
def test_ensembles_of_regressors(ensemble):
    X, y = regression(400)
    trees = both("DecisionTreeRegressor", **SMALL)
    fits = [ensemble(tree, n_estimators=8, random_state=0).fit(X, y) for tree in trees]
    assert_allclose(fits[0].predict(X), fits[1].predict(X))


@pytest.mark.parametrize("ensemble", [BaggingClassifier, AdaBoostClassifier])
@pytest.mark.parametrize("levels", [[10, 20, 30], ["10", "20", "30"], list("abc")])
def test_a_mask_keeps_the_categories_in_an_ensemble(ensemble, levels):
    X = pd.DataFrame({"n": 0.5, "shop": pd.Categorical(levels * 30)})
    y = X["shop"] == levels[1]  # No threshold sets the middle level apart.
    mask = hb.DecisionTreeClassifier(max_depth=1).fit(X, y).is_categorical_
    stump = hb.DecisionTreeClassifier(max_depth=1, categorical_features=mask)
    assert ensemble(stump, n_estimators=1, random_state=0).fit(X, y).score(X, y) == 1


def test_calibration():
    X, y = classification(400)
    trees = both("DecisionTreeClassifier", max_depth=1)
    fits = [CalibratedClassifierCV(tree, cv=3).fit(X, y) for tree in trees]
    assert_allclose(fits[0].predict_proba(X), fits[1].predict_proba(X))


def test_partial_dependence_and_permutation_importance():
    X, y = regression()
    fits = [model.fit(X, y) for model in both("DecisionTreeRegressor", **SMALL)]
    assert_allclose(*(partial_dependence(m, X, [1], method="brute")["average"] for m in fits))
    assert_allclose(*(permutation_importance(m, X, y, random_state=0).importances for m in fits))


def test_inspection_of_a_raw_frame():
    X, y = frame()
    model = hb.DecisionTreeRegressor(**SMALL).fit(X, y)
    result = partial_dependence(model, X, ["colour"], categorical_features=["colour"])
    expected = [model.predict(X.assign(colour=c)).mean() for c in result["grid_values"][0]]
    assert_allclose(result["average"][0], expected)
    assert permutation_importance(model, X, y, random_state=0).importances_mean.argmax() == 0


@pytest.mark.parametrize("criterion", ["squared_error", "absolute_error", "poisson"])
def test_attributes_and_tree_methods_agree(criterion):
    X, y = regression()
    weight = np.random.default_rng(1).uniform(0.5, 2, len(y))
    params = {"criterion": criterion, "max_depth": 3, "min_samples_leaf": 20}
    ours, reference = (m.fit(X, y + 5, weight) for m in both("DecisionTreeRegressor", **params))
    assert_allclose(ours.feature_importances_, reference.feature_importances_)
    assert (ours.get_depth(), ours.get_n_leaves()) == (3, reference.get_n_leaves())
    assert_array_equal(ours.decision_path(X).toarray(), reference.decision_path(X).toarray())
    ours, reference, X = ours.tree_, reference.tree_, X.astype(np.float32)
    assert_array_equal(ours.apply(X), reference.apply(X))
    assert_array_equal(ours.apply(csr_matrix(X)), reference.apply(X))
    assert_allclose(ours.predict(X), reference.predict(X))
    assert_array_equal(ours.decision_path(X).toarray(), reference.decision_path(X).toarray())
    assert_array_equal(ours.compute_node_depths(), reference.compute_node_depths())
    assert_allclose(*(t.compute_feature_importances(normalize=False) for t in (ours, reference)))
    dependence = np.zeros((2, len(X)))
    for tree, out in zip((ours, reference), dependence, strict=True):
        tree.compute_partial_dependence(X[:, 1:3].copy(), np.array([1, 2]), out)
    assert_allclose(*dependence)


@pytest.mark.parametrize("interface", ["spmatrix", "sparray"])
def test_decision_path_follows_the_sparse_interface(interface):
    X, y = regression()
    with sklearn.config_context(sparse_interface=interface):
        ours, reference = (m.fit(X, y).decision_path(X) for m in both(NAMES[0], **SMALL))
    assert type(ours) is type(reference)


@pytest.mark.parametrize("name", NAMES)
def test_the_parameters_of_their_tree_are_taken(name):
    X, y = regression()
    ours, reference = both(name, random_state=0, **SMALL)
    twin = getattr(hb, name)(**reference.get_params())
    assert_same_tree(twin.fit(X, y > 0), ours.fit(X, y > 0))


def test_pruning_path_agrees_and_each_alpha_refits_its_tree():
    X, y = regression()
    ours, reference = both("DecisionTreeRegressor", min_samples_leaf=10)
    path, expected = (model.cost_complexity_pruning_path(X, y) for model in (ours, reference))
    assert not hasattr(ours, "tree_")
    assert_allclose(path.ccp_alphas, expected.ccp_alphas)
    assert_allclose(path["impurities"], expected.impurities)
    whole = clone(ours).fit(X, y)
    for alpha, impurity in zip(path.ccp_alphas, path.impurities, strict=True):
        refit = ours.set_params(ccp_alpha=alpha).fit(X, y)
        assert np.mean(refit.residuals(X, y) ** 2) == pytest.approx(impurity)
        assert_same_tree(whole.prune(alpha=alpha), refit)


@pytest.mark.parametrize("class_weight", ["balanced", {"a": 3, "b": 0.5}])
def test_class_weight_agrees(class_weight):
    X, y = classification(labels="abc")
    weight = np.random.default_rng(1).uniform(0.5, 2, len(y))
    trees = both("DecisionTreeClassifier", class_weight=class_weight, **SMALL)
    assert_allclose(*(tree.fit(X, y, weight).predict_proba(X) for tree in trees))
