"""Results as tables. A table is a list of rows of strings, with its header first."""

from bench.targets import ANY, EXACT, TARGETS, bytes_per_cell, cost, fastest, speedup


def duration(seconds):
    unit, size = ("s", 1) if seconds >= 1 else ("ms", 1e-3) if seconds >= 1e-3 else ("us", 1e-6)
    return f"{number(seconds / size)} {unit}"


def number(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def ratio(value):
    return "" if value is None else f"{number(value)}x"


def progress(name, figures):
    times = [f"{who} {duration(f['seconds'])}" for who, f in figures.items() if "seconds" in f]
    return f"{name}: {', '.join(times) or figures}"


def worst_first(cells, peers):
    """The cells in which some peer ran, in order of their ratio to the fastest of `peers`."""
    raced = {name: record for name, record in cells.items() if fastest(record, ANY)}
    return sorted(raced.items(), key=lambda c: speedup(c[1], peers) or speedup(c[1], ANY))


def peer_table(cells, peers):
    rows = [["Cell", "Time", "Fastest peer", "Ratio", "LightGBM", "Leaves", "Training loss"]]
    for name, record in worst_first(cells, peers):
        peer, figures = fastest(record, peers), record["figures"]
        shown = [
            figures[who] for who in dict.fromkeys(["hornbeam", peer, "lightgbm"]) if who in figures
        ]
        rows.append(
            [
                name,
                duration(figures["hornbeam"]["seconds"]),
                f"{peer} {duration(figures[peer]['seconds'])}" if peer else "",
                ratio(speedup(record, peers)),
                ratio(speedup(record, ["lightgbm"])),
                " / ".join(str(f["leaves"]) for f in shown if "leaves" in f),
                " / ".join(f"{f['loss']:.6g}" for f in shown if "loss" in f),
            ]
        )
    return rows


def cost_table(cells):
    rows = [["Cell", "Time", "Baseline fit", "Time / baseline"]]
    for name, record in cells.items():
        if "baseline" in record["figures"]:
            times = [duration(record["figures"][w]["seconds"]) for w in ("hornbeam", "baseline")]
            rows.append([name, *times, number(cost(record))])
    return rows


def memory_table(cells):
    measured = [(name, record) for name, record in cells.items() if name.startswith("memory/")]
    return [["Cell", "Bytes a cell"], *([n, number(bytes_per_cell(r))] for n, r in measured)]


def target_table(cells):
    rows = [["Target", "Must", "Goal", "Measured", "Verdict", "From"]]
    for target in TARGETS:
        if measured := target.measure(cells):
            value, source = measured
            must = f"{'<=' if target.at_most else '>='} {target.must:g}"
            goal = f"{target.goal:g}" if target.goal else ""
            rows.append([target.title, must, goal, number(value), target.verdict(value), source])
    return rows


def tables(cells):
    predicts = {name: record for name, record in cells.items() if name.startswith("predict/")}
    fits = {name: record for name, record in cells.items() if name not in predicts}
    everything = {
        "Fitting, against the fastest exact peer": peer_table(fits, EXACT),
        "Predicting, against the fastest peer": peer_table(predicts, ANY),
        "Against hornbeam's own plain fit": cost_table(cells),
        "Peak memory": memory_table(cells),
    }
    return {title: rows for title, rows in everything.items() if len(rows) > 1}


def as_text(cells):
    lines = []
    for title, rows in (tables(cells) | {"Targets": target_table(cells)}).items():
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines += ["", title]
        lines += ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    if any(record["stored_peers"] for record in cells.values()):
        lines += ["", "Peers' times are from an earlier run: use these ratios for tuning only."]
    return "\n".join(lines)
