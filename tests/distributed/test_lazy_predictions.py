"""Predictions on Dask collections."""

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from support.partitioned import N_ROWS, partitioned, table

from hornbeam import DecisionTreeClassifier as Classifier
from hornbeam import DecisionTreeRegressor as Regressor

pytestmark = pytest.mark.usefixtures("client")

X, Y = table()
X.index += 1000
VALUES = X[["count", "size", "noise"]].to_numpy()
LABELS = np.where(Y > 5, "high", "low")


@pytest.mark.parametrize("method", ["predict", "predict_proba", "predict_log_proba", "apply"])
def test_classifier(method):
    on_frame = getattr(Classifier(max_depth=5).fit(X, LABELS), method)
    lazy = on_frame(partitioned(X[X.columns[::-1]]))
    assert isinstance(lazy, dd.DataFrame if "proba" in method else dd.Series)
    found = lazy.compute()
    assert_array_equal(found, on_frame(X))
    assert found.index.equals(X.index)
    assert "proba" not in method or list(found.columns) == ["high", "low"]

    on_array = getattr(Classifier(max_depth=5).fit(VALUES, LABELS), method)
    lazy, expected = on_array(da.from_array(VALUES, (250, 2))), on_array(VALUES)
    assert (lazy.shape, lazy.dtype) == (expected.shape, expected.dtype)
    assert_array_equal(lazy.compute(), expected, strict=True)


@pytest.mark.parametrize("data", [X, VALUES], ids=["frame", "array"])
def test_several_outputs(data):
    y = np.column_stack([Y > 5, np.digitize(Y, [3, 6])])
    for model in (Regressor(max_depth=4).fit(data, y), Classifier(max_depth=4).fit(data, y)):
        assert_array_equal(model.predict(partitioned(data)).compute(), model.predict(data))
    pairs = zip(model.predict_proba(partitioned(data)), model.predict_proba(data), strict=True)
    for lazy, expected in pairs:
        assert_array_equal(lazy.compute(), expected)


def test_numeric_categories_that_dask_does_not_know():
    model = Regressor(max_depth=4).fit(X.astype({"count": "category"}), Y)
    lazy = partitioned(X).astype({"count": "category"})
    assert_array_equal(model.predict(lazy).compute(), model.predict(X))


def test_nothing_is_computed_until_it_is_asked_for():
    def fail(rows):
        raise OSError("The rows were read.")

    unreadable = partitioned(X).map_partitions(fail, meta=X.iloc[:0])
    lazy = Regressor(max_depth=2).fit(X, Y).predict(unreadable)
    with pytest.raises(OSError, match="were read"):
        lazy.compute()


def test_a_later_fit_does_not_change_a_lazy_result():
    model = Regressor(max_depth=3).fit(X, Y)
    lazy, expected = model.predict(partitioned(X)), model.predict(X)
    model.fit(X, pd.Series(np.zeros(N_ROWS)))
    assert_array_equal(lazy.compute(), expected)


def test_a_missing_column_is_named_at_once():
    with pytest.raises(ValueError, match="lacks the column 'town'"):
        Regressor(max_depth=2).fit(X, Y).predict(partitioned(X.drop(columns="town")))
