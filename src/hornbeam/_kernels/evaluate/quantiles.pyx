"""Exact quantiles of the targets that pass through each node. `_fit/quantiles.py` has the plan."""

import numpy as np

from libc.math cimport NAN, ceil, floor
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy

from cpython.exc cimport PyErr_CheckSignals

from hornbeam._kernels.common.shape cimport check_links
from hornbeam._kernels.common.tolerances cimport SUM_SHARE


cdef struct Target:
    # A row's place among all by ascending target, and its end node. It moves at every level.
    uint32_t rank, end


cdef void pick_by_rank(
    const Target* rows, Py_ssize_t n, const double* shares, Py_ssize_t n_shares, uint32_t* out
) noexcept nogil:
    """Write the ranks of the least and the greatest quantile at each share, for equal weights."""
    cdef Py_ssize_t k
    cdef double rank
    for k in range(n_shares):
        rank = n * (min(shares[k], 1) if shares[k] > 0 else 0)
        out[2 * k] = rows[max(<Py_ssize_t>ceil(rank * (1 - SUM_SHARE)) - 1, 0)].rank
        out[2 * k + 1] = rows[min(<Py_ssize_t>floor(rank * (1 + SUM_SHARE)), n - 1)].rank


cdef void pick_by_weight(
    const Target* rows, Py_ssize_t n, const double* shares, Py_ssize_t n_shares, uint32_t* out,
    const double* weight_of_rank, double* up_to,
) noexcept nogil:
    """Do the same for rows of any positive weights. `up_to` is room for their running sum."""
    cdef Py_ssize_t i, k, half, left
    cdef double wanted, total = 0
    for i in range(n):
        total += weight_of_rank[rows[i].rank]
        up_to[i] = total
    for k in range(n_shares):
        wanted, i, left = shares[k] * total, 0, n
        while left > 1:
            half = left // 2
            i += half if up_to[i + half - 1] < wanted * (1 - SUM_SHARE) else 0
            left -= half
        out[2 * k] = rows[i].rank
        while i < n - 1 and up_to[i] <= wanted * (1 + SUM_SHARE):
            i += 1
        out[2 * k + 1] = rows[i].rank


