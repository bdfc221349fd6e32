"""What the picture of a tree shows in each node's box, and the key that explains it."""

from __future__ import annotations

import math
from collections.abc import Collection
from typing import NamedTuple

import numpy as np
from matplotlib.colors import Colormap, to_rgb
from numpy.typing import NDArray

from hornbeam._tree.curves import Curves
from hornbeam._tree.model import Model
from hornbeam._views.captions import (
    Captions,
    Focus,
    digits_to_tell_apart,
    number_text,
    positions,
    size_text,
)
from hornbeam._views.colours import CLASS_COLOURS, Colour, tint
from hornbeam._views.order import shown_numbers
from hornbeam._views.plots.canvas import Line
from hornbeam._views.plots.cards import Bar, Card, Chart, Panel, Trace
from hornbeam._views.plots.labels import name_lines
from hornbeam._views.plots.style import GREY, ORANGE, class_colours, clipped, shades_of
from hornbeam._views.tables.table import Table
from hornbeam._views.values import one_line, short_numbers

_SHARES_PER_LINE, _CLASS_WIDTH = 4, 20
_STRIP, _BARS, _CURVE = Chart(0.0, 5.0), Chart(64.0, 26.0), Chart(80.0, 52.0)
_N_BINS, _N_SHADES = 16, 24
_HEADLINE, _TEXT, _SMALL = 9.5, 8.0, 7.5


class RowsAtNodes(NamedTuple):
    """Rows whose targets are drawn as histograms: where each ends, and its target."""

    nodes: NDArray[np.int64]
    values: NDArray[np.float64]


class Options(NamedTuple):
    """What to draw, as described for ``plot``.

    ``path`` holds the nodes to highlight, and ``evaluation`` the figures of new rows.
    """

    max_depth: int
    note: str
    focus: Focus
    orientation: str = "auto"
    align_leaves: bool = True
    distributions: bool | RowsAtNodes = False
    evaluation: Table | None = None
    path: Collection[int] = ()
    node_numbers: bool = False
    palette: Colormap | None = None
    title: str | None = None


