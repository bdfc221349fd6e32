"""Cells, and how their entrants are timed against each other."""

import gc
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from time import perf_counter, process_time
from typing import Any, NamedTuple

OURS = ("hornbeam", "baseline")
MAX_ROUNDS = 5
# Where hornbeam is compared with itself, the slower job must not rest on one cold run.
OUR_MIN_ROUNDS = 3
SHORTEST_SAMPLE = 0.01
# An entrant that has used this many seconds is not run again.
OUR_BUDGET, PEER_BUDGET = 2.0, 0.7


class Options(NamedTuple):
    seed: int
    scale: float


class Job(NamedTuple):
    """A call to time, and a function that describes its result.

    A job that runs in another process is `remote`: it runs once and reports its own figures.
    `reset` runs before each call, outside the clock, for a call that would find its work cached.
    """

    run: Callable[[], Any]
    describe: Callable[[Any], dict] = lambda result: {}
    remote: bool = False
    reset: Callable[[], Any] | None = None


@dataclass(frozen=True)
class Cell:
    """One comparison. Each entrant makes its `Job` from the `Options`, outside the clock.

    The entrant "baseline" is hornbeam doing the job that this cell's job is compared with.
    """

    name: str
    entrants: dict[str, Callable[[Options], Job]]
    facts: dict = field(default_factory=dict)


def sample(job):
    """Time one call, or the mean of as many as fill the shortest sample."""
    if job.reset:
        job.reset()
    n_calls, start, cpu_start = 0, perf_counter(), process_time()
    while True:
        result = job.run()
        n_calls += 1
        elapsed = perf_counter() - start
        if job.reset or elapsed >= SHORTEST_SAMPLE:
            break
    cpu = process_time() - cpu_start
    return result, elapsed, {"seconds": elapsed / n_calls, "cpu_seconds": cpu / n_calls}


def prepare(cell, names, options):
    jobs = {}
    for name in names:
        try:
            jobs[name] = cell.entrants[name](options)
        except ModuleNotFoundError as error:
            print(f"{cell.name}: skipped {name}: {error}", file=sys.stderr)
    return jobs


def measure(cell, names, options):
    """Run the named entrants in alternation, and return the best figures of each."""
    jobs = prepare(cell, names, options)
    figures = {name: job.run() for name, job in jobs.items() if job.remote}
    budget = {n: OUR_BUDGET if n in OURS else PEER_BUDGET for n in jobs if n not in figures}
    gc.collect()
    for turn in range(MAX_ROUNDS):
        owed = OURS if turn < OUR_MIN_ROUNDS and "baseline" in jobs else ()
        for name in [name for name, left in budget.items() if left > 0 or name in owed]:
            result, elapsed, times = sample(jobs[name])
            budget[name] -= elapsed
            if name not in figures:
                figures[name] = times | jobs[name].describe(result)
            elif times["seconds"] < figures[name]["seconds"]:
                figures[name] |= times
            del result
    return figures
