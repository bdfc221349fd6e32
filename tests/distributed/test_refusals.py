"""Options and data that a cluster does not take, and the sizes of its tasks."""

import subprocess
import sys

import dask.array as da
import numpy as np
import pytest
from sklearn.model_selection import KFold
from support.partitioned import partitioned, table
from support.waiting import wait_until

from hornbeam import DecisionTreeClassifier as Classifier
from hornbeam import DecisionTreeRegressor as Regressor
from hornbeam._dask.plan import make_plan

pytestmark = pytest.mark.usefixtures("client")

X, Y = table()


def unreadable(shape):
    def fail(chunk):
        raise OSError("The data were read.")

    return da.zeros(shape, chunks=-1).map_blocks(fail, meta=np.empty((0,) * len(shape)))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("splitter", "random"),
        ("max_features", "sqrt"),
        ("monotonic_cst", np.array([1, 0])),
        ("missing", "surrogate"),
        ("max_competitors", 2),
        ("feature_costs", [1, 2]),
        ("compat", "rpart"),
        ("verbose", True),
        ("cv", KFold(2)),
        ("cv", [([0], [1])]),
        ("cv", 1),
        ("max_depth", 0),
        ("criterion", "gini"),
        ("categorical_features", [7]),
    ],
)
def test_an_option_is_refused_by_name_before_any_work(name, value):
    with pytest.raises(ValueError, match=name):
        Regressor(**{name: value}).fit(unreadable((9, 2)), unreadable((9,)))


def test_random_folds_of_counted_rows_are_refused():
    with pytest.raises(ValueError, match=r"cv=3 with weight_type='counts' .* give groups"):
        Regressor(cv=3, weight_type="counts").fit(*map(unreadable, [(9, 2), (9,), (9,)]))


def test_a_column_too_long_for_a_worker_is_refused_before_any_work():
    with pytest.raises(MemoryError, match=r"100,000,000 rows need 30\.55 GiB .* has 737\.90 MiB"):
        Regressor().fit(unreadable((10**8, 2)), unreadable((10**8,)))


@pytest.mark.parametrize("n_threads", [1, 2, 64])
@pytest.mark.parametrize("memory", [4e8, 1e10, np.inf])
def test_no_task_is_planned_to_hold_the_table(n_threads, memory):
    n_rows, n_features = 10**6, 50
    blocks, most_rows = make_plan(n_rows, [np.dtype("f8")] * n_features, 1, n_threads, memory)
    assert [j for block in blocks for j in range(n_features)[block]] == list(range(n_features))
    widest = max(block.stop - block.start for block in blocks)
    assert widest <= n_features / 2 and most_rows < n_rows * 2 / 3
    assert 12 * max(widest * n_rows, most_rows * n_features) < memory / 4


@pytest.mark.parametrize(
    ("y", "message"),
    [(Y.mask(Y.index == 460), "first in row 460"), (Y[:-1], "599 rows but X has 600")],
)
def test_bad_targets_leave_the_earlier_fit_and_no_data_behind(client, y, message):
    model = Regressor(max_depth=2).fit(X, Y)
    earlier = model.tree_
    with pytest.raises(ValueError, match=message) as kept:
        model.fit(partitioned(X), partitioned(y))
    assert model.tree_ is earlier
    wait_until(lambda: not any("hornbeam" in str(key) for key in client.who_has()))
    del kept  # Until now, its traceback held the fit's futures.


def test_bad_tables():
    with pytest.raises(ValueError, match="0 sample"):
        Regressor().fit(partitioned(X, (0, 0)), partitioned(Y, (0, 0)))
    with pytest.raises(ValueError, match="2 dimensions"):
        Regressor().fit(unreadable((9,)), unreadable((9,)))
    with pytest.raises(TypeError, match="Dask Series"):
        Regressor().fit(partitioned(Y), partitioned(Y))
    with pytest.raises(ValueError, match="Column 'id' of X holds distinct values"):
        Regressor().fit(partitioned(X.assign(id=2**60 + X.index)), partitioned(Y))


@pytest.mark.parametrize("kind", [Regressor, Classifier])
def test_other_methods_do_not_collect_the_table(kind):
    model = kind().fit([[0, 0], [1, 1]], [0, 1])
    lazy, y = unreadable((2, 2)), [0, 1]
    for method, arguments in [
        (model.score, (lazy, y)),
        (model.residuals, (lazy, y)),
        (model.decision_path, (lazy,)),
        (model.fit, ([[0, 0], [1, 1]], unreadable((2,)))),
    ]:
        with pytest.raises((TypeError, ValueError), match=r"Dask collection.*compute\(\)"):
            method(*arguments)


def test_dask_is_imported_only_by_its_users_and_a_fit_needs_a_client():
    script = """
import sys, hornbeam
model = hornbeam.DecisionTreeRegressor().fit([[0], [1]], [0, 1])
model.predict([[0]])
assert not [name for name in sys.modules if "dask" in name]
import dask.array as da
model.fit(da.zeros((2, 1)), da.zeros(2))
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "there is no dask.distributed client" in done.stderr
