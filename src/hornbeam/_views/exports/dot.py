"""A tree in Graphviz's DOT language."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator

from hornbeam._tree.model import Model
from hornbeam._tree.nodes import LEFT, RIGHT, STAY
from hornbeam._views.meaning import decision_at
from hornbeam._views.order import depth_note, shown_nodes, shown_numbers
from hornbeam._views.outcome import class_names, class_order, prediction_text, short_number
from hornbeam._views.values import one_line

_WIDTH = 40
# Graphviz reads no quoted string above 16 kB, and a character takes up to 5 bytes.
_LONGEST_STRING = 3000


def to_dot(model: Model, max_depth: int) -> str:
    """Write the nodes down to a depth. A node's name in the graph is its id."""
    tree, numbers = model.tree, shown_numbers(model).tolist()
    names = class_names(model) if len(model.response.classes) == 1 else []
    order = class_order(model).tolist() if names else []
    lines = [
        "digraph tree {",
        "  ordering=out;",
        '  node [shape=box, style=rounded, fontname="Helvetica"];',
        '  edge [fontname="Helvetica"];',
    ]
    if note := depth_note(model, max_depth):
        lines.append(f"  label={_quoted([note])};")
    sizes, is_leaf, depths = (a.tolist() for a in (tree.n_node_samples, tree.is_leaf, tree.depth))
    for node in shown_nodes(model, max_depth):
        label = [f"node {numbers[node]}", prediction_text(model, node)]
        if names:
            shares = tree.value[node, 0].tolist()
            label += [f"{names[k]}: {short_number(shares[k], 3)}" for k in order]
        label.append(f"n = {sizes[node]}")
        if is_leaf[node]:
            lines.append(f"  {node} [label={_quoted(label)}];")
        elif depths[node] == max_depth:
            lines.append(f'  {node} [label={_quoted(label)}, style="rounded,dashed"];')
        else:
            lines += _fork(model, node, label)
    return "\n".join([*lines, "}", ""])


def _fork(model: Model, node: int, label: list[str]) -> Iterator[str]:
    """Write an internal node, with its route for missing values, and the edges below it."""
    decision = decision_at(model, node)
    split = decision.primary
    sides = (LEFT, RIGHT) if split.first_side == LEFT else (RIGHT, LEFT)
    route = decision.missing_route
    last = "stays" if route == STAY else ("left", "right")[sides.index(route)]
    steps = [f"by {surrogate.feature.name}" for surrogate in decision.surrogates]
    missing = f"if missing: {', '.join([*steps, last])}"
    yield f"  {node} [label={_quoted([*label, missing])}];"
    conditions = split.conditions()
    for side in sides:
        yield f"  {node} -> {decision.children[side]} [label={_quoted([conditions[side].text()])}];"


def _quoted(lines: list[str]) -> str:
    whole = "".join(lines)
    if not whole.isprintable() or (len(whole) > _WIDTH and max(map(len, lines)) > _WIDTH):
        lines = [_wrapped(one_line(line)) for line in lines]
    text = "\n".join(lines)
    if len(text) <= _LONGEST_STRING:
        return _escaped(text)
    starts = range(0, len(text), _LONGEST_STRING)
    return " + ".join(_escaped(text[start : start + _LONGEST_STRING]) for start in starts)


def _escaped(text: str) -> str:
    # Graphviz expands entities such as &lt; even in plain labels.
    text = text.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")
    return '"' + text.replace("\n", "\\n") + '"'


def _wrapped(line: str) -> str:
    if len(line) <= _WIDTH:
        return line
    return textwrap.fill(line, _WIDTH, break_long_words=False, break_on_hyphens=False)
