"""Rewrite the measured part of docs/benchmarks.md, and its chart."""

from pathlib import Path

from bench.report import tables
from bench.targets import BINNED, EXACT, speedup

DOCS = Path(__file__).parents[1] / "docs"
MARK = "<!-- `python -m bench --docs` writes everything below this line. -->"
CHART = "images/benchmarks.png"


def markdown(rows):
    header, *body = rows
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *body])


def draw_chart(cells, path):
    from matplotlib.figure import Figure
    from matplotlib.ticker import LogLocator

    fits = {n: r for n, r in cells.items() if r.get("kind") == "fit" and speedup(r, EXACT)}
    names = sorted(fits, key=lambda name: speedup(fits[name], EXACT))
    figure = Figure(figsize=(8, 1.2 + 0.18 * len(names)), layout="constrained")
    ax = figure.subplots()
    for peers, label, style in [
        (EXACT, "fastest exact peer", {"color": "#0072B2", "marker": "o"}),
        (["lightgbm"], "LightGBM (approximate)", {"color": "#E69F00", "marker": "D", "s": 18}),
        (BINNED, "growth from ready bins (approximate)", {"color": "#999999", "marker": "x"}),
    ]:
        ratios = [speedup(fits[name], peers) or float("nan") for name in names]
        ax.scatter(ratios, range(len(names)), label=label, zorder=2, **style)
    ax.axvline(1, color="black", linewidth=1)
    ax.set(xscale="log", xlabel="The peer's time over hornbeam's", ylim=(len(names), -1))
    ax.set_yticks(range(len(names)), names, fontsize=8)
    ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    ax.xaxis.set_major_formatter("{x:g}x")
    ax.tick_params(axis="x", which="minor", labelbottom=False)
    ax.tick_params(axis="x", labeltop=True)
    ax.grid(color="0.9")
    figure.legend(loc="outside upper center", ncols=3, frameon=False)
    path.parent.mkdir(exist_ok=True)
    figure.savefig(path, dpi=100, bbox_inches="tight")


def write_page(machine, cells):
    if partial := [name for name, record in cells.items() if not record["is_whole"]]:
        raise SystemExit(f"{partial[0]} ran with --scale or without some peer; run it whole.")
    for record in cells.values():  # The page is of this build alone.
        record["figures"].pop("other", None)
    page = DOCS / "benchmarks.md"
    seeds = ", ".join(map(str, sorted({record["seed"] for record in cells.values()})))
    parts = [
        page.read_text().partition(MARK)[0] + MARK,
        "## Results",
        f"{machine}. Seed {seeds}.",
        f"![The ratio of each fit to its fastest exact peer and to LightGBM]({CHART})",
    ]
    for title, rows in tables(cells).items():
        parts += [f"### {title}", markdown(rows)]
    draw_chart(cells, DOCS / CHART)
    page.write_text("\n\n".join(parts) + "\n")
