"""Exports to Graphviz, SHAP and scikit-learn, checked through those tools."""

import json
import pickle
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.tree import export_text
from support import model_kinds
from support.model_kinds import fitted, new_rows

import hornbeam as hb

Classifier, Regressor = hb.DecisionTreeClassifier, hb.DecisionTreeRegressor
NUMERIC = ["array", "root", "median", "poisson", "rate", "survival", "outputs", "monotonic"]


def with_thresholds(model):
    cuts = model.tree_.threshold[np.isfinite(model.tree_.threshold)]
    cuts = np.r_[cuts, np.nextafter(cuts, np.inf)]
    return np.r_[new_rows("array"), np.random.default_rng(0).choice(cuts, (300, 3))]


@pytest.mark.parametrize("kind", [*NUMERIC, "costs"])
def test_shap_values_add_up_to_the_prediction(shap, kind):
    model = fitted(kind)
    X = with_thresholds(model)
    explainer = shap.TreeExplainer(model.to_shap())
    total = explainer.shap_values(X).sum(axis=1) + explainer.expected_value
    expected = model.predict_proba(X) if isinstance(model, Classifier) else model.predict(X)
    assert_allclose(total.reshape(expected.shape), expected, atol=1e-12)


@pytest.mark.parametrize("compat", [None, "rpart"])
@pytest.mark.parametrize(
    "values",
    [
        np.arange(-20, 20) / 10,
        np.arange(40.0),
        np.arange(40, dtype="f4") / 10,
        1 + np.arange(40) * 2.0**-23,
        2.0**24 + 2 * np.arange(40),
        np.arange(-1, 2) * 1e300,
    ],
    ids=["tenths", "whole", "float32", "adjacent", "large", "huge"],
)
def test_cuts_survive_shap_with_background_data(shap, values, compat):
    random = np.random.default_rng(0)
    X, new = random.choice(values, (2, 100, 2))
    model = Regressor(compat=compat).fit(X[:60], random.normal(size=60))
    rows = np.r_[X, new] if len(values) > 3 else X[:60]
    for background in (X[:20], None):
        explainer = shap.TreeExplainer(model.to_shap(), background)
        total = explainer.shap_values(rows).sum(axis=1) + explainer.expected_value
        assert_allclose(total, model.predict(rows), atol=1e-6)


@pytest.mark.parametrize("compat", [None, "rpart"])
@pytest.mark.parametrize("cut", [0.0, 0.3, -1234.567, 1e-5, 1.1e-20, 7e-30])
def test_a_round_number_keeps_its_side_of_a_float32_cut(cut, compat):
    model = Regressor(compat=compat).fit(np.c_[[cut / 2, cut * 1.5] if cut else [-1, 1]], [0, 1])
    threshold = model.to_shap()["trees"][0]["thresholds"][0]
    assert (cut <= float(np.float32(threshold))) == (model.apply([[cut]])[0] == 1)


def test_shap_values_are_those_of_the_same_tree_in_sklearn(shap):
    model, X = fitted("array"), new_rows("array").astype(np.float32)
    ours, theirs = (shap.TreeExplainer(m) for m in (model.to_shap(), model.to_sklearn()))
    assert_allclose(ours.shap_values(X), theirs.shap_values(X), atol=1e-12)


@pytest.mark.parametrize("kind", [*NUMERIC, "class_outputs"])
def test_sklearn_agrees_on_float32(kind):
    model = fitted(kind)
    X, twin = with_thresholds(model).astype(np.float32), model.to_sklearn()
    assert type(twin).__module__.startswith("sklearn.")
    assert_array_equal(twin.apply(X), model.apply(X))
    assert_array_equal(twin.predict(X), model.predict(X))
    if isinstance(model, Classifier):
        assert_array_equal(np.hstack(twin.predict_proba(X)), np.hstack(model.predict_proba(X)))
    assert twin.get_depth() == model.get_depth()


def test_the_sklearn_tree_pickles_and_refits():
    model, X = fitted("array"), new_rows("array").astype(np.float32)
    twin = pickle.loads(pickle.dumps(model.to_sklearn()))
    assert_array_equal(twin.decision_path(X).toarray(), model.decision_path(X).toarray())
    assert_allclose(twin.feature_importances_, model.feature_importances_)
    assert twin.fit(X, np.arange(len(X))).get_n_leaves() == model.max_leaf_nodes


def test_sklearn_keeps_names_and_the_labels_of_ties():
    labels = pd.Categorical(list("abaa"), ["b", "a"])
    frame = pd.DataFrame({"age": [0, 0, 1, 1]})
    model = Classifier(compat="rpart").fit(frame, labels)
    twin = model.to_sklearn()
    assert twin.predict(frame).tolist() == model.predict(frame).tolist() == list("bbaa")
    assert "age <= 0.50" in export_text(twin, feature_names=twin.feature_names_in_)


@pytest.mark.parametrize("method", ["to_shap", "to_sklearn"])
@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"categorical_features": [0, 1]}, "'x[01]' is categorical"),
        ({"missing": "surrogate"}, "surrogate splits"),
        ({"missing": "surrogate", "compat": {"usesurrogate": 0}}, "stays at node 0"),
    ],
)
def test_what_has_no_place_is_refused(method, params, message):
    x = np.arange(20)
    with pytest.raises(ValueError, match=message):
        getattr(Regressor(**params).fit(np.c_[x, x], x), method)()


