"""Arrays, lists and sparse matrices reach the kernels with their values unchanged."""

import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from support.encoded import dense

from hornbeam._data.factorize import factorize, rank_labels
from hornbeam._data.features import encode_for_fit, encode_for_predict

BASE = np.random.default_rng(0).integers(0, 5, (30, 4))
NAN = np.nan


def unaligned(array):
    out = np.zeros(array.nbytes + 1, np.uint8)[1:].view(array.dtype).reshape(array.shape)
    out[:] = array
    return out


def both_ways(X, **options):
    matrix, schema = encode_for_fit(X, **options)
    np.testing.assert_array_equal(dense(encode_for_predict(X, schema)), dense(matrix))
    return dense(matrix), schema


@pytest.mark.parametrize("dtype", [*"bBhHiIqQefdgO", ">f8", ">f2", ">i8", ">u2"])
@pytest.mark.parametrize("form", [np.array, np.asfortranarray, np.ma.array, np.ndarray.tolist])
def test_every_dtype_and_form_gives_the_same_numbers(dtype, form):
    values, schema = both_ways(form(BASE.astype(dtype)))
    np.testing.assert_array_equal(values, BASE)
    assert (schema.names, schema.named) == (["x0", "x1", "x2", "x3"], False)


def test_unaligned_arrays_and_np_matrix():
    for X in (unaligned(BASE * 1.0), BASE.view(np.matrix)):
        np.testing.assert_array_equal(both_ways(X)[0], BASE)


@pytest.mark.parametrize("dtype", "?bHqfd")
def test_readable_arrays_are_not_copied(dtype, tmp_path):
    np.save(tmp_path / "x.npy", BASE.astype(dtype))
    X = np.load(tmp_path / "x.npy", mmap_mode="r")[::-2, ::2]
    matrix, schema = encode_for_fit(X)
    assert np.shares_memory(matrix, X)
    assert np.shares_memory(encode_for_predict(X, schema), X)


@pytest.mark.parametrize("dtype", ["i1", "i8", "f4", "O", "U1"])
def test_masked_cells_are_missing(dtype):
    X = np.ma.array(BASE.astype(dtype), mask=BASE == 4)
    np.testing.assert_array_equal(both_ways(X)[0], np.where(BASE == 4, NAN, BASE))
    np.testing.assert_array_equal(X.data, BASE.astype(dtype))


def test_each_column_of_a_list_has_its_own_kind():
    day, hour = dt.date(1970, 1, 2), dt.timedelta(hours=1)
    rows = [
        [1, "b", True, day, hour, Decimal("0.1")],
        [None, NAN, pd.NA, pd.NaT, None, None],
        [2.5, "a", False, day, -hour, 3],
    ]
    values, schema = both_ways(rows)
    kinds = [feature.kind for feature in schema.features]
    assert kinds == ["number", "category", "boolean", "date", "duration", "number"]
    expected = [[1, 1, 1, 864e8, 36e8, 0.1], [NAN] * 6, [2.5, 0, 0, 864e8, -36e8, 3]]
    np.testing.assert_array_equal(values, expected)
    assert both_ways([[10, "b"], [9, "a"]])[0].tolist() == [[10, 1], [9, 0]]


@pytest.mark.parametrize("unit", ["M", "D", "h", "10s", "ms", "us", "ns"])
def test_dates_are_microseconds_whatever_their_unit(unit):
    X = np.array([["2024-03-01"], ["NaT"], ["1969-12-01"]], "M8[D]").astype(f">M8[{unit}]")
    np.testing.assert_array_equal(both_ways(X)[0], [[1709251200e6], [NAN], [-31 * 864e8]])


