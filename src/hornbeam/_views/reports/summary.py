"""Every node in detail: R's ``summary``."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from hornbeam._tree.model import Model
from hornbeam._tree.nodes import LEFT, RIGHT
from hornbeam._tree.splits import SURROGATE
from hornbeam._views.condition import SIGNS
from hornbeam._views.meaning import Split, splits_at
from hornbeam._views.order import first_sides, shown_nodes, shown_numbers
from hornbeam._views.outcome import class_losses, class_names, class_order, class_weights
from hornbeam._views.reports.complexity import cp_table, shown_cp
from hornbeam._views.reports.formats import common, count_line, named_vector, rounded
from hornbeam._views.reports.importance import gain_unit, importance_percentages
from hornbeam._views.values import Printout, one_line, padded

Floats = NDArray[np.float64]

_LONGEST_PADDED_SPLIT = 24


def summary(model: Model, cp: float | None, max_depth: int, digits: int, note: str) -> str:
    """Describe the nodes down to a depth whose parents have a complexity above ``cp``."""
    nodes = shown_nodes(model, max_depth).tolist()
    table = cp_table(model)
    rows = table.r_lines(digits, len(nodes) if max_depth < model.tree.max_depth else None)
    left_out = [f"  Left out as identifiers: {', '.join(model.left_out)}"] * bool(model.left_out)
    lines = [f"  {count_line(model)}", *left_out, "", *rows]
    if n_more := table.n_rows + 1 - len(rows):
        lines.append(f"... and {n_more} more rows, which cp_table() has.")
    percentages = {
        one_line(name): str(whole)
        for name, percentage in importance_percentages(model).items()
        if (whole := round(percentage))
    }
    if percentages:
        vector = named_vector(list(percentages), list(percentages.values()))
        lines += ["", "Variable importance", *vector]
    lines += _NodeWriter(model, nodes, cp, digits).lines()
    return Printout("\n".join(map(one_line, [*lines, "", note] if note else [*lines, ""])))


class _NodeWriter:
    """Writes the nodes' paragraphs, which share the widths of their cuts and class names."""

    def __init__(self, model: Model, nodes: list[int], cp: float | None, digits: int) -> None:
        tree = model.tree
        self.model, self.digits = model, digits
        self.numbers = shown_numbers(model)
        self.complexities = shown_cp(model.path.complexity)
        self.is_weighted = (tree.weighted_n_node_samples != tree.n_node_samples).any() or (
            bool(model.response.classes) and (tree.totals % 1).any()
        )
        self.is_open = ~tree.is_leaf & (True if cp is None else model.path.complexity > cp)
        listed = [node for node in nodes if node == 0 or self.is_open[tree.parent[node]]]
        self.nodes = sorted(listed, key=self.numbers.item)
        self.splits = splits_at(model, nodes)
        self.first_sides = first_sides(model, np.arange(len(tree.splits)))
        cuts = {s.index: self._cut(s) for splits in self.splits.values() for s in splits}
        self.cuts = dict(zip(cuts, padded(list(cuts.values())), strict=True))
        if model.response.classes:
            self.losses, self.weights = class_losses(model), class_weights(model)[0].sum(axis=1)
            self.predicted, self.class_names = [], []
            for output in range(tree.n_outputs):
                names, labels = class_names(model, output), tree.label[listed, output].tolist()
                texts = padded([names[label] for label in labels])
                self.predicted.append(dict(zip(listed, texts, strict=True)))
                self.class_names.append([one_line(names[k]) for k in class_order(model, output)])

    def lines(self) -> Iterator[str]:
        tree = self.model.tree
        for node in self.nodes:
            title = f"Node number {self.numbers[node]}: {tree.n_node_samples[node]} observations"
            if self.is_open[node]:
                (complexity,) = rounded([self.complexities.item(node)], self.digits)
                title += f",    complexity param={complexity}"
            yield from ("", title)
            yield from self._classes(node) if self.model.response.classes else self._value(node)
            if self.is_open[node]:
                yield self._sons(node)
                yield from self._primaries(node)
                yield from self._surrogates(node)

    def _number(self, value: float) -> str:
        return f"{value:.{self.digits}g}"

    def _value(self, node: int) -> Iterator[str]:
        tree, criterion = self.model.tree, self.model.response.criterion
        value, observed = (
            " ".join(map(self._number, values[node, :, 0].tolist()))
            for values in (tree.value, tree.observed)
        )
        if not criterion.has_exposure:
            centre, spread = criterion.value_name, criterion.risk_name
            # A constraint may have moved the value away from that of the node's own rows.
            fitted = "" if self.model.compat else "fitted "
            yield f"  {fitted}{centre}={value}, {spread}={self._number(tree.impurity[node])} "
        else:
            events = self._number(tree.totals[node, 0])
            weight = tree.weighted_n_node_samples[node] or 1.0  # A refresh may leave none.
            mean = self._number(float(tree.absolute(tree.risk[node]) / weight))
            name = "weighted events" if self.is_weighted and not self.model.compat else "events"
            yield f"  {name}={events},  estimated rate={value} , mean deviance={mean} "
        if observed != value:
            name = "rate" if criterion.has_exposure else criterion.value_name
            yield f"  observed {name}={observed}"

    def _classes(self, node: int) -> Iterator[str]:
        tree, weight = self.model.tree, self.weights[node]
        names = " ".join(predicted[node] for predicted in self.predicted)
        expected_loss = self.losses[node] / (weight or 1.0)
        loss, share = map(self._number, (expected_loss, weight / self.weights[0]))
        yield f"  predicted class={names}  expected loss={loss}  P(node) ={share}"
        start = 0
        for output in range(tree.n_outputs):
            order = class_order(self.model, output)
            counts, shares = tree.totals[node, start + order], tree.value[node, output, order]
            if self.model.compat and not self.model.smoothing:
                yield "    class counts: " + " ".join(f"{count:5g}" for count in counts)
                yield "   probabilities: " + "".join(f"{share:5.3f} " for share in shares)
            else:
                yield from self._class_table(self.class_names[output], counts, shares)
            start += len(order)

    def _class_table(self, names: list[str], totals: Floats, fitted: Floats) -> Iterator[str]:
        """Set what the rows hold beside what is predicted, which priors or smoothing may move."""
        rows = {"classes": names}
        if self.is_weighted:
            rows["weighted totals"] = [self._number(total) for total in totals.tolist()]
        else:
            rows["class counts"] = [f"{total:.0f}" for total in totals.tolist()]
        parts = (totals / totals.sum() if totals.any() else fitted).tolist(), fitted.tolist()
        observed, shares = ([f"{share:.3f}" for share in part] for part in parts)
        if observed != shares:
            rows["observed shares"] = observed
        rows["fitted probabilities"] = shares
        columns = [padded(cells, right=True) for cells in zip(*rows.values(), strict=True)]
        for heading, *cells in zip(rows, *columns, strict=True):
            yield f"{heading:>24}: {' '.join(cells)}"

    def _sons(self, node: int) -> str:
        tree = self.model.tree
        sons = [tree.children_left.item(node), tree.children_right.item(node)]
        if self.first_sides[self.splits[node][0].index] == RIGHT:
            sons.reverse()
        left, right = map(self.numbers.item, sons)
        n_left, n_right = map(tree.n_node_samples.item, sons)
        line = f"  left son={left} ({n_left} obs) right son={right} ({n_right} obs)"
        if n_stay := tree.n_node_samples[node] - n_left - n_right:
            line += f", {n_stay} observation{' remains' if n_stay == 1 else 's remain'}"
        return line

    def _primaries(self, node: int) -> Iterator[str]:
        tree = self.model.tree
        splits = [split for split in self.splits[node] if split.role != SURROGATE]
        gains = tree.splits.gain[[split.index for split in splits]]
        if self.model.response.criterion.r_gain_unit is None:
            gains = gains / (tree.risk[node] or 1.0)
        else:
            gains = tree.absolute(gains * gain_unit(self.model))
        yield "  Primary splits:"
        improves = rounded(gains.tolist(), self.digits)
        for split, start, improve in zip(splits, self._starts(splits), improves, strict=True):
            side = split.learned_missing_side
            route = "" if side is None else f", sent {'left' if side == LEFT else 'right'}"
            yield f"{start} improve={improve}, ({split.n_missing} missing{route})"

    def _surrogates(self, node: int) -> Iterator[str]:
        table = self.model.tree.splits
        splits = [split for split in self.splits[node] if split.role == SURROGATE]
        if not splits:
            return
        rows = [split.index for split in splits]
        agrees, adjusted = (
            common([round(share, 3) for share in column[rows].tolist()], self.digits)
            for column in (table.gain, table.adjusted)
        )
        yield "  Surrogate splits:"
        starts = self._starts(splits)
        for start, agree, adj, row in zip(starts, agrees, adjusted, rows, strict=True):
            yield f"{start} agree={agree}, adj={adj}, ({table.n_rows[row]} split)"

    def _starts(self, splits: list[Split]) -> list[str]:
        texts = [self._direction(split) for split in splits]
        if max(map(len, texts)) <= _LONGEST_PADDED_SPLIT:
            texts = padded(texts)
        names = padded([one_line(split.feature.name) for split in splits])
        return [f"      {name} {text}" for name, text in zip(names, texts, strict=True)]

    def _cut(self, split: Split) -> str:
        """Describe the low side of a split by threshold; nothing for one that lists levels."""
        if split.feature.levels or split.subsets:
            return ""
        if split.tests_missing:
            return "not missing"
        if split.feature.kind == "boolean":
            return "= False"
        return f"{SIGNS[self.model.compat][0]} {split.cut_text(self.digits, r_layout=True)}"

    def _direction(self, split: Split) -> str:
        leader = self.splits[split.node][0] if split.role == SURROGATE else split
        left = self.first_sides.item(leader.index)
        if split.spells_levels:
            letters = ["-"] * len(split.feature.levels)
            for side in (LEFT, RIGHT):
                for code in split.codes(side, every=True) or ():
                    letters[code] = "L" if side == left else "R"
            return f"splits as  {''.join(letters)},"
        cut = self.cuts[split.index]
        if split.feature.levels or split.subsets:
            low = replace(split.conditions()[split.low_side], learned=False)
            cut = low.text(compact=True).removeprefix(split.feature.name).replace("=", "= ", 1)
        return f"{cut} to the {'left, ' if split.low_side == left else 'right,'}"
