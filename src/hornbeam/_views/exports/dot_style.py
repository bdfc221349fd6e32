"""Other looks for the graph that `dot` writes: its colours, corners, font and direction."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam._tree.model import Model
from hornbeam._views.captions import positions
from hornbeam._views.colours import CLASS_COLOURS, ClassColours, tint
from hornbeam._views.order import forks_among, shown_nodes


class Style(NamedTuple):
    """The options of ``export_graphviz`` that have these names."""

    filled: bool
    rounded: bool
    rotate: bool
    leaves_parallel: bool
    fontname: str


def restyled(dot: str, model: Model, max_depth: int, style: Style) -> str:
    """Return the graph of a tree down to a depth, in a style. The font's name must be plain."""
    nodes = shown_nodes(model, max_depth)
    is_fork = forks_among(model, nodes, max_depth)
    # The defaults of nodes and edges come before any label. A node may be stated again later.
    dot = dot.replace('"Helvetica"', f'"{style.fontname}"', 2).removesuffix("}\n")
    look = "filled," * style.filled + "rounded," * style.rounded
    lines = ["rankdir=LR;"] * style.rotate
    is_whole = (is_fork | model.tree.is_leaf[nodes]).tolist()
    for node, whole, fill in zip(nodes.tolist(), is_whole, _fills(model, nodes), strict=True):
        lines.append(
            f'{node} [style="{look}{"solid" if whole else "dashed"}", fillcolor="{fill}"];'
        )
    if style.leaves_parallel:
        lines.append(f"{{rank=same; {'; '.join(map(str, nodes[~is_fork].tolist()))}}}")
    return dot + "".join(f"  {line}\n" for line in lines) + "}\n"


def _fills(model: Model, nodes: NDArray[np.int64]) -> list[str]:
    """Colour by the first output's class, more strongly if it is surer, or shade by its value."""
    values = model.tree.value[nodes, 0]
    if model.response.classes:
        classes, labels = ClassColours(model, 0), model.tree.label[nodes, 0]
        colours = [classes.colours[group] for group in classes.group_of[labels].tolist()]
        strengths = values[np.arange(len(nodes)), labels] ** 2
    else:
        colours, strengths = CLASS_COLOURS[:1] * len(nodes), positions(values[:, 0])
    tints = map(tint, colours, (0.5 * strengths).tolist())
    return [f"#{bytes(round(255 * part) for part in colour).hex()}" for colour in tints]
