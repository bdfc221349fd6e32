"""Whatever a column holds, SQL gives what predict gives, or the engine raises."""

# ruff: noqa: RUF001
import datetime as dt
from contextlib import suppress
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

import hornbeam as hb

pytestmark = pytest.mark.filterwarnings("ignore:.*mostly holds levels")
RAISES = "raises"


def leaf_each(values, categorical=False, **params):
    """Fit a tree with a leaf for each value, and another for missing ones."""
    x = pd.Series(values).reindex(range(len(values) + 1))
    x = x.astype("category") if categorical else x
    y = np.r_[: len(values), 99]
    return hb.DecisionTreeRegressor(**params).fit(x.to_frame("x"), y)


def predicted(model, value):
    with suppress(ValueError, TypeError):
        return model.predict(pd.DataFrame({"x": [value]}))[0]
    return RAISES


def selected(engine, model, literal, sql_type=None):
    """Return the expression's value on a stored cell. In SQLite the column has no affinity."""
    cell = (
        literal if engine.dialect == "sqlite" or not sql_type else f"CAST({literal} AS {sql_type})"
    )
    engine.connection.execute("DROP TABLE IF EXISTS t")
    engine.connection.execute(f"CREATE TABLE t AS SELECT 0 AS row_id, {cell} AS x")
    expression = model.to_sql(engine.dialect)
    try:
        return engine.select(expression)[0]
    except engine.error as error:
        assert not any(word in str(error).lower() for word in ("syntax error", "parser")), error
        return RAISES


def text(value):
    return "'" + value.replace("'", "''") + "'"


def assert_texts(engine, model, equal=(), equal_or_raises=()):
    for value in (*equal, *equal_or_raises):
        allowed = [predicted(model, value), *[RAISES] * (value not in equal)]
        assert selected(engine, model, text(value), "TEXT") in allowed, value


def test_text_for_a_number(engine):
    unreadable = ["abc", "12 kg", "1,5", "1.5.2", "2024-01-01", "true"]
    markers = ["?", "", " ", "NA", "nan", "-", ".", "#DIV/0!", "inf", "\u00a012"]
    numbers = ["0", " 12 ", "\t12.0\n", "1e1", "+.5", "-3"]
    assert_texts(engine, leaf_each([-3, 0, 1, 10, 12]), numbers + unreadable, markers)


def test_a_boolean_is_not_made_from_text_or_a_fraction(engine):
    for model in (leaf_each([False, True]), leaf_each([False, True], categorical=True)):
        assert_texts(engine, model, ["maybe"], ["true", "FALSE", "1", "?"])
        for value in (0.0, 0.5, 0.7, 1.0):
            found = selected(engine, model, value, "NUMERIC(3, 1)")
            assert found in (predicted(model, value), RAISES)


@pytest.mark.parametrize("zone", [None, "UTC"])
def test_text_for_a_time(engine, zone):
    model = leaf_each(pd.date_range("2020-01-01", periods=9, freq="3h", tz=zone))
    tail = "+02:00" if zone else ""
    equal = [f"2020-01-01 10:30:00{tail}", f"2020-01-01T12:00:00.5{tail}"]
    equal += ["now", "12:30", "01/02/2020", "2020-02-30", "20200101", "2458849.5"]
    equal += [] if zone else ["2020-01-01", "2020-01-01 10:30", "2020-01-01 10:30:00+02:00"]
    offsets = ["+00", "+0000", "-0530", "Z", "+05:30"]
    others = [f"2020-01-01 06:00{rest}{offset}" for offset in offsets for rest in ("", ":00")]
    assert_texts(engine, model, equal, [*others, "?", "", f" 2020-01-01 06:00:00{tail} "])
    assert selected(engine, model, 1_577_836_800) == RAISES


@pytest.mark.parametrize("zone", [None, "UTC"])
def test_a_time_is_not_moved_to_or_from_the_zone_of_the_session(engine, zone):
    model = leaf_each(pd.date_range("2020-01-01", periods=9, freq="3h", tz=zone))
    if zone and engine.dialect == "sqlite":  # Its text is taken to be in UTC.
        assert selected(engine, model, "'2020-01-01 06:00:00'") == 2
    else:
        cell = ("'2020-01-01 06:00:00'", "TIMESTAMP")
        cell = cell if zone else ("'2020-01-01 06:00:00+00:00'", "TIMESTAMPTZ")
        assert selected(engine, model, *cell) == RAISES


