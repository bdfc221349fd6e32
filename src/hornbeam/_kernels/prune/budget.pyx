"""Optimal pruning at a price of a leaf and within a number of splits.

A tree's cost is its risk plus the price of its leaves. Entry j of a branch's *curve* is the least
cost of pruning it to at most j splits. Where splits are not counted, a curve has one entry.
"""

import numpy as np

from libc.math cimport INFINITY, fabs
from libc.stdint cimport int64_t, uint8_t
from libc.stdlib cimport free

from hornbeam._kernels.common.memory cimport reserve
from hornbeam._kernels.common.shape cimport check_links
from hornbeam._kernels.common.tolerances cimport NOISE_SHARE


cdef inline bint is_below(double cost, double other) noexcept nogil:
    """Whether a cost is lower by more than rounding, which depends on the unit of the weights."""
    return cost + NOISE_SHARE * fabs(cost) < other


cdef void join(
    const Priced* node, const double* left, Py_ssize_t n_left, const double* right,
    Py_ssize_t n_right, Py_ssize_t step, double* out,
) noexcept nogil:
    """Write a node's curve, from those of its children."""
    cdef Py_ssize_t a, b
    for a in range(node.size):
        out[a] = node.as_leaf
    for a in range(n_left):
        for b in range(min(n_right, node.size - step - a)):
            out[a + b + step] = min(out[a + b + step], left[a] + right[b] + node.toll)


cdef const double* find_curves(
    Priced* nodes, Py_ssize_t n, Budget budget, Buffer* room
) except NULL nogil:
    """Return the curves of all nodes, in O(n * width)."""
    cdef Py_ssize_t i, total = 0
    cdef Priced* node
    cdef Priced* left
    cdef Priced* right
    for i in range(n - 1, -1, -1):
        node = nodes + i
        node.start, node.size, node.allotted, node.is_kept = total, 1, -1, False
        if node.left != -1:
            node.size = min(
                nodes[node.left].size + nodes[node.right].size - 1 + budget.step, budget.width
            )
        total += node.size
    cdef double* curves = <double*>reserve(room, total, sizeof(double))
    for i in range(n - 1, -1, -1):
        node = nodes + i
        curves[node.start] = node.as_leaf
        if node.left != -1:
            left, right = nodes + node.left, nodes + node.right
            join(
                node, curves + left.start, left.size, curves + right.start, right.size, budget.step,
                curves + node.start,
            )
    return curves


cdef Py_ssize_t allot(
    Priced* nodes, Py_ssize_t n, Budget budget, const double* curves, Py_ssize_t entry
) noexcept nogil:
    """Mark the splits behind one entry of the root's curve. Return their number."""
    cdef Py_ssize_t i, a, b, n_kept = 0
    cdef Priced* node
    cdef Priced* left
    cdef Priced* right
    cdef double least
    nodes.allotted = entry
    for i in range(n):
        node = nodes + i
        if node.allotted < 0 or not is_below(curves[node.start + node.allotted], node.as_leaf):
            continue
        left, right, least = nodes + node.left, nodes + node.right, INFINITY
        for a in range(min(left.size, node.allotted - budget.step + 1)):
            b = min(node.allotted - budget.step - a, right.size - 1)
            if is_below(curves[left.start + a] + curves[right.start + b], least):
                least = curves[left.start + a] + curves[right.start + b]
                left.allotted, right.allotted = a, b
        node.is_kept, n_kept = True, n_kept + 1
    return n_kept


cdef Py_ssize_t cheapest_entry(
    const double* curve, Py_ssize_t size, const double* outside, Py_ssize_t width
) noexcept nogil:
    """Return the entry of a curve at which it and the rest of the tree cost least."""
    cdef Py_ssize_t j, best = 0
    for j in range(1, min(size, width)):
        if is_below(curve[j] + outside[j], curve[best] + outside[best]):
            best = j
    return best


cdef Py_ssize_t size_of(const double[::1] curve) except -1:
    """Return the number of entries, of which there must be one."""
    if not len(curve):
        raise ValueError("A curve needs an entry.")
    return len(curve)


def best_entry(const double[::1] curve, const double[::1] outside):
    """Return the least cost of a tree whose rest costs `outside`, and the entry that has it."""
    size, width = size_of(curve), size_of(outside)
    cdef Py_ssize_t j = cheapest_entry(&curve[0], size, &outside[0], width)
    return curve[j] + outside[j], j


def joined_curve(
    double as_leaf, double toll, const double[::1] left, const double[::1] right, bint counts
):
    """Return a node's curve. `counts` is whether splits are counted."""
    cdef Priced node
    node.as_leaf, node.toll, node.size = as_leaf, toll, size_of(left) + size_of(right) - 1 + counts
    result = np.empty(node.size)
    cdef double[::1] out = result
    join(&node, &left[0], len(left), &right[0], len(right), counts, &out[0])
    return result


def outside_of_child(const double[::1] outside, const double[::1] sibling):
    """Return what the rest of the tree costs more as a child takes more splits."""
    cdef Py_ssize_t a, j, width = size_of(outside) - 1
    result = np.empty(width)
    cdef double[::1] out = result
    for a in range(width):
        j = cheapest_entry(&sibling[0], size_of(sibling), &outside[a + 1], width - a)
        out[a] = sibling[j] + outside[a + 1 + j]
    for a in range(width - 1, -1, -1):
        out[a] -= out[0]
    return result


def best_subtree(
    const int64_t[::1] left, const int64_t[::1] right, const double[::1] risk, double price,
    max_splits,
):
    """Return the least cost of a tree's subtrees, and which splits that one has."""
    check_links(left, right)
    cdef Py_ssize_t i, n = len(left)
    if len(risk) != n or not (max_splits is None or max_splits >= 0):
        raise ValueError("The tree is corrupt: its arrays differ in length.")
    cdef Budget budget = Budget(1, 0) if max_splits is None else Budget(max_splits + 1, 1)
    cdef int64_t[::1] storage = np.empty(n * sizeof(Priced) // sizeof(int64_t), np.int64)
    cdef Priced* nodes = <Priced*>&storage[0]
    result = np.empty(n, np.bool_)
    cdef uint8_t[::1] is_kept = result
    cdef Buffer room = Buffer(NULL, 0)
    for i in range(n):
        nodes[i] = Priced(left[i], right[i], risk[i] + price, 0, 0, 0, 0, False)
    cdef const double* curves = find_curves(nodes, n, budget, &room)
    cdef double cost = curves[nodes.start + nodes.size - 1]
    allot(nodes, n, budget, curves, nodes.size - 1)
    free(room.data)
    for i in range(n):
        is_kept[i] = nodes[i].is_kept
    return cost, result
