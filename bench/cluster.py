"""Fit on a Dask cluster of two one-thread workers: its speed, and its workers' peak memory."""

import argparse
import logging
import os
import re
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path
from time import perf_counter

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
from distributed import Client, LocalCluster, wait

import hornbeam as hb
from bench.data import Table, friedman, load
from bench.libraries import Growth, xgboost

DEPTH = 10
MOST_SLOWDOWN = 3
# On a virtual machine the first few fits pay for memory that has never been touched.
REPEATS = 5
WORKER_BYTES = 600_000_000
FILE_ROWS, N_FILES, N_COLUMNS = 5_000, 80, 376


@contextmanager
def two_workers(memory_limit):
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            memory_limit=memory_limit,
            host="127.0.0.1",
            dashboard_address=None,
            silence_logs=logging.CRITICAL,
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


def new_model():
    return hb.DecisionTreeRegressor(max_depth=DEPTH, n_jobs=2)


def timed(label, fit, repeats):
    """Print all times. Return the least, and the last result."""
    times = []
    for _ in range(repeats):
        start = perf_counter()
        result = fit()
        times.append(perf_counter() - start)
    print(f"{label:32}{min(times):7.2f} s   ({', '.join(f'{t:.2f}' for t in times)})", flush=True)
    return min(times), result


def same_tree(a, b):
    names = ("children_right", "feature", "threshold", "n_node_samples", "value")
    return all(np.array_equal(getattr(a.tree_, name), getattr(b.tree_, name)) for name in names)


def speed(arguments):
    """Each side starts from a table that is in its own memory."""
    X, y, _ = load(Table(rows=5_000_000), 0, arguments.scale)
    print(f"{X.shape[0]:,} x {X.shape[1]} {X.dtype}, depth {DEPTH}")
    local, expected = timed("local, two threads", lambda: new_model().fit(X, y), REPEATS)
    with two_workers("4GB") as client:
        lazy = [scattered(client, array) for array in (X, y)]
        cluster, found = timed("two one-thread workers", lambda: new_model().fit(*lazy), REPEATS)
    yield "the same tree", same_tree(found, expected)
    ratio = cluster / local
    yield f"{ratio:.2f} times the local fit, at most {MOST_SLOWDOWN}", ratio <= MOST_SLOWDOWN
    if not arguments.no_xgboost:
        fit = xgboost(Growth(depth=DEPTH, leaf=1, threads=2)).fit
        peer, _ = timed("XGBoost exact, two threads", lambda: fit(X, y, None), 1)
        yield f"{peer / cluster:.1f} times as fast as XGBoost", cluster < peer


def scattered(client, array):
    parts = np.array_split(array, 10)
    futures = client.scatter(parts, hash=False)
    pairs = zip(futures, parts, strict=True)
    chunks = [da.from_delayed(future, part.shape, part.dtype) for future, part in pairs]
    persisted = da.concatenate(chunks).persist()
    wait(persisted)
    return persisted


def write_files(folder, n_rows):
    rng = np.random.default_rng(0)
    for number in range(N_FILES):
        values = rng.random((n_rows, N_COLUMNS))
        frame = pd.DataFrame(values).add_prefix("x").assign(y=friedman(values, rng))
        frame.to_parquet(f"{folder}/{number:03}.parquet", compression=None, use_dictionary=False)


def peak_bytes():
    """Return this process's greatest resident size so far. Linux only."""
    return 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def memory(arguments):
    n_rows = int(FILE_ROWS * arguments.scale)
    size = 8 * N_FILES * n_rows * N_COLUMNS
    print(f"{N_FILES * n_rows:,} x {N_COLUMNS} float64 in Parquet: {size / 1e6:,.0f} MB")
    with tempfile.TemporaryDirectory() as folder:
        write_files(folder, n_rows)
        with two_workers(WORKER_BYTES) as client:
            started = client.run(os.getpid)
            frame = dd.read_parquet(folder)
            X, y = frame.drop(columns="y"), frame.y
            _, found = timed("two one-thread workers", lambda: new_model().fit(X, y), 1)
            peaks, ended = client.run(peak_bytes), client.run(os.getpid)
        for name, peak in [*peaks.items(), ("client", peak_bytes())]:
            print(f"peak of {name:24}{peak / 1e6:7,.0f} MB")
        limit = f"a worker's limit of {WORKER_BYTES / 1e6:,.0f} MB"
        yield f"the table is {size / WORKER_BYTES:.2f} times {limit}", size >= 2 * WORKER_BYTES
        yield "no worker passed its limit", max(peaks.values()) < WORKER_BYTES
        yield "no worker was restarted", started == ended
        whole = pd.read_parquet(folder)
    target = whole.pop("y")
    yield "the same tree", same_tree(found, new_model().fit(whole, target))


def main():
    runs = {"speed": speed, "memory": memory}
    parser = argparse.ArgumentParser(prog="python -m bench.cluster", description=__doc__)
    parser.add_argument("run", choices=runs)
    parser.add_argument("--scale", type=float, default=1.0, help="multiply the rows by this")
    parser.add_argument("--no-xgboost", action="store_true", help="leave out the slow peer")
    arguments = parser.parse_args()
    missed = False
    for text, passed in runs[arguments.run](arguments):
        print("ok    " if passed else "MISSED", text, flush=True)
        missed |= not passed
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
