"""Rules and explanations, read back as text and applied to the data by pandas."""

import operator
import re

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from support.mixed_frame import mixed_frame

import hornbeam as hb

SIGNS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def read_duration(text):
    return -pd.Timedelta(text[1:]) if text.startswith("-") else pd.Timedelta(text)


READERS = {"joined": pd.Timestamp, "wait": read_duration}


def rows_meeting(frame, text):
    text = text.strip("()")
    name = next(word for word in text.split() if word in frame)
    column, read = frame[name], READERS.get(name, float)
    if text.endswith(" or missing"):
        return rows_meeting(frame, text.removesuffix(" or missing")) | column.isna()
    if text.endswith("missing"):
        return column.notna() if "is not" in text else column.isna()
    if levels := re.fullmatch(r"\w+ (?:=|in) \{?(.*?)\}?", text):
        return column.astype(str).isin(levels[1].split(", "))
    parts, met = re.split(r" (<=|>=|<|>) ", text), True
    for left, sign, right in zip(parts[0::2], parts[1::2], parts[2::2], strict=False):
        met &= SIGNS[sign](*(column if part == name else read(part) for part in (left, right)))
    return met


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("compat", "missing"), [(None, 0.1), (None, 0), ("rpart", 0)])
def test_each_rule_selects_exactly_the_training_rows_of_its_leaf(seed, compat, missing):
    X, y = mixed_frame(seed, missing=missing)
    model = hb.DecisionTreeRegressor(min_samples_leaf=6, compat=compat).fit(X, y)
    rules, leaves = model.rules(), model.apply(X)
    assert rules.n_rows == model.get_n_leaves()
    for node, rule in zip(rules["node"], rules["rule"], strict=True):
        met = np.all([rows_meeting(X, term) for term in rule.split(" and ")], axis=0)
        assert np.array_equal(met, leaves == node), rule


@pytest.mark.parametrize(
    ("compat", "middle"), [(None, "2.5 < age <= 8.5"), ("rpart", "2.5 <= age < 8.5")]
)
def test_conditions_on_one_column_are_merged(compat, middle):
    age = pd.DataFrame({"age": np.arange(12)})
    model = hb.DecisionTreeRegressor(compat=compat).fit(age, np.digitize(age.age, [3, 9]))
    assert model.rules()["rule"][1] == middle


@pytest.mark.parametrize("missing", ["learn", "surrogate"])
def test_explain_follows_the_path_and_its_conditions_hold(missing):
    X, y = mixed_frame(missing=0.25)
    X["twin"] = X.age.fillna(40) + 1
    model = hb.DecisionTreeRegressor(max_depth=5, missing=missing).fit(X, y)
    paths, predicted, reasons = model.decision_path(X), model.predict(X), set()
    for row in range(40):
        one = X.iloc[[row]]
        steps = model.explain(one)
        assert steps["node"].tolist() == paths[[row]].indices.tolist()
        assert steps["prediction"][-1] == predicted[row]
        for condition, reason in zip(steps["condition"], steps["decided_by"], strict=True):
            reasons.add(reason)
            assert reason not in ("split", "surrogate") or rows_meeting(one, condition).item()
    assert {"split", "leaf", "missing route" if missing == "learn" else "surrogate"} <= reasons


def test_explain_and_rules_name_the_surrogate():
    X = np.c_[np.arange(40), np.arange(40)]
    model = hb.DecisionTreeClassifier(missing="surrogate", feature_costs=[1, 2]).fit(
        X, X[:, 0] >= 25
    )
    steps = model.explain([np.nan, 39])
    assert steps["value"][0] == "x0 is missing, x1 = 39"
    assert (steps["condition"][0], steps["decided_by"][0]) == ("x1 > 24.5", "surrogate")
    assert model.explain([None, None])["decided_by"][0] == "missing route"
    assert model.rules()["if_missing"].tolist() == ["x0: by x1, else passes", "x0: by x1"]


def test_explain_says_when_a_row_stays():
    frame = pd.DataFrame({"x": np.arange(40.0), "y": np.arange(40) // 20})
    steps = hb.rpart("y ~ x", frame, usesurrogate=0, xval=0).explain({"x": None})
    assert steps["decided_by"].tolist() == ["no route: stays"]


def test_every_form_of_a_row_is_explained_alike():
    X, y = mixed_frame(missing=0.3)
    model = hb.DecisionTreeRegressor(max_depth=6).fit(X, y)
    for row in range(12):
        series, expected = X.iloc[row], repr(model.explain(X.iloc[[row]]))
        forms = series, series[::-1], series.to_dict(), series.tolist(), pl.from_pandas(X)[row]
        assert {repr(model.explain(form)) for form in forms} == {expected}
    dense = np.random.default_rng(0).integers(0, 3, (50, 4)).astype(float)
    model.fit(dense, dense.sum(axis=1))
    assert repr(model.explain(sparse.csr_matrix(dense)[3])) == repr(model.explain(dense[3]))


def test_explain_refuses_anything_but_one_whole_row():
    X, y = mixed_frame()
    model = hb.DecisionTreeRegressor(max_depth=2).fit(X, y)
    for row, message in [(X, "must be one row"), ({"age": 3}, "lacks .*visits"), (3, "one row")]:
        with pytest.raises(ValueError, match=message):
            model.explain(row)
