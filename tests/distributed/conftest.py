import dask
import pytest
from distributed import Client
from support.partitioned import local_cluster

from hornbeam._dask import grow, plan


@pytest.fixture(scope="package")
def client():
    # Otherwise the timer that one killed worker starts closes it for good during a later kill.
    patient = dask.config.set({"distributed.deploy.lost-worker-timeout": "1h"})
    with patient, local_cluster(2) as cluster, Client(cluster) as client:
        yield client


@pytest.fixture
def small_subtrees(monkeypatch):
    """Gather at most a fifth of the rows, so that several levels are searched by blocks."""
    monkeypatch.setattr(plan, "_UNEVENNESS", 0.4)
    monkeypatch.setattr(grow, "_MASKS_PER_TASK", 3)
