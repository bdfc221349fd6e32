"""A cluster, tables cut into Dask partitions, and the comparison of two fitted models."""

import logging
from dataclasses import fields
from itertools import pairwise

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
from distributed import LocalCluster
from numpy.testing import assert_allclose, assert_array_equal

N_ROWS = 600
EDGES = (0, 0, 170, 170, 171, 450, N_ROWS, N_ROWS)


def local_cluster(n_workers):
    return LocalCluster(
        n_workers=n_workers,
        threads_per_worker=1,
        memory_limit="1GiB",
        host="127.0.0.1",
        dashboard_address=None,
        # Even without a dashboard the scheduler opens an HTTP port, by default a fixed one.
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        silence_logs=logging.CRITICAL,
    )


def partitioned(data, edges=EDGES):
    """Cut at the given rows. A repeated edge makes an empty partition."""
    if isinstance(data, np.ndarray):
        return da.from_array(data, (tuple(np.diff(edges).tolist()), *data.shape[1:]))
    parts = [dask.delayed(data.iloc[a:b], traverse=False) for a, b in pairwise(edges)]
    return dd.from_delayed(parts, meta=data.iloc[:0])


def table(seed=0):
    """Return a frame of every kind of column, with ties and gaps, and a numeric signal."""
    rng = np.random.default_rng(seed)
    n = N_ROWS
    # The last partition alone has the level "z", and the first alone has "a".
    town = np.concatenate([rng.choice(list("abc"), 170), rng.choice(list("bcd"), 280)])
    town = np.append(town, rng.choice(list("cdz"), 150))
    X = pd.DataFrame(
        {
            "count": rng.integers(0, 6, n),
            "size": np.where(rng.random(n) < 0.2, np.nan, rng.random(n)),
            "town": pd.Series(town).mask(rng.random(n) < 0.1),
            "flag": rng.random(n) < 0.4,
            "grade": pd.Categorical.from_codes(rng.integers(0, 3, n), ["lo", "mid", "hi"], True),
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 50, n), "D"),
            "noise": rng.random(n, dtype=np.float32),
        }
    )
    signal = X["count"] / 2 + 3 * X["size"].fillna(0.9) + 2.5 * X.town.isin(["a", "z"])
    signal += X.grade.cat.codes + X.flag * (X.day > "2020-01-20") + rng.normal(size=n)
    return X, signal.rename("y")


def assert_same_model(found, expected):
    a, b = found.tree_, expected.tree_
    for name in (
        "children_left",
        "children_right",
        "n_node_samples",
        "missing_go_to_left",
        "label",
    ):
        assert_array_equal(getattr(a, name), getattr(b, name), name)
    for name in ("value", "totals", "impurity", "risk", "weighted_n_node_samples"):
        assert_allclose(getattr(a, name), getattr(b, name), 1e-12, err_msg=name)
    for field in fields(a.splits):
        if field.name != "gain":
            name = field.name
            assert_array_equal(getattr(a.splits, name), getattr(b.splits, name), name)
    assert_allclose(a.splits.gain, b.splits.gain, 1e-9, 1e-12 * b.risk[0])
    assert found._model.schema == expected._model.schema
    for own, other in zip(
        found._model.response.classes, expected._model.response.classes, strict=True
    ):
        assert_array_equal(own, other, strict=True)
    own, other = found.cp_table(), expected.cp_table()
    assert list(own) == list(other)
    for name in own:
        assert_allclose(own[name], other[name], 1e-8, 1e-12, err_msg=name)
