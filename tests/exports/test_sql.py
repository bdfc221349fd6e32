"""SQL gives what predict gives, on real engines."""

import sqlite3

import numpy as np
import pandas as pd
import pytest
from support import model_kinds
from support.sql_engines import open_engine, quoted

import hornbeam as hb

Classifier, Regressor = hb.DecisionTreeClassifier, hb.DecisionTreeRegressor
CONVENTIONS = [None, "rpart"]


def assert_agrees(engine, model, frame, store=True):
    if store:
        engine.store(frame)
    assert engine.select(model.to_sql(engine.dialect, result="leaf")) == model.apply(frame).tolist()
    assert engine.select(model.to_sql(engine.dialect)) == model.predict(frame).tolist()


def one_leaf_each(values, **params):
    """Fit a balanced tree that separates all of the ascending values."""
    model = Regressor(**params).fit(pd.DataFrame({"x": values}), np.arange(len(values)) / 7)
    assert model.get_n_leaves() == len(values)
    return model


def mixed(engine, n_rows, seed):
    frame, y = model_kinds.mixed(n_rows, seed)
    return frame.drop(columns=["wait"] * (engine.dialect == "sqlite")), y


@pytest.mark.parametrize(
    "params",
    [
        {},
        {"missing": "surrogate", "max_competitors": 2},
        {"compat": "rpart"},
        {"compat": "rpart", "missing": "surrogate"},
        {"compat": {"usesurrogate": 1}, "missing": "surrogate", "max_surrogates": 1},
        {"compat": {"usesurrogate": 0}, "missing": "surrogate"},
    ],
    ids=str,
)
def test_every_kind_of_feature_with_nulls_and_unseen_levels(engine, params):
    frame, y = mixed(engine, 300, 0)
    model = Regressor(min_samples_leaf=3, **params).fit(frame, y)
    assert model.tree_.used_features.all()
    new = mixed(engine, 300, 1)[0]
    new = new.mask(np.random.default_rng(0).random(new.shape) < 0.2)
    new.loc[::7, "town"] = "nowhere"
    new["grade"] = new["grade"].cat.rename_categories({"c": "unseen"})
    rows = pd.concat([frame, new], ignore_index=True).astype({"shop": "Int64", "grade": "str"})
    assert_agrees(engine, model, rows)


@pytest.mark.parametrize(
    "labels",
    [model_kinds.TOWNS[:3], model_kinds.TOWNS[3:6], (True, False), (-1, 2**62), (-1.0, 3.0)],
    ids=["quotes", "text", "bool", "int", "float"],
)
def test_labels_and_probabilities(engine, labels):
    frame, y = mixed(engine, 100, 0)
    model = Classifier(min_samples_leaf=9).fit(frame, model_kinds.grades(y, labels))
    assert_agrees(engine, model, frame)
    for label, shares in zip(model.classes_, model.predict_proba(frame).T, strict=True):
        sql = model.to_sql(engine.dialect, result="probability", label=label)
        assert engine.select(sql) == shares.tolist()
    assert len(labels) > 2 or model.to_sql(engine.dialect, result="probability") == sql


@pytest.mark.parametrize("compat", CONVENTIONS)
def test_values_on_and_beside_every_threshold(engine, compat):
    random = np.random.default_rng(0)
    spread = random.normal(size=300) * 10.0 ** random.integers(-320, 307, 300)
    edges = [-np.inf, -1.7e308, -5e-324, 0, 5e-324, 1, np.nextafter(1, 2), 1.7e308, np.inf]
    values = np.unique(np.r_[spread, edges, random.random(200), np.arange(50) / 10])
    model = one_leaf_each(values, compat=compat)
    cuts = model.tree_.threshold[~model.tree_.is_leaf]
    with np.errstate(over="ignore"):
        x = np.r_[values, cuts, np.nextafter(cuts, np.inf), np.nextafter(cuts, -np.inf), np.nan]
    assert_agrees(engine, model, pd.DataFrame({"x": x}))


def test_float32_and_integer_columns_are_compared_as_doubles(engine):
    model = one_leaf_each(np.r_[np.arange(30) / 5, 2.0**53, 2.0**53 + 2, 2.0**60, 2.0**61])
    assert_agrees(engine, model, pd.DataFrame({"x": np.arange(60, dtype="f4") / 10}))
    assert_agrees(engine, model, pd.DataFrame({"x": [0, 3, 2**53 + 1, 3 * 2**59 + 1]}))


