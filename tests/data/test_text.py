"""Text that holds numbers or dates gives what the clean column gives, or a clear error."""

import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from support.csv_files import every_reader, through_csv
from support.encoded import dense

import hornbeam as hb
from hornbeam._data.features import encode_for_fit, encode_for_predict

Regressor = hb.DecisionTreeRegressor
NAN = np.nan
AMOUNTS = np.random.default_rng(0).uniform(20, 8000, 90).round(2)
DAYS = pd.date_range("2023-12-01", periods=90)
FRAMES = {
    "pandas": lambda x: pd.DataFrame({"x": x}),
    "objects": lambda x: pd.DataFrame({"x": x}, dtype=object),
    "polars": lambda x: pl.DataFrame({"x": x}),
    "pyarrow": lambda x: pa.table({"x": x}),
}
ARRAYS = {"array": lambda x: np.array(x)[:, None], "list": lambda x: [[cell] for cell in x]}
every_frame = pytest.mark.parametrize("hold", FRAMES.values(), ids=FRAMES)
every_form = pytest.mark.parametrize("hold", (FRAMES | ARRAYS).values(), ids=FRAMES | ARRAYS)


def read(X, **options):
    """Return the first column's feature and values, which must be the same at predict time."""
    matrix, schema = encode_for_fit(X, **options)
    assert_array_equal(dense(encode_for_predict(X, schema)), dense(matrix))
    return schema.features[0], dense(matrix)[:, 0]


@every_form
@pytest.mark.parametrize("n_copies", [1, 50])
@pytest.mark.parametrize(
    ("cells", "kind", "values"),
    [
        ([" 39", "\t7 ", "\xa012"], "number", [39, 7, 12]),
        (["1", "?", "", "#div/0!", " N/A", "2"], "number", [1, NAN, NAN, NAN, NAN, 2]),
        (["-1", "+2", "0.5", "1e3", "-inf", "007"], "number", [-1, 2, 0.5, 1000, -np.inf, 7]),
        (["0", "10", "."], "number", [0, 10, NAN]),
        (["1970-01-03", "NULL", " 1969-12-31"], "date", [2 * 864e8, NAN, -864e8]),
        (["1970-02", "1970-01"], "date", [31 * 864e8, 0]),
        (
            ["1970-01-01T00:00:01.5", "1970-01-01 01:00", "1970-01-02"],
            "datetime",
            [15e5, 36e8, 864e8],
        ),
        (["1970-01-01T00:00Z", "1970-01-01 03:00:00+0200"], "datetime", [0, 36e8]),
        (["01:00", "-", "00:00:02"], "duration", [36e8, NAN, 2e6]),
        (["02134", "10001", "NA"], "category", [0, 1, 2]),
        ([" 01", "10"], "category", [0, 1]),
        (["None", "some", "?"], "category", [1, 2, 0]),
        (["1", "2", "3+"], "category", [0, 1, 2]),
        (["2024_01", "2024_02"], "category", [0, 1]),
        (["\u0661.5", "\u0662.5"], "category", [0, 1]),
        (["2024-01-31-07", "2024-01-31-08"], "category", [0, 1]),
        (["2024-02-28", "2024-02-30"], "category", [0, 1]),
        (["2024-01-01T00:00", "2024-01-01T00:00Z"], "category", [0, 1]),
        (["?", "NA"], "category", [0, 1]),
    ],
)
def test_each_rule(hold, n_copies, cells, kind, values):
    feature, found = read(hold(cells * n_copies))
    assert feature.kind == kind
    assert_array_equal(found, values * n_copies)


@every_form
def test_bare_digits_are_codes_in_a_frame_and_numbers_in_an_array(hold):
    feature, _ = read(hold(["10", "9"]))
    assert feature.levels == (("10", "9") if hold in FRAMES.values() else ())


@pytest.mark.parametrize(
    ("cells", "levels", "values"),
    [
        ([1.5, " ", "2.5", 3], (), [1.5, NAN, 2.5, 3]),
        ([1, "2"], (), [1, 2]),
        (["0.1", "0.10000000000000001", "1e20", "1e" + "9" * 30], (), [0.1, 0.1, 1e20, np.inf]),
        ([dt.datetime(1970, 1, 2), "?"], (), [864e8, NAN]),
        ([17, "A5", "17", None], ("17", "A5"), [0, 1, 0, NAN]),
    ],
)
def test_a_reader_may_have_parsed_only_some_cells(cells, levels, values):
    feature, found = read(FRAMES["objects"](cells))
    assert feature.levels == levels
    assert_array_equal(found, values)


@pytest.mark.parametrize("cells", [["1.5", "2.5"], ["2024-01-01"], [f"${v}" for v in range(99)]])
def test_categoricals_and_named_columns_are_never_reread(cells):
    declared = [
        pd.DataFrame({"x": cells}, dtype="category"),
        pl.DataFrame({"x": cells}, {"x": pl.Categorical}),
        pa.table({"x": pa.array(cells).dictionary_encode()}),
    ]
    for X in declared:
        assert set(read(X)[0].levels) == set(cells)
    assert set(read(pd.DataFrame({"x": cells}), categorical_features=["x"])[0].levels) == set(cells)


