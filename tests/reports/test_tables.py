"""The table type, and the tables of nodes and splits."""

import pickle
import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from support.mixed_frame import mixed_frame, thirds

import hornbeam as hb
from hornbeam._views.tables.table import Table


def test_a_table_prints_converts_and_pickles():
    table = Table({"name": ["a", "long"], "size": [1.5, 20.0]})
    assert repr(table) == "name  size\na      1.5\nlong    20"
    assert pd.DataFrame(table).to_dict("list") == {"name": ["a", "long"], "size": [1.5, 20.0]}
    assert repr(pickle.loads(pickle.dumps(table))) == repr(table)


def test_a_long_table_shows_its_ends():
    table = Table({"k": np.arange(1000)})
    assert repr(table).split()[10:13] == ["9", "...", "990"]
    assert repr(table).endswith("[1000 rows]")
    assert len(table.to_text().splitlines()) == 1001


def test_markup_in_a_table_stays_text():
    text = "<b>$x$</b> & <script>"
    root = ElementTree.fromstring(Table({text: [text]})._repr_html_())
    assert [cell.text for cell in root.iter() if cell.tag in ("th", "td")] == [text, text]


def test_columns_of_unequal_length_are_refused():
    with pytest.raises(ValueError, match="equally long"):
        Table({"a": [1], "b": [1, 2]})


def test_nodes_describe_the_rows_that_pass_through_them():
    X, y = mixed_frame()
    labels = thirds(y)
    model = hb.DecisionTreeClassifier(max_depth=4).fit(X, labels)
    nodes, passes = pd.DataFrame(model.nodes()), model.decision_path(X).toarray()
    assert nodes["n"].tolist() == passes.sum(axis=0).tolist()
    assert nodes["p(low)"].tolist() == pytest.approx((labels == "low") @ passes / nodes["n"])
    assert nodes["prediction"][model.apply(X)].tolist() == model.predict(X).tolist()
    assert nodes["feature"].isna().equals(nodes["is_leaf"])


def test_changing_a_table_leaves_the_model_alone():
    model = hb.DecisionTreeRegressor(max_depth=3).fit(*mixed_frame())
    before = model.summary()
    for table in (model.nodes(), model.splits(), model.rules(), model.cp_table()):
        for column in table.values():
            column[:] = 0
    assert model.summary() == before


@pytest.mark.parametrize("compat", [None, "rpart"])
def test_r_numbers_double_at_any_depth(compat):
    x = np.arange(150)
    nodes = hb.DecisionTreeRegressor(compat=compat).fit(x[:, None], x % 2).nodes()
    number, inner = nodes["r_node"], np.flatnonzero(~nodes["is_leaf"])
    assert number[0] == 1
    assert nodes["depth"].max() > 64
    for node in inner:
        children = [nodes["left"][node], nodes["right"][node]]
        if compat:
            children.sort(key=nodes["prediction"].item)
        assert number[children].tolist() == [2 * number[node], 2 * number[node] + 1]


def test_splits_hold_true_gains_and_agreements():
    X, y = mixed_frame(missing=0)
    X = X[["age", "visits"]].assign(mirror=-X.age.round(-1))
    options = {"max_depth": 1, "missing": "surrogate", "max_competitors": 2}
    splits = pd.DataFrame(hb.DecisionTreeRegressor(**options).fit(X, y).splits())
    assert splits["role"].tolist()[:4] == ["primary", "competitor", "competitor", "surrogate"]
    for split in splits.itertuples():
        left = X.eval(split.left).to_numpy()
        assert np.array_equal(X.eval(split.right), ~left)
        if split.role == "surrogate":
            assert split.agreement == pytest.approx(np.mean(left == X.eval(splits["left"][0])))
        else:
            within = y[left].var() * left.sum() + y[~left].var() * (~left).sum()
            assert split.gain == pytest.approx(y.var() * len(y) - within)


def test_the_cp_table_converts_and_marks_the_selected_size():
    model = hb.DecisionTreeRegressor(cv=5, min_samples_leaf=5, select="1se").fit(*mixed_frame())
    table = model.cp_table()
    assert list(pd.DataFrame(table)) == ["cp", "n_splits", "rel_error", "cv_error", "cv_std"]
    assert f"This tree has nsplit = {model.get_n_leaves() - 1}." in str(table)
    assert str(pickle.loads(pickle.dumps(table))) == str(table)


def test_a_row_of_a_binned_column_is_explained():
    X = pd.DataFrame({"band": pd.cut(np.arange(40), 4), "z": 0.5})
    model = hb.DecisionTreeRegressor().fit(X, np.arange(40))
    for row in (0, 15, 39):
        assert model.explain(X.iloc[row])["node"][-1] == model.apply(X)[row]
    with pytest.warns(UserWarning, match="feature names"):
        assert (model.predict(X.to_numpy()) == model.predict(X)).all()


def test_the_cp_before_splits_of_no_gain_is_tiny_and_prints_as_zero():
    X = [[0, 0], [0, 1], [1, 0], [1, 1]]
    table = hb.DecisionTreeRegressor(max_depth=1).fit(X, [0, 1, 1, 0]).cp_table()
    assert table["cp"].tolist() == [1e-100, 0]
    assert [line.split()[1] for line in str(table).splitlines()[-2:]] == ["0", "0"]


@pytest.mark.parametrize(("compat", "x"), [(None, [11.4, 11.55]), ("rpart", [11.45, 11.5])])
def test_thresholds_print_without_noise(compat, x):
    model = hb.DecisionTreeRegressor(compat=compat).fit(np.c_[x], [0, 1])
    assert len(str(model.nodes()["threshold"][0])) > 15
    for table in (model.nodes(), model.splits()):
        assert " 11.475 " in repr(table) and ">11.475<" in table._repr_html_()
    assert repr(Table({"any": np.array([0.1 + 0.2, None])})).split() == ["any", "0.3"]


def test_every_table_converts_to_pandas_and_polars():
    X, y = mixed_frame()
    model = hb.DecisionTreeClassifier(max_depth=3).fit(X, thirds(y))
    tables = [model.nodes(), model.splits(), model.rules(), model.cp_table(), model.explain(X[:1])]
    for table in [*tables, *(hb.split_profile(X[name], y) for name in ("plan", "joined", "wait"))]:
        frame = table.to_pandas()
        assert list(frame) == list(table) and len(frame) == table.n_rows
        pd.testing.assert_frame_equal(table.to_polars().to_pandas(), frame, check_dtype=False)


def test_reports_show_as_text_at_a_prompt():
    model = hb.DecisionTreeRegressor().fit([[0], [1]], [0, 1])
    for text in (model.to_text(), model.summary(), model.nodes().to_text()):
        assert isinstance(text, str) and repr(text) == text and "\n" in text


@pytest.mark.parametrize("compat", [None, "rpart"])
def test_a_threshold_of_times_prints_as_a_time(compat):
    times = pd.to_datetime(["2024-03-01 09:00", "2024-03-01 10:00"]).tz_localize("Europe/Oslo")
    X, y = pd.DataFrame({"x": 0, "when": times}), [0, 1]
    model = hb.DecisionTreeRegressor(compat=compat).fit(X, y)
    for table in (model.nodes(), model.splits(), model.candidates(0, X, y)):
        assert re.search(r"when  +2024-03-01 09:30 \+01:00", str(pickle.loads(pickle.dumps(table))))
        assert table["threshold"][0] == pytest.approx(times.mean().timestamp() * 1e6, rel=1e-15)
