"""Time hornbeam against its peers, and print the ratios and the targets."""

import argparse
import json
import os
import platform
import re
import sys
from fnmatch import fnmatch
from functools import partial
from importlib.metadata import distributions
from pathlib import Path

from bench import report
from bench.matrix import CELLS
from bench.timing import MIN_ROUNDS, Options, measure
from bench.workers import Build, in_worker

PACKAGES = (
    "numpy",
    "scikit-learn",
    "lightgbm",
    "xgboost",
    "xgboost-cpu",
    "ydf",
    "onnxruntime",
    "shap",
)
OURS = {"hornbeam", "baseline"}
PEERS = sorted({name for cell in CELLS for name in cell.entrants} - OURS)


def build_in(folder):
    if not Path(folder, "hornbeam", "__init__.py").exists():
        raise argparse.ArgumentTypeError(f"{folder} holds no hornbeam; pip install --target it")
    return Build(str(Path(folder).resolve()))


def peers_in(text):
    names = [] if text == "none" else text.split(",")
    if not set(names) <= set(PEERS):
        raise argparse.ArgumentTypeError(f"{text!r} is not 'none' or some of {','.join(PEERS)}")
    return names


def parse_arguments():
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", help="suites, cells or patterns such as '*flights*'; default all")
    add("--list", action="store_true", help="list the selected cells and their entrants")
    add("--seed", type=int, default=0, help="seed of the generated tables")
    add("--scale", type=float, default=1.0, help="multiply every row count by this")
    add("--out", type=Path, default=Path("build/bench.json"), help="file of results to update")
    add("--resume", action="store_true", help="skip the cells that the file of results holds")
    add("--against", type=build_in, metavar="DIR", help="also time the hornbeam installed in DIR")
    add("--peers", type=peers_in, default=PEERS, help="only these, between commas, or 'none'")
    add("--rounds", type=int, default=MIN_ROUNDS, help="the least number of rounds")
    add("--show", action="store_true", help="print the file of results; time nothing")
    add("--docs", action="store_true", help="write the results into docs/; time nothing")
    return parser, parser.parse_args()


def select(parser, names):
    def matches(cell, name):
        return fnmatch(cell.name, name) or cell.name.startswith(f"{name}/")

    for name in names:
        if not any(matches(cell, name) for cell in CELLS):
            parser.error(f"no cell matches {name!r}; --list shows them all")
    return [cell for cell in CELLS if any(matches(cell, name) for name in names or ["*"])]


def read(path):
    return json.loads(path.read_text())


def write(path, results):
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(".part")
    draft.write_text(json.dumps(results, indent=1) + "\n")
    draft.replace(path)


def machine():
    cpuinfo = Path("/proc/cpuinfo")
    model = cpuinfo.exists() and re.search(r"model name\s*: (.*)", cpuinfo.read_text())
    versions = sorted(f"{d.name} {d.version}" for d in distributions() if d.name in PACKAGES)
    processor = model[1] if model else platform.machine()
    cap = f", HORNBEAM_SIMD={level}" if (level := os.environ.get("HORNBEAM_SIMD")) else ""
    return f"{processor}, {os.cpu_count()} cores{cap}; " + ", ".join(versions)


def entrants_of(cell, arguments):
    entrants = {n: make for n, make in cell.entrants.items() if n in OURS or n in arguments.peers}
    ours, fresh = entrants["hornbeam"], cell.facts.get("kind") == "memory"
    if fresh:
        entrants["hornbeam"] = partial(in_worker, ours, Build(), fresh=True)
    if arguments.against:
        entrants["other"] = partial(in_worker, ours, arguments.against, fresh=fresh)
    return entrants


def run(cells, results, arguments):
    options = Options(arguments.seed, arguments.scale)
    results["machine"] = machine()
    for cell in cells:
        if arguments.resume and cell.name in results["cells"]:
            continue
        entrants = entrants_of(cell, arguments)
        figures, rounds = measure(entrants, options, max(arguments.rounds, MIN_ROUNDS))
        is_whole = options.scale == 1 and cell.entrants.keys() <= figures.keys()
        record = {"rounds": rounds, "is_whole": is_whole, "figures": figures}
        results["cells"][cell.name] = cell.facts | options._asdict() | record
        write(arguments.out, results)
        print(report.progress(cell.name, figures), file=sys.stderr)


def main():
    parser, arguments = parse_arguments()
    cells = select(parser, arguments.names)
    if arguments.list:
        print("\n".join(f"{cell.name:40} {' '.join(cell.entrants)}" for cell in cells))
        return
    reads_only = arguments.show or arguments.docs
    results = read(arguments.out) if reads_only or arguments.out.exists() else {"cells": {}}
    if not reads_only:
        run(cells, results, arguments)
    found = {c.name: results["cells"][c.name] for c in cells if c.name in results["cells"]}
    if arguments.docs:
        from bench.page import write_page

        write_page(results["machine"], found)
    else:
        print(report.as_text(found))


if __name__ == "__main__":
    main()
