"""The picture of a tree."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable
from io import BytesIO
from itertools import accumulate

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from hornbeam._tree.model import Model
from hornbeam._views.branches import Branches
from hornbeam._views.captions import title_of
from hornbeam._views.colours import Colour
from hornbeam._views.condition import Condition
from hornbeam._views.meaning import decisions_at
from hornbeam._views.order import children_by_fork, shown_nodes
from hornbeam._views.plots.canvas import POINTS_PER_INCH, Line, frame, write
from hornbeam._views.plots.cards import Painter
from hornbeam._views.plots.deck import Deck, Options
from hornbeam._views.plots.labels import answer_lines, condition_lines, feature_lines
from hornbeam._views.plots.layout import tidy_centres
from hornbeam._views.plots.style import GREY, INK, clipped, new_axes

_MARGIN, _SIBLING_GAP, _LEVEL_GAP, _SWATCH, _RAMP = 10.0, 8.0, 14.0, 8.0, 48.0
# Neighbouring texts stand this much further apart than boxes do, or they would read as one.
_TEXT_GAP, _LABEL_GAP = 12.0, 2.0
_LABEL_DIGITS, _LONGEST_TITLE, _NOTE_WIDTH = 4, 100, 84
_WIDEST_VERTICAL = 16 * POINTS_PER_INCH
_LARGEST_INCHES = 120
# A notebook's picture fits so many pixels of a screen, and is shrunk by at most this much to do so.
_SCREEN, _LEAST_SCALE = (1000, 640), 0.8
_NOTEBOOK_DPI, _CSS_DPI = 144, 96

Point = tuple[float, float]


def plot_tree(model: Model, options: Options, ax: Axes | None) -> Axes:
    """Draw the tree on the given axes, or on a new figure of the size that it needs."""
    picture = _Picture(model, options)
    if ax is None:
        ax = new_axes(*picture.inches, layout="none")
        ax.set_position((0, 0, 1, 1))
    picture.draw(ax)
    return ax


def notebook_png(model: Model, choices: Iterable[Options]) -> tuple[bytes, int]:
    """Return the first choice that fits a screen, as a PNG with its width. Pyplot is not used."""
    for options in choices:
        picture = _Picture(model, options)
        scale = min(1.0, *np.divide(_SCREEN, picture.inches) / _CSS_DPI)
        if scale >= _LEAST_SCALE:
            break
    figure, file = Figure(figsize=picture.inches), BytesIO()
    figure.set_layout_engine("none")
    picture.draw(figure.add_axes((0, 0, 1, 1)))
    figure.savefig(file, format="png", dpi=_NOTEBOOK_DPI, facecolor="white")
    return file.getvalue(), int(picture.inches[0] * _CSS_DPI * scale)


class _Picture:
    """The cards and their places, in points from the top left corner.

    With the root at the top, a split's feature is named once below its box, and each branch is
    labelled with the values that take it. With the root at the left, a box has its whole condition.
    """

    def __init__(self, model: Model, options: Options) -> None:
        self.tree, self.path = model.tree, set(options.path)
        self.nodes = shown_nodes(model, options.max_depth).tolist()
        self.children = children_by_fork(model, options.max_depth)
        ends = [node for node in self.nodes if node not in self.children]
        deck = Deck(model, self.nodes, ends, options)
        self.cards = deck.cards
        # The level of each box, which for an aligned leaf lies below that of its branch.
        self.depths = {node: self.tree.depth.item(node) for node in self.nodes}
        self.levels = self.depths | dict.fromkeys(ends * options.align_leaves, options.max_depth)
        self.conditions: dict[int, Condition] = {}
        branches = Branches(model, options.focus.digits or _LABEL_DIGITS)
        for decision in decisions_at(model, np.array(sorted(self.children), np.int64)):
            self.conditions.update(
                zip(decision.children, branches.conditions(decision), strict=True)
            )
        title = title_of(model, options.focus) if options.title is None else options.title
        self.title = [Line(clipped(title, _LONGEST_TITLE), 11, "bold")] if title else []
        self.vertical = options.orientation != "horizontal"
        self._arrange()
        if options.orientation == "auto" and self.width > _WIDEST_VERTICAL:
            self.vertical = False
            self._arrange()
        self._add_key(deck.key, textwrap.wrap(options.note, _NOTE_WIDTH))

    @property
    def inches(self) -> tuple[float, float]:
        scale = min(1 / POINTS_PER_INCH, _LARGEST_INCHES / max(self.width, self.height))
        return self.width * scale, self.height * scale

    def _word(self) -> None:
        """Set `labels`, the text on the way to each box, and `features`, the text below it."""
        lines_of = answer_lines if self.vertical else condition_lines
        self.labels: dict[int, list[Line]] = {node: [] for node in self.nodes}
        self.features = dict(self.labels)
        for fork, children in self.children.items():
            for node, sibling in (children, children[::-1]):
                texts = lines_of(self.conditions[node], self.conditions[sibling])
                self.labels[node] = list(map(Line, texts))
            if self.vertical:
                texts = feature_lines(self.conditions[children[0]])
                self.features[fork] = [Line(text, weight="bold") for text in texts]

    def _arrange(self) -> None:
        """Set `places`: the middle of the top edge of each box."""
        self._word()
        n_levels = max(self.levels.values()) + 1
        before, after, breadths = [0.0] * n_levels, [0.0] * n_levels, {}
        for node, card in self.cards.items():
            label, feature = self.labels[node], self.features[node]
            depth, level = self.depths[node], self.levels[node]
            width = max([card.width, *(line.width + _TEXT_GAP for line in label + feature)])
            if self.vertical:
                before[depth] = max(before[depth], _height(label))
                after[level] = max(after[level], card.height + _height(feature))
            else:
                before[level] = after[level] = max(after[level], width / 2)
            breadths[node] = width if self.vertical else _height(label) + card.height
        top = _MARGIN + sum(line.height + _MARGIN / 2 for line in self.title)
        start, side = (top, _MARGIN) if self.vertical else (_MARGIN, top)
        sizes = [a + b + _LEVEL_GAP for a, b in zip(before, after, strict=True)]
        self.level_starts = list(accumulate(sizes, initial=start))
        self.box_starts = [a + b for a, b in zip(self.level_starts, before, strict=False)]
        drops = {node: self.levels[node] - self.depths[node] for node in self.nodes}
        centres = tidy_centres(self.nodes, self.children, breadths, _SIBLING_GAP, drops)
        shift = side - min(centres[node] - breadths[node] / 2 for node in self.nodes)
        breadth = max(centres[node] + breadths[node] / 2 for node in self.nodes) + shift + _MARGIN
        length = self.level_starts[-1] - _LEVEL_GAP + _MARGIN
        self.width, self.height = (breadth, length) if self.vertical else (length, breadth)
        self.places: dict[int, Point] = {}
        for node in self.nodes:
            across, along = centres[node] + shift, self.box_starts[self.levels[node]]
            box_top = across - breadths[node] / 2 + _height(self.labels[node])
            self.places[node] = (across, along) if self.vertical else (along, box_top)

    def _add_key(self, key: list[tuple[list[Colour], str]], notes: list[str]) -> None:
        """Flow the key into lines below the tree, then the notes. The page widens to hold them."""
        entries = key + [([], note) for note in notes]
        lines = [Line(text, 8) for _, text in entries]
        widths = [
            _swatch_room(colours) + line.width
            for (colours, _), line in zip(entries, lines, strict=True)
        ]
        widest = max([0.0, *widths, *(line.width for line in self.title)]) + 2 * _MARGIN
        shift = max(widest - self.width, 0.0) / 2 if self.vertical else 0.0
        self.places = {node: (x + shift, y) for node, (x, y) in self.places.items()}
        self.width = max(self.width, widest)
        self.key: list[tuple[float, float, list[Colour], Line]] = []
        x = self.width
        for (colours, _), line, width in zip(entries, lines, widths, strict=True):
            if x + width > self.width - _MARGIN or len(self.key) >= len(key):
                x, self.height = _MARGIN, self.height + line.height + 3
            self.key.append((x, self.height - line.height - _MARGIN / 2, colours, line))
            x += width + _TEXT_GAP

    def draw(self, ax: Axes) -> None:
        frame(ax, self.width, self.height)
        painter = Painter(ax)
        for line in self.title:
            write(ax, _MARGIN, _MARGIN / 2, line, "left")
        for node in self.nodes:
            card, (x, top) = self.cards[node], self.places[node]
            _write_lines(
                ax, x, self._label_bottom(node) - _height(self.labels[node]), self.labels[node]
            )
            is_cut = node not in self.children and not self.tree.is_leaf[node]
            painter.card(card, x, top, f"node-{node}", node in self.path, is_cut)
            _write_lines(ax, x, top + card.height + _LABEL_GAP, self.features[node])
        for x, top, colours, line in self.key:
            edges = np.linspace(x, x + _swatch_room(colours) - _SWATCH / 2, len(colours) + 1)
            for start, colour in zip(edges, colours, strict=False):  # Each covers its neighbour.
                painter.rectangle(start, edges[-1], top + 1, top + 1 + _SWATCH, colour)
            write(ax, x + _swatch_room(colours), top, line, "left")
        painter.finish()
        for on_path, ink, width in ((False, GREY, 0.9), (True, INK, 2.2)):
            nodes = [node for node in self.nodes[1:] if (node in self.path) == on_path]
            pieces = [piece for node in nodes for piece in self._edge(node)]
            ax.add_collection(LineCollection(pieces, colors=ink, linewidths=width, zorder=1))

    def _label_bottom(self, node: int) -> float:
        return self.box_starts[self.depths[node]] if self.vertical else self.places[node][1]

    def _edge(self, node: int) -> list[list[Point]]:
        """Return the line from a node's parent, in two pieces if its label interrupts it."""
        parent = self.tree.parent.item(node)
        (x0, y0), (x1, y1) = self.places[parent], self.places[node]
        source, target = self.cards[parent], self.cards[node]
        bend = self.level_starts[self.depths[node]] - _LEVEL_GAP / 2
        if self.vertical:
            y0, bottom = (
                y0 + source.height + _height(self.features[parent]),
                self._label_bottom(node),
            )
            to_label = [(x0, y0), (x0, bend), (x1, bend), (x1, bottom - _height(self.labels[node]))]
            return [to_label, [(x1, bottom), (x1, y1)]] if y1 > bottom else [to_label]
        x0, x1 = x0 + source.width / 2, x1 - target.width / 2
        y0, y1 = y0 + source.height / 2, y1 + target.height / 2
        return [[(x0, y0), (bend, y0), (bend, y1), (x1, y1)]]


def _height(lines: list[Line]) -> float:
    return sum(line.height for line in lines) + _LABEL_GAP * bool(lines)


def _write_lines(ax: Axes, x: float, top: float, lines: list[Line]) -> None:
    for line in lines:
        top = write(ax, x, top, line)


def _swatch_room(colours: list[Colour]) -> float:
    return (_RAMP if len(colours) > 1 else _SWATCH) + _SWATCH / 2 if colours else 0.0
