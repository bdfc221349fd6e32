"""Results as tables. A table is a list of rows of strings, with its header first."""

from bench.targets import ANY, EXACT, HISTOGRAM, TARGETS, bytes_per_cell, cost, fastest, speedup


def duration(seconds):
    unit, size = ("s", 1) if seconds >= 1 else ("ms", 1e-3) if seconds >= 1e-3 else ("us", 1e-6)
    return f"{number(seconds / size)} {unit}"


def number(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def ratio(value):
    return "" if value is None else f"{number(value)}x"


def progress(name, figures):
    times = [f"{who} {duration(f['seconds'])}" for who, f in figures.items() if "seconds" in f]
    lead = "other" in figures and times and speedup({"figures": figures}, ["other"])
    return f"{name}: {', '.join(times) or figures}" + (f"; {ratio(lead)}" if lead else "")


def time_of(record, who):
    return duration(record["figures"][who]["seconds"])


def work_of(record, entrants):
    """The leaves and the training loss of those entrants that ran."""
    shown = [record["figures"].get(who, {}) for who in dict.fromkeys(entrants)]
    return [
        " / ".join(str(f["leaves"]) for f in shown if "leaves" in f),
        " / ".join(f"{f['loss']:.6g}" for f in shown if "loss" in f),
    ]


def with_any(cells, *entrants):
    """The timed cells in which one of these entrants ran."""
    timed = {name: record for name, record in cells.items() if record.get("kind") != "memory"}
    return [(name, record) for name, record in timed.items() if fastest(record, entrants)]


def worst_first(cells, peers):
    """The cells in which some peer ran, in order of their ratio to the fastest of `peers`."""
    return sorted(with_any(cells, *ANY), key=lambda c: speedup(c[1], peers) or speedup(c[1], ANY))


def peer_table(cells, peers):
    rows = [["Cell", "Time", "Fastest peer", "Ratio", "LightGBM", "Leaves", "Training loss"]]
    for name, record in worst_first(cells, peers):
        peer = fastest(record, peers)
        rows.append(
            [
                name,
                time_of(record, "hornbeam"),
                f"{peer} {time_of(record, peer)}" if peer else "",
                ratio(speedup(record, peers)),
                ratio(speedup(record, ["lightgbm"])),
                *work_of(record, ["hornbeam", peer, "lightgbm"]),
            ]
        )
    return rows


def histogram_table(cells):
    rows = [["Cell", "Time", *HISTOGRAM.values(), "Leaves", "Training loss"]]
    for name, record in with_any(cells, *(HISTOGRAM.keys() - {"lightgbm"})):
        ratios = [ratio(speedup(record, [peer])) for peer in HISTOGRAM]
        work = work_of(record, ["hornbeam", "lightgbm-binned", "xgboost-binned"])
        rows.append([name, time_of(record, "hornbeam"), *ratios, *work])
    return rows


def shap_table(cells):
    rows = [["Cell", "Time", "shap", "Ratio", "Leaves"]]
    for name, record in with_any(cells, "shap"):
        times = [time_of(record, who) for who in ("hornbeam", "shap")]
        rows.append([name, *times, ratio(speedup(record, ["shap"])), work_of(record, ["shap"])[0]])
    return rows


def avx2_table(cells):
    peers = {"Exact peer": EXACT, "LightGBM": ["lightgbm"], "LightGBM, binned": ["lightgbm-binned"]}
    rows = [["Cell", "Time", "Time with AVX2", *peers]]
    for name, record in with_any(cells, "avx2"):
        ratios = [ratio(speedup(record, group, "avx2")) for group in peers.values()]
        rows.append([name, time_of(record, "hornbeam"), time_of(record, "avx2"), *ratios])
    return rows


def build_table(cells):
    rows = [["Cell", "Time", "Other build", "Ratio", "Leaves", "Training loss"]]
    for name, record in with_any(cells, "other"):
        times = [time_of(record, who) for who in ("hornbeam", "other")]
        work = work_of(record, ["hornbeam", "other"])
        rows.append([name, *times, ratio(speedup(record, ["other"])), *work])
    return rows


def cost_table(cells):
    rows = [["Cell", "Time", "Baseline fit", "Time / baseline"]]
    for name, record in with_any(cells, "baseline"):
        times = [time_of(record, who) for who in ("hornbeam", "baseline")]
        rows.append([name, *times, number(cost(record))])
    return rows


def memory_table(cells):
    rows = [["Cell", "Bytes a cell"]]
    for name, record in cells.items():
        if record.get("kind") == "memory":
            sizes = [number(bytes_per_cell(record, who)) for who in record["figures"]]
            rows.append([name, " / ".join(sizes)])
    return rows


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
        "Fitting, against the histogram libraries": histogram_table(fits),
        "Predicting, against the fastest peer": peer_table(predicts, ANY),
        "SHAP values, against shap.TreeExplainer": shap_table(cells),
        "With AVX2 alone": avx2_table(cells),
        "Against another build": build_table(cells),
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
    return "\n".join(lines)
