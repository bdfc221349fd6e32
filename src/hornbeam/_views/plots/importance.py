"""The features' importances as bars."""

from __future__ import annotations

from matplotlib.axes import Axes

from hornbeam._tree.model import Model
from hornbeam._views.plots.style import BLUE, chart_axes, clipped, name_ticks
from hornbeam._views.reports.importance import importance_percentages


def plot_importance(model: Model, max_features: int, ax: Axes | None) -> Axes:
    """Draw the largest importances, as percentages of the total."""
    percentages = importance_percentages(model)
    names, values = list(percentages)[:max_features], list(percentages.values())[:max_features]
    ax = chart_axes(ax, height=1.0 + 0.3 * max(len(names), 2))
    bars = ax.barh(range(len(names)), values, height=0.7, color=BLUE)
    ax.bar_label(bars, fmt="%.1f", padding=3, fontsize="small")
    name_ticks(ax.yaxis, range(len(names)), [clipped(name) for name in names])
    ax.tick_params(axis="y", length=0)
    label = "importance (% of total)"
    if len(names) < len(percentages):
        label += f", largest {len(names)} of {len(percentages)}"
    ax.set_xlim(0, 1.12 * max(values, default=100))
    ax.set_ylim(max(len(names), 1) - 0.4, -0.6)
    ax.set_xlabel(label if names else "no split has any gain")
    return ax
