"""What the picture of a tree shows for each node: a condition above a box."""

from __future__ import annotations

import math
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from matplotlib.colors import to_rgb
from numpy.typing import NDArray

from hornbeam._tree.model import Model
from hornbeam._views.meaning import decisions_at
from hornbeam._views.order import shown_numbers
from hornbeam._views.outcome import class_names
from hornbeam._views.plots.canvas import Line
from hornbeam._views.plots.labels import condition_lines, name_lines
from hornbeam._views.plots.style import BLUE, SHADES, ClassColours, Colour, clipped, tint
from hornbeam._views.values import short_numbers

PADDING, CHART_GAP, LABEL_GAP = 4.0, 2.0, 2.5
_MUTED = "#444b53"
_SHARES_PER_LINE, _CLASS_WIDTH = 4, 20
_STRIP_HEIGHT, _CHART_HEIGHT, _CHART_WIDTH, _N_BINS = 5.0, 26.0, 64.0, 16
_LABEL_DIGITS = 4


class Bar(NamedTuple):
    """A rectangle of a chart, in shares of the chart's width and height."""

    start: float
    stop: float
    height: float
    colour: Colour


@dataclass
class Card:
    """The contents of one node's picture, and their sizes in points."""

    label: list[Line]
    lines: list[Line]
    fill: Colour
    bars: list[Bar] = field(default_factory=list)
    chart_height: float = 0.0

    @cached_property
    def box_width(self) -> float:
        """Width of the box."""
        least = _CHART_WIDTH if self.chart_height == _CHART_HEIGHT else 0.0
        return max(least, *(line.width for line in self.lines)) + 2 * PADDING

    @cached_property
    def width(self) -> float:
        """Width of the box or of the condition, whichever is greater."""
        return max([self.box_width, *(line.width for line in self.label)])

    @property
    def label_height(self) -> float:
        """Height of the condition, down to the top of the box."""
        return sum(line.height for line in self.label) + LABEL_GAP * bool(self.label)

    @property
    def box_height(self) -> float:
        """Height of the box."""
        chart = self.chart_height + CHART_GAP if self.chart_height else 0.0
        return sum(line.height for line in self.lines) + chart + 2 * PADDING


class RowsAtNodes(NamedTuple):
    """Rows whose targets are drawn as histograms: where each ends, and its target."""

    nodes: NDArray[np.int64]
    values: NDArray[np.float64]


class Options(NamedTuple):
    """What to draw, as described for ``plot``. ``path`` holds the nodes to highlight."""

    max_depth: int
    orientation: str = "auto"
    output: int = 0
    distributions: bool | RowsAtNodes = False
    path: Collection[int] = ()
    node_numbers: bool = False
    digits: int | None = None


class Deck(NamedTuple):
    """The cards by node id, and the entries of the key: a colour or None, and a text."""

    cards: dict[int, Card]
    key: list[tuple[Colour | None, str]]


def make_deck(model: Model, nodes: list[int], ends: list[int], options: Options) -> Deck:
    """Fill in a card for each of the nodes, of which ``ends`` have no children in the picture."""
    tree, output, distributions = model.tree, options.output, options.distributions
    if model.response.classes:
        deck = _class_deck(model, nodes, set(ends if distributions else ()), output)
    else:
        deck = _number_deck(model, nodes, output, options.digits)
        if isinstance(distributions, RowsAtNodes):
            _add_histograms(model, deck, ends, distributions)
    for decision in decisions_at(model, np.setdiff1d(nodes, ends)):
        conditions = decision.primary.conditions(options.digits or _LABEL_DIGITS)
        for child, condition in zip(decision.children, conditions, strict=True):
            deck.cards[child].label = [Line(text) for text in condition_lines(condition)]
    numbers, cut_short = shown_numbers(model), {node for node in ends if not tree.is_leaf[node]}
    for node, card in deck.cards.items():
        n_rows = tree.n_node_samples.item(node)
        notes = [f"n = {n_rows:,} · {_percent(n_rows / tree.n_node_samples.item(0))}"]
        if options.node_numbers:
            notes.append(clipped(f"node {numbers[node]}"))
        if node in cut_short:
            notes.append(f"{(tree.subtree_stop.item(node) - node + 1) // 2:,} leaves…")
        card.lines += [Line(note, 7.5, colour=_MUTED) for note in notes]
    return deck


