"""The picture of a tree."""

from __future__ import annotations

from io import BytesIO
from itertools import accumulate

from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.patches import FancyBboxPatch

from hornbeam._tree.model import Model
from hornbeam._views.order import children_by_fork, depth_note, depth_within, shown_nodes
from hornbeam._views.plots.canvas import POINTS_PER_INCH, Line, frame, write
from hornbeam._views.plots.cards import CHART_GAP, PADDING, Card, Options, make_deck
from hornbeam._views.plots.layout import tidy_centres
from hornbeam._views.plots.style import GREY, INK, Colour, new_axes

_MARGIN, _SIBLING_GAP, _LEVEL_GAP, _SWATCH = 10.0, 9.0, 20.0, 8.0
_WIDEST_VERTICAL = 16 * POINTS_PER_INCH
_LARGEST_INCHES = 120
_NOTEBOOK_NODES, _NOTEBOOK_DPI, _CSS_DPI = 31, 192, 96

Point = tuple[float, float]


def plot_tree(model: Model, options: Options, ax: Axes | None) -> Axes:
    """Draw the tree on the given axes, or on a new figure of the size that it needs."""
    picture = _Picture(model, options)
    if ax is None:
        ax = new_axes(*picture.inches, layout="none")
        ax.set_position((0, 0, 1, 1))
    picture.draw(ax)
    return ax


def notebook_png(model: Model) -> tuple[bytes, int]:
    """Return the top of the tree as a PNG, and its width on a screen. Pyplot is not involved."""
    picture = _Picture(model, Options(depth_within(model, _NOTEBOOK_NODES)))
    figure, file = Figure(figsize=picture.inches), BytesIO()
    figure.set_layout_engine("none")
    picture.draw(figure.add_axes((0, 0, 1, 1)))
    figure.savefig(file, format="png", dpi=_NOTEBOOK_DPI, facecolor="white")
    return file.getvalue(), round(picture.inches[0] * _CSS_DPI)


