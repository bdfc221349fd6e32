"""The report as one HTML page, which holds no script and loads nothing.

All of the user's text passes through `_text`.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from html import escape
from pathlib import Path

import numpy as np

from hornbeam._tree.model import Model
from hornbeam._tree.tree import Tree
from hornbeam._views.branches import Branches
from hornbeam._views.captions import Captions, Focus, percent, title_of
from hornbeam._views.colours import CLASS_COLOURS, ClassColours, tint
from hornbeam._views.meaning import decisions_at
from hornbeam._views.order import children_by_fork, depth_within, shown_nodes, shown_numbers
from hornbeam._views.reports.importance import importance_percentages
from hornbeam._views.tables.evaluation import Evaluation
from hornbeam._views.tables.rules import rules_table
from hornbeam._views.values import DIGITS, one_line

_OPEN_NODES, _OPEN_RULES, _MOST_IMPORTANCES = 63, 100, 30
# A longer page prints as it is folded: 5,000 nodes would fill 300 sheets, and take a minute.
_PRINTED_NODES = 1000
# Below the first depth a level is indented less, and below the second not at all.
_DEEP, _DEEPEST = 10, 40
# Browsers flatten elements nested over 512 deep, so a branch this far down starts a new section.
_SECTION_DEPTH = 100
_HEAD = """<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">"""


class Page(str):
    """The text of a page, which a notebook shows in a frame."""

    def _repr_html_(self) -> str:
        # Without a base, a link within the frame would load the notebook itself.
        source = escape(self.replace("<head>", '<head><base href="about:srcdoc">', 1))
        style = "width: 100%; height: 600px; border: 0"
        return f'<iframe sandbox title="Report" style="{style}" srcdoc="{source}"></iframe>'


def to_html(
    model: Model,
    max_depth: int,
    note: str,
    focus: Focus,
    evaluation: Evaluation | None,
    title: str | None,
) -> Page:
    """Write the nodes down to a depth, in ASCII so that any encoding can save them."""
    tree, rows = model.tree, _Rows(model, max_depth, focus, evaluation)
    subject = title_of(model, focus)
    facts = [
        f"{model.response.criterion.title} tree of {tree.n_leaves:,} "
        f"{'leaf' if tree.n_leaves == 1 else 'leaves'} and depth {tree.max_depth:,}, "
        f"fitted to {tree.n_node_samples[0]:,} rows."
    ]
    facts += [f"{subject}."] * bool(title)
    if (only := rows.captions.only_class) is not None:
        facts.append(f"Every node shown predicts {only}.")
    parts = [
        _HEAD,
        f"<title>{_text(title or subject)}</title>",
        f"<style>\n{Path(__file__).with_suffix('.css').read_text('ascii')}</style></head>",
        f'<body class="{"short" if len(rows.nodes) <= _PRINTED_NODES else "long"}" '
        f'style="--deepest:{_indent(max_depth):.1f};--figures:{1 + rows.has_targets};'
        f'--sizes:{1 + bool(evaluation)}">',
        f"<h1>{_text(title or subject)}</h1>",
        _aside(" ".join([*facts, note])),
        *(_evaluation(model, evaluation) if evaluation else ()),
        *_tree(rows),
        *_importances(model),
        *_rules(rows),
        "</body></html>\n",
    ]
    return Page("\n".join(parts).encode("ascii", "xmlcharrefreplace").decode())


