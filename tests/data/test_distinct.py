"""The kernel that numbers distinct values, against a dict."""

import numpy as np
import polars as pl
import pyarrow as pa
import pytest

from hornbeam._kernels.encode.distinct import (
    factorize_arrow,
    factorize_fixed_width,
    factorize_objects,
    types_in,
)


def words(n_rows):
    """Strings of every length up to 40 that differ in one place, be it at an end or inside."""
    random = np.random.default_rng(3)
    found = []
    for size, place, letter in random.integers(40, size=(n_rows, 3)).tolist():
        start = "x" * (place % (size + 1)) + "\0a\xe9\U0001f427"[letter % 4]
        found.append(start.ljust(size, "x"))
    return ["", *found]


def assert_as_a_dict(found, items):
    codes, labels = found
    assert labels == [item for item in dict.fromkeys(items) if item is not None]
    assert [None if code < 0 else labels[code] for code in codes] == items


@pytest.mark.parametrize("n_rows", [0, 5, 70_000])
@pytest.mark.parametrize("dtype", ["string", "large_string", "string_view"])
def test_arrow_strings_in_sliced_chunks(n_rows, dtype):
    items = [None if k % 7 == 3 else word for k, word in enumerate(words(n_rows))]
    whole = pa.array(items, dtype)
    chunked = pa.chunked_array([whole[3:], whole[:0], whole[:3], pa.array(["y" * 30] * 2, dtype)])
    assert_as_a_dict(factorize_arrow(chunked), chunked.to_pylist())
    assert_as_a_dict(factorize_arrow(pl.Series(items)[1:]), items[1:])


@pytest.mark.parametrize("dtype", ["U", ">U", "S"])
def test_fixed_width_strings_with_a_stride(dtype):
    items = [word.encode() if dtype == "S" else word for word in words(9000)]
    array = np.array(items, dtype)[::-2]
    assert_as_a_dict(factorize_fixed_width(array), array.tolist())


def test_objects_of_any_type():
    odd = [-1, -2, None, 7.0, "7", b"7", "\udc80", np.str_("7"), True]  # -1 and -2 share a hash.
    items = [*odd, *range(40_000), *words(9000), *map(str, range(40_000)), *odd]
    unaligned = np.zeros(len(items), "u1, O")["f1"]
    unaligned[:] = items
    assert_as_a_dict(factorize_objects(unaligned), items)
    assert types_in(unaligned[::-1]) == set(map(type, items))


def test_every_nan_is_missing():
    codes, labels = factorize_objects(np.array([float("nan"), "a", np.float64("nan")], object))
    assert (codes.tolist(), labels) == ([-1, 0, -1], ["a"])


@pytest.mark.parametrize(
    ("function", "data"),
    [
        (factorize_arrow, pa.chunked_array([[1]])),
        (factorize_objects, np.arange(3)),
        (factorize_fixed_width, np.array([["a"]])),
        (types_in, np.array(["a"])),
    ],
)
def test_other_memory_is_not_read(function, data):
    with pytest.raises(TypeError, match="Expected"):
        function(data)
