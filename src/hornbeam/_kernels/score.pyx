"""Errors of held-out rows at every node on their paths."""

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


def sum_errors(
    str error, const int64_t[::1] parent, const int64_t[::1] ends, const double[:, :, ::1] values,
    const double[:, ::1] truth, const double[::1] exposure, const double[::1] weight, double unit,
):
    """Return, per node, the weighted sums of errors and of squared errors, in shape (n, 2, 2).

    The middle axis parts the rows that pass through the node from those that end at it. For the
    "table" error, `truth` holds classes and `values` the error that each would incur.
    """
    cdef int kind = ERRORS.index(error)
    cdef Py_ssize_t i, k, node, n_rows = len(ends), n_outputs = values.shape[1]
    cdef double total
    cdef bint ending
    if not (n_rows == len(truth) == len(exposure) == len(weight) and len(parent) == len(values)):
        raise ValueError("The arrays of held-out rows or of nodes differ in length.")
    result = np.zeros((len(parent), 2, 2))
    cdef double[:, :, ::1] sums = result
    with nogil:
        for i in range(n_rows):
            node, ending = ends[i], True
            while node >= 0 and weight[i] > 0:
                total = 0
                for k in range(n_outputs):
                    if kind == TABLE:
                        total += values[node, k, <int32_t>truth[i, k]]
                    else:
                        total += error_of(kind, truth[i, k], values[node, k, 0] * exposure[i])
                total *= unit
                sums[node, ending, 0] += weight[i] * total
                sums[node, ending, 1] += weight[i] * total * total
                node, ending = parent[node], False
    return result