def quantile_ranges(
    const int64_t[::1] left, const int64_t[::1] right, const int64_t[::1] order,
    const int64_t[::1] ends, const double[:] y, const double[::1] weight,
    const double[:, ::1] shares,
):
    """Return the least and the greatest quantile of each node at each of its shares, or NaN.

    `order` lists the rows of positive weight by ascending `y`. They keep that order as they are
    partitioned down the tree.
    """
    check_links(left, right)
    cdef Py_ssize_t i, row, node, n = len(order), n_nodes = len(left), n_shares = shares.shape[1]
    cdef bint weighted = weight is not None
    if len(ends) != len(y) or (weighted and len(weight) != len(y)) or len(shares) != n_nodes:
        raise ValueError("The arrays of rows or of nodes differ in length.")
    if max(n, n_nodes) >= 2**32:
        raise ValueError(f"Percentiles take fewer than 2**32 rows, got {n}; evaluate a sample.")
    result = np.full((n_nodes, n_shares, 2), NAN)
    cdef double[:, :, ::1] out = result
    cdef double[:, ::1] storage = np.empty((2 + weighted, n + 1))  # A target is as wide as a float.
    cdef uint32_t[::1] picked = np.empty(2 * n_shares + 1, np.uint32)
    cdef int64_t[:, ::1] ranges = np.zeros((n_nodes, 2), np.int64)  # Start and size.
    cdef Target* rows = <Target*>&storage[0, 0]
    cdef Target* spare = <Target*>&storage[1, 0]
    cdef double* weight_of_rank = &storage[1 + weighted, 0]
    cdef Target* own
    cdef Target moved
    cdef Py_ssize_t n_left, n_right, second, work = 0
    ranges[0, 1] = n if n_shares else 0
    with nogil:
        for i in range(n):
            row = order[i]
            if <uint64_t>row >= <uint64_t>len(y):
                raise ValueError("A row is out of range.")
            rows[i] = Target(i, ends[row])
            if weighted:
                weight_of_rank[i] = weight[row]
        for node in range(n_nodes):
            own, n, second = rows + ranges[node, 0], ranges[node, 1], right[node]
            if not n:
                continue
            if weighted:
                pick_by_weight(
                    own, n, &shares[node, 0], n_shares, &picked[0], weight_of_rank, <double*>spare
                )
            else:
                pick_by_rank(own, n, &shares[node, 0], n_shares, &picked[0])
            for i in range(2 * n_shares):
                out[node, i // 2, i % 2] = y[order[picked[i]]]
            if second == -1:
                continue
            n_left = n_right = 0
            for i in range(n):
                moved = own[i]
                own[n_left] = spare[n_right] = moved
                n_left += (moved.end > node) & (moved.end < second)
                n_right += moved.end >= second
            memcpy(own + n_left, spare, n_right * sizeof(Target))
            ranges[node + 1, 0], ranges[node + 1, 1] = ranges[node, 0], n_left
            ranges[second, 0], ranges[second, 1] = ranges[node, 0] + n_left, n_right
            work += n
            if work > 1 << 24:
                work = 0
                with gil:
                    PyErr_CheckSignals()
    return result


cdef class BinnedRows:
    """Rows by the node at which they end and the bin of their target. Bins are equally wide."""

    cdef const int64_t[::1] ends
    cdef const double[:] y
    cdef const double[::1] row_weight
    cdef double origin, scale
    cdef Py_ssize_t n_bins
    cdef double[:, ::1] cells
    cdef readonly object contents  # Per cell: its weight, and the target of one of its rows.

    def __cinit__(
        self, const int64_t[::1] ends not None, const double[:] y not None,
        const double[::1] weight, Py_ssize_t n_nodes, Py_ssize_t n_bins, double low, double high,
    ):
        cdef Py_ssize_t i, cell
        cdef bint weighted = weight is not None
        if len(ends) != len(y) or (weighted and len(weight) != len(y)) or n_bins < 1:
            raise ValueError("The arrays of rows differ in length, or there is no bin.")
        self.ends, self.y, self.row_weight, self.n_bins = ends, y, weight, n_bins
        self.origin, self.scale = low, min(n_bins / (high - low), 1e300)
        self.cells = self.contents = np.zeros((n_nodes * n_bins, 2))
        with nogil:
            for i in range(len(y)):
                if <uint64_t>ends[i] >= <uint64_t>n_nodes:
                    raise ValueError("A node is out of range.")
                cell = self.cell_of(i)
                self.cells[cell, 0] += weight[i] if weighted else 1
                self.cells[cell, 1] = y[i]

    cdef inline Py_ssize_t cell_of(self, Py_ssize_t row) noexcept nogil:
        """Return a row's cell. The bin never falls as the target rises, and NaN is in the first."""
        cdef double place = (self.y[row] - self.origin) * self.scale
        return self.ends[row] * self.n_bins + <Py_ssize_t>min(
            place if place > 0 else 0, <double>(self.n_bins - 1)
        )

    def take_out(self, const uint8_t[::1] is_open not None):
        """Return the rows of the marked cells, which keep only those that tie with their target."""
        cdef Py_ssize_t i, cell, n = 0
        cdef double weight
        if len(is_open) != len(self.cells):
            raise ValueError(f"Expected {len(self.cells)} marks, got {len(is_open)}.")
        result = np.empty(len(self.y), np.int64)
        cdef int64_t[::1] rows = result
        with nogil:
            for cell in range(len(is_open)):
                self.cells[cell, 0] *= not is_open[cell]
            for i in range(len(self.y)):
                cell = self.cell_of(i)
                if is_open[cell]:
                    weight = 1 if self.row_weight is None else self.row_weight[i]
                    if self.y[i] == self.cells[cell, 1]:
                        self.cells[cell, 0] += weight
                    else:
                        rows[n] = i
                        n += weight > 0
        return result[:n]
