"""The box of one node in the picture of a tree, its size in points, and how it is drawn."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PatchCollection, PolyCollection
from matplotlib.patches import FancyBboxPatch
from numpy.typing import NDArray

from hornbeam._views.colours import Colour
from hornbeam._views.plots.canvas import Line, write
from hornbeam._views.plots.style import GREY, INK, ink_on

_PADDING, _CHART_GAP, _INSET = 4.0, 2.0, 1.0
_WHITE = (1.0, 1.0, 1.0)


class Bar(NamedTuple):
    """A rectangle of a chart, in shares of the chart's width and height."""

    start: float
    stop: float
    height: float
    colour: Colour


class Trace(NamedTuple):
    """A line through points of a chart, in shares of the chart's width and height."""

    points: NDArray[np.float64]
    colour: str
    width: float


class Chart(NamedTuple):
    """A small chart at the foot of a panel. Its ``width`` is the least that it needs.

    ``ends`` label the two ends of its horizontal axis.
    """

    width: float
    height: float
    bars: tuple[Bar, ...] = ()
    traces: tuple[Trace, ...] = ()
    ends: tuple[Line, ...] = ()

    @property
    def foot(self) -> float:
        """Height of the labels below the chart."""
        return max((line.height for line in self.ends), default=0.0)


@dataclass
class Panel:
    """The figures of one set of rows at a node."""

    lines: list[Line]
    fill: Colour = _WHITE
    chart: Chart | None = None

    @property
    def width(self) -> float:
        """Width, with the padding."""
        least = self.chart.width if self.chart else 0.0
        return max(least, *(line.width for line in self.lines)) + 2 * _PADDING

    @property
    def height(self) -> float:
        """Height, with the padding."""
        chart = self.chart.height + self.chart.foot + _CHART_GAP if self.chart else 0.0
        return sum(line.height for line in self.lines) + chart + 2 * _PADDING


@dataclass
class Card:
    """A node's box: the panel of the training rows, and perhaps one of new rows beside it."""

    panels: list[Panel]

    @cached_property
    def width(self) -> float:
        """Width of the box."""
        return len(self.panels) * max(panel.width for panel in self.panels)

    @cached_property
    def height(self) -> float:
        """Height of the box."""
        return max(panel.height for panel in self.panels)


@dataclass
class Painter:
    """Draws cards. Their small shapes wait for `finish`, since a few artists draw much faster."""

    ax: Axes
    _insets: list[FancyBboxPatch] = field(default_factory=list)
    _rectangles: list[tuple[list[tuple[float, float]], Colour]] = field(default_factory=list)
    _traces: list[Trace] = field(default_factory=list)

    def card(self, card: Card, x: float, top: float, gid: str, heavy: bool, dashed: bool) -> None:
        """Draw a card, given the middle of its top edge."""
        left, width = x - card.width / 2, card.width / len(card.panels)
        box = _rounded(left, top, card.width, card.height, card.panels[0].fill)
        box.set(edgecolor=INK if heavy else GREY, linewidth=2.0 if heavy else 0.7)
        box.set(linestyle="--" if dashed else "-", zorder=2, gid=gid)
        self.ax.add_artist(box)
        for k, panel in enumerate(card.panels):
            start, y, ink = left + k * width, top + _PADDING, ink_on(panel.fill)
            if k:
                size = width - _INSET, card.height - 2 * _INSET
                self._insets.append(_rounded(start, top + _INSET, *size, panel.fill))
            for line in panel.lines:
                y = write(self.ax, start + width / 2, y, line._replace(colour=ink))
            if panel.chart:
                base = top + card.height - _PADDING - panel.chart.foot
                self._chart(panel.chart, start + _PADDING, width - 2 * _PADDING, base, ink)

    def _chart(self, chart: Chart, left: float, width: float, base: float, ink: str) -> None:
        for line, x, align in zip(
            chart.ends, (left, left + width), ("left", "right"), strict=False
        ):
            write(self.ax, x, base + 1, line._replace(colour=ink), align)
        for start, stop, height, colour in (Bar(0, 1, 1, _WHITE), *chart.bars):
            top = base - height * chart.height
            self.rectangle(left + start * width, left + stop * width, top, base, colour)
        for trace in chart.traces:
            points = (left, base) + trace.points * (width, -chart.height)
            self._traces.append(trace._replace(points=points))

    def rectangle(self, left: float, right: float, top: float, bottom: float, fill: Colour) -> None:
        """Draw a rectangle without an outline."""
        corners = [(left, top), (right, top), (right, bottom), (left, bottom)]
        self._rectangles.append((corners, fill))

    def finish(self) -> None:
        """Add the small shapes to the axes."""
        shapes, fills = ([part[k] for part in self._rectangles] for k in (0, 1))
        self.ax.add_collection(PolyCollection(shapes, facecolors=fills, linewidths=0, zorder=3))
        if self._insets:
            self.ax.add_collection(PatchCollection(self._insets, match_original=True, zorder=2.5))
        if self._traces:
            lines, colours, widths = zip(*self._traces, strict=True)
            traces = LineCollection(lines, colors=colours, linewidths=widths, zorder=3.5)
            self.ax.add_collection(traces).set_gid("curves")


def _rounded(left: float, top: float, width: float, height: float, fill: Colour) -> FancyBboxPatch:
    style = "round,pad=0,rounding_size=3.5"
    return FancyBboxPatch((left, top), width, height, style, fc=fill, ec="white", lw=0.7)
