import logging

import pytest
from distributed import Client, LocalCluster

from hornbeam._dask import grow, plan


@pytest.fixture(scope="package")
def client():
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            memory_limit="1GiB",
            host="127.0.0.1",
            dashboard_address=None,
            # Even without a dashboard the scheduler opens an HTTP port, by default a fixed one.
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            silence_logs=logging.CRITICAL,
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


@pytest.fixture
def small_subtrees(monkeypatch):
    """Gather at most a fifth of the rows, so that several levels are searched by blocks."""
    monkeypatch.setattr(plan, "_UNEVENNESS", 0.4)
    monkeypatch.setattr(grow, "_MASKS_PER_TASK", 3)
