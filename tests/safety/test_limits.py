"""Data past a documented limit is refused before anything of its size is allocated."""

import tracemalloc

import numpy as np
import pytest
from scipy import sparse

import hornbeam as hb

Classifier, Regressor = hb.DecisionTreeClassifier, hb.DecisionTreeRegressor
TOO_MANY = 2**31


def zeros(*shape, dtype=np.float32):
    """An array of any shape that occupies one element."""
    return np.broadcast_to(dtype(0), shape)


def fitted():
    return Regressor().fit([[0], [1]], [0, 1])


CALLS = {
    "rows": lambda: Regressor().fit(zeros(TOO_MANY, 1), zeros(TOO_MANY)),
    "rows to convert": lambda: Classifier().fit(zeros(TOO_MANY, 1, dtype=np.float16), None),
    "columns": lambda: Regressor().fit(zeros(2, TOO_MANY), [0, 1]),
    "sparse rows": lambda: Regressor().fit(sparse.coo_array((TOO_MANY, 1)), zeros(TOO_MANY)),
    "sparse columns": lambda: Regressor().fit(sparse.coo_array((2, TOO_MANY)), [0, 1]),
    "predict": lambda: fitted().predict(zeros(TOO_MANY, 1)),
    "best_split": lambda: hb.best_split(zeros(TOO_MANY), zeros(TOO_MANY)),
    "cv_predict": lambda: hb.cv_predict(Regressor(), zeros(TOO_MANY, 1), zeros(TOO_MANY)),
    "stability": lambda: hb.stability(Regressor(), zeros(TOO_MANY, 1), zeros(TOO_MANY)),
}


def assert_refused_cheaply(call, message):
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=message):
            call()
        assert tracemalloc.get_traced_memory()[1] < 20_000_000
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("name", CALLS)
def test_rows_and_columns(name):
    assert_refused_cheaply(CALLS[name], "limit is 2,147,483,647")


def test_a_target_of_another_length():
    assert_refused_cheaply(lambda: Regressor().fit([[0], [1]], zeros(TOO_MANY)), "2,?147,?483,?648")


def test_classes():
    x = np.arange(2**16)
    assert_refused_cheaply(lambda: Classifier().fit(x[:, None], x), "limit is 65,535")
    stump = Classifier().fit(x[1:, None] % 2, x[1:])
    assert stump.predict_proba([[0]]).shape == (1, 65_535)


def test_a_continuous_target_is_no_class():
    x = np.linspace(0, 1, 50_000)
    assert_refused_cheaply(lambda: Classifier().fit(x[:, None], x), "DecisionTreeRegressor")


def test_every_row_may_have_a_level_of_its_own():
    x = np.arange(100_000)[:, None]
    y = x[:, 0] % 3 == 0
    model = Classifier(categorical_features=[0], regularize_levels=False).fit(x, y)
    assert model.get_n_leaves() == 2
    assert (model.predict(x) == y).all()


@pytest.mark.parametrize("row", [(1e-300, 1e10), (1e307, 1), (1, 1e307), (1e9, 2e-300)], ids=str)
def test_rates_whose_sums_or_ratios_would_overflow(row):
    with pytest.raises(ValueError, match="between 1e-100 and 1e100"):
        Regressor(criterion="rate").fit(np.eye(40), [row] * 40)


def test_a_prior_whose_exposure_would_overflow_gives_the_common_rate():
    model = Regressor(criterion="rate", shrink=1e-90, cp=1e-300)
    model.fit([[0], [1]], [(1e100, 1e-100), (1e100, 3e-100)])
    np.testing.assert_allclose(model.predict([[0], [1]]), 2e-200)


@pytest.mark.parametrize(("exposure", "count"), [(1e-100, 5e99), (1e100, 5e99), (1e100, 1)])
def test_rates_at_the_limits(exposure, count):
    x = np.arange(40)[:, None]
    y = np.column_stack([np.full(40, exposure), count * (1 + (x >= 13))])
    model = Regressor(criterion="rate", shrink=0).fit(x, y)
    assert model.get_n_leaves() == 2
    np.testing.assert_allclose(model.predict(x), y[:, 1] / y[:, 0])