@pytest.mark.parametrize(
    "X",
    [
        np.array([[0, 2**53], [0, 2**53 + 1]]),
        np.array([[0, -(2**63)], [0, 1 - 2**63]], ">i8"),
        np.array([[0, 2**64 - 1], [0, 2**64 - 2]], np.uint64),
        np.array([[0, 17 * 10**17], [0, 17 * 10**17 + 1]], "M8[ns]"),
        [[0.5, 2**53], [0.5, 2**53 + 1]],
        [[0, np.int64(2**53)], [0, np.int64(2**53 + 1)], [0, None]],
        [[0, 10**30], [0, 10**30 + 1]],
        [[0, Decimal(1)], [0, Decimal("1.00000000000000000001")]],
        sparse.csr_array(np.array([[2**53 + 1, 2**53], [0, 2**53 + 1]])),
    ],
)
def test_values_that_float64_would_merge_are_refused_by_column(X):
    with pytest.raises(ValueError, match=r"Column 1 of X .* float64"):
        encode_for_fit(X)


@pytest.mark.skipif(np.finfo(np.longdouble).nmant <= 52, reason="longdouble is float64 here")
def test_long_doubles_are_not_merged():
    with pytest.raises(ValueError, match="cannot tell apart"):
        encode_for_fit(1 + np.array([[0], [2.0**-60]], np.longdouble))


def test_huge_integers_that_stay_distinct_are_accepted():
    X = np.array([[2**60 + 1], [2**61 + 1]])
    np.testing.assert_array_equal(both_ways(X)[0], X.astype(float))
    ids = np.array([[2**53 + 1], [2**53]])
    assert both_ways(ids, categorical_features=[0])[0].tolist() == [[1], [0]]


@pytest.mark.parametrize("choice", [[1], np.array([1]), [False, True]])
def test_chosen_columns_become_categories(choice):
    _, schema = both_ways([[1, 30.0], [2, 10.5], [3, NAN]], categorical_features=choice)
    assert [feature.levels for feature in schema.features] == [(), (10.5, 30)]
    new = dense(encode_for_predict(np.array([[1, 30], [1, 7]]), schema))
    np.testing.assert_array_equal(new, [[1, 1], [1, NAN]])


@pytest.mark.parametrize("choice", ["all", 1, [4], [-1], ["age"], [True], [0.5]])
def test_bad_choices_of_categories(choice):
    with pytest.raises(ValueError, match="categorical_features"):
        encode_for_fit(BASE, choice)


@pytest.mark.parametrize(
    ("X", "error", "message"),
    [
        (np.zeros(3), ValueError, "Reshape your data"),
        (pd.Series([1.0]), ValueError, "Reshape your data"),
        (None, ValueError, "2 dimensions"),
        (np.zeros((2, 2, 2)), ValueError, r"shape \(2, 2, 2\)"),
        (np.zeros((0, 3)), ValueError, "0 sample"),
        (np.zeros((3, 0)), ValueError, r"0 feature\(s\) \(shape=\(3, 0\)\) while a minimum of 1"),
        (np.broadcast_to(np.float16(0), (2**31, 50)), ValueError, "limit is 2,147,483,647 rows"),
        (sparse.coo_array((2**40, 2)), ValueError, "limit"),
        ([[1, 2], [3]], ValueError, "not a rectangular array"),
        ([[1j]], ValueError, "Complex data not supported"),
        ([[10**400]], ValueError, "too large"),
        ([[1.5], [dt.date.min]], TypeError, "Column 0 of X mixes"),
        ([[1, {}]], TypeError, "Column 1 .*argument must be .* string.* number"),
    ],
)
def test_bad_input_is_explained(X, error, message):
    with pytest.raises(error, match=message):
        encode_for_fit(X)


def test_width_is_checked_at_predict():
    _, schema = encode_for_fit(BASE)
    for X in (BASE[:, :1], BASE[:, :1].tolist(), sparse.csr_array(BASE[:, :1])):
        with pytest.raises(ValueError, match=r"X has 1 features, but \w+ is expecting 4 features"):
            encode_for_predict(X, schema)


