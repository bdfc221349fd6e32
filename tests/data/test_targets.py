"""Labels, numbers, weights, rates and survival times."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

from hornbeam._data.rates import encode_rates, encode_survival, rescale_times
from hornbeam._data.targets import encode_classes, encode_numbers, encode_weights

CONTAINERS = [list, np.array, lambda y: np.array(y, object), pd.Series, pd.array, pd.Categorical]
CONTAINERS += [pl.Series, pa.array, lambda y: pa.array(y).dictionary_encode()]


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("n_copies", [1, 100])
@pytest.mark.parametrize(
    "labels", [[5, -1, 5, 9], [True, False], ["b", "", "a"], [2.0, 1.0], [2**53 + 1, 2**53]]
)
def test_classes_are_sorted_and_codes_lead_back(container, labels, n_copies):
    y = labels * n_copies
    codes, (classes,), declared = encode_classes(container(y), len(y))
    assert repr(classes.tolist()) == repr(sorted(set(labels)))
    assert classes[codes[:, 0]].tolist() == y
    assert (codes.dtype, declared) == (np.int32, None)


def test_each_output_has_its_own_classes():
    targets = encode_classes(pd.DataFrame({"a": ["y", "x"], "b": [3, 4]}), 2)
    assert [classes.tolist() for classes in targets.classes] == [["x", "y"], [3, 4]]
    assert targets.codes.tolist() == [[1, 0], [0, 1]]
    assert targets.codes.flags.c_contiguous


def test_r_counts_unused_levels_before_the_last_one_that_occurs():
    y = pd.Categorical(["a", "c"], ["c", "unused", "a", "late"])
    assert encode_classes(y, 2).classes[0].tolist() == ["a", "c"]
    codes, (classes,), declared = encode_classes(y, 2, compat=True)
    assert classes.tolist() == ["a", "c", "unused"]
    assert classes[declared].tolist() == ["c", "unused", "a"]
    assert codes[:, 0].tolist() == [0, 1]


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (None, "requires y to be passed"),
        ([1], "y has 1 rows but X has 2"),
        (np.broadcast_to("a", 2**40), "rows but X has 2"),
        (np.zeros((2, 1, 1)), "shape"),
        ([1, np.nan], "missing value, first in row 1"),
        ([1, None], "missing value, first in row 1"),
        (pd.array([True, None]), "missing value"),
        (pl.Series([1, None]), "missing value"),
        (pd.Categorical([1, None]), "missing value"),
        (np.ma.array([1, 2], mask=[0, 1]), "missing value"),
        ([1, np.inf], "infinity"),
        ([1, 1j], "Complex"),
    ],
)
@pytest.mark.parametrize("encode", [encode_classes, encode_numbers])
def test_bad_targets(encode, y, message):
    with pytest.raises(ValueError, match=message):
        encode(y, 2)


@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([0.5, 1], "continuous"),
        (["a", 1], "Unknown label type"),
        (["a", np.nan], "missing value"),
        (np.arange(70_000), "70,000 classes"),
    ],
)
def test_bad_labels(y, message):
    with pytest.raises(ValueError, match=message):
        encode_classes(y, len(y))


@pytest.mark.parametrize("container", CONTAINERS)
def test_numbers_and_weights_from_any_container(container):
    values = encode_numbers(container([3, 0, 2]), 3)
    assert (values.tolist(), values.dtype) == ([[3], [0], [2]], np.float64)
    assert encode_weights(container([3, 0, 2]), 3).tolist() == [3, 0, 2]
    with pytest.raises(ValueError, match="must hold numbers"):
        encode_numbers(container(["a", "b"]), 2)


@pytest.mark.parametrize(
    ("w", "message"),
    [
        ([1, -1], "negative"),
        ([0, 0], "zero"),
        ([1, np.nan], "NaN"),
        ([[1], [1]], "1-D"),
        ([1], "1 r"),
    ],
)
def test_bad_weights(w, message):
    with pytest.raises(ValueError, match=f"weights .*{message}"):
        encode_weights(w, 2, "weights")


def test_rates():
    assert encode_rates([2, 0], 2).tolist() == [[1, 2], [1, 0]]
    assert encode_rates([[0.5, 2]], 1).tolist() == [[0.5, 2]]
    for y, message in [([[0, 1]], "exposure"), ([-1], "events"), ([[1, 1, 1]], "3 columns")]:
        with pytest.raises(ValueError, match=message):
            encode_rates(y, 1)


def test_survival_times_become_cumulative_hazards():
    # The hazard is 1/7 on (0, 2] and 1/6 on (2, 6], by events over time at risk.
    y, scale, _ = encode_survival([[1, 0], [2, 1], [4, 1], [6, 0]], 4)
    np.testing.assert_allclose(y[:, 0], [1 / 7, 2 / 7, 2 / 7 + 2 / 6, 2 / 7 + 4 / 6])
    np.testing.assert_allclose(rescale_times(np.array([8.0]), scale), [2 / 7 + 1])
    np.testing.assert_allclose(encode_survival([[1, 0]], 1, time_scale=scale)[0], [[1 / 7, 0]])


@pytest.mark.parametrize("n_rows", [50, 5000])
def test_survival_weights_are_repeats_and_exposure_sums_to_events(n_rows):
    rng = np.random.default_rng(0)
    y = np.c_[rng.exponential(size=n_rows), rng.random(n_rows) < 0.7]
    counts = rng.integers(0, 3, n_rows)
    repeated, scale, _ = encode_survival(np.repeat(y, counts, axis=0), counts.sum())
    np.testing.assert_allclose(encode_survival(y, n_rows, counts * 1.0)[1], scale)
    assert repeated[:, 0].sum() == pytest.approx(repeated[:, 1].sum())


@pytest.mark.parametrize(
    ("y", "message"),
    [([1], "two columns"), ([[0, 1]], "time"), ([[1, 3]], "status"), ([[1, 0]], "no ev")],
)
def test_bad_survival_data(y, message):
    with pytest.raises(ValueError, match=message):
        encode_survival(y, 1)


@pytest.mark.parametrize("encode", [encode_classes, encode_numbers])
def test_sparse_targets_are_refused(encode):
    with pytest.raises(TypeError, match="toarray"):
        encode(sparse.csr_array(np.eye(2)), 2)


def test_integer_targets_that_float64_merges_get_a_warning():
    with pytest.warns(UserWarning, match="y holds distinct values.*Subtract an origin"):
        encode_numbers(2**60 + np.arange(2), 2)
    assert encode_numbers(np.array([0, 2**60]), 2).tolist() == [[0], [2**60]]
