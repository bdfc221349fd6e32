"""Print the figures of docs/best-small-tree.md. It needs the extra `peers`, and R's partykit."""

import argparse
import time
from pathlib import Path

import numpy as np
import sklearn.tree
from scipy.stats import gmean

import hornbeam as hb
from bench.page import DOCS
from bench.small.peers import DEPTH, PEERS, as_numbers
from bench.small.tables import public_tables, tables_in

AHEAD = {"splitter": "lookahead"}
SIZES = (2, 4, 8, 16)
N_SPLITS = 3


def report(title, ratios):
    """Print ratios of losses by table, of which under 1 is in our favour."""
    values = list(ratios.values())
    print(f"{title}: geometric mean {gmean(values):.3f}, median {np.median(values):.3f}")
    print("   ", ", ".join(f"{name} {ratio:.2f}" for name, ratio in ratios.items()), flush=True)


def mean_loss(table, **params):
    return np.mean([test.loss(train.fit(**params)) for train, test in table.splits(N_SPLITS)])


def seconds(work, *arguments, **params):
    start = time.perf_counter()
    result = work(*arguments, **params)
    return time.perf_counter() - start, result


def sizes(tables):
    """Lookahead against best-first growth, by the number of leaves. It redraws the chart."""
    losses = {
        table.name: np.array(
            [[mean_loss(table, max_leaf_nodes=n, **way) for n in SIZES] for way in ({}, AHEAD)]
        )
        for table in tables
    }
    for k, n in enumerate(SIZES):
        report(f"{n} leaves", {name: loss[1, k] / loss[0, k] for name, loss in losses.items()})
    draw_chart(losses)


def draw_chart(losses):
    from matplotlib.figure import Figure

    names = sorted(losses, key=lambda name: gmean(losses[name][1] / losses[name][0]))
    figure = Figure(figsize=(10, 1.7 * -(-len(names) // 5) + 0.6), layout="constrained")
    for k, name in enumerate(names):
        ax = figure.add_subplot(-(-len(names) // 5), 5, k + 1, xscale="log")
        for loss, label, color in zip(
            losses[name], ("greedy", "lookahead"), ("#999999", "#0072B2"), strict=True
        ):
            ax.plot(SIZES, loss / losses[name][0, 0], "o-", ms=3, color=color, label=label)
        ax.set_ylim(0, 1.15)
        ax.set_title(name, fontsize=10)
        ax.set_xticks(SIZES, SIZES)
        ax.minorticks_off()
        ax.tick_params(labelsize=8, labelleft=k % 5 == 0)
    figure.legend(*ax.get_legend_handles_labels(), loc="outside upper center", ncols=2)
    figure.supxlabel("Leaves", fontsize=10)
    figure.supylabel("Held-out loss, as a share of the greedy stump's", fontsize=10)
    figure.savefig(DOCS / "images/small-trees.png", dpi=100)


def smoothing(tables):
    """Smoothing against none, and against imodels' shrinkage of a tree of the same size."""
    import imodels

    def shrunk_loss(train, test):
        X, new = as_numbers(train, test)
        kind = "Classifier" if train.classifies else "Regressor"
        tree = getattr(sklearn.tree, f"DecisionTree{kind}")(max_leaf_nodes=16, random_state=0)
        return test.loss(getattr(imodels, f"HSTree{kind}CV")(tree).fit(X, train.y), new)

    smoothed, ours = {"smoothing": "cv"}, {"max_leaf_nodes": 16, "cv": 3, "select": None}
    report(
        "cv=10, smoothed over not",
        {t.name: mean_loss(t, cv=10, **smoothed) / mean_loss(t, cv=10) for t in tables},
    )
    firsts = [next(table.splits(1)) for table in tables]
    report(
        "16 leaves, searched and smoothed, over imodels",
        {a.name: b.loss(a.fit(**ours, **smoothed, **AHEAD)) / shrunk_loss(a, b) for a, b in firsts},
    )


def peers(tables):
    """Our held-out error over each peer's, at its depth and its number of leaves."""
    for name, peer in PEERS.items():
        ratios = {}
        for table in tables:
            train, test = next(table.splits(1))
            if (found := peer(train, test)) and found[0] > 1:
                size = {"max_depth": DEPTH, "max_leaf_nodes": found[0]}
                risk = {"prune_by": "error"} if table.classifies else {}
                ours = train.fit(**size, **risk, **AHEAD).predict(test.X)
                ratios[table.name] = test.error(ours) / test.error(found[1])
        report(name, ratios)


def optimum(tables, time_limit):
    """Training errors and time on one thread, beside ConTree, which proves its tree the best."""
    from pycontree import ConTree

    for depth in (2, 3):
        shares, ratios = [], []
        for table in tables:
            X, size = table.X.to_numpy(), {"max_depth": depth, "n_jobs": 1}
            its_time, best = seconds(
                ConTree(max_depth=depth, time_limit=time_limit).fit, X, table.y
            )
            our_time, ours = seconds(table.fit, prune_by="error", **size, **AHEAD)
            predicted = table.fit(**size).predict(table.X), ours.predict(table.X), best.predict(X)
            greedy, found, least = (np.count_nonzero(labels != table.y) for labels in predicted)
            if its_time >= time_limit:  # It was stopped, so the ratio of times is too low.
                least = table.least_errors[depth]
            shares.append((greedy - found) / (greedy - least))
            ratios.append(its_time / our_time)
            print(
                f"    {table.name}: {greedy}, {found}, {least}; {our_time:.3f} s, {its_time:.2f} s"
            )
        print(f"Depth {depth}: {np.mean(shares):.1%} of the gap, {gmean(ratios):.0f} times as fast")


def large():
    """The time of a search of a million rows, beside scikit-learn's greedy tree."""
    from sklearn.datasets import make_friedman1

    X, y = make_friedman1(1_000_000, 20, noise=1, random_state=0)
    X = X.astype(np.float32)
    for kind, target in (("Regressor", y), ("Classifier", y > np.median(y))):
        for size in ({"max_depth": 4}, {"max_leaf_nodes": 16}):
            ours, theirs = (getattr(m, f"DecisionTree{kind}") for m in (hb, sklearn.tree))
            models = [ours(**size, **AHEAD, n_jobs=n) for n in (1, 2)] + [theirs(**size)]
            one, two, peer = (seconds(model.fit, X, target)[0] for model in models)
            print(f"{kind} {size}: {one:.2f} s, {two:.2f} s on two threads; {peer:.2f} s")


def main():
    parser = argparse.ArgumentParser(prog="python -m bench.small", description=__doc__)
    parser.add_argument("part", choices=["sizes", "smoothing", "peers", "optimum", "large"])
    parser.add_argument("--tables", type=Path, help="a folder of numeric tables, as .npz files")
    parser.add_argument("--time-limit", type=int, default=600, help="ConTree's, in seconds")
    arguments = parser.parse_args()
    numeric = list(tables_in(arguments.tables))
    if arguments.part == "large":
        large()
    elif arguments.part == "optimum":
        optimum(numeric, arguments.time_limit)
    else:
        {"sizes": sizes, "smoothing": smoothing, "peers": peers}[arguments.part](
            [*public_tables(), *numeric]
        )


if __name__ == "__main__":
    main()
