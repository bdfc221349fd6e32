"""Columns that reach a fit as text, from a file or through Dask's conversion of objects."""

from datetime import date, datetime, timedelta

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from support.partitioned import assert_same_model

from hornbeam import DecisionTreeClassifier as Classifier
from hornbeam import DecisionTreeRegressor as Regressor

pytestmark = pytest.mark.usefixtures("client")

NUMBERS = np.random.default_rng(0).permutation(90).tolist()
Y = pd.Series(NUMBERS) // 30


def check(model, lazy, X, y):
    expected = type(model)().fit(X, y)
    assert_same_model(model.fit(lazy, y), expected)
    assert_array_equal(model.predict(lazy).compute(), expected.predict(X))
    return [feature.kind for feature in model._model.schema.features]


@pytest.mark.parametrize(
    ("kind", "value_of"),
    [
        ("boolean", lambda k: k > 40),
        ("date", lambda k: date(2020, 1, 1) + timedelta(k)),
        ("datetime", lambda k: datetime(2020, 1, 1) + timedelta(hours=k)),
        ("number", lambda k: k / 4),
    ],
)
def test_object_columns(kind, value_of):
    column = pd.Series([value_of(k) if k % 7 else None for k in NUMBERS], dtype=object)
    X = pd.DataFrame({"a": column, "same": 0})
    assert check(Regressor(), dd.from_pandas(X, npartitions=3), X, Y)[0] == kind


def test_a_target_of_boolean_objects():
    data = pd.DataFrame({"a": NUMBERS, "y": (Y > 0).astype(object)})
    lazy = dd.from_pandas(data, npartitions=3)
    found = Classifier().fit(lazy[["a"]], lazy.y)
    assert found.classes_.tolist() == [False, True]
    assert_array_equal(found.predict(lazy).compute(), data.y)


def test_files_whose_partitions_differ(tmp_path):
    k = pd.Series(NUMBERS)
    data = pd.DataFrame(
        {
            "amount": k.astype(str).mask(k.index == 70, "?"),
            "day": np.datetime64("2020-01-01") + k * 7 % 90 * np.timedelta64(1, "D"),
            "code": (k % 5).astype(str).mask(k.index == 40, "other"),
            "flag": (k % 2 == 0).astype(object).mask(k.index == 5),
        }
    )
    for number in range(3):
        data[30 * number :][:30].to_csv(tmp_path / f"{number}.csv", index=False)
    data.to_csv(tmp_path / "whole.txt", index=False)
    # Dask takes its types from the first file, and asks for those that the others contradict.
    lazy = dd.read_csv(tmp_path / "*.csv", dtype={"amount": object, "code": object})
    kinds = check(Regressor(), lazy, pd.read_csv(tmp_path / "whole.txt"), k * 13 % 17)
    assert kinds == ["number", "date", "category", "boolean"]