class _Rows:
    """Writes the cells of each node, which the tree and the rules share."""

    def __init__(
        self, model: Model, max_depth: int, focus: Focus, evaluation: Evaluation | None
    ) -> None:
        self.model, self.tree, self.max_depth = model, model.tree, max_depth
        self.nodes, self.numbers = shown_nodes(model, max_depth).tolist(), shown_numbers(model)
        self.evaluation, self.has_targets = evaluation, "observed" in (evaluation or ())
        self.captions = Captions(model, self.nodes, focus, self.has_targets)
        self.digits = focus.digits or DIGITS
        self.classes = None if self.captions.has_figure else ClassColours(model, focus.output)
        columns = [self.captions.values] + (
            [evaluation["observed"]] if evaluation and self.has_targets else []
        )
        # Halves keep the range finite.
        halves = np.column_stack(columns)[self.nodes] / 2
        self.least, self.most = np.nanmin(halves).item(), np.nanmax(halves).item()

    def head(self, what: str) -> str:
        """Return the row that names the columns."""
        cells = [_cell("what", what), _cell("id", "Node")]
        if self.has_targets:
            cells += [_cell("figure", "Training"), _cell("figure", "New", ["95% interval"])]
        else:
            cells.append(_cell("figure", "Predicted"))
        cells.append(_cell("rows", "Training rows"))
        cells += [_cell("rows", "New rows")] * bool(self.evaluation)
        return f'<div class="row head">{"".join(cells)}</div>'

    def cells(self, node: int, link: str | None) -> str:
        """Return a node's number, linked to an anchor, and its figures."""
        captions, number = self.captions, self.numbers[node]
        value, n_rows = captions.values.item(node), self.tree.n_node_samples.item(node)
        text, details = captions.write(value), captions.details(node)
        if not captions.has_figure:
            text = f"{captions.predicted_class(node)} {text}"
        elif captions.names and captions.only_class is None:
            details.append(f"predicts {captions.predicted_class(node)}")
        shown = f'<a href="#{link}">{number}</a>' if link else number
        cells = [
            f'<span class="id">{shown}</span>',
            _cell("figure", text, details, self._fill(node, value)),
        ]
        sizes = [(n_rows, n_rows / self.tree.n_node_samples.item(0))]
        if self.evaluation:
            row = {name: column.item(node) for name, column in self.evaluation.items()}
            sizes = [(n_rows, row["train_share"]), (row["n"], row["share"])]
            cells += [self._observed(node, row)] if self.has_targets else []
        return "".join(cells + [_cell("rows", f"{n:,} · {percent(share)}") for n, share in sizes])

    def _observed(self, node: int, row: dict[str, float]) -> str:
        trained, observed = self.captions.values.item(node), row["observed"]
        if np.isnan(observed):
            return _cell("figure", self.captions.write(observed))
        mark = "▲ " * (trained < row["low"]) + "▼ " * (trained > row["high"])
        details = self.captions.new_details(row)
        return _cell(
            "figure", mark + self.captions.write(observed), details, self._fill(node, observed)
        )

    def _fill(self, node: int, value: float) -> str:
        if np.isnan(value):
            return ""
        if self.classes is None:
            colour = CLASS_COLOURS[0]
            strength = (value / 2 - self.least) / (self.most - self.least or 1.0)
        else:
            label = self.tree.label[node, self.captions.focus.output]
            colour, strength = self.classes.colours[self.classes.group_of[label]], value**2
        return bytes(round(255 * part) for part in tint(colour, 0.03 + 0.4 * strength)).hex()


def _text(text: str) -> str:
    return escape(one_line(text))


def _aside(text: str) -> str:
    return f'<p class="aside">{_text(text)}</p>'


def _cell(kind: str, text: str, details: Iterable[str] = (), fill: str = "") -> str:
    style = f' style="background:#{fill}"' if fill else ""
    small = "".join([f"<small>{_text(detail)}</small>" for detail in details])
    return f'<span class="{kind}"{style}>{_text(text)}{small}</span>'


def _indent(level: int) -> float:
    return min(level, _DEEP + (min(level, _DEEPEST) - _DEEP) / 3)


def _row(anchor: str, cells: str, level: int, tag: str = "div") -> str:
    style = f"--indent:{_indent(level):.1f}"
    return f'<{tag} class="row node" id="{anchor}" style="{style}">{cells}</{tag}>'


def _evaluation(model: Model, evaluation: Evaluation) -> Iterator[str]:
    yield "<h2>Evaluation on new rows</h2><ul>"
    yield from (f"<li>{_text(line)}</li>" for line in evaluation.lead_for(model))
    yield "</ul>"
    if "observed" in evaluation:
        yield _aside("▲ and ▼ mark a node whose interval lies above or below its training figure.")


