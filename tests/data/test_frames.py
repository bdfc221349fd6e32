"""The same table gives the same encoding in every frame library."""

import datetime as dt
from decimal import Decimal

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from support.encoded import dense

from hornbeam._data.features import encode_for_fit, encode_for_predict

NAN = np.nan
DAY = 864e8
NEW_YEAR = dt.datetime(1971, 1, 1)
SIZES = pa.DictionaryArray.from_arrays(
    pa.array([2, None, 0], "int8"), ["S", "M", "L"], ordered=True
)
# Name: the column, its kind, and its encoding.
COLUMNS = {
    "float": (pa.array([0.5, None, np.inf], "float32"), "number", [0.5, NAN, np.inf]),
    "int": (pa.array([3, 1, 2], "uint8"), "number", [3, 1, 2]),
    "nullable": (pa.array([2**40, None, -1]), "number", [2**40, NAN, -1]),
    "flag": (pa.array([True, False, True]), "boolean", [1, 0, 1]),
    "maybe": (pa.array([True, None, False]), "boolean", [1, NAN, 0]),
    "text": (pa.array(["é", None, ""]), "category", [1, NAN, 0]),
    "decimal": (pa.array([Decimal("0.3"), None, Decimal("1.15")]), "number", [0.3, NAN, 1.15]),
    "date": (pa.array([1, None, -1], pa.date32()), "date", [DAY, NAN, -DAY]),
    "time": (pa.array([1000, None, 2500], pa.timestamp("ns")), "datetime", [1, NAN, 2.5]),
    "zoned": (
        pa.array([1, None, 2], pa.timestamp("ms", "Asia/Tokyo")),
        "datetime",
        [1e3, NAN, 2e3],
    ),
    "span": (pa.array([1, None, -2], pa.duration("ms")), "duration", [1e3, NAN, -2e3]),
    "clock": (pa.array([dt.time(1), None, dt.time(0, 0, 2)]), "duration", [36e8, NAN, 2e6]),
    "nothing": (pa.nulls(3), "number", [NAN] * 3),
    "size": (SIZES, "ordered", [2, NAN, 0]),
}
NULLABLE = {pa.int64(): pd.Int64Dtype(), pa.bool_(): pd.BooleanDtype()}
NULLABLE[pa.float32()] = pd.Float32Dtype()


def to_polars(table):
    frame = pl.from_arrow(table)
    if "size" in frame.columns:
        frame = frame.cast({"size": pl.String}).cast({"size": pl.Enum(["S", "M", "L"])})
    return frame


LIBRARIES = {
    "pyarrow": lambda table: table,
    "batch": lambda table: table.combine_chunks().to_batches()[0],
    "pandas": lambda table: table.to_pandas(),
    "pandas nullable": lambda table: table.to_pandas(types_mapper=NULLABLE.get),
    "pandas arrow": lambda table: table.to_pandas(types_mapper=pd.ArrowDtype),
    "polars": to_polars,
    "narwhals": lambda table: nw.from_native(to_polars(table)),
}
every_library = pytest.mark.parametrize("convert", LIBRARIES.values(), ids=LIBRARIES)
TABLE = pa.table({name: column[0] for name, column in COLUMNS.items()})
ENCODED = np.array([column[2] for column in COLUMNS.values()]).T


@every_library
@pytest.mark.parametrize("n_copies", [1, 40])
def test_every_type_in_every_library(convert, n_copies):
    table = convert(pa.concat_tables([TABLE] * n_copies))
    matrix, schema = encode_for_fit(table, needs_order=lambda position, name: True)
    np.testing.assert_array_equal(dense(matrix), np.tile(ENCODED, (n_copies, 1)))
    assert {f.name: f.kind for f in schema.features} == {n: c[1] for n, c in COLUMNS.items()}
    assert schema == encode_for_fit(TABLE)[1]
    assert schema.features[-1].levels == ("S", "M", "L")