@pytest.mark.parametrize("missing", ["learn", "surrogate"])
def test_nan_is_missing(engine, missing):
    X, y = model_kinds.plain(200)
    frame = pd.DataFrame(X, columns=["a", "b", "c"]).assign(c=X[:, 0].round(1))
    model = Regressor(missing=missing, categorical_features=["c"]).fit(frame, y)
    engine.store(frame)
    nan = "9e999 - 9e999" if engine.dialect == "sqlite" else "'NaN'"
    for name in frame:
        engine.connection.execute(f"UPDATE t SET {name} = {nan} WHERE {name} IS NULL")
    assert_agrees(engine, model, frame, store=False)


@pytest.mark.parametrize("compat", CONVENTIONS)
@pytest.mark.parametrize("zone", [None, "America/New_York"])
@pytest.mark.parametrize("start", ["1969-12-31 23:59:59.99997", "2024-07-01", "2900-01-01"])
def test_times_to_the_microsecond(engine, start, zone, compat):
    step = 31 if start > "2300" else 1  # So far off, a double holds every fourth microsecond.
    ticks = np.datetime64(start, "us") + np.arange(60 * step).astype("m8[us]")
    times = pd.Series(ticks).dt.tz_localize(zone)
    model = one_leaf_each(times[:: 3 * step], compat=compat)
    if engine.dialect != "sqlite":
        engine.connection.execute("SET TimeZone = 'Asia/Tokyo'")
    assert_agrees(engine, model, times.to_frame("x"))


@pytest.mark.parametrize("compat", CONVENTIONS)
def test_nanoseconds(engine, compat):
    times = pd.Series(np.datetime64("2024-01-01", "ns") + np.arange(0, 9000, 25).astype("m8[ns]"))
    model = one_leaf_each(times[::28], compat=compat)
    frame = (times.dt.floor("us") if engine.dialect == "postgresql" else times).to_frame("x")
    engine.store(frame.astype(str) if engine.dialect == "sqlite" else frame)
    assert_agrees(engine, model, frame, store=False)


def test_sqlite_reads_the_forms_of_iso_8601():
    texts = [
        "2024-01-02",
        "2024-01-02T05:00",
        "2024-01-02 09:30+02:00",
        "2024-01-02T08:59:59.9999Z",
    ]
    times = pd.to_datetime(texts, format="ISO8601", utc=True)
    model = one_leaf_each(pd.date_range("2024-01-01 23:30", periods=12, freq="h", tz="UTC"))
    with open_engine("sqlite") as engine:
        engine.store(pd.DataFrame({"x": texts}))
        assert_agrees(engine, model, pd.DataFrame({"x": times}), store=False)


@pytest.mark.parametrize("depth", [40, 1500])
@pytest.mark.parametrize("sign", [1, -1])
def test_deep_trees(engine, depth, sign):
    frame = pd.DataFrame({"x": sign * np.arange(depth + 1.0)})
    model = Classifier().fit(frame, np.arange(depth + 1) % 2)
    assert model.get_depth() == depth
    assert_agrees(engine, model, frame)


