"""The gain of a split at every threshold."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from hornbeam._tree.schema import Feature
from hornbeam._views.plots.scales import LARGEST, Scale
from hornbeam._views.plots.style import BLUE, ORANGE, add_legend, chart_axes, clipped
from hornbeam._views.values import value_text

_MOST_MARKERS = 60


def plot_profile(
    thresholds: NDArray[Any], gains: NDArray[np.float64], name: str, ax: Axes | None = None
) -> Axes:
    """Draw gain against thresholds (numbers, times or levels), and mark the best."""
    feature, values = _encoded(thresholds, name)
    ax, scale = chart_axes(ax), Scale(feature, values)
    x, finite = scale.place(values), np.abs(values) <= LARGEST
    ax.plot(x[finite], gains[finite], ".-" if len(x) <= _MOST_MARKERS else "-", color=BLUE)
    if len(x):
        best = int(np.argmax(gains))
        if finite[best]:
            (mark,) = ax.plot(x[best], gains[best], "D", color=ORANGE)
            text = clipped(value_text(feature, float(values[best])))
        else:
            mark = ax.axhline(gains[best], ls=":", color=ORANGE)
            text = "missing against the rest" if not values[best] < np.inf else f"{values[best]:g}"
        add_legend(ax, [mark], [f"best: {text}"], loc="lower right", bbox_to_anchor=(1, 1))
    scale.label(ax.xaxis, "threshold of ")
    ax.set_ylabel("gain")
    ax.set_ylim(bottom=0)
    return ax


def _encoded(thresholds: NDArray[Any], name: str) -> tuple[Feature, NDArray[np.float64]]:
    microsecond = np.timedelta64(1, "us")
    match thresholds.dtype.kind:
        case "O":
            codes = np.arange(len(thresholds), dtype=np.float64)
            return Feature(name, "ordered", tuple(thresholds)), codes
        case "M":
            return Feature(name, "datetime"), (thresholds - np.datetime64(0, "us")) / microsecond
        case "m":
            return Feature(name, "duration"), thresholds / microsecond
    return Feature(name), thresholds