class _Picture:
    """The cards and their places, in points from the top left corner."""

    def __init__(self, model: Model, options: Options) -> None:
        self.tree, self.path = model.tree, set(options.path)
        self.nodes = shown_nodes(model, options.max_depth).tolist()
        self.children = children_by_fork(model, options.max_depth)
        ends = [node for node in self.nodes if node not in self.children]
        self.cards, key = make_deck(model, self.nodes, ends, options)
        self.vertical = options.orientation != "horizontal"
        self._arrange()
        if options.orientation == "auto" and self.width > _WIDEST_VERTICAL:
            self.vertical = False
            self._arrange()
        notes = [f"Output {options.output}."] * (self.tree.n_outputs > 1)
        notes += filter(None, [depth_note(model, options.max_depth)])
        self._add_key([*key, *((None, note) for note in notes)])

    @property
    def inches(self) -> tuple[float, float]:
        scale = min(1 / POINTS_PER_INCH, _LARGEST_INCHES / max(self.width, self.height))
        return self.width * scale, self.height * scale

    def _arrange(self) -> None:
        """Set `places`: the middle of the top edge of each box."""
        cards, depths = self.cards, {node: self.tree.depth.item(node) for node in self.nodes}
        levels: list[list[Card]] = [[] for _ in range(max(depths.values()) + 1)]
        for node, card in cards.items():
            levels[depths[node]].append(card)
        if self.vertical:
            before = [max(card.label_height for card in level) for level in levels]
            after = [max(card.box_height for card in level) for level in levels]
            breadths = {node: card.width for node, card in cards.items()}
        else:
            before = after = [max(card.width for card in level) / 2 for level in levels]
            breadths = {node: card.label_height + card.box_height for node, card in cards.items()}
        sizes = [a + b + _LEVEL_GAP for a, b in zip(before, after, strict=True)]
        self.level_starts = list(accumulate(sizes, initial=_MARGIN))
        centres = tidy_centres(self.nodes, self.children, breadths, _SIBLING_GAP)
        shift = _MARGIN - min(centres[node] - breadths[node] / 2 for node in cards)
        breadth = max(centres[node] + breadths[node] / 2 for node in cards) + shift + _MARGIN
        length = self.level_starts[-1] - _LEVEL_GAP + _MARGIN
        self.width, self.height = (breadth, length) if self.vertical else (length, breadth)
        self.places: dict[int, Point] = {}
        for node, card in cards.items():
            across = centres[node] + shift
            along = self.level_starts[depths[node]] + before[depths[node]]
            top = across - breadths[node] / 2 + card.label_height
            self.places[node] = (across, along) if self.vertical else (along, top)

    def _add_key(self, entries: list[tuple[Colour | None, str]]) -> None:
        """Flow the key's entries into lines below the tree, widening the page if one needs it."""
        lines = [Line(text, 8) for _, text in entries]
        widest = max((line.width for line in lines), default=0.0) + 1.5 * _SWATCH + 2 * _MARGIN
        shift = max(widest - self.width, 0.0) / 2 if self.vertical else 0.0
        self.places = {node: (x + shift, y) for node, (x, y) in self.places.items()}
        self.width = max(self.width, widest)
        self.key: list[tuple[float, float, Colour | None, Line]] = []
        x = self.width
        for (colour, _), line in zip(entries, lines, strict=True):
            width = line.width + (1.5 * _SWATCH if colour else 0.0)
            if x + width > self.width - _MARGIN:
                x, self.height = _MARGIN, self.height + line.height + 3
            self.key.append((x, self.height - line.height - _MARGIN / 2, colour, line))
            x += width + 1.5 * _SWATCH

    def draw(self, ax: Axes) -> None:
        frame(ax, self.width, self.height)
        swatches: list[tuple[list[Point], Colour]] = []
        for node in self.nodes:
            swatches += self._draw_card(ax, node)
        for x, top, colour, line in self.key:
            if colour:
                swatches.append((_rectangle(x, x + _SWATCH, top + 1, top + 1 + _SWATCH), colour))
            write(ax, x + (1.5 * _SWATCH if colour else 0.0), top, line, "left")
        shapes, colours = [shape for shape, _ in swatches], [colour for _, colour in swatches]
        ax.add_collection(PolyCollection(shapes, facecolors=colours, linewidths=0, zorder=3))
        for on_path, colour_name, width in ((False, GREY, 0.9), (True, INK, 2.2)):
            edges = [self._edge(n) for n in self.nodes[1:] if (n in self.path) == on_path]
            ax.add_collection(LineCollection(edges, colors=colour_name, linewidths=width, zorder=1))

    def _edge(self, node: int) -> list[Point]:
        parent = self.tree.parent.item(node)
        (x0, y0), (x1, y1) = self.places[parent], self.places[node]
        source, target = self.cards[parent], self.cards[node]
        bend = self.level_starts[self.tree.depth[node]] - _LEVEL_GAP / 2
        if self.vertical:
            y0, y1 = y0 + source.box_height, y1 - target.label_height - 1
            return [(x0, y0), (x0, bend), (x1, bend), (x1, y1)]
        x0, x1 = x0 + source.box_width / 2, x1 - target.box_width / 2
        y0, y1 = y0 + source.box_height / 2, y1 + target.box_height / 2
        return [(x0, y0), (bend, y0), (bend, y1), (x1, y1)]

    def _draw_card(self, ax: Axes, node: int) -> list[tuple[list[Point], Colour]]:
        """Draw a node's text and box, and return the rectangles of its chart."""
        card, (x, top) = self.cards[node], self.places[node]
        is_cut = node not in self.children and not self.tree.is_leaf[node]
        box = FancyBboxPatch(
            (x - card.box_width / 2, top),
            card.box_width,
            card.box_height,
            "round,pad=0,rounding_size=3.5",
            facecolor=card.fill,
            edgecolor=INK if node in self.path else GREY,
            linewidth=2.0 if node in self.path else 0.7,
            linestyle="--" if is_cut else "-",
            zorder=2,
            gid=f"node-{node}",
        )
        ax.add_artist(box)
        y = top - card.label_height
        for line in card.label:
            y = write(ax, x, y, line)
        y = top + PADDING
        for line in card.lines:
            y = write(ax, x, y, line)
        width, height = card.box_width - 2 * PADDING, card.chart_height
        left, base = x - width / 2, y + CHART_GAP + height
        backdrop = [(0.0, 1.0, 1.0, (1.0, 1.0, 1.0))] * bool(height)
        return [
            (_rectangle(left + a * width, left + b * width, base - h * height, base), rgb)
            for a, b, h, rgb in (*backdrop, *card.bars)
        ]


def _rectangle(left: float, right: float, top: float, bottom: float) -> list[Point]:
    return [(left, top), (right, top), (right, bottom), (left, bottom)]
