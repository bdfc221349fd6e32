"""`evaluate` on Dask collections gives what it gives in memory."""

import numpy as np
import pandas as pd
import pytest
from support.partitioned import N_ROWS, partitioned, table

import hornbeam as hb

pytestmark = pytest.mark.usefixtures("client")


def assert_same(found, expected):
    pd.testing.assert_frame_equal(found.to_pandas(), expected.to_pandas(), rtol=1e-10)
    assert found.lead == expected.lead


@pytest.mark.parametrize("criterion", ["gini", "absolute_error", "squared_error", "rate"])
def test_partitions_add_up(criterion):
    X, y = table()
    y = (y > 6).map({True: "bad", False: "good"}) if criterion == "gini" else y.abs().round(1)
    kind = hb.DecisionTreeClassifier if criterion == "gini" else hb.DecisionTreeRegressor
    model = kind(criterion=criterion, max_depth=4).fit(X[:450], y[:450])
    # The first partition has no weight, and the others weigh in different units.
    weight = np.repeat([0, 1e40, 1e42], [171, 279, 150]) * (1 + np.arange(N_ROWS) % 3)
    found = model.evaluate(partitioned(X), partitioned(y, (0, 100, 500, N_ROWS)), weight)
    assert_same(found, model.evaluate(X, y, weight))


def test_partitions_whose_targets_have_different_units():
    X, y = table()
    model = hb.DecisionTreeRegressor(max_depth=2).fit(X, 0 * y)
    y = y * np.repeat([0, 1e-200, 1e-199], [171, 279, 150])
    found = model.evaluate(partitioned(X), partitioned(y))
    assert found.score == pytest.approx(model.score(X, y))


def test_an_array_without_targets():
    X, y = table()
    X = X[["count", "size", "noise"]].to_numpy(float)
    model = hb.DecisionTreeRegressor(max_depth=3).fit(X, y)
    assert_same(model.evaluate(partitioned(X)), model.evaluate(X))
    with pytest.raises(ValueError, match="y has 10 rows but X has 600"):
        model.evaluate(partitioned(X), y[:10])