def _class_deck(model: Model, nodes: list[int], charted: set[int], output: int) -> Deck:
    tree, palette, names = model.tree, ClassColours(model, output), class_names(model, output)
    cards, n_groups = {}, len(palette.groups)
    for node, shares in zip(nodes, palette.shares(tree.value[nodes, output]), strict=True):
        label = tree.label.item(node, output)
        own_share = tree.value.item(node, output, label)
        texts = _share_lines(shares) if n_groups == len(names) else [_percent(own_share)]
        lines = [Line(text, 9.5, "bold") for text in name_lines(names[label], _CLASS_WIDTH)]
        lines += [Line(text, 8) for text in texts]
        if node in charted:
            starts = (np.arange(n_groups) + 0.08) / n_groups
            bars = map(Bar, starts, starts + 0.84 / n_groups, shares, palette.colours)
        else:
            stops = np.cumsum(shares)
            bars = map(Bar, stops - shares, stops, [1.0] * n_groups, palette.colours)
        strength = 0.06 + 0.36 * own_share**2
        fill = tint(palette.colours[palette.group_of[label]], strength)
        height = _CHART_HEIGHT if node in charted else _STRIP_HEIGHT
        cards[node] = Card([], lines, fill, list(bars), height)
    return Deck(cards, list(zip(palette.colours, palette.names, strict=True)))


def _share_lines(shares: NDArray[np.float64]) -> list[str]:
    texts = [f"{share:.2f}".removeprefix("0").replace("1.00", "1.0") for share in shares]
    per_line = math.ceil(len(texts) / math.ceil(len(texts) / _SHARES_PER_LINE))
    return ["  ".join(texts[k : k + per_line]) for k in range(0, len(texts), per_line)]


def _number_deck(model: Model, nodes: list[int], output: int, digits: int | None) -> Deck:
    values = model.tree.value[nodes, output, 0]
    texts = short_numbers(values.tolist(), digits or _digits_to_tell_apart(values))
    cards = {
        node: Card([], [Line(text, 9.5, "bold")], SHADES(position)[:3])
        for node, text, position in zip(nodes, texts, _positions(values), strict=True)
    }
    return Deck(cards, [])


def _add_histograms(model: Model, deck: Deck, ends: list[int], sample: RowsAtNodes) -> None:
    """Give each end of the picture a histogram of its rows, all on one scale."""
    bins = np.minimum((_positions(sample.values) * _N_BINS).astype(np.intp), _N_BINS - 1)
    order = np.argsort(sample.nodes)
    nodes, bins = sample.nodes[order], bins[order]
    for node in ends:
        start, stop = np.searchsorted(nodes, [node, model.tree.subtree_stop[node]])
        counts = np.bincount(bins[start:stop], minlength=_N_BINS)
        deck.cards[node].chart_height = _CHART_HEIGHT
        deck.cards[node].bars = [
            Bar(k / _N_BINS, (k + 1) / _N_BINS, counts[k] / counts.max(), to_rgb(BLUE))
            for k in np.flatnonzero(counts).tolist()
        ]
    digits = _digits_to_tell_apart(sample.values)
    low, high = short_numbers([sample.values.min(), sample.values.max()], digits)
    deck.key.append((to_rgb(BLUE), f"Histograms run from {low} to {high}"))


def _positions(values: NDArray[Any]) -> NDArray[np.float64]:
    """Scale values to [0, 1]. Halving them first keeps their range finite."""
    halves = values / 2
    return (halves - halves.min()) / (np.ptp(halves) or 1.0)


def _digits_to_tell_apart(values: NDArray[Any]) -> int:
    size, spread = np.abs(values / 2).max(), np.ptp(values / 2)
    return min(3 + max(round(math.log10(size / spread)), 0), 17) if spread else 4


def _percent(share: float) -> str:
    return "<0.1%" if share < 0.001 else f"{share:.1%}" if share < 0.0095 else f"{share:.0%}"
