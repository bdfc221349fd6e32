"""Types that are particular to one library."""

import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from dateutil import tz
from numpy.testing import assert_array_equal
from support.encoded import dense

import hornbeam as hb
from hornbeam._data.features import encode_for_fit, encode_for_predict

Regressor = hb.DecisionTreeRegressor
SHOPS = pl.DataFrame({"x": list("cab" * 4)}, {"x": pl.Enum(list("cab"))})
MIDDLE = [0, 1, 0] * 4


@pytest.mark.parametrize(
    ("params", "is_ordered"),
    [
        ({}, False),
        ({"monotonic_cst": [0]}, False),
        ({"monotonic_cst": [1]}, True),
        ({"monotonic_cst": {"x": -1}}, True),
        ({"compat": "rpart"}, True),
        ({"compat": "rpart", "categorical_features": ["x"]}, False),
    ],
)
def test_an_enum_is_ordered_only_where_order_is_asked_for(params, is_ordered):
    model = Regressor(max_depth=1, **params).fit(SHOPS, MIDDLE)
    assert (model.score(SHOPS, MIDDLE) < 1) == is_ordered


def test_single_splits_of_an_enum():
    assert hb.best_split(SHOPS["x"], MIDDLE).threshold is None
    assert hb.split_profile(SHOPS["x"], MIDDLE)["threshold"].tolist() == ["c", "a"]


def test_naming_an_ordered_column_makes_it_unordered():
    X = pd.DataFrame({"x": pd.Categorical(list("abc" * 4), ordered=True)})
    assert Regressor(max_depth=1).fit(X, MIDDLE).score(X, MIDDLE) < 1
    assert Regressor(max_depth=1, categorical_features=["x"]).fit(X, MIDDLE).score(X, MIDDLE) == 1


def chunks(*dictionaries, ordered=False):
    parts = [
        pa.DictionaryArray.from_arrays(pa.array(range(len(d)), "int8"), list(d), ordered=ordered)
        for d in dictionaries
    ]
    return pa.table({"x": pa.chunked_array(parts)})


@pytest.mark.parametrize(
    ("table", "kind", "levels"),
    [
        (chunks(range(100), range(100, 200)), "category", range(200)),
        (chunks(["a", None], ["b", None]), "category", "ab"),
        (chunks("SL", "SML", "SML", "LX", ordered=True), "ordered", "SMLX"),
        (chunks("SL", "LS", ordered=True), "category", "SL"),
        (chunks("SL", "M", ordered=True), "category", "SLM"),
    ],
)
def test_arrow_chunks_with_different_dictionaries(table, kind, levels):
    matrix, schema = encode_for_fit(table)
    assert (schema.features[0].kind, schema.features[0].levels) == (kind, tuple(levels))
    found = [None if np.isnan(code) else levels[int(code)] for code in dense(matrix)[:, 0]]
    assert found == table["x"].to_pylist()
    empty = pa.table({"x": pa.chunked_array([], table["x"].type)})
    assert dense(encode_for_predict(empty, schema)).shape == (0, 1)


@pytest.mark.parametrize("dtype", [None, object])
@pytest.mark.parametrize(
    "zone", [tz.tzoffset(None, 3600), tz.gettz("Europe/Berlin"), tz.tzstr("CET-1")]
)
def test_dateutil_zones(zone, dtype):
    X = pd.DataFrame({"x": [dt.datetime(1970, 1, 1, 2, tzinfo=zone), None]}, dtype=dtype)
    matrix, schema = encode_for_fit(X)
    assert_array_equal(dense(matrix)[:, 0], [36e8, np.nan])
    in_utc = pd.DataFrame({"x": ["1970-01-01T01:00Z"]})
    assert dense(encode_for_predict(in_utc, schema)).tolist() == [[36e8]]


def test_a_column_labelled_na():
    X = pd.get_dummies(pd.Series(["a", "b", None], dtype="string"), dummy_na=True)
    assert Regressor().fit(X, [0, 1, 2]).predict(X.iloc[:, ::-1]).tolist() == [0, 1, 2]
    data = X.assign(y=[0, 1, 2], w=1)
    assert hb.rpart("y ~ . - w", data, "w").feature_names_in_.tolist() == ["a", "b", "<NA>"]


@pytest.mark.parametrize("dtype", ["i8", "f4", "U1", "O"])
def test_masked_rows_in_a_list(dtype):
    X = np.ma.array([[1, 2], [3, 4]], dtype, mask=[[0, 1], [0, 0]])
    for rows in list(X), [X[0], X.data[1]]:
        assert_array_equal(dense(encode_for_fit(rows)[0]), [[1, np.nan], [3, 4]])


def test_masked_cells_among_text():
    assert_array_equal(dense(encode_for_fit([["a"], [np.ma.masked]])[0]), [[0], [np.nan]])


@pytest.mark.parametrize("dtype", ["m8[ns]", "M8[ns]"])
def test_levels_keep_their_nanoseconds(dtype):
    X = pd.DataFrame({"x": np.array([-1, 0, 1, 2, 1000, 1001], dtype)})
    forms = [X, X.astype("category"), X.astype(object), pl.from_pandas(X)]
    for fitted in forms:
        model = Regressor(categorical_features=["x"]).fit(fitted, range(6))
        for new in forms:
            assert model.predict(new).tolist() == list(range(6))


@pytest.mark.parametrize("dtype", [object, "string[python]", "string[pyarrow]"])
def test_strings_differ_after_a_nul(dtype):
    X = pd.DataFrame({"x": ["a\0b", "a\0c", "a"] * 1000}, dtype=dtype)
    assert encode_for_fit(X)[1].features[0].levels == ("a", "a\0b", "a\0c")
