"""Error against the size of the pruned tree."""

from __future__ import annotations

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from hornbeam._fit.prune import chosen_row
from hornbeam._tree.model import Model
from hornbeam._views.plots.style import BLUE, GREY, INK, ORANGE, chart_axes
from hornbeam._views.reports.complexity import shown_cp

_MOST_BARS, _MOST_TICKS = 40, 11


def plot_cp(model: Model, ax: Axes | None) -> Axes:
    """Draw training and held-out error for each row of the pruning table."""
    ax, path = chart_axes(ax), model.path
    sizes = path.n_splits + 1
    few = len(sizes) <= _MOST_BARS
    # Few sizes stand evenly apart; many go on a logarithmic scale, since the small ones matter.
    x = np.arange(len(sizes), dtype=np.float64) if few else np.log(sizes)
    ax.plot(x, path.rel_error, ".-" if few else "-", color=GREY, label="training")
    errors = path.rel_error
    if path.cv_error is not None and path.cv_std is not None:
        errors = _finite(path.cv_error)
        spread, label = _finite(path.cv_std), "cross-validated ± 1 SE"
        if few:
            ax.errorbar(x, errors, spread, fmt="o-", ms=4, capsize=2.5, color=BLUE, label=label)
        else:
            ax.plot(x, errors, color=BLUE, label=label)
            ax.fill_between(x, errors - spread, errors + spread, color=BLUE, alpha=0.2, lw=0)
        best, chosen = chosen_row(path, "min"), chosen_row(path, "1se")
        ax.axhline(errors[best] + spread[best], ls=":", color=INK, lw=1, label="minimum + 1 SE")
        label = f"1-SE choice: {_leaves(sizes[chosen])}"
        ax.plot(x[chosen], errors[chosen], "D", ms=6, color=ORANGE, zorder=3, label=label)
    for own in np.flatnonzero(sizes == model.tree.n_leaves)[:1]:
        label = f"this tree: {_leaves(sizes[own])}"
        ax.plot(x[own], errors[own], "o", ms=13, mfc="none", mec=INK, zorder=3, label=label)
    ticks = _spaced_rows(x)
    ax.set_xticks(x[ticks], [f"{size:,}" for size in sizes[ticks]])
    top = ax.secondary_xaxis("top")
    top.set_xticks(x[ticks], [f"{cp:.2g}" for cp in shown_cp(path.cp[ticks])], fontsize="small")
    top.set_xlabel("cp")
    ax.set(xlabel="leaves", ylabel="error relative to the root")
    ax.legend(frameon=False, fontsize="small")
    return ax


def _finite(values: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.where(np.isfinite(values), values, np.nan)


def _leaves(n_leaves: int) -> str:
    return "1 leaf" if n_leaves == 1 else f"{n_leaves:,} leaves"


def _spaced_rows(x: NDArray[np.float64]) -> list[int]:
    """Choose rows far enough apart for their labels."""
    rows, step = [0], x[-1] / (_MOST_TICKS - 1) or 1.0
    while (row := int(np.searchsorted(x, x[rows[-1]] + step))) < len(x):
        rows.append(row)
    return rows
