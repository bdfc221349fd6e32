"""The colours, text settings and axes that the plots share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import (
    Colormap,
    LinearSegmentedColormap,
    ListedColormap,
    is_color_like,
    to_rgb,
)
from matplotlib.legend import Legend
from matplotlib.ticker import Formatter

from hornbeam._tree.model import Model
from hornbeam._views.colours import CLASS_COLOURS, ClassColours, Colour
from hornbeam._views.values import one_line

INK, GREY, BLUE, ORANGE = "#1f2429", "#8a9199", "#0072b2", "#d55e00"
# Light enough throughout for dark text.
_SHADES = ListedColormap(colormaps["Blues"](np.linspace(0.02, 0.54, 256)))
_MOST_LISTED_COLOURS = 20  # Matplotlib's colormaps for categories have no more.
# Names are the user's text, never mathematics or TeX.
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}
_LONGEST_NAME = 40


def new_axes(width: float, height: float, layout: str = "constrained") -> Axes:
    """Open a figure of a size in inches."""
    from matplotlib import pyplot

    return pyplot.figure(figsize=(width, height), layout=layout).add_subplot()


def chart_axes(ax: Axes | None, width: float = 6.4, height: float = 4.2) -> Axes:
    """Return the given axes, or new ones, with a light frame."""
    ax = new_axes(width, height) if ax is None else ax
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def clipped(name: str, length: int = _LONGEST_NAME) -> str:
    """Put a name on one line, and cut out the middle of a very long one."""
    name = one_line(name)
    return name if len(name) <= length else f"{name[: length - 13]}…{name[-12:]}"


def add_legend(
    ax: Axes, handles: Sequence[Artist], labels: Sequence[str], **options: Any
) -> Legend:
    """Add a legend of literal labels. Matplotlib would hide one that starts with an underscore."""
    legend = ax.legend(handles, ["-"] * len(labels), frameon=False, **options)
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=label, **LITERAL)
    return legend


class _LiteralTicks(Formatter):
    """Names at whole positions. Shared axes share their formatter, but each has its own ticks."""

    def __init__(self, axis: Axis, names: dict[int, str]) -> None:
        self.owner, self.names = axis, names

    def __call__(self, x: float, pos: int | None = None) -> str:
        return self.names.get(round(x), "")

    def format_ticks(self, values: list[float]) -> list[str]:
        ax = self.owner.axes
        is_x = self.owner is ax.xaxis
        for other in (ax.get_shared_x_axes() if is_x else ax.get_shared_y_axes()).get_siblings(ax):
            for tick in (other.xaxis if is_x else other.yaxis).get_major_ticks(len(values)):
                tick.label1.set(**LITERAL)
                tick.label2.set(**LITERAL)
        return super().format_ticks(values)


def name_ticks(axis: Axis, positions: Sequence[int], names: Sequence[str], **style: Any) -> None:
    """Put literal names along an axis, and along any that shares it now or later."""
    axis.set_ticks(positions, names, **LITERAL, **style)
    axis.set_major_formatter(_LiteralTicks(axis, dict(zip(positions, names, strict=True))))


def to_colormap(palette: Any) -> Colormap | None:
    """Read a colormap, its name, a colour or a list of them; None if it is none of these."""
    if isinstance(palette, Colormap):
        return palette
    if isinstance(palette, str):
        if palette in colormaps:
            return colormaps[palette]
        palette = [palette]
    colours = list(palette) if np.iterable(palette) and not isinstance(palette, dict | set) else []
    return ListedColormap(colours) if colours and all(map(is_color_like, colours)) else None


def shades_of(palette: Colormap | None) -> Colormap:
    """Return the colours from a figure's least value to its greatest. One colour fades to white."""
    if palette is None or palette.N > _MOST_LISTED_COLOURS:
        return palette or _SHADES
    stops = [(1.0, 1.0, 1.0, 1.0)] * (palette.N == 1) + list(palette(np.arange(palette.N)))
    return LinearSegmentedColormap.from_list("palette", stops)


def class_colours(model: Model, output: int, palette: Colormap | None) -> ClassColours:
    """Give the classes a palette's colours in turn, or colours spread along a continuous one."""
    if palette is None:
        return ClassColours(model, output)
    n_spread = min(model.tree.n_classes.item(output), len(CLASS_COLOURS))
    is_list = palette.N <= _MOST_LISTED_COLOURS
    places = np.arange(palette.N) if is_list else np.linspace(0.1, 0.9, n_spread)
    return ClassColours(model, output, [to_rgb(tuple(colour)) for colour in palette(places)])


def ink_on(fill: Colour) -> str:
    """Return the colour of text that can be read on a fill."""
    return INK if np.dot(fill, (0.299, 0.587, 0.114)) > 0.47 else "white"