@pytest.mark.parametrize("form", ["csr", "csc", "coo", "lil", "dok", "bsr", "dia"])
@pytest.mark.parametrize("dtype", ["i1", "i8", "f4", "f8", "g"])
def test_sparse_formats(form, dtype):
    X = sparse.csr_matrix(BASE.astype(dtype)).asformat(form)
    matrix, schema = encode_for_fit(X)
    rows = encode_for_predict(X, schema)
    np.testing.assert_array_equal(sparse.csc_array(matrix[:3], matrix.shape).toarray(), BASE)
    np.testing.assert_array_equal(sparse.csr_array(rows[:3], rows.shape).toarray(), BASE)
    assert (rows.indices.dtype, rows.indptr.dtype) == (np.int32, np.int64)
    assert rows.data.dtype in (np.float32, np.float64)


def test_sparse_repeats_are_summed_without_touching_the_input():
    X = sparse.csc_array(([1.0, 2, 4], np.array([2, 0, 2]), np.array([0, 3])), (3, 1))
    X.has_canonical_format = True
    matrix, _ = encode_for_fit(X)
    assert (matrix.data.tolist(), matrix.indices.tolist()) == ([2, 5], [0, 2])
    assert (X.data.tolist(), X.indices.tolist()) == ([1, 2, 4], [2, 0, 2])


def test_clean_sparse_data_is_shared():
    X = sparse.csc_array(BASE * 1.0)
    assert np.shares_memory(encode_for_fit(X)[0].data, X.data)


@pytest.mark.parametrize(
    ("form", "part", "value"),
    [("csr", "indices", 4), ("csc", "indices", -1), ("csr", "indptr", 999), ("coo", "row", 30)],
)
def test_damaged_sparse_indices_are_refused(form, part, value):
    X = sparse.csr_array(BASE).asformat(form)
    getattr(X, part)[1] = value
    with pytest.raises(ValueError, match="not a valid sparse matrix"):
        encode_for_fit(X)


def test_millions_of_sparse_columns_need_no_object_each():
    _, schema = encode_for_fit(sparse.csr_array((2, 2**22)))
    assert schema.features[-1].name == f"x{2**22 - 1}"
    assert not schema.n_levels.any()


@pytest.mark.parametrize("n_distinct", [1, 2, 7, 3000])
@pytest.mark.parametrize("dtype", ["?", "i1", "u8", "f2", "f8", "U5", "S5", ">U5"])
@pytest.mark.parametrize("step", [1, 3, 0.5])
def test_factorize_agrees_with_sorting(n_distinct, dtype, step):
    values = (np.random.default_rng(1).integers(1, n_distinct + 1, 9000) * step).astype(dtype)
    distinct, codes = factorize(values[::2])
    np.testing.assert_array_equal(distinct, np.unique(values[::2]))
    np.testing.assert_array_equal(distinct[codes], values[::2])


@pytest.mark.parametrize("n_distinct", [7, 3000])
@pytest.mark.parametrize("dtype", ["U5", "S5", ">U5"])
def test_an_array_of_strings_has_sorted_levels(n_distinct, dtype):
    words = np.char.add("w", np.random.default_rng(1).integers(n_distinct, size=9000).astype(str))
    matrix, schema = encode_for_fit(words.astype(dtype)[:, None])
    levels, codes = np.unique(words, return_inverse=True)
    assert schema.features[0].levels == tuple(levels)
    np.testing.assert_array_equal(dense(matrix)[:, 0], codes)


@pytest.mark.parametrize("prefix", ["", "shared/", "long/" * 20])
@pytest.mark.parametrize("letters", ["ab", "a\0", "az\xe9\uffff\U0001f427", "a\udc80", [""]])
@pytest.mark.parametrize("n_labels", [30, 3000])
def test_labels_are_ranked_as_python_sorts_them(prefix, letters, n_labels):
    random = np.random.default_rng(2)
    picks = (random.integers(len(letters), size=n) for n in random.integers(30, size=n_labels))
    labels = [prefix + "".join(letters[k] for k in pick) for pick in picks]
    codes, levels = rank_labels(labels)
    assert list(levels) == sorted(set(labels))
    assert [levels[code] for code in codes] == labels
