"""Entrants that need a process of their own: another build of hornbeam, or other instructions."""

import os
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from importlib.machinery import PathFinder
from multiprocessing import get_context
from typing import NamedTuple

from bench.timing import Job


class Build(NamedTuple):
    """A folder that holds a ``hornbeam`` package, and a cap on SIMD. None is as in this process."""

    folder: str | None = None
    simd: str | None = None


def in_worker(make, build, options, fresh=False):
    """Make a job in the build's process, or in a `fresh` one. The worker times its own turns."""
    worker = _start(build) if fresh else _lasting(build)
    worker.submit(_make, make, options).result()
    return Job(
        lambda is_first: worker.submit(_turn, is_first).result(),
        worker.shutdown if fresh else lambda: worker.submit(_close).result(),
    )


def _start(build):
    return ProcessPoolExecutor(1, get_context("spawn"), _choose, [build])


_lasting = cache(_start)

# The rest runs in the worker.
_jobs = []


def _choose(build):
    if build.simd:
        os.environ["HORNBEAM_SIMD"] = build.simd
    if build.folder:
        sys.path.insert(0, build.folder)
        sys.meta_path.insert(0, PathFinder)  # Ahead of the finder of an editable install.


def _make(make, options):
    _jobs.append(make(options))


def _turn(is_first):
    return _jobs[-1].turn(is_first)


def _close():
    _jobs.pop().close()
