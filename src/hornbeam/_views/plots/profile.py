"""The gain of a split at every threshold."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from hornbeam._views.plots.style import BLUE, LITERAL, ORANGE, chart_axes, clipped

_MOST_MARKERS = 60


def plot_profile(
    thresholds: NDArray[Any], gains: NDArray[np.float64], name: str, ax: Axes | None = None
) -> Axes:
    """Draw gain against threshold, and mark the best."""
    ax = chart_axes(ax)
    ax.plot(thresholds, gains, ".-" if len(gains) <= _MOST_MARKERS else "-", color=BLUE)
    if len(gains):
        best = int(np.argmax(gains))
        ax.plot(thresholds[best], gains[best], "D", color=ORANGE)
    ax.set_xlabel(f"threshold of {clipped(name)}", **LITERAL)
    ax.set_ylabel("gain")
    ax.set_ylim(bottom=0)
    return ax
