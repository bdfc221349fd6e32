"""The order in which reports show nodes, and the numbers that they give them."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam._tree.model import Model
from hornbeam._tree.nodes import LEFT
from hornbeam._views.meaning import Split

_DEEPEST_INT64 = 62
_LONGEST_NUMBER, _LAST_DIGITS = 10**50, 12


class _DeepNumber(int):
    """R's number of a deep node. Python refuses to print over 4,300 digits, and none reads 50."""

    def __repr__(self) -> str:
        if self < _LONGEST_NUMBER:
            return super().__repr__()
        return f"...{self % 10**_LAST_DIGITS:0{_LAST_DIGITS}}"


def first_side(model: Model, node: int) -> int:
    """Return the side of an internal node that is shown first: under ``compat``, R's left."""
    return Split(model, model.tree.split_start.item(node)).first_side


def shown_children(model: Model, node: int) -> tuple[int, int]:
    """Return the children of an internal node, in the order in which they are shown."""
    left, right = model.tree.children_left.item(node), model.tree.children_right.item(node)
    return (left, right) if first_side(model, node) == LEFT else (right, left)


def depth_within(model: Model, max_nodes: int) -> int:
    """Return the greatest depth down to which the tree has at most so many nodes."""
    n_nodes = np.cumsum(np.bincount(model.tree.depth))
    return int(np.searchsorted(n_nodes, max_nodes, "right")) - 1


def depth_note(model: Model, max_depth: int) -> str:
    """Say what a view that stops at a depth leaves out; nothing if it shows the whole tree."""
    tree = model.tree
    if max_depth >= tree.max_depth:
        return ""
    return (
        f"Shown to depth {max_depth} of {tree.max_depth}: "
        f"{np.count_nonzero(tree.depth <= max_depth):,} of {tree.node_count:,} nodes. "
        "Raise max_depth for more."
    )


def shown_nodes(model: Model, max_depth: int) -> list[int]:
    """Return the ids of the nodes down to a depth, each before its branches, as they are shown."""
    tree = model.tree
    if not model.compat:  # Left children come first, which is the order of the ids.
        return np.flatnonzero(tree.depth <= max_depth).tolist()
    shown, pending = [], [0]
    while pending:
        node = pending.pop()
        shown.append(node)
        if not tree.is_leaf[node] and tree.depth.item(node) != max_depth:
            pending += reversed(shown_children(model, node))
    return shown


def r_numbers(model: Model) -> NDArray[Any]:
    """Return R's number of every node: 1 at the root, and 2k and 2k + 1 below node k.

    The array holds Python integers if the tree is too deep for int64.
    """
    tree = model.tree
    inner = np.flatnonzero(~tree.is_leaf)
    swapped = tree.splits.reverse[tree.split_start[inner]] & model.compat
    second = np.where(swapped, tree.children_left[inner], tree.children_right[inner])
    # A number spells the node's path in binary. With the paths aligned at the top bit, a second
    # child adds its own bit to its whole branch, which is a range of ids.
    shift = np.maximum(_DEEPEST_INT64 - tree.depth, 0)
    bits = np.where(tree.depth[second] <= _DEEPEST_INT64, np.int64(1) << shift[second], 0)
    steps = np.zeros(tree.node_count + 1, np.int64)
    steps[0], steps[second] = 1 << _DEEPEST_INT64, bits
    np.subtract.at(steps, tree.subtree_stop[second], bits)
    numbers = np.cumsum(steps[:-1]) >> shift
    deep = np.flatnonzero(tree.depth > _DEEPEST_INT64)
    if len(deep):
        numbers = numbers.astype(object)
        parents, odd = tree.parent[deep].tolist(), np.isin(deep, second).tolist()
        for node, parent, bit in zip(deep.tolist(), parents, odd, strict=True):
            numbers[node] = _DeepNumber(2 * numbers[parent] + bit)
    return numbers


def shown_numbers(model: Model) -> NDArray[Any]:
    """Return the number that reports give each node: its id, or R's number under ``compat``."""
    return r_numbers(model) if model.compat else np.arange(model.tree.node_count)
