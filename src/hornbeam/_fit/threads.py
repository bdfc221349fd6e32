"""Threads that live for one call, so that nothing is left running and ``fork`` is safe.

Ctrl-C can end any step of the calling thread. So that thread waits only on plain locks, in ways
that can be repeated, and no work depends on a thread's having started.
"""

from __future__ import annotations

import math
import os
import weakref
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from queue import SimpleQueue
from threading import Lock, RLock, Thread
from typing import Self, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_CGROUP = Path("/sys/fs/cgroup")
# A container's processor time and the period that it is granted for, in cgroup v2 and in v1.
_QUOTA_FILES = (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"])
# After Ctrl-C inside Thread.start, only waiting tells whether there is a thread.
_START_SECONDS = 0.5


def usable_threads(n_threads: int | None) -> int:
    """Resolve None to every usable core, capped by the CPU quota and ``OMP_NUM_THREADS``."""
    if n_threads is not None:
        return n_threads
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    asked = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    caps = (cores or 1, _cpu_quota(_CGROUP), int(asked) if asked.isdecimal() else 0)
    return min(cap for cap in caps if cap > 0)


@cache
def _cpu_quota(cgroup: Path) -> int:
    """Return the cores that a container may keep busy, or 0 if there is no limit."""
    for names in _QUOTA_FILES:
        with suppress(OSError, ValueError):  # No limit is "max" in v2, and -1 in v1.
            quota, period = " ".join((cgroup / name).read_text() for name in names).split()
            return math.ceil(int(quota) / int(period))
    return 0


class Stopped(Exception):
    """Ends a thread's work because another one failed or was interrupted."""


class _Worker(Thread):
    """Makes a pool's pending calls whenever `orders` gives True. Any other order ends it."""

    def __init__(self, pool: Pool) -> None:
        super().__init__(name="hornbeam", daemon=True)
        self.orders: SimpleQueue[object] = SimpleQueue()
        # In Python 3.14, Ctrl-C can leave `with` holding its lock. So the caller may take this
        # again, and the thread never waits for it: the caller has it only when no call is pending.
        self.busy = RLock()
        # Ctrl-C can come as __exit__ is entered. The thread then ends when the pool is freed.
        self._pool = weakref.ref(pool, self.orders.put)
        self._has_served, self._serving = False, Lock()
        self._serving.acquire()

    def run(self) -> None:
        try:
            while self.orders.get() is True and (pool := self._pool()):
                if self.busy.acquire(blocking=False):
                    pool._help()
                    self.busy.release()
                del pool
        finally:
            self._has_served = True
            self._serving.release()

    def end(self) -> None:
        """End an idle thread. ``join`` alone misses one that is still starting."""
        self.orders.put(False)
        if not self._has_served:
            self._serving.acquire(timeout=_START_SECONDS)
        if self.is_alive():
            self.join()


class Pool:
    """The calling thread and ``size - 1`` others, which start when they are first needed."""

    def __init__(self, size: int, parent: Pool | None = None) -> None:
        self.size = size
        self._parent = parent
        self._stopping = False
        self._workers: list[_Worker] = []
        self._pending: list[tuple[Callable[[int], object], int]] = []
        self._errors: list[BaseException] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        # The threads may be reading the caller's stack, so Ctrl-C is put off until they end.
        interrupted = False
        while self._workers:
            try:
                self._pending.clear()
                self._wait()
                self._workers[-1].end()
                self._workers.pop()
            except KeyboardInterrupt:
                interrupted = True
        self._errors.clear()  # Their tracebacks hold this pool, and the data with it.
        if interrupted:
            raise KeyboardInterrupt

    def check(self) -> None:
        """Raise `Stopped` if the work is being given up. Long tasks call this now and then."""
        if self._stopping:
            raise Stopped
        if self._parent is not None:
            self._parent.check()

    def run(self, task: Callable[[int], object]) -> None:
        """Call ``task(thread)`` once for each thread. No call outlasts this one.

        The caller is thread 0, and then makes any call that no other thread has begun. So the
        calls must not wait for each other.
        """
        if self.size == 1:
            task(0)
            return
        try:
            if not self._workers:
                self._start()
            self._pending = [(task, thread) for thread in range(self.size - 1, 0, -1)]
            for worker in self._workers:
                worker.orders.put(True)
            try:
                task(0)
                self._make_calls()
                self._wait()
            except Stopped as error:
                self._errors.append(error)
            if self._errors:
                raise self._errors[0]
        except BaseException:
            self._stopping = True
            self.__exit__()
            raise

    def _start(self) -> None:
        while len(self._workers) < self.size - 1:
            self._workers.append(_Worker(self))
            try:
                self._workers[-1].start()
            except RuntimeError as error:
                # Ctrl-C can leave a lock inside Thread.start in a state that it complains of.
                if isinstance(error.__context__, KeyboardInterrupt) and "lock" in str(error):
                    raise KeyboardInterrupt from None
                # The system has no room for a thread, or Python is shutting down.
                self._workers.pop()
                return

    def _make_calls(self) -> None:
        while True:
            try:
                task, thread = self._pending.pop()
            except IndexError:
                return
            task(thread)

    def _help(self) -> None:
        """Make calls on another thread, and keep a failure for the caller."""
        try:
            self._make_calls()
        except BaseException as error:
            self._errors.append(error)  # Before any `Stopped` that it causes.
            self._stopping = True

    def _wait(self) -> None:
        """Wait for the calls that have begun. A thread takes a call only while it is busy."""
        for worker in self._workers:
            with worker.busy:
                pass

    def map(self, task: Callable[[int, Item], Result], items: Iterable[Item]) -> list[Result]:
        """Return ``task(thread, item)`` for each item, dealing items to whoever is free."""
        queue = list(enumerate(items))[::-1]
        results: dict[int, Result] = {}

        def work(thread: int) -> None:
            while True:
                self.check()
                try:
                    index, item = queue.pop()
                except IndexError:
                    return
                results[index] = task(thread, item)

        self.run(work)
        return [results[index] for index in range(len(results))]

    def cover(self, task: Callable[[int, int, int], object], n: int, longest: int) -> None:
        """Call ``task(thread, start, stop)`` on ranges that cover ``0:n``."""
        if self.size == 1 and n <= longest:
            task(0, 0, n)
            return
        step = max(min(longest, n // (8 * self.size)), 1)
        self.map(lambda thread, start: task(thread, start, start + step), range(0, n, step))


def pool_for(n_threads: int | None, work: int, work_per_thread: int) -> Pool:
    """Return a pool no larger than the work can keep busy."""
    most = work // work_per_thread
    return Pool(min(usable_threads(n_threads), most) if most > 1 else 1)
