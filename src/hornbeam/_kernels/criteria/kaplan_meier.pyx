"""The Kaplan-Meier curve of every node, in one pass down the tree.

The rows start in the order of their times, and a stable partition at each split keeps every node's
rows together and in that order. So the work is that of one more column in growth.
"""

import numpy as np

from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport floor
from libc.stdint cimport int64_t
from libc.string cimport memcpy

from hornbeam._kernels.common.shape cimport check_links
from hornbeam._kernels.common.tolerances cimport TIE_SHARE
from hornbeam._kernels.common.workspace cimport STEPS_BETWEEN_POLLS


cdef struct Subject:
    double time
    double weight  # Negative if the time is censored.
    int64_t end    # The node at which the row ends.


cdef struct CurveStep:
    double time, survival


cdef Py_ssize_t find_steps(const Subject* rows, Py_ssize_t n, CurveStep* steps) noexcept nogil:
    """Write a step for each time of an event, and one for the last time. Return the first's place.

    They end at `steps[n - 1]`: the weight at risk is summed from the end, so none is subtracted.
    """
    cdef Py_ssize_t i = n - 1, first = n
    cdef double time, events, survivors = 0, survival = 1
    while i >= 0:
        time, events = rows[i].time, 0
        while i >= 0 and rows[i].time == time:
            events += max(rows[i].weight, 0)
            survivors -= min(rows[i].weight, 0)
            i -= 1
        if events > 0 or first == n:
            first -= 1
            steps[first] = CurveStep(time, survivors / (survivors + events))
        survivors += events
    for i in range(first, n):
        survival *= steps[i].survival
        steps[i].survival = survival
    return first


cdef inline int side_of_half(double survival) noexcept nogil:
    """Return 1 above a half, -1 below it, and 0 if only rounding is between them."""
    return (survival > 0.5 + TIE_SHARE) - (survival < 0.5 - TIE_SHARE)


cdef Py_ssize_t thin(CurveStep* steps, Py_ssize_t n, Py_ssize_t n_bands) noexcept nogil:
    """Keep the steps that enter another of some equal bands of the whole fall. Return how many.

    So the curve is too high by less than a band. The ends stay too, with the steps that decide the
    median, which makes at most `n_bands + 5`.
    """
    if n <= n_bands + 1:
        return n
    cdef Py_ssize_t i, n_kept = 1
    cdef double last, fall = 1 - steps[n - 1].survival
    for i in range(1, n):
        last = steps[n_kept - 1].survival
        if i == n - 1 or side_of_half(steps[i].survival) != side_of_half(last) or fall > 0 and (
            floor((1 - steps[i].survival) / fall * n_bands) > floor((1 - last) / fall * n_bands)
        ):
            steps[n_kept] = steps[i]
            n_kept += 1
    return n_kept


cdef void partition(
    Subject* rows, Py_ssize_t n, int64_t node, int64_t right, Subject* spare, int64_t* sizes
) noexcept nogil:
    """Put the left child's rows first and the right child's next, and write their numbers."""
    cdef Py_ssize_t i, n_left = 0, n_right = 0
    cdef Subject row
    for i in range(n):
        row = rows[i]
        rows[n_left] = spare[n_right] = row
        n_left += (node < row.end) & (row.end < right)
        n_right += row.end >= right
    memcpy(rows + n_left, spare, n_right * sizeof(Subject))
    sizes[node + 1], sizes[right] = n_left, n_right


def kaplan_meier(
    const int64_t[::1] left, const int64_t[::1] right, const int64_t[::1] ends,
    const double[::1] time, const double[::1] signed_weight, Py_ssize_t n_bands,
):
    """Return where each node's steps start, and a time and a survival for each step.

    The rows are in the order of their times, and no weight is 0. A node without rows has no steps.
    """
    check_links(left, right)
    cdef Py_ssize_t i, node, first, n_steps, n = len(ends), n_nodes = len(left), work = 0
    if not 0 < n == len(time) == len(signed_weight) or np.isnan(time).any():
        raise ValueError("The arrays of rows are empty or differ in length, or a time is NaN.")
    cdef Py_ssize_t row_size = 2 * sizeof(Subject) + sizeof(CurveStep)
    cdef int64_t[::1] storage = np.empty(n * row_size // sizeof(int64_t), np.int64)
    cdef Subject* rows = <Subject*>&storage[0]
    cdef CurveStep* steps = <CurveStep*>(rows + 2 * n)
    cdef int64_t[::1] offsets = np.zeros(n_nodes, np.int64), sizes = np.zeros(n_nodes, np.int64)
    starts, found = np.zeros(n_nodes + 1, np.int64), np.empty((n, 2))
    cdef int64_t[::1] start = starts
    cdef double[:, ::1] out = found
    for i in range(n):
        rows[i] = Subject(time[i], signed_weight[i], ends[i])
    sizes[0] = n
    with nogil:
        for node in range(n_nodes):
            first = find_steps(rows + offsets[node], sizes[node], steps)
            n_steps = thin(steps + first, sizes[node] - first, n_bands)
            start[node + 1] = start[node] + n_steps
            work += sizes[node]
            if start[node + 1] >= len(out) or work > STEPS_BETWEEN_POLLS:
                with gil:
                    PyErr_CheckSignals()
                    work, out = 0, None
                    if start[node + 1] >= len(found):
                        found.resize((start[node + 1] * 5 // 4 + 1, 2), refcheck=False)
                    out = found
            memcpy(&out[start[node], 0], steps + first, n_steps * sizeof(CurveStep))
            if left[node] != -1:
                partition(rows + offsets[node], sizes[node], node, right[node], rows + n, &sizes[0])
                offsets[node + 1] = offsets[node]
                offsets[right[node]] = offsets[node] + sizes[node + 1]
    out = None
    found.resize((start[n_nodes], 2), refcheck=False)
    return starts, found


def medians(const int64_t[::1] start, const double[:, ::1] steps):
    """Return the first time at which each curve is at most a half, or NaN if there is none.

    Where it stays at a half until a later event, the median is midway between the two times.
    """
    cdef Py_ssize_t node, i
    if steps.shape[1] != 2 or np.min(start) < 0 or np.max(start) > len(steps):
        raise ValueError("The curves are corrupt: their steps are out of range.")
    result = np.full(len(start) - 1, np.nan)
    cdef double[::1] out = result
    cdef Py_ssize_t reached
    for node in range(len(out)):
        reached = -1
        for i in range(start[node], start[node + 1]):
            if reached < 0 and side_of_half(steps[i, 1]) <= 0:
                reached, out[node] = i, steps[i, 0]
            if side_of_half(steps[i, 1]) < 0:
                out[node] += (steps[i, 0] - out[node]) / 2
                break
    return result
