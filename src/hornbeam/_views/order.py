"""The order in which reports show nodes, and the numbers that they give them."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam._tree.model import Model
from hornbeam._tree.nodes import LEFT

_DEEPEST_INT64 = 62
_LONGEST_NUMBER, _LAST_DIGITS = 10**50, 12


class _DeepNumber(int):
    """R's number of a deep node. Python refuses to print over 4,300 digits, and none reads 50."""

    def __repr__(self) -> str:
        if self < _LONGEST_NUMBER:
            return super().__repr__()
        return f"...{self % 10**_LAST_DIGITS:0{_LAST_DIGITS}}"


def first_sides(model: Model, rows: NDArray[np.int64]) -> NDArray[np.uint8]:
    """Return the side that primaries or competitors show first: under ``compat``, R's left."""
    return (model.tree.splits.reverse[rows] & model.compat).astype(np.uint8)


def shown_children(model: Model, nodes: NDArray[np.int64]) -> tuple[NDArray[np.int64], ...]:
    """Return the first children of internal nodes, as they are shown, and the second."""
    tree = model.tree
    left, right = tree.children_left[nodes], tree.children_right[nodes]
    if not model.compat:
        return left, right
    first = np.where(first_sides(model, tree.split_start[nodes]) == LEFT, left, right)
    return first, left + right - first


def children_by_fork(model: Model, max_depth: int) -> dict[int, tuple[int, int]]:
    """Return the children of each internal node above a depth, as they are shown."""
    forks = model.tree.inner[model.tree.depth[model.tree.inner] < max_depth]
    first, second = shown_children(model, forks)
    return dict(zip(forks.tolist(), zip(first.tolist(), second.tolist(), strict=True), strict=True))


def forks_among(model: Model, nodes: NDArray[np.int64], max_depth: int) -> NDArray[np.bool_]:
    """Return whether a view that stops at a depth shows each node's children."""
    return ~model.tree.is_leaf[nodes] & (model.tree.depth[nodes] < max_depth)


def depth_within(model: Model, max_nodes: int) -> int:
    """Return the greatest depth down to which the tree has at most so many nodes."""
    n_nodes = np.cumsum(np.bincount(model.tree.depth))
    return int(np.searchsorted(n_nodes, max_nodes, "right")) - 1


def shown_nodes(model: Model, max_depth: int) -> NDArray[np.int64]:
    """Return the ids of the nodes down to a depth, each before its branches, as they are shown."""
    tree = model.tree
    if not model.compat:  # Left children come first, which is the order of the ids.
        return np.flatnonzero(tree.depth <= max_depth)
    shown, pending, children = [], [0], children_by_fork(model, max_depth)
    while pending:
        shown.append(node := pending.pop())
        pending += reversed(children.get(node, ()))
    return np.array(shown)


def r_numbers(model: Model) -> NDArray[Any]:
    """Return R's number of every node: 1 at the root, and 2k and 2k + 1 below node k.

    The array holds Python integers if the tree is too deep for int64.
    """
    tree = model.tree
    second = shown_children(model, tree.inner)[1]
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
