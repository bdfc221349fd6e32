"""The same tree on any number of threads, on each instruction set, and after a fork."""

import os
import pickle
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from numpy.testing import assert_array_equal
from support.engine_cases import MAIN_TASKS, TASKS, make
from support.fresh_python import run_python
from support.oracle import assert_same_tree

from hornbeam._fit.training import SIMD_LEVELS
from hornbeam._kernels.grow.builder import SIMD_LEVEL

MIXED = {"columns": "runs", "weights": "real", "missing": 0.1, "levels": 7}


def assert_identical(model, other):
    assert_same_tree(model, other)
    for name in ("value", "impurity", "weighted_n_node_samples"):
        assert_array_equal(getattr(model.tree_, name), getattr(other.tree_, name), err_msg=name)


@pytest.mark.parametrize("task", TASKS)
def test_thread_count(task):
    case = make(task, 1, 40_000, 6, columns="float32", smooth=True)
    assert_identical(*(case.fit(min_samples_leaf=20, n_jobs=n) for n in (1, 3)))


@pytest.mark.parametrize(
    "params",
    [{}, {"max_leaf_nodes": 200}, {"missing": "surrogate", "max_competitors": 2}, {"cv": 3}],
    ids=str,
)
def test_thread_count_on_mixed_data(params):
    case = make("squared_error", 2, 60_000, 7, smooth=True, **MIXED)
    one, *others = (case.fit(max_depth=9, n_jobs=n, **params) for n in (1, 2, 5))
    for other in others:
        assert_identical(one, other)
        assert_array_equal(one.predict(case.X), other.predict(case.X))


FIT_EACH_CASE = """
import pickle, sys
models = [(case.fit(min_samples_leaf=3), case.X) for case in pickle.load(sys.stdin.buffer)]
pickle.dump([(model, model.apply(X)) for model, X in models], sys.stdout.buffer)
"""


@pytest.fixture(scope="module")
def cases_and_models():
    cases = [make(task, 3, 2500, columns="float32", smooth=True) for task in TASKS]
    cases += [make(task, 4, 2500, **MIXED) for task in TASKS]
    for columns in ("float32", "close-floats", "mostly-zero"):
        cases += [make(task, 5, 35_000, columns=columns, noise=3) for task in MAIN_TASKS]
    return cases, [case.fit(min_samples_leaf=3) for case in cases]


@pytest.mark.parametrize("level", SIMD_LEVELS)
def test_instruction_set(level, cases_and_models):
    if SIMD_LEVELS.index(level) > SIMD_LEVEL:
        pytest.skip(f"this processor has no {level}")
    cases, models = cases_and_models
    results = pickle.loads(run_python(FIT_EACH_CASE, pickle.dumps(cases), HORNBEAM_SIMD=level))
    for case, model, (other, leaves) in zip(cases, models, results, strict=True):
        assert_same_tree(model, other)
        assert_array_equal(model.apply(case.X), leaves)


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
def test_the_header_compiles_and_runs_without_simd(tmp_path):
    """That is all that other processors get of it. The portable loops are those of "none"."""
    source = """
    #include "simd.h"
    int main(void) {
        prefetch("");
        prefetch_far("");
        add_block_sse2(0, 0, 0, 0);
        return partition_avx2(0, 0, 0, 0, 0) + partition_avx512(0, 0, 0, 0, 0)
            + move_avx2(0, 0, 0, 0, 0) + find_avx2(0, 0, 0, 0) + simd_level();
    }
    """
    folder = Path(__file__).parents[2] / "src/hornbeam/_kernels/common"
    build = ["cc", "-DHORNBEAM_NO_SIMD", f"-I{folder}", "-xc", "-", "-o", tmp_path / "portable"]
    subprocess.run(build, input=source, text=True, check=True)
    assert subprocess.run([tmp_path / "portable"]).returncode == SIMD_LEVELS.index("none")


FIT_AFTER_FORK = """
import multiprocessing
from support.engine_cases import make

case = make("squared_error", 6, 200_000, 6, columns="float32", smooth=True)

def fit_and_predict():
    return case.fit(max_depth=6, n_jobs=2).predict(case.X)

expected = fit_and_predict()
with multiprocessing.get_context("fork").Pool(1) as pool:
    assert (pool.apply_async(fit_and_predict).get(timeout=60) == expected).all()
assert (fit_and_predict() == expected).all()
print("same")
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_threads_survive_a_fork():
    assert run_python(FIT_AFTER_FORK).strip() == b"same"


def test_callers_may_fit_and_predict_from_many_threads():
    case = make("squared_error", 7, 40_000, 6, smooth=True, **MIXED)
    shared = case.fit(max_depth=7)
    with ThreadPoolExecutor(4) as pool:
        predictions = list(pool.map(shared.predict, [case.X] * 8))
        models = list(pool.map(lambda _: case.fit(max_depth=7, n_jobs=2), range(4)))
    for model in models:
        assert_identical(model, shared)
    for prediction in predictions:
        assert_array_equal(prediction, models[0].predict(case.X))