@pytest.mark.parametrize("compat", [None, "rpart"])
def test_times_finer_than_those_of_the_fit(engine, compat):
    times = pd.Series(np.datetime64("2024-01-01", "ns") + np.arange(0, 9000, 125).astype("m8[ns]"))
    model = leaf_each(times[::8].to_numpy(), compat=compat)
    frame = (times.dt.floor("us") if engine.dialect == "postgresql" else times).to_frame("x")
    engine.store(frame.astype(str) if engine.dialect == "sqlite" else frame)
    assert engine.select(model.to_sql(engine.dialect)) == model.predict(frame).tolist()


def test_wide_decimals_on_the_cuts(engine):
    if engine.dialect == "sqlite":
        pytest.skip("SQLite has no decimals")
    model = leaf_each(np.sort(np.random.default_rng(0).uniform(0.01, 2, 200)))
    cuts = model.tree_.threshold[~model.tree_.is_leaf]
    cuts = cuts[np.isfinite(cuts)]
    values = [Decimal(str(value)) for value in np.r_[cuts, np.nextafter(cuts, np.inf)]]
    rows = ", ".join(f"({k}, CAST('{value}' AS DECIMAL(38, 22)))" for k, value in enumerate(values))
    engine.connection.execute("DROP TABLE IF EXISTS t")
    engine.connection.execute(f"CREATE TABLE t AS SELECT * FROM (VALUES {rows}) AS v(row_id, x)")
    expected = model.predict(pd.DataFrame({"x": values}))
    assert engine.select(model.to_sql(engine.dialect)) == expected.tolist()


@pytest.mark.parametrize("handle_unknown", ["missing", "error"])
@pytest.mark.parametrize(
    ("levels", "equal", "others"),
    [
        (
            [" free", "Pro", "kit", "a\tb", "tab\t"],
            [
                "free",
                "FREE ",
                "pro",
                " pRo",
                "a\tb",
                "tab",
                "tab\t",
                "gold",
                "a\nb",
                "Köln",
                "",
                "?",
            ],
            ["pro\t", "\u00a0pro", "free\r\n", "\u3000pro\x1c", "\u212ait", "K\u0130T", "k\u0131t"],
        ),
        (["PARIS", "paris", "paris ", "Rome"], ["PARIS", "paris", "paris ", "Paris", "ROME"], []),
        (
            ["Évry", "Zürich", "Straße"],
            ["Évry", "évry", "ÉVRY ", "ZÜRICH", "zürich", "Zurich", "STRASSE", "Übach", "Évreux"],
            ["STRA\u1e9eE", "ZÜRICH\u2003"],
        ),
        (
            ["Москва", "Санкт-Петербург", "Новосибирск"],
            ["Москва", "МОСКВА", "москва ", "Санкт-Петербург", "Тверь", "Омск"],
            ["МосКва", "Санкт-петербург"],
        ),
        (
            ["İzmir", "izmir", "Iğdır"],
            ["İzmir", "izmir", "Iğdır"],
            ["İZMİR", "IZMIR", "IĞDIR", "İzmir "],
        ),
        (["ΟΔΟΣ", "Αθήνα"], ["ΟΔΟΣ", "Αθήνα", "ΑΘΉΝΑ"], ["οδος", "οδοσ", "Οδος"]),
    ],
    ids=["ascii", "twins", "latin", "cyrillic", "turkish", "greek"],
)
def test_case_and_padding_of_levels(engine, levels, equal, others, handle_unknown):
    assert_texts(engine, leaf_each(levels, handle_unknown=handle_unknown), equal, others)


def test_the_collation_of_a_column_plays_no_part(engine):
    collation = {"sqlite": "NOCASE", "duckdb": "NOCASE.NOACCENT", "postgresql": '"POSIX"'}
    frame = pd.DataFrame({"x": ["Paris", "paris", "Rome", "PARIS", "Róme"]})
    model = leaf_each(frame.x[:3])
    engine.connection.execute("DROP TABLE IF EXISTS t")
    engine.connection.execute(
        f"CREATE TABLE t (row_id INT, x TEXT COLLATE {collation[engine.dialect]})"
    )
    engine.connection.execute(f"INSERT INTO t VALUES {str(list(enumerate(frame.x)))[1:-1]}")
    assert engine.select(model.to_sql(engine.dialect)) == model.predict(frame).tolist()


