"""One model serves many threads, and joblib's workers can fit."""

import itertools
import pickle
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from support.fresh_python import run_python
from support.mixed_frame import mixed_frame, thirds

import hornbeam as hb

N_THREADS = 16


@pytest.mark.parametrize("missing", ["learn", "surrogate"])
def test_many_threads_make_the_first_use_of_a_model_at_once(missing):
    X, y = mixed_frame(n_rows=3200)
    model = hb.DecisionTreeClassifier(missing=missing).fit(X, thirds(y))
    parts = [X[i::N_THREADS] for i in range(N_THREADS)]
    expected = model.predict_proba(X)
    barrier = threading.Barrier(N_THREADS)

    def predict(shared, part):
        barrier.wait()
        return shared.predict_proba(part)

    with ThreadPoolExecutor(N_THREADS) as pool:
        for _ in range(5):
            unused = pickle.loads(pickle.dumps(model))  # Nothing is cached on it yet.
            for i, found in enumerate(pool.map(predict, [unused] * N_THREADS, parts)):
                assert_array_equal(found, expected[i::N_THREADS])


def test_predictions_during_a_refit_come_from_one_tree_or_the_other():
    X, y = mixed_frame()
    targets = [thirds(y), y > y.mean()]
    model = hb.DecisionTreeClassifier()
    answers = [model.fit(X, target).predict(X).tolist() for target in targets]
    with ThreadPoolExecutor(4) as pool:
        found = pool.map(model.predict, [X] * 60)
        for target in targets * 10:
            model.fit(X, target)
        assert all(labels.tolist() in answers for labels in found)


@pytest.mark.parametrize("method", ["predict", "predict_proba", "apply"])
def test_a_refit_at_any_step_of_a_prediction(method):
    X = pd.DataFrame({"a": [0, 0, 1, 1], "b": list("pqpq")})
    fits = [(X, X["a"]), (X[["b", "a"]], list("wxyz"))]
    model = hb.DecisionTreeClassifier()
    answers = [getattr(model.fit(*data), method)(X).tolist() for data in fits]
    assert answers[0] != answers[1]

    def refit_in_time(frame, event, _):
        if event == "call" and frame.f_globals["__name__"].startswith("hornbeam._api"):
            steps.append(frame.f_code.co_name)
            if len(steps) == nth:
                model.fit(*fits[1])

    for nth in itertools.count(1):
        steps, predict = [], getattr(model.fit(*fits[0]), method)
        sys.setprofile(refit_in_time)
        try:
            found = predict(X)
        finally:
            sys.setprofile(None)
        assert found.tolist() in answers, steps
        if len(steps) < nth:
            break


FIT_IN_WORKERS = """
from joblib import Parallel, delayed
from support.engine_cases import make

# Large enough for threads, and for joblib to send it as a read-only memory map.
case = make("squared_error", 0, 60_000, 6, columns="float32", smooth=True)
expected = case.fit(max_depth=6, n_jobs=2).predict(case.X)
fits = (delayed(case.estimator(max_depth=6, n_jobs=2).fit)(case.X, case.y) for _ in range(4))
models = Parallel(2, backend={backend!r})(fits)
print(sum((model.predict(case.X) == expected).all() for model in models))
"""


@pytest.mark.parametrize("backend", ["loky", "multiprocessing", "threading"])
def test_fitting_in_joblib_workers(backend):
    assert int(run_python(FIT_IN_WORKERS.format(backend=backend))) == 4
