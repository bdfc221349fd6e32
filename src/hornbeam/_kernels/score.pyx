"""Errors of held-out rows at every price of a leaf."""

import numpy as np

from libc.math cimport INFINITY, fabs, sqrt
from libc.stdint cimport int32_t, int64_t

from hornbeam._kernels.criteria cimport divergence

ERRORS = ("squared", "absolute", "deviance", "sqrt", "table")

cdef enum:
    SQUARED, ABSOLUTE, DEVIANCE, SQRT, TABLE


cdef inline double error_of(int kind, double truth, double expected) noexcept nogil:
    if kind == SQUARED:
        return (truth - expected) * (truth - expected)
    if kind == ABSOLUTE:
        return fabs(truth - expected)
    if kind == SQRT:
        return (sqrt(truth) - sqrt(expected)) * (sqrt(truth) - sqrt(expected))
    return INFINITY if expected <= 0 < truth else divergence(truth - expected, expected)


cdef inline Py_ssize_t first_price_below(
    const double[::1] prices, Py_ssize_t start, double complexity
) noexcept nogil:
    cdef Py_ssize_t half, n = len(prices) - start
    if n == 0 or prices[start] < complexity:
        return start
    while n > 1:
        half = n // 2
        start += half & -<Py_ssize_t>(prices[start + half] >= complexity)
        n -= half
    return start + 1


cdef struct Sums:
    # Of rows' errors e: w e, u e and u e e, where u is w times the weight of one observation.
    double total, spread_total, spread_squares


cdef inline void add_sums(Sums* sums, Sums more) noexcept nogil:
    sums.total += more.total
    sums.spread_total += more.spread_total
    sums.spread_squares += more.spread_squares


cdef inline void add_to_range(
    Sums* cells, Py_ssize_t start, Py_ssize_t stop, Sums sums
) noexcept nogil:
    """Add to a range of the leaves of a segment tree.

    Differences between neighbouring prices would be simpler, but would lose a small error that
    follows a large one.
    """
    while start < stop:
        if start % 2:
            add_sums(cells + start, sums)
        if stop % 2:
            add_sums(cells + stop - 1, sums)
        start, stop = (start + 1) // 2, stop // 2


def error_sums(
    str error, const int64_t[::1] subtree_stop, const double[::1] complexity,
    const double[::1] prices, const int64_t[::1] first_row, const double[:, :, ::1] values,
    const double[:, ::1] truth, const double[::1] exposure, const double[::1] weight,
    const double[::1] spread_weight, double unit, check,
):
    """Return the `Sums` over some rows at each of the descending prices.

    The rows are sorted by the node at which they end: those of node t start at `first_row[t]`.
    For the "table" error, `truth` holds classes and `values` the error that each would incur.
    `check` is called now and then, and may raise.
    """
    cdef int kind = ERRORS.index(error)
    cdef Py_ssize_t i, k, node, part, stop, n_prices = len(prices), n_nodes = len(values), work = 0
    cdef Py_ssize_t[2] passed
    cdef Sums sums
    cdef double loss
    if not first_row[n_nodes] == len(truth) == len(exposure) == len(weight) == len(spread_weight):
        raise ValueError("The arrays of held-out rows differ in length.")
    if not len(subtree_stop) == len(complexity) == len(first_row) - 1 == n_nodes:
        raise ValueError("The arrays of nodes differ in length.")
    result = np.zeros((2 * n_prices, 3))
    cdef double[:, ::1] storage = result
    cdef Sums* cells = <Sums*>&storage[0, 0]
    cdef int32_t[::1] reached = np.zeros(n_nodes, np.int32)
    with nogil:
        node = 0
        while node < n_nodes:
            stop = subtree_stop[node]
            if first_row[node] == first_row[stop] or reached[node] == n_prices:
                node = stop
                continue
            # A row stops here from the price that lets it in to that which lets it on, if any does.
            passed = [n_prices, first_price_below(prices, reached[node], complexity[node])]
            if stop > node + 1:
                reached[node + 1] = reached[subtree_stop[node + 1]] = passed[1]
            for part in range(1 + (passed[1] > reached[node])):
                sums = Sums(0, 0, 0)
                for i in range(first_row[node + part], first_row[stop if part else node + 1]):
                    loss = 0
                    for k in range(values.shape[1]):
                        if kind == TABLE:
                            loss += values[node, k, <int32_t>truth[i, k]]
                        else:
                            loss += error_of(kind, truth[i, k], values[node, k, 0] * exposure[i])
                    loss *= unit
                    work += values.shape[1]
                    add_sums(&sums, Sums(
                        weight[i] * loss, spread_weight[i] * loss, spread_weight[i] * loss * loss
                    ))
                if sums.total != 0:
                    add_to_range(cells, n_prices + reached[node], n_prices + passed[part], sums)
            node += 1
            if work > 4000000:
                work = 0
                with gil:
                    check()
        for i in range(2, 2 * n_prices):
            add_sums(cells + i, cells[i // 2])
    return result[n_prices:]