def _tree(rows: _Rows) -> Iterator[str]:
    model, tree = rows.model, rows.tree
    children, open_depth = (
        children_by_fork(model, rows.max_depth),
        min(depth_within(model, _OPEN_NODES), rows.max_depth),
    )
    branches, conditions = Branches(model, rows.digits), {0: "all rows"}
    for decision in decisions_at(model, np.array(sorted(children), np.int64)):
        texts = (condition.text() for condition in branches.conditions(decision))
        conditions.update(zip(decision.children, texts, strict=True))
    yield '<h2>Tree</h2><label><input type="checkbox" id="unfold"> Unfold everything</label>'
    if len(rows.nodes) > _PRINTED_NODES:
        yield _aside("This page is long, so it prints only what is unfolded.")
    yield f'<div class="tree">{rows.head("Condition")}'
    tops = [0]
    for top in tops:  # Each section adds those that continue it.
        if top:
            yield f'<h3>Below <a href="#node-{top}">node {rows.numbers[top]}</a></h3>'
        # What is still to be written, last first: nodes, and the ends of their elements.
        pending: list[int | str] = [top]
        while pending:
            if isinstance(node := pending.pop(), str):
                yield node
                continue
            depth = tree.depth.item(node)
            level, anchor = depth - tree.depth.item(top), f"node-{node}"
            what = _cell("what", conditions[node], _place(tree, node, depth >= open_depth))
            if node not in children:
                yield _row(anchor, what + rows.cells(node, f"rule-{node}"), level)
            elif level == _SECTION_DEPTH:
                tops.append(node)
                onward = f'<a href="#below-{node}">continued below</a>'
                yield _row(anchor, what + onward + rows.cells(node, None), level)
            else:
                anchor = f"below-{node}" if node == top > 0 else anchor
                yield "<details open>" if depth < open_depth else "<details>"
                yield _row(anchor, what + rows.cells(node, None), level, "summary")
                pending += ["</details>", *reversed(children[node])]
    yield "</div>"


def _place(tree: Tree, node: int, is_folded: bool) -> list[str]:
    """Say what the indent cannot: the depth of a deep node, and the size of a folded branch."""
    depth, n_leaves = tree.depth.item(node), (tree.subtree_stop.item(node) - node + 1) // 2
    notes = [f"depth {depth:,}"] * (depth > _DEEP) + [f"{n_leaves:,} leaves"] * (
        is_folded and n_leaves > 1
    )
    return [", ".join(notes)] if notes else []


def _importances(model: Model) -> Iterator[str]:
    percentages = list(importance_percentages(model).items())
    if not percentages:
        return
    yield "<h2>Importance</h2>" + _aside("Each feature's share of what the splits gain.")
    for name, percentage in percentages[:_MOST_IMPORTANCES]:
        bar = f'<i style="width:{80 * percentage / percentages[0][1]:.1f}%"></i>{percentage:.1f}%'
        yield f'<div class="row">{_cell("what", name)}<span class="bar">{bar}</span></div>'
    if (n_more := len(percentages) - _MOST_IMPORTANCES) > 0:
        yield _aside(f"{n_more:,} more have less.")


def _rules(rows: _Rows) -> Iterator[str]:
    tree, ids = rows.tree.collapse(rows.tree.depth >= rows.max_depth)
    rules = rules_table(replace(rows.model, tree=tree, known_path=None), rows.digits)
    is_long = rules.n_rows > _OPEN_RULES
    yield "<h2>Rules</h2>"
    yield f"<details><summary>{rules.n_rows:,} rules</summary>" if is_long else "<div>"
    yield rows.head("Rule")
    for node, rule, routes in zip(
        ids[rules["node"]].tolist(), rules["rule"], rules["if_missing"], strict=True
    ):
        what = _cell("what", rule, [f"If missing, {routes}"] if routes else ())
        yield f'<div class="row" id="rule-{node}">{what}{rows.cells(node, f"node-{node}")}</div>'
    yield "</details>" if is_long else "</div>"