@pytest.mark.parametrize("compat", [None, {"usesurrogate": 1}], ids=str)
def test_bushy_trees(engine, compat):
    n_rows = 2**13 if engine.dialect == "sqlite" else 2**9  # Only SQLite's parser is shallow.
    times = pd.Series(np.datetime64("2024-01-01", "s") + np.arange(n_rows).astype("m8[s]"))
    frame = pd.DataFrame({"x": times, "twin": times})
    model = Regressor(missing="surrogate", compat=compat).fit(frame, np.arange(n_rows))
    frame.loc[::3, "x"] = frame.loc[::5, "twin"] = None
    rows = frame[:: n_rows // 100]
    engine.store(rows)
    assert engine.select(model.to_sql(engine.dialect, result="leaf")) == model.apply(rows).tolist()


@pytest.mark.parametrize("shape", ["chain", "bush", "ordered"])
def test_size_is_linear(shape):
    def bytes_per_leaf(n):
        x = pd.Categorical(np.arange(n), ordered=True) if shape == "ordered" else np.arange(n)
        y = np.arange(n) % 2 if shape == "chain" else np.arange(n)
        return len(Regressor().fit(pd.DataFrame({"x": x}), y).to_sql()) / n

    assert bytes_per_leaf(4096) < 2 * bytes_per_leaf(256)


def test_more_surrogates_than_sqlite_has_arguments(engine):
    frame = pd.DataFrame({f"c{j}": np.arange(20.0) for j in range(140)})
    model = Classifier(missing="surrogate", max_surrogates=139).fit(frame, np.arange(20) > 9)
    frame.iloc[::2, :135] = np.nan
    assert_agrees(engine, model, frame)


def test_a_root_alone_and_several_outputs(engine):
    X, y = model_kinds.plain()
    frame = pd.DataFrame(X, columns=["x0", "true", "x2"])
    assert_agrees(engine, Classifier().fit(frame, ["it's"] * len(y)), frame)
    model = Regressor(max_depth=4).fit(X, np.c_[y, -y])
    sql = model.to_sql(engine.dialect, output=1, columns={"x1": "true"})
    assert engine.select(sql) == model.predict(X)[:, 1].tolist()


def test_enum_columns_and_backslash_settings(engine):
    frame = pd.DataFrame({"x": model_kinds.TOWNS})
    model = Classifier().fit(frame, model_kinds.TOWNS[::-1])
    few = pd.DataFrame({"x": pd.Categorical(model_kinds.TOWNS[:3])})
    engine.store(few)
    if engine.dialect == "postgresql":
        engine.connection.execute("SET standard_conforming_strings = off")
    assert_agrees(engine, model, few, store=False)


def test_an_absent_column_is_an_error_in_sqlite():
    with open_engine("sqlite") as engine:
        engine.store(pd.DataFrame({quoted("x"): [1]}))
        with pytest.raises(sqlite3.OperationalError, match="no such column: x"):
            engine.select(one_leaf_each([1, 2]).to_sql())


@pytest.mark.parametrize(
    ("columns", "dialect", "message"),
    [
        ({"x": pd.to_timedelta([1, 2, 3, 4], "s")}, "sqlite", "'x' holds durations"),
        ({"x": ["a", "b\0", "c", "d"]}, "duckdb", "NUL"),
        ({"x": pd.Categorical([1, "a", 2, "b"])}, "duckdb", "mix text and numbers"),
        ({"x": [0, 0, 1, 1], "X": [0, 1, 0, 1]}, "sqlite", "cannot tell the columns"),
        ({"x" * 63: [0, 0, 1, 1], "x" * 64: [0, 1, 0, 1]}, "postgresql", "cannot tell"),
        ({"x": (np.arange(4) + 10**12).astype("M8[s]")}, "postgresql", "years 1 to 9999"),
    ],
)
def test_what_cannot_be_exact_is_refused(columns, dialect, message):
    model = Regressor().fit(pd.DataFrame(columns), [0, 1, 2, 3])
    with pytest.raises(ValueError, match=message):
        model.to_sql(dialect)


@pytest.mark.parametrize(
    ("kind", "arguments", "name"),
    [
        ("array", {"dialect": "mysql"}, "dialect"),
        ("array", {"result": "probability"}, "result"),
        ("array", {"columns": {"age": "a"}}, "columns"),
        ("array", {"columns": ["a", "b", "c"]}, "columns"),
        ("outputs", {}, "output"),
        ("outputs", {"output": 2}, "output"),
        ("costs", {"result": "probability"}, "label"),
        ("costs", {"result": "probability", "label": 1}, "label"),
        ("costs", {"label": "low"}, "label"),
    ],
)
def test_bad_arguments_are_named(kind, arguments, name):
    with pytest.raises(ValueError, match=name):
        model_kinds.fitted(kind).to_sql(**arguments)


def test_days_used_as_categories_match_timestamps(engine):
    days = pd.to_datetime(["2024-01-01", "2024-01-02", "2024-01-03", None])
    frame = pd.DataFrame({"day": days})
    model = Regressor(categorical_features=["day"]).fit(frame, [0, 9, 1, 4])
    assert_agrees(engine, model, frame)
