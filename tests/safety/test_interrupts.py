"""Ctrl-C ends long work within a second, and leaves no thread and no half-made model."""

import signal
import threading
import time
from functools import cache

import numpy as np
import pytest
from support.chains import chain
from support.screening import watching_roots
from tqdm import tqdm

import hornbeam as hb

pytestmark = pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a timer signal")
Classifier, Regressor = hb.DecisionTreeClassifier, hb.DecisionTreeRegressor


@cache
def noise(n_rows, n_features, n_values=2**20):
    random = np.random.default_rng(0)
    X = random.integers(0, n_values, (n_rows, n_features), np.int32).astype(np.float32)
    return X, random.integers(0, 5, n_rows)


def alternating(n_rows=300_000):
    """Each split peels off one row, so the fit takes quadratic time."""
    x = np.arange(n_rows)
    return np.column_stack([x, x]), x % 2


# Each takes about two seconds or more if it is left alone.
LONG_FITS = {
    "bushy": (Classifier, {"criterion": "entropy"}, lambda: noise(400_000, 30)),
    "deep": (Classifier, {}, alternating),
    "best first": (Regressor, {"max_leaf_nodes": 10**6}, alternating),
    "medians": (Regressor, {"criterion": "absolute_error"}, lambda: noise(200_000, 20)),
    "surrogates": (Regressor, {"missing": "surrogate"}, lambda: noise(400_000, 30)),
    "subsets": (Classifier, {"categorical_features": range(30)}, lambda: noise(50_000, 30, 20)),
    "all subsets": (
        Classifier,
        {"categorical_features": range(9), "compat": "rpart", "criterion": "entropy"},
        lambda: (noise(2000, 9, 20)[0], np.arange(2000) % 100),
    ),
    "classes": (Classifier, {}, lambda: (noise(60_000, 1)[0], np.arange(60_000) // 2)),
    "outputs": (
        Regressor,
        {"criterion": "absolute_error"},
        lambda: (noise(2000, 40)[0], noise(2000, 500)[0]),
    ),
    "lookahead": (Regressor, {"splitter": "lookahead", "max_depth": 9}, lambda: noise(50_000, 9)),
    "folds": (Regressor, {"cv": 2000}, lambda: noise(10_000, 5)),
}


def assert_stops(work, delay, restarts=()):
    """Run Ctrl-C's handler on a timer signal, which unlike a thread needs no GIL to be on time.

    The second is one of processor time, which other processes cannot stretch. It counts all
    threads, so on an idle machine work that goes on for a second always exceeds it. If the work
    sets the timer itself, it adds the time by which that goes off to `restarts`.
    """
    threads = set(threading.enumerate())
    handler = signal.signal(signal.SIGALRM, signal.default_int_handler)
    start = time.process_time()
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_REAL, delay)
            work()
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, handler)
    assert time.process_time() - max([start + delay, *restarts]) < 1
    assert set(threading.enumerate()) <= threads


@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.parametrize("name", LONG_FITS)
def test_an_interrupted_fit_keeps_the_earlier_one(name, n_jobs):
    estimator, params, data = LONG_FITS[name]
    X, y = data()
    model = estimator(n_jobs=n_jobs, **params).fit(X[:20], y[:20])
    before, predicted = model.to_text(), model.predict(X[:100])
    for delay in (0.03, 0.35):
        assert_stops(lambda: model.fit(X, y), delay)
        assert model.to_text() == before
        assert (model.predict(X[:100]) == predicted).all()
    assert model.fit(X[:20], y[:20]).to_text() == before


@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.parametrize("params", [{}, {"max_depth": 4, "cv": 100}], ids=str)
def test_a_screened_fit_stops(params, n_jobs):
    X = noise(200_000, 30, 50)[0]
    model, restarts = Regressor(n_jobs=n_jobs, **params), []

    def set_timer():
        if not restarts:
            restarts.append(time.process_time() + 0.1)
            signal.setitimer(signal.ITIMER_REAL, 0.1)

    with watching_roots(set_timer) as screened:
        assert_stops(lambda: model.fit(X, X), 0, restarts)
    assert screened and all(screened)


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_resampling_stops(n_jobs):
    model, data = Regressor(n_jobs=n_jobs), noise(10_000, 5)
    assert_stops(lambda: hb.cv_predict(model, *data, cp=0.01, cv=2000), 0.2)
    assert_stops(lambda: hb.stability(model, *data, n_trees=2000), 0.2)


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_predicting_stops(n_jobs):
    model = Classifier(n_jobs=n_jobs).fit(*alternating(3000))
    deepest = np.broadcast_to(2999.0, (3_000_000, 2))
    assert_stops(lambda: model.predict(deepest), 0.1)


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_explaining_stops_within_a_tile_of_rows(n_jobs):
    depth = 200_000
    model = chain(
        np.arange(depth) % 900, np.arange(depth), np.arange(depth + 1), np.ones(depth + 1)
    )
    model.set_params(n_jobs=n_jobs)
    assert model.expected_value_ == pytest.approx(depth / 2)
    assert_stops(lambda: model.shap_values(np.zeros((1000, 900))), 0.1)


def test_a_progress_bar_leaves_no_thread(capsys, monkeypatch):
    update, delays = tqdm.update, [0.01]

    def set_timer(bar, n_rows):  # Only now is the bar sure to be open.
        if delays:
            signal.setitimer(signal.ITIMER_REAL, delays.pop())
        update(bar, n_rows)

    monkeypatch.setattr(tqdm, "update", set_timer)
    assert_stops(lambda: Classifier(verbose=True, n_jobs=2).fit(*alternating()), delay=0)
    assert "Growing" in capsys.readouterr().err


def test_ctrl_c_while_a_thread_starts_leaves_none_running(monkeypatch):
    start, threads = threading.Thread.start, set(threading.enumerate())

    def interrupted_start(thread):
        start(thread)
        raise KeyboardInterrupt

    X = np.random.default_rng(0).random((200_000, 8))
    monkeypatch.setattr(threading.Thread, "start", interrupted_start)
    with pytest.raises(KeyboardInterrupt):
        hb.DecisionTreeRegressor(n_jobs=2).fit(X, X[:, 0])
    assert set(threading.enumerate()) <= threads
