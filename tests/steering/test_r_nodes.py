"""R's node numbers, from `apply` and from SQL."""

import sqlite3

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import hornbeam as hb


def test_the_numbers_are_those_that_the_listing_prints():
    data = pd.DataFrame({"x": range(60), "y": np.repeat([9, 5, 1], 20)})
    model = hb.rpart("y ~ x", data)
    printed = {
        float(line.split()[-2]): int(line.split(")")[0])
        for line in model.to_text().splitlines()
        if line.endswith("*")
    }
    expected = data.y.map(printed)
    assert_array_equal(model.apply(data, r_nodes=True), expected)
    with sqlite3.connect(":memory:") as database:
        data.to_sql("t", database)
        found = database.execute(
            f"SELECT {model.to_sql('sqlite', result='r_node')} FROM t"
        ).fetchall()
    database.close()
    assert_array_equal(np.ravel(found), expected)


def test_numbers_beyond_int64_are_refused():
    X = np.arange(70)[:, None]
    model = hb.DecisionTreeRegressor().fit(X, 10.0 ** np.arange(70))
    with pytest.raises(ValueError, match="this tree reaches 69"):
        model.apply(X, r_nodes=True)