def assert_copies_agree(shap, model, X, **arguments):
    numbers = pd.DataFrame(X).apply(pd.to_numeric, errors="coerce").astype(np.float32)
    assert_array_equal(model.to_sklearn(**arguments).predict(numbers), model.predict(X))
    explainer = shap.TreeExplainer(model.to_shap(**arguments))
    assert_allclose(explainer.shap_values(numbers), model.shap_values(X), atol=1e-12)


def test_a_column_on_which_no_node_splits_may_be_of_any_kind(shap):
    x = np.arange(20)
    X = pd.DataFrame({"town": list("ab") * 10, "x": x, "day": (x % 3).astype("M8[D]")})
    model = Regressor(max_depth=2, max_competitors=2).fit(X, x)
    assert set(model.tree_.splits.feature) == {0, 1, 2}
    assert_copies_agree(shap, model, X)


def test_surrogates_that_no_missing_value_reaches_are_left_out(shap):
    """Only the root's smaller side, to which no missing value goes, has a surrogate."""
    X = np.c_[np.arange(10), [0, 1, 0, 1, 0, 1, 0, 0, 1, 1]]
    model = Regressor(missing="surrogate", feature_costs=[1, 2]).fit(X, [0] * 6 + [8, 8, 9, 9])
    assert len(model.tree_.splits) == model.get_n_leaves()
    assert_copies_agree(shap, model, np.r_[X, [[np.nan, 0], [np.nan, 1], [9, np.nan]]])


@pytest.mark.parametrize("usesurrogate", [0, 2])
def test_complete_rows_need_no_surrogates(shap, usesurrogate):
    X = np.random.default_rng(0).random((200, 3), np.float32)
    model = Regressor(missing="surrogate", compat={"usesurrogate": usesurrogate}, max_depth=4)
    assert_copies_agree(shap, model.fit(X[:99], X[:99].sum(axis=1)), X, complete_rows=True)


def test_other_refusals():
    with pytest.raises(ValueError, match=r"merges 16777216\.0 and 16777217\.0"):
        Regressor().fit([[2**24], [2**24 + 1]], [0, 1]).to_sklearn()
    with pytest.raises(ValueError, match="loss_matrix"):
        Classifier(loss_matrix=[[0, 1], [9, 0]]).fit([[0]] * 3, [0, 0, 1]).to_sklearn()
    with pytest.raises(ValueError, match="2 outputs"):
        fitted("class_outputs").to_shap()


@pytest.mark.parametrize("method", ["to_shap", "to_sklearn"])
def test_an_edited_tree_does_not_reach_unchecked_code(method):
    model = Regressor().fit([[0], [1]], [0, 1])
    model.tree_.splits.feature.setflags(write=True)
    model.tree_.splits.feature[0] = 99
    with pytest.raises(ValueError, match="corrupt"):
        getattr(model, method)()


def drawn(dot):
    if not shutil.which("dot"):
        pytest.skip("Graphviz is not installed")
    run = subprocess.run(["dot", "-Tjson"], input=dot.encode(), capture_output=True, check=True)
    return json.loads(run.stdout)


def texts(item):
    return [op["text"] for op in item["_ldraw_"] if op["op"] == "T"]


@pytest.mark.parametrize("kind", ["root", "class_outputs", "frame", "rpart_class", "rpart_stays"])
def test_graphviz_reads_the_links_of_the_tree(kind):
    model = fitted(kind)
    graph, parent = drawn(model.to_dot()), model.tree_.parent
    ids = [int(node["name"]) for node in graph["objects"]]
    edges = {ids[edge["head"]]: ids[edge["tail"]] for edge in graph.get("edges", [])}
    assert sorted(ids) == list(range(len(parent)))
    assert edges == dict(enumerate(parent[1:].tolist(), 1))


def test_graphviz_shows_text_as_it_was_given():
    name, labels = '"];x\\N&lt;', ["<b>a</b>\\", "b " * 9000 + "b"]
    graph = drawn(Classifier().fit(pd.DataFrame({name: [0, 1]}), labels).to_dot())
    assert texts(graph["edges"][0]) == [f"{name} <= 0.5"]
    assert texts(graph["objects"][1])[1] == labels[0]
    assert labels[1] in " ".join(texts(graph["objects"][2]))


def test_dot_of_a_deep_tree_and_of_its_top():
    x = np.arange(3000)
    model = Classifier().fit(x[:, None], x % 2)
    assert model.to_dot().count("->") == model.tree_.node_count - 1
    top = model.to_dot(max_depth=2)
    assert (top.count("->"), top.count("dashed")) == (4, 1)


def test_dot_shows_the_route_of_missing_values():
    X = np.c_[np.arange(9), np.arange(9)]
    model = Regressor(missing="surrogate", feature_costs=[1, 2]).fit(X, X[:, 0] > 5)
    assert "if missing: by x1, left" in model.to_dot()
    assert "if missing: stays" in model_kinds.fitted("rpart_stays").to_dot()


def test_exports_of_one_shape_share_nothing():
    model = hb.DecisionTreeClassifier().fit([[0], [1]], ["a", "b"])
    first, second = (vars(model.to_sklearn()) for _ in range(2))
    arrays = [name for name, value in first.items() if isinstance(value, np.ndarray)]
    assert "classes_" in arrays
    assert not any(first[name] is second[name] for name in [*arrays, "tree_"])
