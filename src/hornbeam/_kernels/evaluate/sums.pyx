"""Sums over the rows that end at each node. A `weight` of None is 1 in every row."""

import numpy as np

from libc.math cimport log
from libc.stdint cimport int32_t, int64_t, uint64_t

from hornbeam._kernels.common.shape cimport check_links
from hornbeam._kernels.presort.source cimport FLOAT32, FLOAT64, StoredLine, bind_matrix, read

cdef enum:
    TILE = 512  # Rows whose cells stay in the cache from one column to the next.


cdef const double* weights_of(const double[::1] weight, Py_ssize_t n, Py_ssize_t n_y) except? NULL:
    """Return the weights, or NULL for None, once they and the targets have one entry per row."""
    if n_y != n or (weight is not None and len(weight) != n):
        raise ValueError("The arrays of rows differ in length.")
    return NULL if weight is None or not n else &weight[0]


def size_sums(const int64_t[::1] ends, const double[::1] weight, Py_ssize_t n_nodes):
    """Return each node's rows of positive weight, and the sums of their weights and squares."""
    cdef Py_ssize_t i, n = len(ends)
    cdef const double* w = weights_of(weight, n, n)
    result, counts = np.zeros((n_nodes, 3)), np.zeros(n_nodes, np.int64)
    cdef double[:, ::1] out = result
    cdef int64_t[::1] n_rows = counts
    with nogil:
        for i in range(n):
            if <uint64_t>ends[i] >= <uint64_t>n_nodes:
                raise ValueError("A node is out of range.")
            if w == NULL:
                n_rows[ends[i]] += 1
            else:
                out[ends[i], 0] += w[i] > 0
                out[ends[i], 1] += w[i]
                out[ends[i], 2] += w[i] * w[i]
    if w == NULL:
        result[:] = counts[:, None]
    return result


def class_sums(
    const int64_t[::1] ends, const double[::1] weight, const int32_t[:] codes, Py_ssize_t n_nodes,
    Py_ssize_t n_classes,
):
    """Return each node's weight of each class. A row of any other code is left out."""
    cdef Py_ssize_t i, n = len(ends)
    cdef const double* w = weights_of(weight, n, len(codes))
    result = np.zeros((n_nodes, n_classes))
    cdef double[:, ::1] out = result
    with nogil:
        for i in range(n):
            if <uint64_t>ends[i] >= <uint64_t>n_nodes:
                raise ValueError("A node is out of range.")
            if <uint64_t>codes[i] < <uint64_t>n_classes:
                out[ends[i], codes[i]] += 1 if w == NULL else w[i]
    return result


def moment_sums(
    const int64_t[::1] ends, const double[::1] weight, const double[:] y, const double[::1] centre,
    double scale,
):
    """Return each node's weighted sums of d and d squared, where d is `y * scale - centre`."""
    cdef Py_ssize_t i, node, n = len(ends), n_nodes = len(centre)
    cdef const double* w = weights_of(weight, n, len(y))
    cdef double distance, weighted
    result = np.zeros((n_nodes, 2))
    cdef double[:, ::1] out = result
    with nogil:
        for i in range(n):
            node = ends[i]
            if <uint64_t>node >= <uint64_t>n_nodes:
                raise ValueError("A node is out of range.")
            distance = y[i] * scale - centre[node]
            weighted = distance if w == NULL else w[i] * distance
            out[node, 0] += weighted
            out[node, 1] += weighted * distance
    return result


def rate_sums(
    const int64_t[::1] ends, const double[::1] weight, const double[:, :] y, Py_ssize_t n_nodes
):
    """Return each node's weighted exposure, events and log-likelihood of the rows' own rates.

    A fourth column has the exposure times the squared weights.
    """
    cdef Py_ssize_t i, node, n = len(ends)
    cdef const double* w = weights_of(weight, n, len(y) if y.shape[1] == 2 else -1)
    cdef double own, exposure, events
    result = np.zeros((n_nodes, 4))
    cdef double[:, ::1] out = result
    with nogil:
        for i in range(n):
            node, own, exposure, events = ends[i], 1 if w == NULL else w[i], y[i, 0], y[i, 1]
            if <uint64_t>node >= <uint64_t>n_nodes:
                raise ValueError("A node is out of range.")
            out[node, 0] += own * exposure
            out[node, 3] += own * own * exposure
            if events > 0:
                out[node, 1] += own * events
                out[node, 2] += own * events * (log(events / exposure) - 1)
    return result


def branch_sums(const int64_t[::1] left, const int64_t[::1] right, own):
    """Return, for each node, the sum of the rows of `own` that belong to its branch."""
    check_links(left, right)
    if len(own) != len(left):
        raise ValueError(f"Expected sums for {len(left)} nodes, got {len(own)}.")
    result = np.array(own, np.float64, order="C")
    cdef double[:, ::1] out = result.reshape(len(left), -1)
    cdef Py_ssize_t k, node
    with nogil:
        for node in range(len(left) - 1, -1, -1):
            for k in range(out.shape[1] if left[node] != -1 else 0):
                out[node, k] += out[left[node], k] + out[right[node], k]
    return result


cdef inline Py_ssize_t count_nans(StoredLine line, Py_ssize_t n, Py_ssize_t size) noexcept nogil:
    """Count the NaNs among floats of a size that the compiler knows."""
    cdef Py_ssize_t i
    cdef int found = 0
    cdef double value
    for i in range(n):
        value = read(line.data + i * line.stride, FLOAT32 if size == 4 else FLOAT64)
        found += value != value
    return found


def count_missing(array, const int64_t[::1] columns):
    """Return the number of NaNs in some columns of a 2-D array."""
    cdef Py_ssize_t k, n, start = 0, n_rows = array.shape[0], width = array.shape[1]
    cdef StoredLine first, line
    cdef Py_ssize_t step = bind_matrix(array, &first, n_rows, width)
    for k in range(len(columns)):
        if not 0 <= columns[k] < width:
            raise ValueError("A column is out of range.")
    result = np.zeros(len(columns), np.int64)
    cdef int64_t[::1] out = result
    with nogil:
        while start < n_rows and (first.dtype == FLOAT32 or first.dtype == FLOAT64):
            n, line = min(<Py_ssize_t>TILE, n_rows - start), first
            for k in range(len(columns)):
                line.data = first.data + start * first.stride + columns[k] * step
                out[k] += count_nans(line, n, 4) if line.dtype == FLOAT32 else count_nans(
                    line, n, 8
                )
            start += n
    return result
