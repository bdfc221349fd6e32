"""Errors of held-out rows at every price of a leaf."""

import numpy as np

from libc.math cimport sqrt
from libc.stdint cimport int32_t, int64_t

from hornbeam._kernels.common.workspace cimport STEPS_BETWEEN_POLLS
from hornbeam._kernels.criteria.criterion cimport loss_of_number, spec_of
from hornbeam._kernels.criteria.squares cimport squares_loss
from hornbeam._kernels.criteria.statistics cimport CLASSES, CriterionSpec


cdef inline Py_ssize_t first_price_below(
    const double[::1] prices, Py_ssize_t start, double complexity
) noexcept nogil:
    """Return the first of the descending prices, from `start`, that a split survives."""
    cdef Py_ssize_t half, n = len(prices) - start
    if n == 0 or prices[start] < complexity:
        return start
    while n > 1:
        half = n // 2
        start += half & -<Py_ssize_t>(prices[start + half] >= complexity)
        n -= half
    return start + 1


cdef struct ErrorSums:
    # Of rows' errors e: w e, u e and u e e, where u is w times the weight of one observation.
    double total, spread_total, spread_squares


cdef inline void add_sums(ErrorSums* sums, ErrorSums more) noexcept nogil:
    """Add the sums of more rows."""
    sums.total += more.total
    sums.spread_total += more.spread_total
    sums.spread_squares += more.spread_squares


cdef inline void add_to_range(
    ErrorSums* cells, Py_ssize_t start, Py_ssize_t stop, ErrorSums sums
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


def losses(criterion, const double[::1] truth, const double[::1] expected):
    """Return the loss of each prediction of a regression, in the kernels' unit."""
    cdef CriterionSpec spec = spec_of(criterion)
    cdef Py_ssize_t i
    if len(truth) != len(expected):
        raise ValueError("The targets and the predictions differ in length.")
    result = np.empty(len(truth))
    cdef double[::1] out = result
    with nogil:
        for i in range(len(truth)):
            out[i] = loss_of_number(&spec, truth[i], expected[i])
    return result


def error_sums(
    criterion, bint of_roots, const int64_t[::1] subtree_stop, const double[::1] complexity,
    const double[::1] prices, const int64_t[::1] first_row, const double[:, :, ::1] values,
    const double[:, ::1] truth, const double[::1] exposure, const double[::1] weight,
    const double[::1] spread_weight, double unit, check,
):
    """Return the `ErrorSums` over some rows at each of the descending prices.

    The rows are sorted by the node at which they end: those of node t start at `first_row[t]`.
    For classes, `values` holds the error that each would incur. With `of_roots` the error is that
    between square roots, whatever the criterion. `check` is called now and then, and may raise.
    """
    cdef CriterionSpec spec = spec_of(criterion)
    cdef Py_ssize_t i, k, node, part, stop, n_prices = len(prices), n_nodes = len(values), work = 0
    cdef Py_ssize_t[2] passed
    cdef ErrorSums sums
    cdef double loss, expected
    if not first_row[n_nodes] == len(truth) == len(exposure) == len(weight) == len(spread_weight):
        raise ValueError("The arrays of held-out rows differ in length.")
    if not len(subtree_stop) == len(complexity) == len(first_row) - 1 == n_nodes:
        raise ValueError("The arrays of nodes differ in length.")
    result = np.zeros((2 * n_prices, 3))
    cdef double[:, ::1] storage = result
    cdef ErrorSums* cells = <ErrorSums*>&storage[0, 0]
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
                sums = ErrorSums(0, 0, 0)
                for i in range(first_row[node + part], first_row[stop if part else node + 1]):
                    loss = 0
                    for k in range(values.shape[1]):
                        expected = values[node, k, 0] * exposure[i]
                        if spec.family == CLASSES:
                            loss += values[node, k, <int32_t>truth[i, k]]
                        elif of_roots:
                            loss += squares_loss(sqrt(truth[i, k]), sqrt(expected))
                        else:
                            loss += loss_of_number(&spec, truth[i, k], expected)
                    loss *= unit
                    work += values.shape[1]
                    add_sums(&sums, ErrorSums(
                        weight[i] * loss, spread_weight[i] * loss, spread_weight[i] * loss * loss
                    ))
                if sums.total != 0:
                    add_to_range(cells, n_prices + reached[node], n_prices + passed[part], sums)
            node += 1
            if work > STEPS_BETWEEN_POLLS:
                work = 0
                with gil:
                    check()
        for i in range(2, 2 * n_prices):
            add_sums(cells + i, cells[i // 2])
    return result[n_prices:]
