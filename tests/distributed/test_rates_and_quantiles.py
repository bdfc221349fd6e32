"""Rates, survival times and quantiles on the cluster give the model of a fit in memory."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from support.partitioned import N_ROWS, assert_same_model, partitioned, table

from hornbeam import DecisionTreeRegressor as Regressor

pytestmark = pytest.mark.usefixtures("client", "small_subtrees")

X, SIGNAL = table()
RNG = np.random.default_rng(2)
TIMES = pd.DataFrame({"t": np.exp(SIGNAL / 2).round(), "s": RNG.random(N_ROWS) < 0.7})
WEIGHTS = pd.Series(RNG.choice([0, 0.5, 1, 3.25], N_ROWS))


def check(model, y, weight=None):
    expected = clone(model).fit(X, y, weight)
    model.fit(partitioned(X), partitioned(y), None if weight is None else partitioned(weight))
    assert_same_model(model, expected)
    assert model.get_n_leaves() > 3
    return model, expected


def test_rates_shrink_toward_the_rate_of_each_whole_tree():
    check(Regressor(criterion="rate", shrink=0.2, max_depth=3, cv=2, select=None), TIMES + 1)


@pytest.mark.parametrize("is_structured", [False, True])
def test_survival_curves(is_structured):
    y = TIMES[["s", "t"]].to_records(index=False).view(np.ndarray) if is_structured else TIMES
    model = Regressor(criterion="survival", max_depth=3 + is_structured, min_events_leaf=30)
    found, expected = (m.tree_.curves for m in check(model, y, None if is_structured else WEIGHTS))
    assert_array_equal(found.start, expected.start)
    assert_allclose(found.steps, expected.steps, 1e-14)


@pytest.mark.parametrize("times", [20, [30, 5, 12.5]])
def test_lazy_survival(times):
    for rows in (X, X[["count", "size"]].to_numpy()):
        model = Regressor(criterion="survival", max_depth=3).fit(rows, TIMES)
        found = model.predict_survival(partitioned(rows), times).compute()
        assert_array_equal(found, model.predict_survival(rows, times))
        assert not isinstance(found, pd.DataFrame) or list(found.columns) == times


def test_a_quantile():
    check(Regressor(criterion="quantile", quantile=0.85, max_depth=3), SIGNAL, WEIGHTS)
