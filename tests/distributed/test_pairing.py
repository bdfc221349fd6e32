"""Each row of X meets its own target, or the fit says why it cannot."""

from decimal import Decimal

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from support.partitioned import assert_same_model

from hornbeam import DecisionTreeRegressor as Regressor
from hornbeam._dask.pairing import fingerprint

pytestmark = pytest.mark.usefixtures("client")

random = np.random.default_rng(0)
DATA = pd.DataFrame({"k": random.integers(0, 50, 800), **{c: random.random(800) for c in "abz"}})
DATA["y"] = (DATA.a > 0.5) * 1.0
KEYS = dd.from_pandas(pd.DataFrame({"k": range(50), "extra": 1}), npartitions=2)
REORDERINGS = {
    "set_index": lambda f: f.set_index("k"),
    "sort_values": lambda f: f.sort_values("k"),
    "p2p": lambda f: f.shuffle("k", shuffle_method="p2p"),
    "tasks": lambda f: f.shuffle("k", shuffle_method="tasks"),
    "disk": lambda f: f.shuffle("k", shuffle_method="disk"),
    "hash join": lambda f: f.merge(KEYS, on="k", broadcast=False),
    "broadcast join": lambda f: f.merge(KEYS, on="k", broadcast=True),
    "at random": lambda f: f.map_partitions(pd.DataFrame.sample, frac=1),
    "at random, from memory": lambda f: f.persist().map_partitions(pd.DataFrame.sample, frac=1),
}


@pytest.fixture(scope="module")
def frame(client, tmp_path_factory):
    folder = tmp_path_factory.mktemp("parquet")
    dd.from_pandas(DATA, npartitions=8).to_parquet(folder)
    return dd.read_parquet(folder)


def assert_paired(X, y):
    assert Regressor(max_depth=1).fit(X, y).tree_.impurity[1:].tolist() == [0, 0]


@pytest.mark.parametrize("columns", [["a"], ["a", "b"], ["z", "b", "a"]], ids="".join)
def test_some_columns_of_a_parquet_data_set(frame, columns):
    X = DATA[columns]
    expected = Regressor(max_depth=3).fit(X, DATA.b + DATA.y, DATA.z)
    for y in (frame.b + frame.y, (frame.b + frame.y).values, DATA.b + DATA.y):
        found = Regressor(max_depth=3).fit(frame[columns], y, frame.z)
        assert_same_model(found, expected)
    for lazy in (frame, frame[columns]):
        assert_array_equal(found.predict(lazy).compute(), expected.predict(X))
    on_arrays = Regressor(max_depth=3).fit(frame[columns].values, frame.y.values)
    assert_array_equal(on_arrays.predict(frame[columns].values).compute(), DATA.y)


@pytest.mark.parametrize("name", REORDERINGS)
def test_rows_that_are_reordered_once_stay_paired(frame, name):
    reordered = REORDERINGS[name](frame)
    assert_paired(reordered[["a", "b"]], reordered.y)
    values = reordered[["a", "b", "y"]].values
    assert_paired(values[:, :2], values[:, 2])
    kept = reordered.persist()
    assert_paired(kept[["a", "b"]].values, kept.y.values)


@pytest.mark.parametrize("name", REORDERINGS)
def test_rows_that_are_reordered_apart_are_refused(frame, name):
    reordered = REORDERINGS[name](frame)
    X, y = reordered[["a", "b"]], reordered.y
    for arguments in [(X.values, y.values), (X, y.values), (X, y.compute())]:
        with pytest.raises(ValueError, match=r"The rows of X .* all of X, y, .* persist\(\)"):
            Regressor().fit(*arguments)


@pytest.mark.parametrize("name", ["sample_weight", "groups", "cv"])
def test_so_are_other_arguments_with_a_value_per_row(frame, name):
    X, y, given = frame[["a"]], frame.y, {name: frame.sort_values("z").k}
    with pytest.raises(ValueError, match=f"The rows of {name} "):
        Regressor(cv=given.pop("cv", 2)).fit(X, y, **given)


def test_arrays_that_are_reordered_alike():
    order = random.permutation(len(DATA))
    X, y = (da.from_array(part.to_numpy(), 100) for part in (DATA[["a", "b"]], DATA.y))
    assert_paired(X[order], y[order])


def test_arrays_that_are_already_on_the_cluster(client):
    values = DATA[["a", "b", "y"]].to_numpy()
    scattered = da.from_delayed(client.scatter(values), values.shape, values.dtype)
    for kept in (scattered, da.from_array(values, (100, 1)).persist()):
        assert_paired(kept[:, :2], kept[:, 2])
        assert_paired(kept, DATA.y)
        assert_paired(kept[:, :2].persist(), kept[:, 2].persist())


@pytest.mark.parametrize("name", ["set_index", "hash join", "at random"])
def test_lazy_predictions_stay_with_their_rows(frame, name):
    reordered, model = REORDERINGS[name](frame), Regressor().fit(DATA[["a", "b"]], DATA.y)
    predicted = model.predict(reordered[["a", "b"]])
    assert_array_equal(*dask.compute(predicted, reordered.y))
    both = reordered.assign(predicted=predicted).compute()
    assert_array_equal(both.predicted, both.y)


def test_a_filter_that_keeps_other_rows_each_time(frame):
    def halve(rows):
        return rows[np.random.default_rng().random(len(rows)) < 0.5]

    some = frame.map_partitions(halve)
    with pytest.raises(ValueError, match="other rows"):
        for _ in range(10):  # Two counts can agree by chance, and that fit is right.
            assert_paired(some[["a"]], some.y)


@pytest.mark.parametrize(
    "rows",
    [
        np.arange(6.0).reshape(3, 2).T,
        np.array([["a", 1], [None, 2]], object),
        np.ma.array([1, 1], mask=[True, False]),
        np.array(["2020", "2021"], "M8[D]"),
        pd.Series(["a", None, "b"], dtype="category"),
        pd.Series([Decimal(1), Decimal(2)]),
        pd.Series([0, None], dtype="Int64"),
        pd.Series(["\udc80", "a"], dtype=object),
        pd.DataFrame({"same": 0, "text": ["a", "b"]}),
    ],
)
def test_a_fingerprint_follows_the_values_and_their_order(rows):
    assert fingerprint(rows) == fingerprint(rows.copy()) != fingerprint(rows[::-1])
