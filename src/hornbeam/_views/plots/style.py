"""The colours, text settings and axes that the plots share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import ListedColormap, to_rgb
from matplotlib.ticker import Formatter
from numpy.typing import NDArray

from hornbeam._tree.model import Model
from hornbeam._views.outcome import class_names, class_order
from hornbeam._views.values import one_line

Colour = tuple[float, float, float]

INK, GREY, BLUE, ORANGE = "#1f2429", "#8a9199", "#0072b2", "#d55e00"
# Okabe and Ito's palette, which stays distinct under the common kinds of colour blindness.
_CLASS_COLOURS = (BLUE, "#e69f00", "#009e73", "#cc79a7", "#56b4e9", ORANGE, "#f0e442", "#332288")
_OTHER = "#b4b4b4"
# Light enough throughout for dark text.
SHADES = ListedColormap(colormaps["Blues"](np.linspace(0.03, 0.5, 256)))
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


def tint(colour: Colour, strength: float) -> Colour:
    """Mix a colour with white."""
    red, green, blue = (1 - strength * (1 - part) for part in colour)
    return red, green, blue


def clipped(name: str, length: int = _LONGEST_NAME) -> str:
    """Put a name on one line, and cut out the middle of a very long one."""
    name = one_line(name)
    return name if len(name) <= length else f"{name[: length - 13]}…{name[-12:]}"


def add_legend(ax: Axes, handles: Sequence[Artist], labels: Sequence[str], **options: Any) -> None:
    """Add a legend of literal labels. Matplotlib would hide one that starts with an underscore."""
    legend = ax.legend(handles, ["-"] * len(labels), frameon=False, **options)
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=label, **LITERAL)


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


class ClassColours:
    """A colour per class. Where there are too many, the least probable ones share a grey.

    Attributes
    ----------
    groups : list of list of int
        The classes of each colour, in the order of the reports.
    names, colours : list
        Per group.
    group_of : ndarray
        Per class.
    """

    def __init__(self, model: Model, output: int) -> None:
        order, names = class_order(model, output), class_names(model, output)
        ranks = np.argsort(-model.tree.value[0, output, order], kind="stable")
        kept, rest = np.split(ranks, [len(_CLASS_COLOURS)])
        self.groups = [[k] for k in order[np.sort(kept)].tolist()]
        self.names = [clipped(names[k]) for (k,) in self.groups]
        self.colours: list[Colour] = [to_rgb(colour) for colour in _CLASS_COLOURS[: len(kept)]]
        if len(rest):
            self.groups.append(order[rest].tolist())
            self.names.append(f"{len(rest)} others" if len(rest) > 1 else names[order[rest[0]]])
            self.colours.append(to_rgb(_OTHER))
        self.group_of = np.empty(len(order), np.intp)
        for group, classes in enumerate(self.groups):
            self.group_of[classes] = group

    def shares(self, probabilities: NDArray[np.float64]) -> NDArray[np.float64]:
        """Add up the last axis of class probabilities by group."""
        return np.stack([probabilities[..., group].sum(axis=-1) for group in self.groups], axis=-1)
