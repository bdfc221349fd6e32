"""Cells, and how their entrants are timed against each other."""

import gc
import sys
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from time import perf_counter, process_time
from typing import NamedTuple

# Every entrant of a cell gets the same rounds. Past the least, they go on while time remains.
MIN_ROUNDS, MAX_ROUNDS = 2, 9
SECONDS_PER_CELL = 1.5
SHORTEST_SAMPLE = 0.01


class Options(NamedTuple):
    seed: int
    scale: float


class Job(NamedTuple):
    """An entrant that is ready. ``turn(is_first)`` runs it once and returns its figures."""

    turn: Callable[[bool], dict]
    close: Callable[[], object] = lambda: None


@dataclass(frozen=True)
class Cell:
    """One comparison. Each entrant makes its `Job` from the `Options`, outside the clock.

    The entrant "baseline" is hornbeam doing the job that this cell's job is compared with.
    """

    name: str
    entrants: dict[str, Callable[[Options], Job]]
    facts: dict = field(default_factory=dict)


def timed(run, describe=lambda result: {}, reset=None):
    """Return a job that times one call, or the mean of as many as fill the shortest sample.

    `reset` runs before each call, outside the clock, for a call that would find its work cached.
    """

    def turn(is_first):
        if reset:
            reset()
        n_calls, start, cpu_start = 0, perf_counter(), process_time()
        while True:
            result = run()
            n_calls += 1
            elapsed = perf_counter() - start
            if reset or elapsed >= SHORTEST_SAMPLE:
                break
        cpu = process_time() - cpu_start
        times = {"seconds": elapsed / n_calls, "cpu_seconds": cpu / n_calls}
        return times | (describe(result) if is_first else {})

    return Job(turn)


def measure(entrants, options, min_rounds=MIN_ROUNDS):
    """Run the entrants in alternation. Return the best figures of each, and the rounds."""
    with ExitStack() as stack:
        jobs = {}
        for name, make in entrants.items():
            try:
                jobs[name] = stack.enter_context(closing(make(options)))
            except ModuleNotFoundError as error:
                print(f"skipped {name}: {error}", file=sys.stderr)
        gc.collect()
        best = {name: job.turn(True) for name, job in jobs.items()}
        if not all("seconds" in figures for figures in best.values()):
            return best, 1
        rounds, spent = 1, sum(figures["seconds"] for figures in best.values())
        while rounds < min_rounds or (rounds < MAX_ROUNDS and spent < SECONDS_PER_CELL):
            rounds += 1
            for name, job in jobs.items():
                times = job.turn(False)
                spent += times["seconds"]
                if times["seconds"] < best[name]["seconds"]:
                    best[name] |= times
        return best, rounds
