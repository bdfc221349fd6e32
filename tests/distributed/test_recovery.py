"""Workers that die or spill change nothing."""

import pickle

import numpy as np
import psutil
import pytest
from distributed import wait
from support.partitioned import assert_same_model, partitioned, table

from hornbeam import DecisionTreeRegressor
from hornbeam._dask import tasks
from hornbeam._dask.cluster import Cluster

X, Y = table()


def before_step(monkeypatch, step, nth, act):
    """Call ``act(first argument)`` just before the nth task of a kind is submitted."""
    submit, seen = Cluster.submit, []

    def watched(self, task, *arguments):
        if task is step:
            seen.append(task)
            if len(seen) == nth:
                act(arguments[0])
        return submit(self, task, *arguments)

    monkeypatch.setattr(Cluster, "submit", watched)


@pytest.mark.usefixtures("small_subtrees")
@pytest.mark.parametrize(("step", "nth"), [(tasks.search, 5), (tasks.deal, 3)])
def test_a_worker_killed_in_mid_fit(client, monkeypatch, step, nth):
    killed = []

    def kill_holder(future):
        wait(future)
        holder = client.who_has([future])[future.key][0]
        (pid,) = (n.pid for n in client.cluster.workers.values() if n.worker_address == holder)
        psutil.Process(pid).kill()
        killed.append(holder)

    before_step(monkeypatch, step, nth, kill_holder)
    found = DecisionTreeRegressor().fit(partitioned(X), partitioned(Y))
    assert_same_model(found, DecisionTreeRegressor().fit(X, Y))
    assert killed and killed[0] not in client.nthreads()
    client.wait_for_workers(2, timeout=30)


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
