"""Trials that need a process of their own, since they cap or count all of its memory."""

import ctypes
import gc
import itertools
import os
import pickle
import resource
import signal
import sys
import threading
import time
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

import numpy as np
from support.engine_cases import make
from support.screening import fit_screened, without_screen
from support.waiting import wait_until


@contextmanager
def capped(spare_bytes):
    pages = int(Path("/proc/self/statm").read_text().split()[0])
    soft, hard = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (pages * resource.getpagesize() + spare_bytes, hard))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_AS, (soft, hard))


def count_refusals(task, params, screened):
    """Refit under rising caps until one is enough; return how many were not."""
    n_rows = 160_000 if screened else 40_000  # A small screen fits in what the heap has spare.
    case = make(task, 0, n_rows, 8, columns="float32", missing=0.1, levels=9, smooth=True)
    few = case.take(slice(200))
    model = few.fit(**params)
    before = pickle.dumps(model)
    np.setbufsize(64)  # NumPy 2.4 crashes if it cannot allocate the buffer of a ufunc that casts.
    for n_refusals in range(40):
        way = nullcontext() if screened else without_screen()
        with way, suppress(MemoryError), capped(int(2**17 * 1.3**n_refusals)):
            model.fit(case.X, case.y)
            break
        assert pickle.dumps(model) == before
        assert threading.active_count() == 1
    expected = fit_screened(case, **params) if screened else case.fit(**params)
    assert (model.predict(case.X) == expected.predict(case.X)).all()
    return n_refusals


def count_edits_refused():
    """Edit the indices that decide how much pruning allocates; return how many are refused."""
    n_refused = 0
    for name, value in [("level_start", -(2**31)), ("level_start", 2**31), ("node", 2**31)]:
        model = make("squared_error", 0, 200, 3, levels=9).fit(max_depth=4)
        array = getattr(model.tree_.splits, name)
        array.setflags(write=True)
        array[1] = value
        try:
            with capped(2**28):
                model.prune(cp=0.05) if name == "level_start" else model.summary()
        except ValueError as error:
            n_refused += f"splits.{name} must" in str(error)
    return n_refused


class MallocInfo(ctypes.Structure):
    _fields_ = (("counts", ctypes.c_size_t * 10),)


def bytes_in_use():
    """Ask glibc, which sees the kernels' memory and, under PYTHONMALLOC=malloc, Python's."""
    gc.collect()
    sys._clear_type_cache()  # It slowly fills with up to 4,096 names that C code looked up.
    mallinfo = ctypes.CDLL(None).mallinfo2
    mallinfo.restype = MallocInfo
    counts = mallinfo().counts
    mapped, on_heaps = counts[4], counts[7]
    return mapped + on_heaps


def count_threads():
    return len(os.listdir("/proc/self/task"))


def bytes_kept_by(n_fits):
    mixed = {"missing": 0.1, "levels": 5, "weights": "zeros"}
    threaded = make("squared_error", 0, 6000, 8, columns="float32"), {"max_depth": 3, "n_jobs": 2}
    small = itertools.product(
        [make(task, 0, **mixed) for task in ("gini-5", "entropy-2", "rate", "absolute_error")],
        [{}, {"cv": 3}, {"missing": "surrogate", "max_competitors": 2}, {"max_leaf_nodes": 5}],
    )
    searched = make("gini-5", 0, 12, 2, **mixed), {"splitter": "lookahead", "max_leaf_nodes": 3}
    jobs = itertools.cycle([threaded, searched, *small])

    def run(n):
        for case, params in itertools.islice(jobs, n):
            case.fit(**params).prune(n_leaves=2).predict(case.X)

    run(1500)  # Python, NumPy and glibc fill caches of their own at first.
    n_threads, warm = count_threads(), bytes_in_use()
    run(n_fits)
    # A thread gives its cache of blocks back to glibc only after Python has joined it.
    wait_until(lambda: count_threads() <= n_threads)
    return bytes_in_use() - warm


def bytes_kept_by_screened_fits(n_fits):
    """Every second fit is interrupted, each at another time."""
    case = make("squared_error", 0, 40_000, 8, columns="float32", missing=0.1, levels=9)
    options = [{"cv": 2, "missing": "surrogate"}, {"max_leaf_nodes": 5}, {"min_samples_leaf": 200}]
    signal.signal(signal.SIGALRM, signal.default_int_handler)

    def run(n):
        for i, params in zip(range(n // 2), itertools.cycle(options)):
            start = time.perf_counter()
            fit_screened(case, max_depth=7, n_jobs=1, **params)
            with suppress(KeyboardInterrupt):
                signal.setitimer(
                    signal.ITIMER_REAL, (time.perf_counter() - start) * (2 * i + 1) / n
                )
                case.fit(max_depth=7, n_jobs=1, **params)
                signal.setitimer(signal.ITIMER_REAL, 0)

    run(n_fits)
    warm = bytes_in_use()
    run(n_fits)
    return bytes_in_use() - warm