@every_frame
@pytest.mark.parametrize(
    "cells",
    [
        *(
            [form.format(v) for v in AMOUNTS]
            for form in ("{:,.2f}", "${}", "-€ {}", "({})", "{}%", "{} kg", "{}kg", "{} km/h")
        ),
        [f"{v:,.2f}".replace(",", " ").replace(".", ",") for v in AMOUNTS],
        *(
            DAYS.strftime(form).tolist()
            for form in (
                "%d/%m/%Y",
                "%m/%d/%y %H:%M",
                "%d.%m.%Y",
                "%d %b %Y",
                "%B %d, %Y",
                "%Y/%m/%d",
            )
        ),
    ],
    ids=lambda cells: cells[0],
)
def test_a_spelling_that_needs_a_guess_is_refused(hold, cells):
    with pytest.raises(ValueError, match=r"Column 'x' .*Convert.*categorical_features") as error:
        encode_for_fit(hold(cells))
    assert any(repr(cell) in str(error.value) for cell in cells)


@pytest.mark.parametrize("values", [AMOUNTS.astype(str), DAYS.astype(str)])
def test_the_limits_of_the_refusal(values):
    def frame(n_values, n_words):
        words = ["about 5", "lots", "few"][:n_words]
        return pd.DataFrame({"x": [*values[:n_values], f" {values[0]}", "?", *words]})

    for n_values, n_words in (20, 1), (38, 2):
        with pytest.raises(ValueError, match="'about 5'"):
            encode_for_fit(frame(n_values, n_words))
    for n_values, n_words in (19, 1), (37, 2):
        assert read(frame(n_values, n_words))[0].kind == "category"


@pytest.mark.parametrize(
    "form", ["{}A", "A{}", "{}-VHVEG", "10.0.0.{}", "1.2.{}", "{} Main St", "market {}", "555-01{}"]
)
def test_labels_with_digits_in_them_stay_labels(form):
    assert read(pd.DataFrame({"x": [form.format(k) for k in range(99)]}))[0].kind == "category"


def test_numbers_that_float64_would_merge_are_refused_as_text_too():
    with pytest.raises(ValueError, match=r"Column 'x' .* float64"):
        encode_for_fit(pd.DataFrame({"x": [f" {2**53}", f" {2**53 + 1}", "?"]}))


@every_form
def test_a_long_column_of_distinct_values(hold):
    order = np.random.default_rng(0).permutation(20_000)
    for form in "id{:05}", " {}":
        assert_array_equal(read(hold([form.format(k) for k in order]))[1], order)


@every_frame
@pytest.mark.parametrize("n_levels", [5, 20_000])
def test_a_long_column_with_repeats_and_blanks(hold, n_levels):
    order = np.random.default_rng(0).permutation(20_100) % n_levels
    cells = [*map("id{:05}".format, order), None, None]
    assert_array_equal(read(hold(cells))[1], [*order, NAN, NAN])


def test_whole_numbers_that_polars_left_as_text_after_a_blank_start():
    def frame(n_values):
        return pl.read_csv(b"x,k\n" + b",1\n" * 100 + b"9,1\n10,1\n" * (n_values // 2))

    assert frame(200).schema["x"] == pl.String
    assert_array_equal(read(frame(200))[1][-2:], [9, 10])
    assert_array_equal(read(frame(50).reverse())[1][:2], [10, 9])
    assert read(frame(200).reverse())[0].levels == ("10", "9")
    assert read(frame(50), categorical_features=["x"])[0].levels == ("10", "9")


@every_reader
@pytest.mark.parametrize("marker", [" ", "?", "NA", "#DIV/0!"])
def test_a_file_gives_the_tree_of_the_clean_table(reader, marker):
    random = np.random.default_rng(1)
    clean = pd.DataFrame(
        {"total": AMOUNTS, "age": random.integers(18, 80, 90), "day": DAYS, "k": 1}
    )
    clean.loc[[5, 50], "total"] = NAN
    y = AMOUNTS / 2000 + clean["age"] / 20 + np.arange(90) / 30
    cells = {"total": clean["total"].astype(object).fillna(marker), "day": DAYS}
    raw = through_csv(clean.assign(**cells, age=clean["age"].map(" {}".format)), reader)
    found, expected = (Regressor(min_samples_leaf=3).fit(X[:60], y[:60]) for X in (raw, clean))
    assert_array_equal(found.tree_.threshold, expected.tree_.threshold)
    for model, X in (found, raw), (found, clean), (expected, raw):
        assert_array_equal(model.predict(X), expected.predict(clean))


@pytest.mark.parametrize("hold", [list, np.array, pd.Series, pl.Series])
def test_targets_and_weights(hold):
    model = Regressor().fit([[0], [0], [1]], hold([" 1", "4.0", "7"]), hold([" 2", " 1", " 1"]))
    assert model.predict([[0], [1]]).tolist() == [2, 7]
    for cells, message in [
        (["1", "?"], "missing value"),
        (["1", "2,5"], "'2,5'"),
        (["01", "2"], "'01'"),
    ]:
        with pytest.raises(ValueError, match=message):
            Regressor().fit([[0], [1]], hold(cells))


def test_class_labels_and_groups_stay_text():
    labels = ["1.0", "1.00", "?", "?"]
    model = hb.DecisionTreeClassifier(cv=3, select=None).fit(
        [[0], [1], [2], [3]], labels, groups=labels
    )
    assert model.classes_.tolist() == ["1.0", "1.00", "?"]


def test_single_splits():
    x, y = [" 9", " 10", " 200", "?"], [" 0", " 0", " 6", " 6"]
    assert hb.best_split(x, y) == hb.best_split([9, 10, 200, NAN], [0, 0, 6, 6])
    assert hb.split_gain(pl.Series(x), y, 50) == 36
    assert hb.split_profile(["2024-01-01", "2024-01-03"], [0, 1])["threshold"] == np.datetime64(
        "2024-01-02"
    )
    assert hb.best_split(x, y, categorical=True).threshold is None