@every_library
@pytest.mark.parametrize("row", range(3))
def test_a_row_alone_is_encoded_as_in_the_table(convert, row):
    _, schema = encode_for_fit(TABLE)
    shuffled = TABLE.slice(row, 1).select(TABLE.column_names[::-1]).append_column("extra", [[[1]]])
    found = dense(encode_for_predict(convert(shuffled), schema))
    np.testing.assert_array_equal(found, ENCODED[row : row + 1])


def test_an_object_array_stands_for_its_frame():
    frame = TABLE.to_pandas()
    _, schema = encode_for_fit(frame)
    with pytest.warns(UserWarning, match="does not have valid feature names"):
        matrix = encode_for_predict(frame.to_numpy(), schema)
    np.testing.assert_array_equal(dense(matrix), ENCODED)


@pytest.mark.parametrize("n_copies", [1, 40])
@pytest.mark.parametrize(
    "make",
    [
        lambda x: pd.DataFrame({"x": x}),
        lambda x: pd.DataFrame({"x": x}, dtype=object),
        lambda x: pd.DataFrame({"x": x}, dtype="string[python]"),
        lambda x: pd.DataFrame({"x": pd.Categorical(x, ["z", "b", "unused", "a"])}),
        lambda x: pl.DataFrame({"x": x}),
        lambda x: pl.DataFrame({"x": x}, schema={"x": pl.Categorical}),
        lambda x: pa.table({"x": pa.array(x, pa.string_view())}),
        lambda x: pa.table({"x": pa.array(x).dictionary_encode("encode")}),
        lambda x: pa.table(
            [pa.chunked_array([pa.array([v], "str").dictionary_encode() for v in x])], ["x"]
        ),
        lambda x: [{"x": value} for value in x],
    ],
)
def test_levels_are_matched_by_label(make, n_copies):
    _, schema = encode_for_fit(pd.DataFrame({"x": ["c", "b", "a"]}))
    found = dense(encode_for_predict(make(["b", "z", None, "a"] * n_copies), schema))
    np.testing.assert_array_equal(found[:, 0], [1, NAN, NAN, 0] * n_copies)


def test_levels_are_plain_values():
    frame = pd.DataFrame(
        {
            "bins": pd.cut([1, 9], [0, 5, 10]),
            "days": pd.Categorical(pd.to_datetime(["2024-01-01", "2024-01-02"])),
            "codes": pd.Categorical([2.0, 7.0]),
        }
    )
    _, schema = encode_for_fit(frame)
    levels = [feature.levels for feature in schema.features]
    assert repr(levels) == "[('(0, 5]', '(5, 10]'), ('2024-01-01', '2024-01-02'), (2, 7)]"
    new = frame.astype({"bins": str, "days": "M8[s]", "codes": int})
    assert dense(encode_for_predict(new, schema)).tolist() == [[0, 0, 0], [1, 1, 1]]


@every_library
@pytest.mark.parametrize(
    "column",
    [
        pa.array([2**53, 2**53 + 1]),
        pa.array([17 * 10**17, None, 17 * 10**17 + 1], pa.timestamp("ns")),
        pa.array([Decimal(1), None, Decimal("1.00000000000000000001")]),
    ],
)
def test_merged_values_are_refused_by_name(convert, column):
    with pytest.raises(ValueError, match=r"Column 'id' of X .* float64"):
        encode_for_fit(convert(pa.table({"id": column})))


@every_library
@pytest.mark.parametrize("values", [[[1], [2]], [{"a": 1}]])
def test_an_unusable_column_is_named(convert, values):
    with pytest.raises(TypeError, match="Column 'odd' of X"):
        encode_for_fit(convert(pa.table({"odd": values})))


@pytest.mark.parametrize(
    ("fitted", "new"),
    [
        (1.0, "a"),
        ("a", 0),
        (1.0, NEW_YEAR),
        (NEW_YEAR, 1.0),
        (NEW_YEAR, NEW_YEAR.replace(tzinfo=dt.UTC)),
        (dt.timedelta(1), NEW_YEAR),
    ],
)
def test_a_column_that_changed_its_type_is_named(fitted, new):
    _, schema = encode_for_fit(pd.DataFrame({"x": [fitted]}))
    with pytest.raises(TypeError, match="Column 'x' of X holds"):
        encode_for_predict(pd.DataFrame({"x": [new]}), schema)


