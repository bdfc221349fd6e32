"""The speed targets, and the ratios that they are stated in."""

from collections.abc import Callable
from fnmatch import fnmatch
from statistics import geometric_mean
from typing import NamedTuple

EXACT = ("sklearn", "rpart", "xgboost", "ydf", "onnx")
ANY = (*EXACT, "lightgbm", "xgboost-hist")
BINNED = ("lightgbm-binned", "xgboost-binned")
HISTOGRAM = {
    "lightgbm": "LightGBM",
    "lightgbm-binned": "LightGBM, binned",
    "xgboost-hist": "XGBoost",
    "xgboost-binned": "XGBoost, binned",
}


def fastest(record, peers):
    """Name the fastest of those peers that ran in this cell, if any did."""
    figures = record["figures"]
    ran = [name for name in peers if name in figures]
    return min(ran, key=lambda name: figures[name]["seconds"], default=None)


def speedup(record, peers, ours="hornbeam"):
    peer, figures = fastest(record, peers), record["figures"]
    return figures[peer]["seconds"] / figures[ours]["seconds"] if peer else None


def against(*peers):
    return lambda record: speedup(record, peers)


def cost(record):
    return 1 / speedup(record, ["baseline"])


def serial_percent(record):
    """With two threads, the time in which only one works, as a share of all the work."""
    ours = record["figures"]["hornbeam"]
    return 100 * (2 * ours["seconds"] - ours["cpu_seconds"]) / ours["cpu_seconds"]


def bytes_per_cell(record, who="hornbeam"):
    return record["figures"][who]["bytes_per_cell"]


def named(*patterns):
    return lambda name, record: any(fnmatch(name, pattern) for pattern in patterns)


def is_timed(name, record):
    return record.get("kind") != "memory"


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
DEEP_REFERENCE = named(
    *(f"reference/{c}{t}" for c in ("squared-error", "gini", "entropy") for t in ("", "-float64"))
)
FULL_DEPTH = named("re*/*full-depth", "target/*full-depth", "shape/single-row-leaves")
SHALLOW_DRAWS = named("option/*-depth-[23]")
OPTIONS = ["squared-error", "gini", "entropy", "poisson", "absolute-error", "multi-output"]

TARGETS = [
    # These are stated for --against a build of 0.1.0.
    *(
        Target(f"{title} / other build", covers, against("other"), must, goal)
        for title, covers, must, goal in [
            ("Reference fits to depth 10", DEEP_REFERENCE, 1.8, 3),
            ("Shallow reference fits", named("reference/*-depth-4", "reference/*-stump"), 3, 6),
            ("10,000,000 rows", named("scaling/rows"), 2, 3.5),
            ("Flights and diamonds", named("real/flights", "real/diamonds"), 1.5, 2.5),
            ("rpart", named("rpart/*-cp-0.01", "rpart/*-cp-0.002"), 2.5, 6),
            ("Choosing a size", named("select/*"), 3, 8),
            ("Shallow random trees", SHALLOW_DRAWS, 2, None),
            ("Full depth", FULL_DEPTH, 1.1, 1.5),
            ("Every cell", is_timed, 0.9, 1),
        ]
    ),
    Target("Reference fit / LightGBM, binned", REFERENCE, against("lightgbm-binned"), 0.6, 1),
    Target("Shallow random trees / scikit-learn", SHALLOW_DRAWS, SKLEARN, 1, 2),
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
    Target("rpart's defaults, generated / R", named("rpart/generated*"), PEER, 20, 40),
    Target("rpart's defaults, flights / R", named("rpart/flights*"), PEER, 10, 40),
    Target("Plain fits that ten folds add", named("folds/*"), lambda r: cost(r) - 1, 9, None, True),
    Target("Cost of a frame, in fits of an array", named("frame/*"), cost, 1.2, at_most=True),
    Target("Every batch predict / any peer", of_kind("predict"), against(*ANY), 2, 3),
    Target("Predict one row / scikit-learn", named("predict/one-row"), SKLEARN, 8, 20),
    Target("SHAP values / shap", of_kind("shap"), against("shap"), 3, 10),
    Target("Cost of 10 times the rows", named("scaling/rows"), cost, 15, 12, at_most=True),
    Target("Two threads / one", named("scaling/threads*"), against("baseline"), 1.7, 1.9),
    Target("Serial share, %", named("scaling/threads*"), serial_percent, 5, at_most=True),
    Target("Peak bytes a cell", named("memory/*"), bytes_per_cell, 6, 4, at_most=True),
    Target(
        "Cost of save or load, in fits", named("view/save", "view/load"), cost, 0.25, None, True
    ),
    Target("Cost of nodes(), in fits", named("view/nodes"), cost, 0.5, at_most=True),
]
