"""The current Dask client, as one fit uses it."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from itertools import cycle
from typing import Any, Self
from uuid import uuid4
from weakref import WeakSet

from distributed import Client, Future, futures_of, get_client

from hornbeam._dask.inputs import joint_graphs

# What a worker takes before it holds any data: Python, Dask, pandas and Arrow.
_IDLE_BYTES = 300_000_000
# How long a cluster without workers gets to start one.
_WAIT_SECONDS = 120


class Cluster:
    """Submits the tasks of one fit, and cancels those that are left if the fit fails.

    Attributes
    ----------
    n_threads : int
        Tasks that can run at once.
    memory_per_thread : float
        The least that any worker has for data, in bytes.
    """

    def __init__(self) -> None:
        try:
            self.client = get_client()
        except ValueError:
            raise ValueError(
                "X is a Dask collection, but there is no dask.distributed client. Create a "
                "Client first, or pass X.compute() to fit in memory."
            ) from None
        workers = _workers(self.client)
        # One entry per thread, with the workers taking turns.
        turns = sorted((k, name) for name, w in workers.items() for k in range(w["nthreads"]))
        self._turns = [name for _, name in turns]
        self.n_threads = len(turns)
        self.memory_per_thread = min(
            max((w["memory_limit"] or math.inf) - _IDLE_BYTES, 0) / w["nthreads"]
            for w in workers.values()
        )
        self._futures: WeakSet[Future] = WeakSet()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: object, *_: object) -> None:
        # A stored traceback would otherwise keep the table in the workers' memory.
        if error is not None:
            self.client.cancel(list(self._futures))

    def submit(self, task: Callable[..., Any], *arguments: Any, **options: Any) -> Future:
        """Start ``task(*arguments)``. Futures among the arguments stand for their results."""
        future = self.client.submit(task, *arguments, key=_key(task), **options)
        self._futures.add(future)
        return future

    def spread(self, task: Callable[..., Any], calls: Iterable[tuple[Any, ...]]) -> list[Future]:
        """Start a task for each tuple of arguments, suggesting each worker in turn.

        Dask would favour the worker that holds most of the inputs, for every one of them. It is
        still free to move a task.
        """
        return [
            self.submit(task, *call, workers=[worker], allow_other_workers=True)
            for call, worker in zip(calls, cycle(self._turns))
        ]

    def cut(self, task: Callable[..., Any], whole: Future, parts: Sequence[Any]) -> list[Future]:
        """Start ``task(whole, part)`` for each part, ahead of other work so that `whole` can go."""
        keys = [_key(task) for _ in parts]
        futures = self.client.map(task, [whole] * len(parts), parts, key=keys, priority=1)
        self._futures.update(futures)
        return futures

    def persist(self, collections: dict[str, Any]) -> dict[str, list[Future]]:
        """Start to compute collections. Return the partitions of each, in order."""
        # Only the futures are to be trusted: a persisted frame still claims the partitions that
        # it had before Dask merged them.
        return {
            name: sorted(futures_of(persisted), key=_position)
            for group in joint_graphs(collections)
            for name, persisted in zip(group, self.client.persist([*group.values()]), strict=True)
        }


def _position(partition: Any) -> Any:
    return partition.key[1:]  # What follows the collection's name.


def _workers(client: Client) -> dict[str, Any]:
    """Return the workers. An adaptive cluster may start its first only when a task is waiting."""
    while not (workers := client.scheduler_info(n_workers=-1)["workers"]):
        wake_up = client.submit(int, key=_key(int))
        try:
            wake_up.result(_WAIT_SECONDS)
        except TimeoutError:
            wake_up.cancel()
            raise ValueError(
                f"The Dask cluster has no workers, and started none in {_WAIT_SECONDS} s; scale "
                "it up and call client.wait_for_workers(1) first."
            ) from None
    return workers


def _key(task: Callable[..., Any]) -> tuple[str, int]:
    # Each task is a group of its own. Dask takes a large group with few inputs for a source of
    # data, and places its tasks without regard to where those inputs lie.
    return f"hornbeam_{task.__name__.strip('_')}-{uuid4().hex}", 0