def test_only_used_columns_are_read_but_all_must_be_there():
    _, schema = encode_for_fit(pd.DataFrame({"a": [1.0], "b": ["u"]}))
    used = np.array([True, False])
    matrix = encode_for_predict(pd.DataFrame({"a": [2.0], "b": [{}]}), schema, used)
    assert (matrix.arrays[0].tolist(), matrix.arrays[1]) == ([2], None)
    with pytest.raises(ValueError, match="lacks the column 'b'"):
        encode_for_predict(pd.DataFrame({"a": [2.0]}), schema, used)


@pytest.mark.parametrize("labels", [[0, 1], [7, 3], ["a", 0], [("a", 1), ("a", 2)]])
def test_names_that_are_not_strings_still_match(labels):
    frame = pd.DataFrame([[1, 2.5]], columns=pd.Index(labels))
    _, schema = encode_for_fit(frame)
    assert schema.named == (labels != [0, 1])
    assert dense(encode_for_predict(frame.iloc[:, ::-1], schema)).tolist() == [[1, 2.5]]


def test_duplicate_names_are_refused_where_they_matter():
    frame = pd.DataFrame([[1, 2, 3.0]], columns=["a", "b", "b"])
    with pytest.raises(ValueError, match="duplicate column names: 'b'"):
        encode_for_fit(frame)
    assert dense(encode_for_predict(frame, encode_for_fit(frame[["a"]])[1])).tolist() == [[1]]
    with pytest.raises(ValueError, match="duplicate column names: 'b'"):
        encode_for_predict(frame, encode_for_fit(frame.iloc[:, :2])[1])


@pytest.mark.parametrize("library", [pd.DataFrame, pl.DataFrame, pa.table])
def test_long_numeric_columns_are_not_copied(library):
    frame = library({"a": np.arange(5000.0), "b": np.arange(5000, dtype=np.int16)})
    matrix, _ = encode_for_fit(frame)
    for name, array in zip("ab", matrix.arrays, strict=True):
        assert np.shares_memory(array, frame[name].to_numpy())


def test_a_wide_frame_of_mixed_types_keeps_its_order():
    values = np.random.default_rng(0).integers(0, 2, (20, 60))
    dtypes = ["f8", "i1", "?", "f2", "Int8", "category"] * 10
    frame = pd.DataFrame(values).astype(dict(enumerate(dtypes))).add_prefix("c")
    matrix, schema = encode_for_fit(frame)
    np.testing.assert_array_equal(dense(matrix), values)
    np.testing.assert_array_equal(dense(encode_for_predict(frame.iloc[:, ::-1], schema)), values)


@pytest.mark.parametrize(
    "items",
    [
        ["bb", None, "".join("bb"), "a", NAN, pd.NA],
        [True, None, False],
        [1.5, None, 2],
        [NEW_YEAR, None, dt.datetime(2020, 1, 1)],
        [None],
    ],
)
def test_a_long_column_of_repeated_objects_reads_like_a_short_one(items):
    short = pd.DataFrame({"x": pd.Series(items, dtype=object)})
    rows = np.random.default_rng(0).integers(len(items), size=5000)
    (few, expected), (many, schema) = encode_for_fit(short), encode_for_fit(short.iloc[rows])
    assert schema.features == expected.features
    np.testing.assert_array_equal(dense(many), dense(few)[rows])


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical])
@pytest.mark.parametrize("cells", [["b", None, "", "a"], ["1.5", "?", None], ["1", "2"]])
def test_strings_of_a_release_without_arrow_streams(monkeypatch, dtype, cells):
    frame = pl.DataFrame({"x": pl.Series(cells, dtype=dtype)})
    expected, expected_schema = encode_for_fit(frame)
    monkeypatch.delattr(pl.Series, "__arrow_c_stream__")
    matrix, schema = encode_for_fit(frame)
    assert schema == expected_schema
    assert_array_equal(dense(matrix), dense(expected))
