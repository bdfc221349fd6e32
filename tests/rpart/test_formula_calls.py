"""``factor()``, ``log()`` and ``sqrt()`` in a formula give R's tree."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from support.csv_files import READERS, through_csv
from support.r_compare import compare_trees, nodes_of
from support.r_problems import ask_r, fit_of, has_r

import hornbeam as hb


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    a, code, size = rng.normal(size=200), rng.choice([2, 5, 10, 11.5, 30], 200), rng.random(200)
    y = np.exp(a + np.isin(code, [5, 30]) + (size > 0.6) + rng.normal(size=200) / 2)
    columns = {"a": a.round(3), "code": np.where(rng.random(200) < 0.1, np.nan, code)}
    columns["size"] = np.array(["S", "M", "L"])[(3 * size).astype(int)]
    return pd.DataFrame(columns | {"y": y.round(4), "grade": np.digitize(y, [1.5, 5]) * 5})


def test_trees_agree_with_r(frame):
    if not has_r():
        pytest.skip("needs R with rpart, survival and jsonlite")
    formulas = [
        "log(y) ~ . - grade",
        "sqrt(y) ~ a + factor(code) + factor(size)",
        "log(y) ~ . - grade - code + as.factor(code)",
        "factor(grade) ~ a + code",
        "as.factor(grade) ~ factor(code) + a + size",
    ]
    frame.loc[:3, "y"] = np.nan
    given = {
        "data": json.loads(json.dumps(frame.to_dict("list")).replace("NaN", "null")),
        "factors": {"size": {"levels": ["S", "M", "L"], "ordered": True}},
        "arguments": {"xval": 0, "minbucket": 15},
    }
    problems = [given | {"formula": formula} for formula in formulas]
    for problem, answer in zip(problems, ask_r(problems), strict=True):
        nodes = re.sub(r"(?:as\.)?factor\((\w+)\)", r"\1", json.dumps(answer["nodes"]))
        fit = fit_of(problem)
        assert fit.get_n_leaves() > 3
        compare_trees(nodes_of(fit), json.loads(nodes))


def test_new_rows_and_other_fits_take_the_columns_as_they_are(frame):
    fit = hb.rpart("log(y) ~ a + factor(code)", frame)
    by_hand = frame.assign(y=np.log(frame["y"]), code=frame["code"].astype("category"))
    expected = hb.rpart("y ~ a + code", by_hand).predict(by_hand)
    assert fit._model.response.names == ("log(y)",)
    # With this marker, a reader leaves the codes as text.
    marked = frame.assign(code=frame["code"].astype(object).fillna("?"))
    for table in (through_csv(t, reader) for t in (frame, marked) for reader in READERS.values()):
        assert_allclose(fit.predict(table), expected)
        assert_allclose(hb.rpart("log(y) ~ a + factor(code)", table).predict(frame), expected)
    assert_array_equal(clone(fit).fit(frame[["a", "code"]], by_hand["y"]).predict(frame), expected)


def test_a_factor_of_row_numbers_is_an_identifier(frame):
    with pytest.warns(UserWarning, match="identifier, 'row'"):
        fit = hb.rpart("y ~ a + factor(row)", frame.assign(row=range(200)))
    assert fit.feature_names_in_.tolist() == ["a"]


def test_only_the_rows_that_are_used_need_a_logarithm(frame):
    frame.loc[7, "y"] = 0
    with pytest.raises(
        ValueError, match=r"log\(y\) needs finite numbers above 0, got 0.0 in row 7"
    ):
        hb.rpart("log(y) ~ a", frame)
    assert hb.rpart("log(y) ~ a", frame, subset=frame["y"] > 0).tree_.n_node_samples[0] == 199
    assert hb.rpart("sqrt(y) ~ a", frame).tree_.n_node_samples[0] == 200


@pytest.mark.parametrize(
    ("formula", "method", "message"),
    [
        ("sqrt(a) ~ y", None, "of at least 0"),
        ("log(size) ~ a", None, "needs a column of numbers"),
        ("factor(grade) ~ a", "anova", "leave out the factor"),
        ("log(y) ~ a", "exp", "needs Surv"),
    ],
)
def test_responses_that_do_not_suit(frame, formula, method, message):
    with pytest.raises(ValueError, match=message):
        hb.rpart(formula, frame, method=method)
