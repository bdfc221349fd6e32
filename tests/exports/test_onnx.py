"""ONNX graphs, run in ONNX Runtime."""

import numpy as np
import pandas as pd
import pytest
from support.fresh_python import run_python
from support.model_kinds import KINDS, fitted, mixed
from support.onnx_runs import assert_agrees, inputs_of, session

import hornbeam as hb

Classifier, Regressor = hb.DecisionTreeClassifier, hb.DecisionTreeRegressor


def awkward_rows(model, kind):
    """Return new rows, with unseen levels, or with values at and beside each cut."""
    X = KINDS[kind][0](300, seed=1)[0]
    if isinstance(X, pd.DataFrame):
        X.loc[::7, "town"] = "Atlantis"
        return X[model.feature_names_in_]
    cuts = model.tree_.splits.threshold
    cuts = np.r_[cuts, np.nextafter(cuts, np.inf), np.nan, np.inf, -np.inf]
    return np.r_[X, np.random.default_rng(0).choice(cuts, (300, 3))]


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_model_predicts_the_same(kind):
    model = fitted(kind)
    assert_agrees(model, awkward_rows(model, kind))


@pytest.mark.parametrize(
    "params",
    [{}, {"missing": "surrogate"}]
    + [{"missing": "surrogate", "compat": {"usesurrogate": k}} for k in range(3)],
    ids=str,
)
def test_full_trees_on_many_levels(params):
    random = np.random.default_rng(0)
    X, y = mixed(2000)
    X["shop"] = random.integers(0, 150, len(X)).astype(str)
    X["shop"] = ("no. " + X["shop"]).mask(random.random(len(X)) < 0.1)
    model = Regressor(regularize_levels=False, **params).fit(X[:500], y[:500])
    assert_agrees(model, X)


def test_cuts_that_float32_would_merge_and_cuts_at_infinity():
    x = np.r_[-np.inf, 1 + np.arange(9) * 2.0**-52, 1e300, np.inf, np.nan, 0, 5e-324][:, None]
    assert_agrees(Regressor().fit(x, np.arange(len(x)) * np.pi), np.r_[x, -x])
    assert_agrees(Regressor().fit(x, np.isnan(x[:, 0])), np.r_[x, -x])


def test_levels_in_another_case_or_width():
    towns, sizes = ["oslo", " Lima", "New york", "PARIS", "paris"], [0.1, 0.0, 7, np.inf, 2.5]
    X = pd.DataFrame({"town": np.repeat(towns, 5), "size": sizes * 5})
    model = Regressor(categorical_features=["size"]).fit(X, np.arange(25) ** 2)
    towns += ["OSLO", "Lima", "lima", "New York", "Paris", "", "Cork"]
    sizes += [float(np.float32(0.1)), float(np.float16(0.1)), -0.0, np.nan, 0.11]
    rows = pd.MultiIndex.from_product([towns, sizes], names=X.columns).to_frame(index=False)
    assert_agrees(model, rows)
    assert_agrees(model.fit(X.astype({"size": "float32"}), np.arange(25) ** 2), rows)


LEVELS = ["Oslo", "PARIS", "paris", " São Paulo", "a.c", "[x]|\\", "two\nlines", "none", "k"]
LEVELS += ["İzmir", "izmir", "ΟΔΟΣ", "οδοσ", "ΣΑΣ Σ", "straße", "ǆ", "a\0b", "𐐀", "北京"]


@pytest.mark.filterwarnings("ignore:.*mostly holds levels")
@pytest.mark.parametrize("n_more", [0, 2500])  # So many levels need several batches of patterns.
def test_a_level_matches_in_just_the_spellings_that_predict_takes(n_more):
    levels, random = LEVELS + [f"Shop no. {k}" for k in range(n_more)], np.random.default_rng(0)
    X = pd.DataFrame({"town": [*levels, None]})
    model = Regressor(regularize_levels=False).fit(X, np.arange(len(X)))
    pads = ["", "", "", " ", "\t\r\n", "\xa0", "\u3000\x85", "\u200b", "x"]
    texts = ["abc", "\u212a", "o\u017flo", "STRA\u1e9eE", "\u0131zmir", "i\u0307zmir", "ǅ"]
    for level in LEVELS * 30 + levels[::7]:
        cased = "".join(c.upper() if random.random() < 0.5 else c.lower() for c in level)
        texts.append(pads[random.integers(9)] + cased + pads[random.integers(9)])
    assert_agrees(model, pd.DataFrame({"town": [text for text in texts if text != "None"]}))