@pytest.mark.parametrize(
    ("levels", "literal", "sql_type"),
    [
        (["no", "yes"], "TRUE", "BOOLEAN"),
        (["False", "True"], "TRUE", "BOOLEAN"),
        (["007", "012"], "7", "INTEGER"),
        (["7", "12"], "7.0", "DOUBLE PRECISION"),
        ([b"\xff", b"a"], "x'ff'", None),
    ],
)
def test_a_column_that_is_no_text_is_refused_by_name(engine, levels, literal, sql_type):
    if not sql_type and engine.dialect != "sqlite":
        literal, sql_type = r"'\xff'", "BYTEA"
    model = leaf_each(levels, categorical=True)
    assert selected(engine, model, literal, sql_type) == RAISES
    with pytest.raises(engine.error, match="Column x must hold text"):
        engine.select(model.to_sql(engine.dialect))
    assert selected(engine, model, "NULL", sql_type) == 99


def test_digits_and_numbers_stand_for_each_other(engine):
    assert selected(engine, leaf_each(["7", "12"]), 12, "INTEGER") == 1
    model = leaf_each([1, 2, 7], categorical=True)
    assert_texts(engine, model, ["2", " 2.0 ", "007", "1.5", "3", "two"], ["?"])
    large = leaf_each(pd.array([2**53, 2**53 + 1], "Int64"), categorical=True)
    assert [selected(engine, large, 2**53 + k, "BIGINT") for k in range(3)] == [0, 1, 99]
    assert selected(engine, large, 2.0**53, "DOUBLE PRECISION") == RAISES


@pytest.mark.parametrize("handle_unknown", ["missing", "error"])
@pytest.mark.parametrize("fitted", ["f8", "f4", "f2"])
def test_numeric_levels_in_floats_of_any_width(engine, fitted, handle_unknown):
    doses = np.array([0.1, 0.3, 1, 2.7])
    model = leaf_each(doses.astype(fitted).tolist(), True, handle_unknown=handle_unknown)
    usual = [*doses, *doses.astype(fitted), *doses.astype("f4") * (fitted != "f2"), 0.2]
    for k, value in enumerate(map(float, [*usual, *doses * (1 + 1e-9), *doses * (1 + 1e-5)])):
        found = selected(engine, model, f"{value:.17e}", "DOUBLE PRECISION")
        assert found in [predicted(model, value), *[RAISES] * (k >= len(usual))], value


@pytest.mark.parametrize("handle_unknown", ["missing", "error"])
@pytest.mark.parametrize(
    "values",
    [
        pd.to_timedelta(["1h", "1D", "7D", "-90min", "1.5s", "36h"]),
        pd.to_datetime([0, 500, 1000, 1250, 86_400_000], unit="ms"),
        [dt.date(2024, 1, 2), dt.date(2024, 2, 1)],
        [dt.time(9), dt.time(10, 30, 0, 500_000)],
    ],
    ids=["durations", "fractions", "days", "clock"],
)
def test_times_and_durations_as_levels(engine, values, handle_unknown):
    frame = pd.DataFrame({"x": values})
    model = leaf_each(values, categorical=True, handle_unknown=handle_unknown)
    if engine.dialect == "sqlite" and isinstance(values[0], dt.timedelta | dt.time):
        for stored_by_pandas in (3_600 * 10**9, "'09:00:00.000000'"):
            assert selected(engine, model, stored_by_pandas) == RAISES
        return
    engine.store(frame)
    if engine.dialect == "postgresql":
        engine.connection.execute("SET DateStyle = 'SQL, DMY'; SET IntervalStyle = 'iso_8601'")
    assert engine.select(model.to_sql(engine.dialect)) == list(range(len(values)))


def test_other_spellings_of_a_time_as_a_level(engine):
    model = leaf_each(pd.to_datetime(["2024-01-02 00:00", "2024-01-02 10:00"]), categorical=True)
    equal = ["2024-01-02", "2024-01-02T10:00:00", "2024-01-03", "2024-01-02 11:00:00", "unknown"]
    assert_texts(engine, model, equal, ["2024-01-02 10:00", "2024-01-02 12:00:00+02:00"])
    assert selected(engine, model, "'2024-01-02 10:00:00+00:00'", "TIMESTAMPTZ") == RAISES


def test_a_duration_is_not_read_from_a_timestamp(engine):
    if engine.dialect != "sqlite":
        model = leaf_each(pd.to_timedelta([1, 2], "h"))
        assert selected(engine, model, "'02:00:00'", "TIME") == 1
        assert selected(engine, model, "'1970-01-01 02:00:00'", "TIMESTAMP") == RAISES


def test_the_sql_of_ascii_levels_is_ascii(engine):
    assert leaf_each(["kit", "pro"]).to_sql(engine.dialect).isascii()
