"""The speed targets, and the ratios that they are stated in."""

from collections.abc import Callable
from fnmatch import fnmatch
from statistics import geometric_mean
from typing import NamedTuple

EXACT = ("sklearn", "rpart", "xgboost", "ydf")
ANY = (*EXACT, "lightgbm")


def fastest(record, peers):
    """Name the fastest of those peers that ran in this cell, if any did."""
    figures = record["figures"]
    ran = [name for name in peers if name in figures]
    return min(ran, key=lambda name: figures[name]["seconds"], default=None)


def speedup(record, peers):
    peer, figures = fastest(record, peers), record["figures"]
    return figures[peer]["seconds"] / figures["hornbeam"]["seconds"] if peer else None


def against(*peers):
    return lambda record: speedup(record, peers)


def cost(record):
    return 1 / speedup(record, ["baseline"])


def serial_percent(record):
    """With two threads, the time in which only one works, as a share of all the work."""
    ours = record["figures"]["hornbeam"]
    return 100 * (2 * ours["seconds"] - ours["cpu_seconds"]) / ours["cpu_seconds"]


def bytes_per_cell(record):
    return record["figures"]["hornbeam"]["bytes_per_cell"]


def named(*patterns):
    return lambda name, record: any(fnmatch(name, pattern) for pattern in patterns)


def of_kind(kind):
    return lambda name, record: record.get("kind") == kind


def large_fit(name, record):
    return record.get("kind") == "fit" and record["rows"] >= 100_000


def large_shallow_fit(name, record):
    return large_fit(name, record) and record["depth"] is not None and record["depth"] <= 10


class Target(NamedTuple):
    """A bound on a figure: on its worst value over some cells, or on its geometric mean."""

    title: str
    covers: Callable[[str, dict], bool]
    figure: Callable[[dict], float | None]
    must: float
    goal: float | None = None
    at_most: bool = False
    mean: bool = False

    def measure(self, cells):
        """Return the figure and where it comes from, or None if none of the cells has run."""
        values = {name: self.figure(r) for name, r in cells.items() if self.covers(name, r)}
        values = {name: value for name, value in values.items() if value is not None}
        if not values:
            return None
        if self.mean:
            return geometric_mean(values.values()), f"mean of {len(values)} cells"
        worst = (max if self.at_most else min)(values, key=values.get)
        return values[worst], worst

    def verdict(self, value):
        def meets(bound):
            return bound is not None and (value <= bound if self.at_most else value >= bound)

        return "goal met" if meets(self.goal) else "met" if meets(self.must) else "MISSED"


LIGHTGBM, PEER, SKLEARN = against("lightgbm"), against(*EXACT), against("sklearn")
REFERENCE = named("reference/squared-error")
OPTIONS = ["squared-error", "gini", "entropy", "poisson", "absolute-error", "multi-output"]

TARGETS = [
    Target("Reference fits / LightGBM", named("reference/*"), LIGHTGBM, 2.5, 4),
    Target("Reference fit / exact peer", REFERENCE, PEER, 6, 10),
    Target("Reference fit at full depth / exact peer", named("reference/full-depth"), PEER, 6, 10),
    Target("Reference fit / scikit-learn", REFERENCE, SKLEARN, 35, 55),
    Target("Flights fit / any peer", named("real/flights"), against(*ANY), 2, 4),
    Target("Every fit / exact peer", of_kind("fit"), PEER, 2, 5),
    Target("Large fits / exact peer", large_fit, PEER, 6, 10, mean=True),
    Target("Large fits to depth 10 / LightGBM, worst", large_shallow_fit, LIGHTGBM, 1),
    Target("Large fits to depth 10 / LightGBM", large_shallow_fit, LIGHTGBM, 2.5, 4, mean=True),
    Target("Fit of 200 x 5 / scikit-learn", named("shape/200x5"), SKLEARN, 3, 5),
    *(
        Target(f"Option {name} / scikit-learn", named(f"option/{name}"), SKLEARN, must)
        for names, must in [
            ([*OPTIONS, "monotonic"], 10),
            (["sparse", "max-features", "random-splitter"], 2),
            (["pruning-path"], 50),
        ]
        for name in names
    ),
    Target("rpart's defaults, reference / R", named("rpart/reference"), PEER, 20, 40),
    Target("rpart's defaults, flights / R", named("rpart/flights*"), PEER, 10, 40),
    Target("Plain fits that ten folds add", named("folds/*"), lambda r: cost(r) - 1, 9, None, True),
    Target("Cost of a frame, in fits of an array", named("frame/*"), cost, 1.2, at_most=True),
    Target("Reference predict / any peer", named("predict/reference*"), against(*ANY), 2, 3),
    Target("Every batch predict / any peer", of_kind("predict"), against(*ANY), 1.5, 3),
    Target("Predict one row / scikit-learn", named("predict/one-row"), SKLEARN, 8, 20),
    Target("Cost of 10 times the rows", named("scaling/rows"), cost, 15, 12, at_most=True),
    Target("Two threads / one", named("scaling/threads*"), against("baseline"), 1.7, 1.9),
    Target("Serial share, %", named("scaling/threads*"), serial_percent, 5, at_most=True),
    # 10 bytes a cell and 64 a row, at 20 columns.
    Target("Peak bytes a cell", named("memory/*"), bytes_per_cell, 10 + 64 / 20, 5, at_most=True),
    Target(
        "Cost of save or load, in fits", named("view/save", "view/load"), cost, 0.25, None, True
    ),
    Target("Cost of nodes(), in fits", named("view/nodes"), cost, 0.5, at_most=True),
]
