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


def error_steps(
    str error, const int64_t[::1] right, const double[::1] complexity, const double[::1] prices,
    const int64_t[::1] ends, const double[:, :, ::1] values, const double[:, ::1] truth,
    const double[::1] exposure, const double[::1] weight, double unit,
):
    """Return by how much three sums over the rows change at each of the descending prices.

    They are the weighted finite errors, their weighted squares, and the count of infinite errors.
    For the "table" error, `truth` holds classes and `values` the error that each would incur.
    """
    cdef int kind = ERRORS.index(error)
    cdef Py_ssize_t turn, i, k, node, reached, passed, n_prices = len(prices)
    cdef double total, before
    cdef bint infinite, was_infinite
    if not len(ends) == len(truth) == len(exposure) == len(weight):
        raise ValueError("The arrays of held-out rows differ in length.")
    if not len(right) == len(complexity) == len(values):
        raise ValueError("The arrays of nodes differ in length.")
    result = np.zeros((n_prices, 3))
    cdef double[:, ::1] steps = result
    cdef int32_t[::1] passed_at = np.full(len(right), -1, np.int32)
    # Rows that end near each other share most of their paths, which then stay in the cache.
    cdef const Py_ssize_t[::1] order = np.argsort(ends, kind="stable")
    with nogil:
        for turn in range(len(ends)):
            i = order[turn]
            node, reached, before, was_infinite = 0, 0, 0, False
            while reached < n_prices and weight[i] > 0:
                # The row stops at this node from the price that lets it in to the one that lets
                # it on.
                if passed_at[node] < 0:
                    passed_at[node] = first_price_below(prices, reached, complexity[node])
                passed = n_prices if node == ends[i] else passed_at[node]
                if passed > reached:
                    total = 0
                    for k in range(values.shape[1]):
                        if kind == TABLE:
                            total += values[node, k, <int32_t>truth[i, k]]
                        else:
                            total += error_of(kind, truth[i, k], values[node, k, 0] * exposure[i])
                    total *= unit
                    infinite = total * total == INFINITY
                    total = 0 if infinite else total
                    steps[reached, 0] += weight[i] * (total - before)
                    steps[reached, 1] += weight[i] * (total * total - before * before)
                    steps[reached, 2] += infinite - was_infinite
                    reached, before, was_infinite = passed, total, infinite
                node += 1 + (right[node] - node - 1) * (ends[i] >= right[node])
    return result
