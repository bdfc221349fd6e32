"""The tree as an indented list: R's ``print``."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from hornbeam._tree.model import Model
from hornbeam._views.meaning import decisions_at
from hornbeam._views.order import forks_among, shown_nodes, shown_numbers
from hornbeam._views.outcome import class_losses, class_names, class_order
from hornbeam._views.reports.formats import common, count_line, rounded
from hornbeam._views.values import Printout, one_line, padded

_MOST_CLASSES_IN_FULL = 4
# Indenting every line of a chain would make its text quadratic.
_DEEPEST_INDENT = 100
_MARKS = np.array(["...", " ", "*"], object)  # A branch that is left out, a split and a leaf.


def to_text(model: Model, max_depth: int, digits: int, note: str) -> str:
    """List the nodes down to a depth, one to a line."""
    tree, is_class = model.tree, bool(model.response.classes)
    nodes = shown_nodes(model, max_depth)
    numbers = padded(list(map(str, shown_numbers(model)[nodes].tolist())), right=True)
    losses = class_losses(model) if is_class else tree.absolute(tree.risk)
    risks = rounded(losses[nodes].tolist(), digits)
    values = [_values(model, nodes, output, digits) for output in range(tree.n_outputs)]
    if model.smoothing:
        values += [_observed(model, nodes, output, digits) for output in range(tree.n_outputs)]
    is_fork = forks_among(model, nodes, max_depth)
    labels = map(_labels(model, nodes[is_fork], digits).__getitem__, nodes.tolist())
    marks = _MARKS[2 * tree.is_leaf[nodes] + is_fork].tolist()
    indents = [
        "  " * min(depth, _DEEPEST_INDENT) + f"[depth {depth}] " * (depth > _DEEPEST_INDENT)
        for depth in range(max_depth + 1)
    ]
    starts = [f"{indents[k]}{n})" for k, n in zip(tree.depth[nodes].tolist(), numbers, strict=True)]
    sizes = map(str, tree.n_node_samples[nodes].tolist())
    rows = zip(starts, labels, sizes, risks, *values, marks, strict=True)
    columns = "loss, yval, (yprob)" if is_class else f"{model.response.criterion.total_name}, yval"
    lines = [
        count_line(model),
        "",
        f"node), split, n, {columns}{', [observed]' * bool(model.smoothing)}",
        "      * denotes terminal node",
        "",
        *map(one_line, map(" ".join, rows)),
    ]
    if note:
        lines += ["", note]
    return Printout("\n".join(lines))


def _labels(model: Model, forks: NDArray[np.int64], digits: int) -> dict[int, str]:
    labels = {0: "root"}
    for decision in decisions_at(model, forks):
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


def _values(model: Model, nodes: NDArray[np.int64], output: int, digits: int) -> list[str]:
    texts = _numbers(model, model.tree.value[nodes, output], output, digits)
    if not model.response.classes:
        return texts
    names, labels = class_names(model, output), model.tree.label[nodes, output].tolist()
    return [f"{names[label]} ({text})" for label, text in zip(labels, texts, strict=True)]


def _observed(model: Model, nodes: NDArray[np.int64], output: int, digits: int) -> list[str]:
    texts = _numbers(model, model.tree.observed[nodes, output], output, digits)
    return [f"[{text}]" for text in texts]


def _numbers(model: Model, values: NDArray[np.float64], output: int, digits: int) -> list[str]:
    """Write each node's number, or its class probabilities."""
    if not model.response.classes:
        return rounded(values[:, 0].tolist(), digits)
    order = class_order(model, output)
    shares, size = values[:, order].ravel().tolist(), len(order)
    if size <= _MOST_CLASSES_IN_FULL:
        cells = common(shares, digits, min_decimals=digits)
    else:
        cells = [f"{share:.2g}" for share in shares]
    return [" ".join(cells[start : start + size]) for start in range(0, len(cells), size)]
