"""Rows as a service holds them, and tables that are not in memory, against the same as a frame."""

import dataclasses
import datetime as dt
import enum
import json
import sqlite3
import warnings
from collections import defaultdict
from decimal import Decimal
from pathlib import Path

import duckdb
import narwhals as nw
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_array_equal
from sklearn.model_selection import KFold
from support.encoded import dense
from support.model_kinds import mixed

import hornbeam as hb
from hornbeam._data.features import encode_for_fit, encode_for_predict

Regressor = hb.DecisionTreeRegressor
Plan = enum.Enum("Plan", "free pro")
NOON = dt.datetime(2024, 1, 31, 12, 0, 0, 7)
COLUMNS = {
    "number": [1.5, 2.5],
    "boolean": [True, False],
    "date": [NOON.date(), dt.date.min],
    "datetime": [NOON, dt.datetime.min],
    "zoned": pd.to_datetime([0, 1], utc=True).tz_convert("Asia/Tokyo"),
    "duration": pd.to_timedelta([1, 2], "h"),
    "text": ["free", "Pro", "NA", "007", "true", "2024-01-31", "1.5"],
    "digits": pd.Categorical([0, 1, 7, 2**60 + 1]),
    "floats": pd.Categorical([0.1, 1.5, 7.0]),
    "flags": pd.Categorical([True, False]),
    "ordered": pd.Categorical(["pro", "free"], ["free", "pro"], ordered=True),
}
CELLS = [
    *(None, np.nan, pd.NA, pd.NaT, np.datetime64("NaT", "s"), np.float32("nan"), np.ma.masked),
    *(0, 1, 7, -3, 7.0, 1.5, 0.1, np.inf, True, False, 2**60 + 1, 2**70, 10**400, Decimal("1.5")),
    *(np.float32(0.1), np.float16(0.1), np.int8(7), np.uint64(2**63), np.True_, np.str_("pro")),
    *("free", " PRO", "gold", "", " ", "NA", "?", "nan", "007", "7", " 1.5 ", "1e400", "-inf"),
    *("1_0", "1,5", "²", "+-5", "9" * 30, "true", "FALSE ", b"free", Plan.free, 1j, {}, "\ud800"),
    *("2024-01-31", " 2024-01-31T12:00 ", "2024-01-31 12:00:00,1234567", "2024-02-30", "2024-01"),
    *("2024-01-31T12Z", "0001-01-01T00:00+05:30", "20240131", "2024-01-31-07", "10:30:00"),
    *(NOON, NOON.date(), NOON.time(), NOON.replace(tzinfo=dt.UTC), dt.datetime.max, dt.date.max),
    *(pd.Timestamp(NOON), pd.Timestamp(1), pd.Timestamp(NOON, tz="Asia/Tokyo")),
    *(pd.Timestamp(np.datetime64("12000-01-01")), np.datetime64(NOON), np.timedelta64(7, "s")),
    *(dt.timedelta(hours=1), pd.Timedelta(1)),
]


