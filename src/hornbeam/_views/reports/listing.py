"""The tree as an indented list: R's ``print``."""

from __future__ import annotations

import numpy as np

from hornbeam._tree.model import Model
from hornbeam._views.meaning import decision_at
from hornbeam._views.order import depth_note, shown_nodes, shown_numbers
from hornbeam._views.outcome import class_losses, class_names, class_order
from hornbeam._views.reports.formats import common, count_line, rounded
from hornbeam._views.values import one_line, padded

_MOST_CLASSES_IN_FULL = 4
# Indenting every line of a chain would make its text quadratic.
_DEEPEST_INDENT = 100


def to_text(model: Model, max_depth: int, digits: int) -> str:
    """List the nodes down to a depth, one to a line."""
    tree, is_class = model.tree, bool(model.response.classes)
    nodes = shown_nodes(model, max_depth)
    numbers = padded([str(number) for number in shown_numbers(model)[nodes]], right=True)
    risks = rounded((class_losses(model) if is_class else tree.absolute(tree.risk))[nodes], digits)
    values = zip(*(_values(model, nodes, k, digits) for k in range(tree.n_outputs)), strict=True)
    labels = _labels(model, nodes, digits)
    columns = "loss, yval, (yprob)" if is_class else f"{model.response.criterion.total_name}, yval"
    lines = [
        count_line(model),
        "",
        f"node), split, n, {columns}",
        "      * denotes terminal node",
        "",
    ]
    for node, number, risk, value in zip(nodes, numbers, risks, values, strict=True):
        depth = tree.depth.item(node)
        mark = "*" if tree.is_leaf[node] else "..." if depth == max_depth else " "
        cells = labels[node], str(tree.n_node_samples[node]), risk, *value, mark
        indent = "  " * min(depth, _DEEPEST_INDENT)
        indent += f"[depth {depth}] " * (depth > _DEEPEST_INDENT)
        lines.append(one_line(f"{indent}{number}) {' '.join(cells)}"))
    if note := depth_note(model, max_depth):
        lines += ["", note]
    return "\n".join(lines)


def _labels(model: Model, nodes: list[int], digits: int) -> dict[int, str]:
    labels = {0: "root"}
    for parent in np.unique(model.tree.parent[nodes[1:]]).tolist():
        decision = decision_at(model, parent)
        conditions = decision.primary.conditions(digits, r_layout=True)
        for side, condition in enumerate(conditions):
            label = condition.text(compact=True)
            if model.surrogate_mode and not model.compat:
                routes = [split.label(side, True, digits) for split in decision.surrogates[:1]]
                routes += ["..."] * (len(decision.surrogates) > 1)
                routes += ["here"] * (decision.missing_route == side)
                label += f" [if missing: {', else '.join(routes)}]" * bool(routes)
            labels[decision.children[side]] = label
    return labels


def _values(model: Model, nodes: list[int], output: int, digits: int) -> list[str]:
    if not model.response.classes:
        return rounded(model.tree.value[nodes, output, 0], digits)
    order, names = class_order(model, output), class_names(model, output)
    shares = model.tree.value[nodes, output][:, order].ravel().tolist()
    size = len(order)
    if size <= _MOST_CLASSES_IN_FULL:
        cells = common(shares, digits, min_decimals=digits)
    else:
        cells = [f"{share:.2g}" for share in shares]
    return [
        f"{names[label]} ({' '.join(cells[row * size : (row + 1) * size])})"
        for row, label in enumerate(model.tree.label[nodes, output].tolist())
    ]
