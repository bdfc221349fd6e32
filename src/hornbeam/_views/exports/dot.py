"""A tree in Graphviz's DOT language."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam._tree.model import Model
from hornbeam._tree.nodes import STAY
from hornbeam._views.branches import Branches
from hornbeam._views.meaning import decisions_at
from hornbeam._views.order import first_sides, forks_among, shown_nodes, shown_numbers
from hornbeam._views.outcome import class_names, class_order
from hornbeam._views.values import DIGITS, one_line, short_numbers

_WIDTH = 40
_BATCH = 1024  # The texts of so many nodes stay in the cache.
_ENDS = np.array([', style="rounded,dashed"];', "];"], object)  # Of a branch left out, and a leaf.
# Graphviz reads no quoted string above 16 kB, and a character takes up to 5 bytes.
_LONGEST_STRING = 3000
# Graphviz expands entities such as &lt; even in plain labels.
_ESCAPES = ("\\", "\\\\"), ('"', '\\"'), ("&", "&amp;"), ("\n", "\\n"), ("\1", '" + "')


def to_dot(model: Model, max_depth: int, digits: int | None, note: str) -> str:
    """Write the nodes down to a depth. A node's name in the graph is its id."""
    nodes, numbers = shown_nodes(model, max_depth), shown_numbers(model)
    lines = [
        "digraph tree {",
        "  ordering=out;",
        '  node [shape=box, style=rounded, fontname="Helvetica"];',
        '  edge [fontname="Helvetica"];',
    ]
    if note:
        lines.append(f'  label="{_escaped(_fitted([note]))[0]}";')
    branches = Branches(model, digits or DIGITS)
    for start in range(0, len(nodes), _BATCH):
        batch = nodes[start : start + _BATCH]
        is_fork = forks_among(model, batch, max_depth)
        columns = _lines(model, batch, numbers, digits)
        lines.append(_statements(model, batch, columns, is_fork, branches))
    return "\n".join([*lines, "}", ""])


def _statements(
    model: Model,
    nodes: NDArray[np.int64],
    columns: Iterator[list[str]],
    is_fork: NDArray[np.bool_],
    branches: Branches,
) -> str:
    """Write some nodes, each followed by the edges below it."""
    labels = list(map("\n".join, zip(*map(_fitted, columns), strict=True)))
    ends = _ENDS.take(model.tree.is_leaf[nodes]).tolist()
    routes, edges = _forks(model, nodes[is_fork], branches)
    for k, route in zip(np.flatnonzero(is_fork).tolist(), _fitted(routes), strict=True):
        labels[k] += f"\n{route}"
        ends[k] = f"];\n{next(edges)}\n{next(edges)}"
    rows = zip(nodes.tolist(), _escaped(labels), ends, strict=True)
    return "\n".join([f'  {node} [label="{label}"{end}' for node, label, end in rows])


def _lines(
    model: Model, nodes: NDArray[np.int64], numbers: NDArray[Any], digits: int | None
) -> Iterator[list[str]]:
    """Yield the first line of every node's label, then the second, and so on."""
    tree, classes = model.tree, model.response.classes
    yield [f"node {number}" for number in numbers[nodes].tolist()]
    outputs = [
        np.array(class_names(model, output), object)[tree.label[nodes, output]].tolist()
        if classes
        else _numbers(model, nodes, output, 0, digits or 4)
        for output in range(tree.n_outputs)
    ]
    yield list(map(", ".join, zip(*outputs, strict=True)))
    if len(classes) == 1:
        names = class_names(model)
        for k in class_order(model).tolist():
            shares = _numbers(model, nodes, 0, k, digits or 3)
            yield [f"{names[k]}: {share}" for share in shares]
    yield [f"n = {size}" for size in tree.n_node_samples[nodes].tolist()]
    if model.response.criterion.has_exposure:
        for name, totals in zip(("events", "exposure"), tree.totals[nodes].T, strict=True):
            yield [f"{name} = {text}" for text in short_numbers(totals.tolist(), digits or 4)]


def _numbers(model: Model, nodes: NDArray[np.int64], output: int, k: int, digits: int) -> list[str]:
    """Write one fitted value of each node, and the observed one where that differs."""
    fitted = short_numbers(model.tree.value[nodes, output, k].tolist(), digits)
    if not model.smoothing:
        return fitted
    observed = short_numbers(model.tree.observed[nodes, output, k].tolist(), digits)
    return [a if a == b else f"{a} (observed {b})" for a, b in zip(fitted, observed, strict=True)]


def _forks(
    model: Model, nodes: NDArray[np.int64], branches: Branches
) -> tuple[list[str], Iterator[str]]:
    """Return each internal node's route for missing values, and the two edges below each."""
    routes, edges, labels = [], [], []
    firsts = first_sides(model, model.tree.split_start[nodes]).tolist()
    for decision, first in zip(decisions_at(model, nodes), firsts, strict=True):
        route = decision.missing_route
        steps = "stays" if route == STAY else "left" if route == first else "right"
        for surrogate in reversed(decision.surrogates):
            steps = f"by {surrogate.feature.name}, {steps}"
        routes.append(f"if missing: {steps}")
        conditions = branches.conditions(decision)
        for side in (first, 1 - first):
            edges.append(f"  {decision.primary.node} -> {decision.children[side]}")
            labels.append(conditions[side].text())
    labelled = zip(edges, _escaped(_fitted(labels)), strict=True)
    return routes, (f'{edge} [label="{label}"];' for edge, label in labelled)


def _fitted(lines: list[str]) -> list[str]:
    """Spell out the control characters of some lines, and wrap the long ones."""
    if "".join(lines).isprintable() and max(map(len, lines), default=0) <= _WIDTH:
        return lines
    return [_wrapped(one_line(line)) for line in lines]


def _escaped(labels: list[str]) -> list[str]:
    """Escape fitted labels in one go. Control characters, which they lack, mark the joints."""
    if max(map(len, labels), default=0) > _LONGEST_STRING:
        labels = ["\1".join(re.findall(f"(?s).{{1,{_LONGEST_STRING}}}", label)) for label in labels]
    text = "\0".join([*labels, ""])
    for old, new in _ESCAPES:
        text = text.replace(old, new)
    return text.split("\0")[:-1]


def _wrapped(line: str) -> str:
    if len(line) <= _WIDTH:
        return line
    return textwrap.fill(line, _WIDTH, break_long_words=False, break_on_hyphens=False)
