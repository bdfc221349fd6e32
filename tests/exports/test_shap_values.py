"""SHAP values, against their definition and against the shap package."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from support.chains import chain
from support.model_kinds import KINDS, fitted, mixed, new_rows, plain
from support.shapley import assert_is_shapley

import hornbeam as hb
from hornbeam._kernels.predict.shapley import POINTS_PER_PASS, TILE
from hornbeam._views import shapley

Classifier, Regressor = hb.DecisionTreeClassifier, hb.DecisionTreeRegressor


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_model_gives_the_values_of_the_definition(kind):
    assert_is_shapley(fitted(kind), new_rows(kind))


@pytest.mark.parametrize("usesurrogate", [0, 1, 2])
def test_rows_that_stay_at_a_split_count_in_the_expected_value(usesurrogate):
    X, y = mixed()
    X, weights = X[["size", "town", "grade"]], 1 + y % 1
    model = Regressor(missing="surrogate", compat={"usesurrogate": usesurrogate}, max_depth=5)
    model.fit(X, y, weights)
    assert usesurrogate == 2 or not model.tree_.is_leaf[model.apply(X)].all()
    assert_is_shapley(model, X)
    assert model.expected_value_ == pytest.approx(np.average(model.predict(X), weights=weights))


def test_rows_that_only_growth_left_at_a_split_divide_as_the_others():
    X, y = plain()
    model = Regressor(missing="surrogate", compat="rpart", max_surrogates=0, max_depth=3).fit(X, y)
    counts = model.tree_.n_node_samples
    assert counts[model.tree_.is_leaf].sum() < counts[0]
    assert_is_shapley(model, X)


@pytest.mark.parametrize("n_classes", [0, 2, 9])
def test_the_shap_package_agrees_on_a_full_tree(shap, n_classes):
    random = np.random.default_rng(0)
    X = np.where(random.random((600, 12)) < 0.1, np.nan, random.normal(size=(600, 12)))
    y = random.integers(0, n_classes or 1000, 500)
    model = (Classifier if n_classes else Regressor)().fit(X[:500], y, random.random(500))
    explainer = shap.TreeExplainer(model.to_shap())
    assert_allclose(model.shap_values(X[450:]), explainer.shap_values(X[450:]), atol=1e-10)
    assert_allclose(model.expected_value_, explainer.expected_value)


def test_results_are_shaped_as_predictions_are():
    X = new_rows("array")
    assert fitted("array").shap_values(X).shape == (40, 3)
    assert isinstance(fitted("array").expected_value_, float)
    assert fitted("outputs").shap_values(X).shape == (40, 3, 2)
    assert fitted("root").shap_values(X).shape == (40, 3, 1)
    model = fitted("class_outputs")
    assert [v.shape for v in model.shap_values(X)] == [(40, 3, n) for n in model.n_classes_]
    assert [v.shape for v in model.expected_value_] == [(n,) for n in model.n_classes_]
    assert not hasattr(Regressor(), "expected_value_")


def test_columns_are_matched_by_name():
    model, X = fitted("frame"), new_rows("frame")
    shuffled = X[X.columns[::-1]].assign(extra=1)
    assert_array_equal(model.shap_values(shuffled), model.shap_values(X))
    assert_array_equal(model.shap_values(X.iloc[3]), model.shap_values(X)[3:4])
    assert model.shap_values(X[:0]).shape == (0, 10)


def test_a_row_gets_the_same_bits_in_any_batch_layout_or_threads(monkeypatch):
    X, y = plain(2 * TILE + 5)
    X = np.where(X < 0.3, 0, X).astype(np.float32)
    model = Regressor(n_jobs=1).fit(X, y)
    values = model.shap_values(X)
    for same in (np.asfortranarray(X, np.float64), sparse.csr_array(X), pd.DataFrame(X)):
        assert_array_equal(model.shap_values(same), values)
    for n_rows in (1, 2, 3, 7):
        assert_array_equal(model.shap_values(X[-n_rows:]), values[-n_rows:])
    monkeypatch.setattr(shapley, "TERMS_PER_THREAD", 1)
    assert_array_equal(model.set_params(n_jobs=3).shap_values(X), values)


@pytest.mark.parametrize("n", [2 * POINTS_PER_PASS + 1, 100, 101, 1500])
@pytest.mark.parametrize("share", [0.7, 0.999])
def test_a_path_of_many_features_shares_its_value_equally(n, share):
    """The last leaf is reached if all n features are high, so they are interchangeable."""
    weights = share ** np.arange(n + 1) * np.r_[np.full(n, 1 - share), 1]
    model = chain(range(n), np.zeros(n), np.arange(n + 1) == n, weights)
    values = model.shap_values(np.array([[1], [-1]]) * np.ones(n))
    expected = np.array([[1 - share**n], [-(share**n)]]) / n * np.ones(n)
    assert_allclose(values, expected, rtol=1e-10, atol=1e-16)


@pytest.mark.parametrize("n_features", [1, 7, 300])
def test_values_add_up_along_a_chain_of_20000_splits(n_features):
    random, depth = np.random.default_rng(0), 20_000
    values, weights = random.normal(size=depth + 1), random.random(depth + 1)
    model = chain(np.arange(depth) % n_features, np.arange(depth), values, weights)
    X = np.array([[0], [9000], [2 * depth]]) + random.uniform(0, 500, (3, n_features))
    assert model.expected_value_ == pytest.approx(np.average(values, weights=weights))
    total = model.expected_value_ + model.shap_values(X).sum(axis=1)
    assert_allclose(total, model.predict(X), rtol=0, atol=1e-11)


@pytest.mark.parametrize("n", [1, 2, 7, 200])
def test_the_quadrature_is_exact_for_polynomials(n):
    points, weights = shapley.gauss_legendre(n)
    degrees = np.arange(2 * n)
    assert_allclose(points ** degrees[:, None] @ weights, 1 / (degrees + 1), rtol=1e-12)