def outcome(X, schema, on_unseen):
    """Return the encoded value or the error, and the warnings."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            result = repr(dense(encode_for_predict(X, schema, None, lambda _: on_unseen)).tolist())
        except (TypeError, ValueError) as error:
            result = repr(error)
    return result, [str(warning.message) for warning in caught]


@pytest.mark.parametrize("on_unseen", ["warn", "error"])
@pytest.mark.parametrize("kind", COLUMNS)
def test_any_cell_of_a_dict_is_read_as_in_a_frame(kind, on_unseen):
    _, schema = encode_for_fit(pd.DataFrame({"x": COLUMNS[kind]}))
    for cell in CELLS:
        frame = pd.DataFrame({"x": np.fromiter([cell], object)}, dtype=object)
        assert outcome({"x": cell}, schema, on_unseen) == outcome(frame, schema, on_unseen), cell


@pytest.fixture(scope="module")
def fitted():
    X, y = mixed()
    model = Regressor().fit(X, y)
    return model, X.assign(extra="z").iloc[:, ::-1], y


def as_json(frame):
    options = {"orient": "records", "date_format": "iso", "date_unit": "us"}
    return json.loads(frame.drop(columns="wait").to_json(**options))


@pytest.mark.parametrize(
    "rows_of",
    [
        lambda X: X.to_dict("records"),
        lambda X: [row for _, row in X.iterrows()],
        lambda X: X.to_records(index=False),
        lambda X: [row | {"wait": w} for row, w in zip(as_json(X), X["wait"], strict=True)],
    ],
    ids=["dicts", "series", "structured", "json"],
)
def test_rows_together_and_alone(fitted, rows_of):
    model, X, _ = fitted
    rows, expected = rows_of(X), model.apply(X)
    assert_array_equal(model.apply(rows), expected)
    assert_array_equal([model.apply(row)[0] for row in rows[:40]], expected[:40])
    assert_array_equal(model.apply(rows[:1]), expected[:1])
    assert model.predict(rows[:0]).shape == (0,)


def test_plain_cells_need_no_columns(monkeypatch):
    X, y = mixed()
    model = Regressor().fit(X.drop(columns="wait"), y)
    expected = model.apply(X).tolist()
    monkeypatch.delattr("hornbeam._data.tables.read_array")
    for rows in as_json(X), X.to_dict("records"):
        assert [model.apply(row)[0] for row in rows] == expected


def test_a_masked_structured_array():
    X = np.genfromtxt(
        ["a,b", "0,1", "0,", "0,3"], delimiter=",", names=True, dtype=int, usemask=True
    )
    model = Regressor().fit({"b": [-1, None, 3]}, [0, 1, 2])
    assert model.predict(X).tolist() == [model.predict(row)[0] for row in X] == [0, 1, 2]


def test_a_fit_on_no_rows_says_so():
    with pytest.raises(ValueError, match="0 sample"):
        Regressor().fit([], [])


def test_rows_of_sqlite():
    model = Regressor().fit(pd.DataFrame({"a": [0, 0, 1], "b": list("pqq")}), [0, 1, 2])
    database = sqlite3.connect(":memory:")
    database.row_factory = sqlite3.Row
    rows = database.execute("SELECT 'q' AS b, 0 AS a UNION ALL SELECT 'q', 1").fetchall()
    database.close()
    assert (model.predict(rows).tolist(), model.predict(rows[1]).tolist()) == ([1, 2], [2])


def reader(table):
    return pa.RecordBatchReader.from_batches(table.schema, table.to_batches(7))


TABLES = {
    "dicts": lambda table: table.to_pylist(),
    "dict of lists": lambda table: table.to_pydict(),
    "dict of series": lambda table: dict(table.to_pandas()),
    "structured": lambda table: table.to_pandas().to_records(index=False),
    "polars": lambda table: pl.from_arrow(table).lazy(),
    "narwhals": lambda table: nw.from_native(pl.from_arrow(table).lazy()),
    "duckdb": lambda table: duckdb.connect().from_arrow(table),
    "reader": reader,
}
every_table = pytest.mark.parametrize("hold", TABLES.values(), ids=TABLES)


def shop(n_rows=60):
    random = np.random.default_rng(0)
    days = random.integers(0, 99, n_rows)
    columns = {
        "^a.*$": random.normal(size=n_rows),
        "Sepal.Kind": random.choice(["u", "v", "w"], n_rows),
        'say "a.b"': np.datetime_as_string(days.astype("M8[D]")),
    }
    return pa.table(columns), columns["^a.*$"] + (columns["Sepal.Kind"] == "v") + days / 30


@every_table
def test_a_table_in_any_form(hold):
    X, y = shop()
    expected = Regressor(cv=KFold(3)).fit(X, y)
    model = Regressor(cv=KFold(3)).fit(hold(X), y)
    assert model.to_text() == expected.to_text()
    wider = X.select([2, 0, 1]).add_column(1, "extra", [y])
    assert_array_equal(model.predict(hold(wider)), expected.predict(X))
    assert model.score(hold(wider), y) == expected.score(X, y)
    assert_array_equal(hb.cv_predict(model, hold(wider), y), hb.cv_predict(expected, X, y))
    assert Regressor().fit(X, 0 * y).predict(hold(X)).tolist() == [0] * len(y)
    with pytest.raises(ValueError, match=r"X lacks the column 'Sepal\.Kind'"):
        model.predict(hold(X.select([0, 2])))


@pytest.mark.parametrize(
    "call",
    [
        lambda model, X, y: model.evaluate(X, y)["observed"],
        lambda model, X, y: model.shap_values(X),
        lambda model, X, y: model.residuals(X, y),
        lambda model, X, y: model.refresh(X, y).to_text(),
        lambda model, X, y: model.prune(X=X, y=y).to_text(),
        lambda model, X, y: model.to_html(X, y),
        lambda model, X, y: len(model.plot(X, y, distributions=True, ax=axes()).get_children()),
        lambda model, X, y: len(model.plot_partition(X, y, ax=axes()).get_children()),
        lambda model, X, y: str(hb.stability(model, X, y, n_trees=2)),
    ],
)
def test_a_method_reads_a_stream_once(call):
    X, y = shop()
    model = Regressor(max_depth=2).fit(X, y)
    assert_array_equal(call(model, reader(X), y), call(model, X, y))


def axes():
    return Figure().add_subplot()


def test_only_the_columns_that_the_tree_reads_are_computed():
    model = Regressor().fit(pd.DataFrame({"unused": [0, 0], "x": [0, 1]}), [0, 1])
    frame = pl.LazyFrame({"unused": ["no", "number"], "x": [1, 0]})
    relation = duckdb.connect().sql("SELECT error('read') AS unused, 1 - range AS x FROM range(2)")
    for query in frame.with_columns(pl.col("unused").cast(int)), relation:
        assert model.predict(query).tolist() == [1, 0]
        with pytest.raises((nw.exceptions.NarwhalsError, duckdb.Error)):
            Regressor().fit(query, [0, 1])


def test_columns_of_duckdb_that_differ_by_letter_case():
    model = Regressor().fit({"a": [0, 0], "A": [0, 1]}, [0, 1])
    relation = duckdb.connect().sql('SELECT 0 AS a, 1.0 AS "A", 2 AS "*", 3 AS "*"')
    assert model.predict(relation).tolist() == [1]


def test_a_stream_that_lacks_a_column_is_left_unread():
    X, y = shop()
    stream = reader(X.select([0]))
    with pytest.raises(ValueError, match="lacks the columns"):
        Regressor().fit(X, y).predict(stream)
    assert len(stream.read_all()) == len(y)


def test_targets_cannot_come_from_a_query_of_their_own():
    data = pl.LazyFrame({"x": [0, 1], "y": [0, 1]})
    with pytest.raises(TypeError, match=r"y is a query.*same order"):
        Regressor().fit(data.select("x"), data.select("y"))
    assert hb.rpart("y ~ x", data, xval=0).predict(data).tolist() == [0.5, 0.5]


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (None, "is of type NoneType, which is not a table"),
        ("rows.csv", "of type str, which"),
        (Path("rows.csv"), "Path, which"),
        (iter([{"a": 0, "b": 1}]), "iterator, which"),
        ({0, 1}, "of type set, which"),
        ([dataclasses.make_dataclass("Row", "ab")(0, 1)], "holds objects of type Row"),
        (np.zeros((2, 2, 2)), "matrix of rows by features"),
        ({"a": [0, 1], "b": 1}, "Column 'b' of X holds one int, but a dict of columns"),
        ({"a": [0, 1], "b": [1]}, "Column 'b' of X holds 1 rows"),
        ({"a": [[0]], "b": [[1]]}, "Column 'a' of X holds sequences"),
        (np.zeros(2, [("a", float, 3), ("b", float)]), "Column 'a' of X holds sequences"),
        ([{"a": 0, "b": 1}, {"a": 0}], "Row 1 of X lacks the column 'b'.*None"),
        ([{"a": 0, "b": 1}, defaultdict(int, a=0)], "Row 1 of X lacks the column 'b'"),
        ([{"a": 0, "b": 1}, None], "Only some rows"),
    ],
)
def test_what_is_unusable_is_told_why(X, message):
    model = Regressor().fit({"a": [0, 0, 1], "b": [0, 1, 1]}, [0, 1, 2])
    for call in model.predict, lambda X: Regressor().fit(X, [0, 1]):
        with pytest.raises((TypeError, ValueError), match=message) as caught:
            call(X)
        assert "reshape" not in str(caught.value).lower()


def test_the_names_of_one_row_are_checked_as_a_frames_are():
    model = Regressor().fit({"a": [0, 1], "unused": [0, 0]}, [0, 1])
    with pytest.raises(ValueError, match=r"X lacks the column 'unused'.*None"):
        model.predict({"a": 0})
    with pytest.raises(ValueError, match="Rename 'A '"):
        model.predict({"A ": 0, "unused": 0})
    with pytest.raises(ValueError, match="duplicate column names: 'a'"):
        model.predict(pd.Series([0, 1, 0], ["a", "a", "unused"]))
    with pytest.raises(ValueError, match="to_frame"):
        model.predict(pd.Series([0, 1], [5, 3], name="a"))


def test_the_order_of_a_dict_never_stands_for_names():
    model = Regressor().fit([[0, 0], [0, 1]], [0, 1])
    assert model.predict({"x1": 1, "x0": 0}).tolist() == [1]
    for X in {"a": 0, "b": 1}, [{"a": 0, "b": 1}] * 2:
        with pytest.raises(ValueError, match="fitted without names"):
            model.predict(X)


@pytest.mark.parametrize(
    "hold",
    [
        lambda text: pa.table({"town": text}),
        lambda text: pa.table({"town": text.dictionary_encode()}),
        lambda text: pa.table({"town": text}).to_pandas(types_mapper=pd.ArrowDtype),
    ],
)
def test_text_that_is_not_utf8_names_its_column(hold):
    text = pa.array([b"Bern", b"Z\xfcrich"]).view(pa.string())
    with pytest.raises(ValueError, match=r"Column 'town' of X holds b'Z\\xfcrich'.* not UTF-8"):
        Regressor().fit(hold(text), [0, 1])
