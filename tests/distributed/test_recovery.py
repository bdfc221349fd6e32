"""Workers that die, spill or start late never change the tree."""

import os
import pickle

import numpy as np
import pandas as pd
import psutil
import pytest
from distributed import Client, wait
from support.partitioned import assert_same_model, local_cluster, partitioned, table
from support.waiting import PATIENCE, wait_until

from hornbeam import DecisionTreeRegressor
from hornbeam._dask import cluster, load, tasks
from hornbeam._dask.cluster import Cluster

X, Y = table()


def before_step(monkeypatch, step, nth, act):
    """Call ``act(first argument)`` just before the nth task of a kind is submitted."""
    submit, seen = Cluster.submit, []

    def watched(self, task, *arguments, **options):
        if task is step:
            seen.append(task)
            if len(seen) == nth:
                act(arguments[0])
        return submit(self, task, *arguments, **options)

    monkeypatch.setattr(Cluster, "submit", watched)


@pytest.fixture
def kill_before_step(client, monkeypatch):
    """Kill whoever holds that task's first argument, or all. Then wait for their successors."""
    killed = {}

    def arrange(step, nth, everyone=False):
        def kill_holders(future):
            wait(future)
            holders = None if everyone else client.who_has([future])[future.key]
            killed.update(client.run(os.getpid, workers=holders))
            for pid in killed.values():
                psutil.Process(pid).kill()

        before_step(monkeypatch, step, nth, kill_holders)

    yield arrange
    assert killed
    wait_until(lambda: len(client.nthreads().keys() - killed.keys()) == len(client.nthreads()) == 2)


@pytest.mark.usefixtures("small_subtrees")
@pytest.mark.parametrize(
    ("step", "nth"), [(load._describe, 2), (tasks.search, 5), (tasks.copy_rows, 3)]
)
def test_a_worker_killed_in_mid_fit(kill_before_step, step, nth):
    kill_before_step(step, nth)
    found = DecisionTreeRegressor().fit(partitioned(X), partitioned(Y))
    assert_same_model(found, DecisionTreeRegressor().fit(X, Y))


@pytest.mark.usefixtures("small_subtrees")
@pytest.mark.parametrize(
    ("step", "nth"), [(load._unchanged, 1), (tasks.search, 5), (tasks.copy_rows, 3)]
)
def test_a_lost_partition_that_comes_back_in_another_order(kill_before_step, step, nth):
    # A survivor might hold a copy of all that is needed, and then no partition would be lost.
    kill_before_step(step, nth, everyone=True)
    frame = partitioned(X.assign(y=Y)).map_partitions(pd.DataFrame.sample, frac=1)
    with pytest.raises(ValueError, match="other rows or another order"):
        DecisionTreeRegressor().fit(frame.drop(columns="y"), frame.y)


def test_a_cluster_without_workers(monkeypatch):
    model, lazy = DecisionTreeRegressor(max_depth=3), (partitioned(X), partitioned(Y))
    with local_cluster(0) as idle, Client(idle, set_as_default=False) as own, own.as_current():
        with monkeypatch.context() as patch:
            patch.setattr(cluster, "_WAIT_SECONDS", 0.2)
            with pytest.raises(ValueError, match="has no workers"):
                model.fit(*lazy)
        monkeypatch.setattr(cluster, "_WAIT_SECONDS", PATIENCE)
        idle.adapt(minimum=0, maximum=1, interval="100ms", wait_count=10 * PATIENCE)
        assert_same_model(model.fit(*lazy), DecisionTreeRegressor(max_depth=3).fit(X, Y))


@pytest.mark.usefixtures("small_subtrees")
def test_blocks_spilled_in_mid_fit(client, monkeypatch):
    spilled = []

    def spill(dask_worker):
        while dask_worker.data.fast:
            dask_worker.data.evict()
        return len(dask_worker.data.slow)

    before_step(monkeypatch, tasks.search, 3, lambda _: spilled.extend(client.run(spill).values()))
    found = DecisionTreeRegressor().fit(partitioned(X), partitioned(Y))
    assert_same_model(found, DecisionTreeRegressor().fit(X, Y))
    assert sum(spilled) > 2


def test_the_model_is_an_ordinary_local_one(client):
    model = DecisionTreeRegressor(max_depth=4).fit(partitioned(X), partitioned(Y))
    stored = pickle.dumps(model)
    assert b"dask" not in stored and b"distributed" not in stored
    assert np.array_equal(pickle.loads(stored).predict(X), model.predict(X))
