"""A drawing surface measured in points, whose text grows and shrinks with its shapes."""

from __future__ import annotations

from functools import lru_cache
from typing import Any, NamedTuple

from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.font_manager import FontProperties
from matplotlib.text import Text
from matplotlib.textpath import text_to_path

from hornbeam._views.plots.style import INK, LITERAL

POINTS_PER_INCH = 72
_LEADING = 1.28
# Hinting can make drawn text a little wider than its outline.
_SLACK = 1.04


class Line(NamedTuple):
    """One line of text, with its size in points."""

    text: str
    size: float = 8.5
    weight: str = "normal"
    colour: str = INK

    @property
    def width(self) -> float:
        """Width in points."""
        return _width(self.text, FontProperties(size=self.size, weight=self.weight))

    @property
    def height(self) -> float:
        """Height in points, with the space between lines."""
        return _LEADING * self.size


@lru_cache(maxsize=4096)  # Measuring is most of the time of a layout, and "auto" may try two.
def _width(text: str, font: FontProperties) -> float:
    return _SLACK * text_to_path.get_text_width_height_descent(text, font, False)[0]


class _ScaledText(Text):
    """Text whose size is in data units, so that it fits its box in axes of any size."""

    def __init__(self, x: float, y: float, line: Line, **options: Any) -> None:
        super().__init__(x, y, line.text, size=line.size, weight=line.weight, **options, **LITERAL)
        self._size_in_data = line.size

    def draw(self, renderer: RendererBase) -> None:
        (start, _), (stop, _) = self.get_transform().transform([(0, 0), (self._size_in_data, 0)])
        size = (stop - start) / renderer.points_to_pixels(1.0)
        # Matplotlib would enlarge anything smaller, and it would spill out of its box.
        if size >= 1:
            self.set_fontsize(size)
            super().draw(renderer)


def frame(ax: Axes, width: float, height: float) -> None:
    """Make the axes show a page of this size, with its origin at the top left."""
    ax.set(xlim=(0, width), ylim=(height, 0), aspect="equal")
    ax.set_axis_off()


def write(ax: Axes, x: float, top: float, line: Line, align: str = "center") -> float:
    """Draw a line of text from ``top`` down, and return where the next line starts."""
    baseline = top + 0.98 * line.size
    text = _ScaledText(x, baseline, line, color=line.colour, ha=align, va="baseline", zorder=4)
    text.set_in_layout(False)
    ax.add_artist(text)
    return top + line.height