def test_a_marker_in_any_spelling_is_no_unseen_level():
    model = Regressor(handle_unknown="error").fit(pd.DataFrame({"x": ["a", "b", None]}), [0, 1, 5])
    assert_agrees(model, pd.DataFrame({"x": [" A", "b", "  ", " n/A", "NaT", "#N/A"]}))
    assert_agrees(model, pd.DataFrame({"x": []}))


def test_none_is_missing_beside_a_level_that_it_would_spell():
    X = pd.DataFrame({"cover": ["none", "full", None]})
    model = Regressor().fit(X, [0, 1, 1])
    rows = np.array([None, np.nan, "none"], object)
    assert session(model.to_onnx()).run(None, {"cover": rows})[0].tolist() == [1, 1, 0]


def test_whole_levels_that_no_double_holds_are_text():
    X = pd.DataFrame({"id": pd.Categorical([2**60, 2**60 + 1, 5])})
    assert_agrees(Regressor().fit(X, [0, 1, 2]), X)


@pytest.mark.parametrize(("levels", "unseen"), [(["a", "b", None], "c"), ([1, 2, np.nan], 3.0)])
def test_an_unseen_level_is_an_error_where_predict_makes_it_one(levels, unseen):
    X = pd.DataFrame({"shop": levels})
    model = Regressor(categorical_features=["shop"], handle_unknown="error").fit(X, [0, 1, 5])
    assert_agrees(model, X)
    graph = model.to_onnx()
    with pytest.raises(Exception, match="known level of shop"):
        session(graph).run(None, inputs_of(graph, [[unseen]]))


@pytest.mark.parametrize(
    "labels",
    [
        [True, False],
        np.array([1, 200], "u1"),
        [-(2**62), 1],
        ["é\0b", ""],
        [1.0, 2.0],
        np.array([1, 2], object),
    ],
)
def test_labels_keep_their_type(labels):
    model = Classifier().fit([[0], [1]], labels)
    label = session(model.to_onnx()).run(["label"], {"x0": np.array([0.0, 1.0])})[0]
    assert repr(label.tolist()) == repr(model.predict([[0], [1]]).tolist())


def test_features_keep_their_names_whatever_those_are():
    names = ["label", "label_", "table_0", "Unsqueeze_0", "a b/ü"]
    X = pd.DataFrame(np.eye(5), columns=names)
    model = Classifier().fit(X, range(5))
    graph = model.to_onnx().graph
    assert [value.name for value in graph.input] == names
    assert [value.name for value in graph.output] == ["label__", "probabilities"]
    assert_agrees(model, X)
    assert_agrees(model, X[:0])


def test_inputs_of_different_lengths_are_an_error():
    runtime = session(fitted("array").to_onnx())
    with pytest.raises(Exception, match="Concat"):
        runtime.run(None, {"x0": np.zeros(1), "x1": np.zeros(5), "x2": np.zeros(3)})


DEEP = """
import threading, numpy as np, onnxruntime
from support.chains import chain
n = 20_000
model = chain(np.arange(n) % 3, np.arange(n), np.arange(n + 1), np.ones(n + 1))
graph, X = model.to_onnx().SerializeToString(), np.random.default_rng(0).uniform(0, 2 * n, (99, 3))
def run():
    inputs = {f"x{j}": X[:, j].copy() for j in range(3)}
    print((onnxruntime.InferenceSession(graph).run(None, inputs)[0] == model.predict(X)).all())
threading.stack_size(2**20)
threading.Thread(target=run).start()
"""


def test_the_runtime_loads_a_chain_of_20000_splits_on_a_small_stack():
    assert run_python(DEEP).strip() == b"True"


def test_what_onnx_has_no_place_for_is_refused():
    with pytest.raises(ValueError, match="class labels such as"):
        Classifier().fit([[0], [1]], np.array([0, 1], "M8[D]")).to_onnx()
    with pytest.raises(ValueError, match="rename the feature"):
        Regressor().fit(pd.DataFrame({"": [0, 1]}), [0, 1]).to_onnx()
