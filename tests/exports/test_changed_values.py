"""Exports follow a model that is smoothed, or that has nodes without rows."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import onnx_runs
from support.model_kinds import grades, plain
from support.shapley import assert_is_shapley

import hornbeam as hb

Classifier, Regressor = hb.DecisionTreeClassifier, hb.DecisionTreeRegressor
MODELS = {
    "numbers": (Regressor, {}),
    "rates": (Regressor, {"criterion": "rate"}),
    "classes": (Classifier, {}),
    "surrogates": (Classifier, {"missing": "surrogate"}),
    "stays": (Regressor, {"missing": "surrogate", "compat": {"usesurrogate": 0}}),
}
pytestmark = pytest.mark.parametrize("change", ["smoothed", "refreshed", "smoothed and refreshed"])


def rows(n_rows, seed):
    X, y = plain(n_rows, seed)
    return pd.DataFrame(X.astype(np.float32), columns=list("abc")), y


@cache
def changed(kind, change):
    (make, params), (X, y) = MODELS[kind], rows(200, 0)
    y = grades(y) if make is Classifier else np.ceil(4 * y)
    model = make(max_depth=6, smoothing=20 * ("smoothed" in change), **params).fit(X, y)
    if "refreshed" in change:
        model = model.refresh(X[:6], y[:6])
        assert not model.tree_.weighted_n_node_samples[model.tree_.inner].all()
    return model, rows(60, 1)[0]


@pytest.mark.parametrize("kind", MODELS)
def test_shap_values_and_onnx(kind, change):
    assert_is_shapley(*changed(kind, change))
    onnx_runs.assert_agrees(*changed(kind, change))


def test_sql(engine, change):
    engine.store(rows(60, 1)[0].astype(float))
    for model, X in (changed(kind, change) for kind in MODELS):
        assert engine.select(model.to_sql(engine.dialect)) == model.predict(X).tolist()
        if isinstance(model, Classifier):
            sql = model.to_sql(engine.dialect, result="probability", label=model.classes_[1])
            assert engine.select(sql) == model.predict_proba(X)[:, 1].tolist()


@pytest.mark.parametrize("kind", ["numbers", "rates", "classes"])
def test_shap_and_sklearn(shap, kind, change):
    model, X = changed(kind, change)
    explainer, twin = shap.TreeExplainer(model.to_shap()), model.to_sklearn()
    assert_allclose(explainer.shap_values(X), model.shap_values(X), atol=1e-12)
    assert_allclose(explainer.expected_value, model.expected_value_, atol=1e-12)
    assert_array_equal(twin.predict(X), model.predict(X))
    if isinstance(model, Classifier):
        assert_array_equal(twin.predict_proba(X), model.predict_proba(X))
