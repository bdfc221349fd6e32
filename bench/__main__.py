"""Time hornbeam against its peers, and print the ratios and the targets."""

import argparse
import json
import os
import platform
import re
import sys
from fnmatch import fnmatch
from importlib.metadata import distributions
from pathlib import Path

from bench import report
from bench.matrix import CELLS
from bench.timing import OURS, Options, measure

PACKAGES = ("hornbeam", "numpy", "scikit-learn", "lightgbm", "xgboost", "xgboost-cpu", "ydf")


def parse_arguments():
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", help="suites, cells or patterns such as '*flights*'; default all")
    add("--list", action="store_true", help="list the selected cells and their entrants")
    add("--seed", type=int, default=0, help="seed of the generated tables")
    add("--scale", type=float, default=1.0, help="multiply every row count by this")
    add("--out", type=Path, default=Path("build/bench.json"), help="file of results to update")
    add("--resume", action="store_true", help="skip the cells that the file of results holds")
    add("--peers-from", type=Path, metavar="FILE", help="take the peers' times from these results")
    add("--peers-only", action="store_true", help="time the peers alone, for --peers-from")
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
    return f"{processor}, {os.cpu_count()} cores; " + ", ".join(versions)


def run(cells, results, arguments):
    options = Options(arguments.seed, arguments.scale)
    stored = read(arguments.peers_from)["cells"] if arguments.peers_from else {}
    results["machine"] = machine()
    for cell in cells:
        names = list(cell.entrants)
        if arguments.peers_only or arguments.peers_from:
            names = [name for name in names if (name in OURS) != arguments.peers_only]
        if not names or (arguments.resume and cell.name in results["cells"]):
            continue
        old = stored.get(cell.name, {})
        peers = old["figures"] if old.get("scale") == options.scale else {}
        peers = {name: figures for name, figures in peers.items() if name not in OURS}
        figures = peers | measure(cell, names, options)
        record = cell.facts | options._asdict() | {"stored_peers": bool(peers), "figures": figures}
        results["cells"][cell.name] = record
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
    found = {name: record for name, record in found.items() if "hornbeam" in record["figures"]}
    if arguments.docs:
        from bench.page import write_page

        write_page(results["machine"], found)
    else:
        print(report.as_text(found))


if __name__ == "__main__":
    main()
