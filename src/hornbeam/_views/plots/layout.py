"""A tidy arrangement of a binary tree whose nodes differ in size."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray


def tidy_centres(
    nodes: Sequence[int],
    children: Mapping[int, tuple[int, int]],
    breadths: Mapping[int, float],
    gap: float,
    extra_levels: Mapping[int, int],
) -> dict[int, float]:
    """Place the nodes across the tree, the root at 0 and each parent midway between its children.

    This is Reingold and Tilford's method: two sibling branches move together until, at some
    depth, their outlines are ``gap`` apart. ``nodes`` lists each parent before its children.
    A leaf also takes up the ``extra_levels`` below its own.
    """
    # An outline has one row per depth: the two ends of the branch, measured from its top node.
    outlines: dict[int, NDArray[np.float64]] = {}
    half_spans = {}
    for node in reversed(nodes):
        outline = np.tile([-0.5, 0.5], (1 + extra_levels.get(node, 0), 1)) * breadths[node]
        if node in children:
            first, second = (outlines.pop(child) for child in children[node])
            shared = min(len(first), len(second))
            overlap = float((first[:shared, 1] - second[:shared, 0]).max())
            half = half_spans[node] = (overlap + gap) / 2
            first, second = first - half, second + half
            both = np.column_stack([first[:shared, 0], second[:shared, 1]])
            outline = np.concatenate([outline, both, first[shared:], second[shared:]])
        outlines[node] = outline
    centres = {nodes[0]: 0.0}
    for node in nodes:
        if node in children:
            for child, sign in zip(children[node], (-1, 1), strict=True):
                centres[child] = centres[node] + sign * half_spans[node]
    return centres
