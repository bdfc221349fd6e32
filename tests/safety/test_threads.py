"""A pool's threads start late, serve many calls, and end with the call whatever happens."""

import gc
import os
import threading
import time
import weakref

import pytest
from support.fresh_python import run_python
from support.waiting import PATIENCE, wait_until

from hornbeam._fit import threads
from hornbeam._fit.threads import Pool, Stopped, usable_threads


def running():
    return [thread for thread in threading.enumerate() if thread.name == "hornbeam"]


def until_stopped(pool):
    wait_until(pool.check)  # It returns None until it raises.


def test_threads_start_when_needed_and_serve_every_call():
    all_there, seen = threading.Barrier(3, timeout=PATIENCE), []

    def task(thread):
        all_there.wait()
        seen.append((thread, threading.current_thread()))

    with Pool(3) as pool:
        assert not running()
        for _ in range(50):
            pool.run(task)
    assert not running()
    assert sorted(thread for thread, _ in seen) == sorted([0, 1, 2] * 50)
    assert len({thread for _, thread in seen}) == 3


@pytest.mark.parametrize("failing", [0, 1, 2])
@pytest.mark.parametrize("error", [ValueError, KeyboardInterrupt, Stopped])
def test_a_failure_stops_the_others_and_is_raised_after_them(failing, error):
    all_there, ended = threading.Barrier(3, timeout=PATIENCE), []

    def task(thread):
        all_there.wait()
        if thread == failing:
            raise error("the cause")
        try:
            until_stopped(Pool(1, pool))
        finally:
            time.sleep(0.01)
            ended.append(thread)

    with Pool(3) as pool:
        with pytest.raises(error, match="the cause"):
            pool.run(task)
        assert len(ended) == 2


@pytest.mark.parametrize("failing", [{0}, {1}, {0, 1}], ids=str)
def test_a_failure_keeps_no_data_alive(failing):
    both_there = threading.Barrier(2, timeout=PATIENCE)

    def task(thread, item):
        both_there.wait()
        if thread in failing:
            raise ValueError
        until_stopped(pool)

    gc.disable()
    try:
        data = {"stands for a table"}
        kept = weakref.ref(data)
        with pytest.raises(ValueError), Pool(2) as pool:
            pool.map(task, [data] * 4)
        del data
        assert kept() is None
    finally:
        gc.enable()


@pytest.mark.parametrize("n_granted", [0, 1])
def test_the_work_is_done_without_the_threads_that_are_refused(monkeypatch, n_granted):
    start, threads = threading.Thread.start, []

    def rationed(thread):
        if len(running()) == n_granted:
            raise RuntimeError("can't start new thread")
        start(thread)

    monkeypatch.setattr(threading.Thread, "start", rationed)
    with Pool(4) as pool:
        pool.run(threads.append)
        assert pool.map(lambda _, item: -item, range(9)) == [-item for item in range(9)]
    assert sorted(threads) == [0, 1, 2, 3]


def test_ctrl_c_at_every_step():
    code = "from support.interrupted_pool import *; print(count_interrupted_steps())"
    assert int(run_python(code)) > 50


LATE = """
import atexit, threading, numpy as np, hornbeam as hb
X = np.random.default_rng(0).random((100_000, 5))
expected = hb.DecisionTreeRegressor(max_depth=4, n_jobs=1).fit(X, X[:, 0]).predict(X)

def work():
    found = hb.DecisionTreeRegressor(max_depth=4, n_jobs=2).fit(X, X[:, 0]).predict(X)
    print((found == expected).all())

threading.Thread(target=lambda: (threading.main_thread().join(), work())).start()
atexit.register(work)
"""


def test_calls_after_the_main_thread_has_returned():
    assert run_python(LATE).split() == [b"True", b"True"]


V1 = ("cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us")


@pytest.mark.parametrize(
    ("files", "asked", "expected"),
    [
        ({}, "", 64),
        ({"cpu.max": "max 100000"}, "0", 64),
        ({"cpu.max": "250000 100000"}, "", 3),
        ({"cpu.max": "10000 100000"}, "", 1),
        ({"cpu.max": "9000000 100000"}, "", 64),
        ({"cpu.max": "400000 100000"}, "2,1", 2),
        ({"cpu.max": "400000 100000"}, "8", 4),
        (dict(zip(V1, ["-1", "100000"], strict=True)), "", 64),
        (dict(zip(V1, ["100000", "50000"], strict=True)), "", 2),
    ],
)
def test_the_default_respects_the_cpu_quota(monkeypatch, tmp_path, files, asked, expected):
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text + "\n")
    monkeypatch.setattr(threads, "_CGROUP", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setenv("OMP_NUM_THREADS", asked)
    assert (usable_threads(None), usable_threads(100)) == (expected, 100)