class Deck:
    """The cards of some nodes, of which ``ends`` have no children in the picture.

    Attributes
    ----------
    cards : dict
        By node id.
    key : list of tuple
        Each entry is the colours of a swatch, if it has one, and a text.
    """

    def __init__(self, model: Model, nodes: list[int], ends: list[int], options: Options) -> None:
        self.model, self.tree, self.options, self.nodes = model, model.tree, options, nodes
        # The rates or means of the new rows, if they came with targets.
        self.observed = options.evaluation.get("observed") if options.evaluation else None
        self.captions = Captions(model, nodes, options.focus, self.observed is not None)
        self.key: list[tuple[list[Colour], str]] = []
        if model.response.classes:
            self.palette = class_colours(model, options.focus.output, options.palette)
        self.cards = {node: Card([self._trained(node)]) for node in nodes}
        if options.evaluation is not None:
            self._add_new_rows(options.evaluation)
        if self.captions.has_figure:
            self._shade()
        if model.response.classes:
            self._add_classes(set(ends if options.distributions else ()))
        if model.tree.curves is not None:
            self._add_curves(model.tree.curves, ends)
        if isinstance(options.distributions, RowsAtNodes):
            self._add_histograms(options.distributions, ends)
        self._add_notes(ends)

    def _trained(self, node: int) -> Panel:
        captions, tree, evaluation = self.captions, self.tree, self.options.evaluation
        lines = self._headline(node, captions.values.item(node))
        n_rows = tree.n_node_samples.item(node)
        share = n_rows / tree.n_node_samples.item(0)
        share = share if evaluation is None else evaluation["train_share"].item(node)
        texts = [size_text(n_rows, share), *captions.details(node)]
        if captions.has_figure and captions.names and captions.only_class is None:
            texts += name_lines(f"predicts {captions.predicted_class(node)}", _CLASS_WIDTH)
        return Panel(lines + _small(texts))

    def _headline(self, node: int, value: float) -> list[Line]:
        captions, focus = self.captions, self.options.focus
        if captions.has_figure:
            return [Line(one_line(captions.write(value)), _HEADLINE, "bold")]
        names = name_lines(captions.predicted_class(node), _CLASS_WIDTH)
        n_classes, texts = len(captions.names), [one_line(captions.write(value))]
        has_room = self.options.evaluation is None and len(self.palette.groups) == n_classes
        if has_room and not focus.number_format:
            shares = self.palette.shares(self.tree.value[node, focus.output])
            texts = _share_lines(shares.tolist(), focus.digits or 2)
        return [Line(name, _HEADLINE, "bold") for name in names] + [Line(t, _TEXT) for t in texts]

    def _add_new_rows(self, evaluation: Table) -> None:
        captions = self.captions
        for node, card in self.cards.items():
            row = {name: column.item(node) for name, column in evaluation.items()}
            lines = self._headline(node, row.get("observed", math.nan))
            texts = [size_text(row["n"], row["share"])]
            if "observed" not in row:  # Blank lines keep the two sizes level.
                lines = [line._replace(text="") for line in lines]
            elif row["n"]:
                texts += captions.new_details(row)
            card.panels.append(Panel(lines + _small(texts)))
            for panel, heading in zip(card.panels, ("TRAINING", "NEW"), strict=True):
                panel.lines.insert(0, Line(heading, _SMALL))
        if "observed" in evaluation:
            self.key.append(([], "Ranges are 95% intervals for the new rows."))

    def _shade(self) -> None:
        """Fill the panels by their figures, on one scale across all that are shown."""
        shades = shades_of(self.options.palette)
        columns = [self.captions.values] + ([] if self.observed is None else [self.observed])
        values = np.column_stack(columns)[self.nodes]
        known = np.isfinite(values)
        fills = shades(positions(values[known]))[:, :3].tolist()
        for (row, column), fill in zip(np.argwhere(known).tolist(), fills, strict=True):
            self.cards[self.nodes[row]].panels[column].fill = tuple(fill)
        low, high = (self.captions.write(end(values[known])) for end in (np.min, np.max))
        if low != high:
            ramp = list(map(tuple, shades(np.linspace(0, 1, _N_SHADES))[:, :3].tolist()))
            self.key.insert(0, (ramp, one_line(f"{low} to {high}")))

    def _add_classes(self, charted: set[int]) -> None:
        """Chart the classes' shares, and colour by class where no one figure is shaded."""
        options, has_figure = self.options, self.captions.has_figure
        output, palette = options.focus.output, self.palette
        n_groups = len(palette.groups)
        for node, card in self.cards.items():
            panel = card.panels[0]
            shares = np.nan_to_num(palette.shares(self.captions.table[node, output]))
            if node in charted:
                starts = (np.arange(n_groups) + 0.08) / n_groups
                bars = map(Bar, starts, starts + 0.84 / n_groups, shares, palette.colours)
                panel.chart = _BARS._replace(bars=tuple(bars))
            elif not has_figure:
                stops = np.cumsum(shares)
                bars = map(Bar, stops - shares, stops, [1.0] * n_groups, palette.colours)
                panel.chart = _STRIP._replace(bars=tuple(bars))
            if not has_figure:
                colour = palette.colours[palette.group_of[self.tree.label[node, output]]]
                panel.fill = _tint_for(colour, self.captions.values.item(node))
                if self.observed is not None:
                    card.panels[1].fill = _tint_for(colour, self.observed.item(node))
        if charted or not has_figure:
            swatches = zip(palette.colours, palette.names, strict=True)
            self.key[:0] = [([colour], clipped(name)) for colour, name in swatches]
        if (only := self.captions.only_class) is not None:
            self.key.append(([], f"Every node shown predicts {clipped(only)}."))

    def _add_curves(self, curves: Curves, ends: list[int]) -> None:
        """Give each end of the picture its Kaplan-Meier curve, over that of all rows."""
        last = curves.of(0)[0].item(-1)

        def steps(node: int) -> NDArray[np.float64]:
            times, shares = curves.of(node)
            x = np.repeat(np.append(0, times / (last or 1.0)), 2)[1:]
            return np.column_stack([x, np.repeat(np.append(1, shares), 2)[:-1]])

        half = Trace(np.array([[0, 0.5], [1, 0.5]]), "#d5d9dd", 0.5)
        overall, axis = Trace(steps(0), GREY, 0.6), tuple(_small(short_numbers([0, last], 4)))
        for node in ends:
            traces = half, overall, Trace(steps(node), ORANGE, 1.2)
            self.cards[node].panels[0].chart = _CURVE._replace(traces=traces, ends=axis)
        clock = clipped((self.model.response.names or ["time"])[0])
        self.key.append(([to_rgb(ORANGE)], f"Share surviving (0 to 1) against {clock}"))
        self.key.append(([to_rgb(GREY)], "All rows"))

    def _add_histograms(self, sample: RowsAtNodes, ends: list[int]) -> None:
        """Give each end of the picture a histogram of its rows, all on one scale."""
        bins = np.minimum((positions(sample.values) * _N_BINS).astype(np.intp), _N_BINS - 1)
        order, colour = np.argsort(sample.nodes), CLASS_COLOURS[0]
        nodes, bins = sample.nodes[order], bins[order]
        for node in ends:
            start, stop = np.searchsorted(nodes, [node, self.tree.subtree_stop[node]])
            counts = np.bincount(bins[start:stop], minlength=_N_BINS)
            bars = [
                Bar(k / _N_BINS, (k + 1) / _N_BINS, counts[k] / counts.max(), colour)
                for k in np.flatnonzero(counts).tolist()
            ]
            self.cards[node].panels[-1].chart = _BARS._replace(bars=tuple(bars))
        digits = digits_to_tell_apart(sample.values)
        low, high = (number_text(end(sample.values), digits) for end in (np.min, np.max))
        self.key.append(([colour], f"Histograms run from {low} to {high}"))

    def _add_notes(self, ends: list[int]) -> None:
        tree = self.tree
        if self.options.node_numbers:
            numbers = shown_numbers(self.model)
            for node, card in self.cards.items():
                card.panels[0].lines += _small([clipped(f"node {numbers[node]}")])
        for node in ends:
            if not tree.is_leaf[node]:
                n_leaves = (tree.subtree_stop.item(node) - node + 1) // 2
                self.cards[node].panels[0].lines += _small([f"{n_leaves:,} leaves…"])


def _small(texts: list[str]) -> list[Line]:
    return [Line(one_line(text), _SMALL) for text in texts]


def _tint_for(colour: Colour, share: float) -> Colour:
    return tint(colour, 0.0 if math.isnan(share) else 0.06 + 0.36 * share**2)


def _share_lines(shares: list[float], decimals: int) -> list[str]:
    texts = [_share_text(share, decimals) for share in shares]
    per_line = math.ceil(len(texts) / math.ceil(len(texts) / _SHARES_PER_LINE))
    return ["  ".join(texts[k : k + per_line]) for k in range(0, len(texts), per_line)]


def _share_text(share: float, decimals: int) -> str:
    """Write a probability so that only an absent class shows as 0, and only a pure node as 1."""
    if share == 1:
        return f"{1:.{max(decimals - 1, 1)}f}"
    step, rounded = 10.0**-decimals, round(share, decimals)
    sign, shown = (
        (">", 1 - step) if rounded >= 1 else ("<", step) if share > rounded == 0 else ("", share)
    )
    return sign + f"{shown:.{decimals}f}".removeprefix("0")
