"""Without the GIL a thread can be overtaken at any step. tools/test-free-threaded runs these."""

import pickle
import sysconfig
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from numpy.testing import assert_array_equal
from support.engine_cases import make
from support.fresh_python import run_python
from support.model_kinds import mixed
from support.oracle import assert_same_tree

import hornbeam as hb

pytestmark = pytest.mark.skipif(
    not sysconfig.get_config_var("Py_GIL_DISABLED"), reason="needs free-threaded CPython"
)
N_THREADS = 8

IMPORT_EVERY_KERNEL = """
import importlib, pkgutil, sys
import hornbeam._kernels as kernels

names = [module.name for module in pkgutil.walk_packages(kernels.__path__, "hornbeam._kernels.")]
for name in names:
    importlib.import_module(name)
print("hornbeam._kernels.grow.builder" in names, sys._is_gil_enabled())
"""


def test_no_kernel_turns_the_gil_on():
    assert run_python(IMPORT_EVERY_KERNEL).split() == [b"True", b"False"]


def at_once(task):
    barrier = threading.Barrier(N_THREADS)

    def run(_):
        barrier.wait()
        return task()

    with ThreadPoolExecutor(N_THREADS) as pool:
        return list(pool.map(run, range(N_THREADS)))


@pytest.mark.parametrize("task", ["squared_error", "entropy-3"])
@pytest.mark.parametrize(
    "params",
    [
        {},
        {"cv": 8, "max_depth": 5},
        {"cv": 8, "missing": "surrogate", "min_samples_leaf": 200},
        {"max_leaf_nodes": 50},
        {"splitter": "lookahead", "max_depth": 3},
    ],
    ids=str,
)
def test_threaded_fits_side_by_side(task, params):
    case = make(task, 0, 20_000, 6, columns="runs", missing=0.1, levels=7, smooth=True)
    expected = case.fit(n_jobs=1, **params)
    for model in at_once(lambda: case.fit(n_jobs=4, **params)):
        assert_same_tree(model, expected)
        assert_array_equal(model.cp_table()["cp"], expected.cp_table()["cp"])


def test_the_first_use_of_a_model_by_every_method():
    X, y = mixed()
    model = hb.DecisionTreeRegressor(missing="surrogate").fit(X, y)
    rows = X.assign(town=X["town"].replace("O'Hare", " O'HARE")).to_dict("records")

    def use(shared):
        return (
            [shared.predict(row).item() for row in rows[:20]],
            shared.predict(rows).tolist(),
            shared.shap_values(rows).tolist(),
            shared.prune(n_leaves=5).to_text(),
            shared.rules()["rule"].tolist(),
            shared.to_sql("duckdb"),
        )

    expected = use(model)
    for _ in range(20):
        unused = pickle.loads(pickle.dumps(model))  # Nothing is cached on it yet.
        assert at_once(lambda unused=unused: use(unused)) == [expected] * N_THREADS
