"""Threads that live for one call, so that nothing is left running and ``fork`` is safe."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import TYPE_CHECKING, Self, TypeVar

if TYPE_CHECKING:
    from concurrent.futures import Future, ThreadPoolExecutor

Item = TypeVar("Item")
Result = TypeVar("Result")


def usable_threads(n_threads: int | None) -> int:
    """Resolve None to every usable core, capped by ``OMP_NUM_THREADS``."""
    if n_threads is not None:
        return n_threads
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    cap = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return min(cores or 1, int(cap)) if cap.isdecimal() and int(cap) else cores or 1


class Stopped(Exception):
    """Ends a thread's work because another one failed or was interrupted."""


class Team:
    """The calling thread and ``size - 1`` others, which start when they are first needed."""

    def __init__(self, size: int, parent: Team | None = None) -> None:
        self.size = size
        self._parent = parent
        self._stopping = False
        self._pool: ThreadPoolExecutor | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        # The threads may be reading the caller's stack, so not even Ctrl-C ends this wait.
        while self._pool is not None:
            with suppress(KeyboardInterrupt):
                self._pool.shutdown(cancel_futures=True)
                self._join_strays()
                self._pool = None

    def _join_strays(self) -> None:
        """Wait for a thread that the pool lost, as it does if Ctrl-C comes while one starts."""
        for thread in threading.enumerate():
            if thread.name.startswith(f"hornbeam-{id(self)}_"):
                if not thread.is_alive():
                    time.sleep(0.1)  # It may be about to run, though its task is cancelled.
                if thread.is_alive():
                    thread.join()

    def check(self) -> None:
        """Raise `Stopped` if the work is being given up. Long tasks call this now and then."""
        if self._stopping:
            raise Stopped
        if self._parent is not None:
            self._parent.check()

    def run(self, task: Callable[[int], object]) -> None:
        """Call ``task(member)`` for all members at once. No call outlasts this one."""
        if self.size == 1:
            task(0)
            return
        try:
            others = self._start_others(task)
            self._guard(task, 0)
            for other in others:
                other.result()
        except BaseException:
            self._stopping = True
            self.__exit__()
            raise

    def _start_others(self, task: Callable[[int], object]) -> list[Future[None]]:
        if self._pool is None:
            from concurrent.futures import ThreadPoolExecutor

            self._pool = ThreadPoolExecutor(self.size - 1, f"hornbeam-{id(self)}")
        try:
            return [self._pool.submit(self._guard, task, i) for i in range(1, self.size)]
        except RuntimeError as error:  # Python's way of saying that a stack did not fit.
            raise MemoryError(f"Could not run threads ({error}); set n_jobs=1.") from error

    def _guard(self, task: Callable[[int], object], member: int) -> None:
        try:
            task(member)
        except Stopped:
            if not self._stopping:
                raise
        except BaseException:
            self._stopping = True
            raise

    def map(self, task: Callable[[int, Item], Result], items: Iterable[Item]) -> list[Result]:
        """Return ``task(member, item)`` for each item, dealing items to whoever is free."""
        queue = list(enumerate(items))[::-1]
        results: dict[int, Result] = {}

        def work(member: int) -> None:
            while True:
                self.check()
                try:
                    index, item = queue.pop()
                except IndexError:
                    return
                results[index] = task(member, item)

        self.run(work)
        return [results[index] for index in range(len(results))]

    def cover(self, task: Callable[[int, int, int], object], n: int, longest: int) -> None:
        """Call ``task(member, start, stop)`` on ranges that cover ``0:n``."""
        if self.size == 1 and n <= longest:
            task(0, 0, n)
            return
        step = max(min(longest, n // (8 * self.size)), 1)
        self.map(lambda member, start: task(member, start, start + step), range(0, n, step))


def team_for(n_threads: int | None, work: int, work_per_thread: int) -> Team:
    """Return a team no larger than the work can keep busy."""
    most = work // work_per_thread
    return Team(min(usable_threads(n_threads), most) if most > 1 else 1)
