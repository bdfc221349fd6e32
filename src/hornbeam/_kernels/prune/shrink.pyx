"""Hierarchical shrinkage: pull each node's value toward its ancestors'."""

import numpy as np

from libc.math cimport INFINITY
from libc.stdint cimport int64_t

from hornbeam._kernels.common.shape cimport check_links


cdef struct Shrinkage:
    # One channel of one node.
    double least, most   # Of the observed values in its branch.
    double lower, upper  # Its smoothed value must lie within these.
    double lent, share   # What its ancestors add to its value, and the sum of their weights.


def shrunk_values(
    const int64_t[::1] left, const int64_t[::1] right, const double[:, ::1] observed,
    const double[::1] n_rows, double strength,
):
    """Return each node's smoothed value in each channel, for a positive strength.

    A child adds its difference from its parent times 1 - g, where g = strength / (n + strength)
    at the parent. As g grows along a path, that is an average: each ancestor has the weight by
    which g grew there, and the node has the rest. In this form no probability can fall below 0.

    Where all of one branch's values are below all of its sibling's, so are such averages. Bounds
    keep rounding from undoing that, so that monotonic constraints hold exactly.
    """
    check_links(left, right)
    cdef Py_ssize_t c, node, low, high, n_nodes = len(left)
    if not len(observed) == len(n_rows) == n_nodes:
        raise ValueError("The tree is corrupt: its arrays differ in length.")
    result = np.empty((n_nodes, observed.shape[1]))
    cdef double[:, ::1] out = result
    cdef unsigned char[::1] storage = np.empty(n_nodes * sizeof(Shrinkage), np.uint8)
    cdef Shrinkage* branches = <Shrinkage*>&storage[0]
    cdef Shrinkage* own
    cdef double value, share, lent, divide
    with nogil:
        for c in range(observed.shape[1]):
            for node in range(n_nodes - 1, -1, -1):
                own, value = branches + node, observed[node, c]
                own[0] = Shrinkage(value, value, -INFINITY, INFINITY, 0, 0)
                if left[node] != -1:
                    own.least = min(value, branches[left[node]].least, branches[right[node]].least)
                    own.most = max(value, branches[left[node]].most, branches[right[node]].most)
            branches.lower, branches.upper = branches.least, branches.most
            for node in range(n_nodes):
                own, value = branches + node, observed[node, c]
                out[node, c] = min(max(own.lent + (1 - own.share) * value, own.lower), own.upper)
                low, high = left[node], right[node]
                if low == -1:
                    continue
                share = max(strength / (n_rows[node] + strength), own.share)
                lent = own.lent + (share - own.share) * value
                branches[low].lent = branches[high].lent = lent
                branches[low].share = branches[high].share = share
                branches[low].lower = branches[high].lower = own.lower
                branches[low].upper = branches[high].upper = own.upper
                if branches[low].most > branches[high].least:
                    low, high = high, low
                if branches[low].most <= branches[high].least:
                    divide = min(max(lent + (1 - share) * branches[low].most, own.lower), own.upper)
                    branches[low].upper = branches[high].lower = divide
    return result
