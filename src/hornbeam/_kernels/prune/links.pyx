"""The complexity of each split: the price of a leaf at which pruning removes it."""

import numpy as np

from libc.math cimport fabs
from libc.stdint cimport int32_t, int64_t

from hornbeam._kernels.common.shape cimport check_links
from hornbeam._kernels.common.tolerances cimport NOISE_SHARE, TIE_SHARE

TOLERANCE = TIE_SHARE  # Complexities this close are one value, told apart only by rounding.


cdef struct SplitGroup:
    # Splits that are pruned together, named after the topmost, as an entry of a skew heap.
    double ratio
    int32_t n_splits, first, second


cdef inline double saving(double risk, double after) noexcept nogil:
    """Return the drop in risk, or 0 if that is only rounding."""
    return 0 if fabs(risk - after) <= NOISE_SHARE * risk else risk - after


cdef inline int32_t meld(SplitGroup* groups, int32_t a, int32_t b) noexcept nogil:
    """Join two skew heaps, of which either may be -1, and return the root."""
    cdef int32_t root, rest
    cdef int32_t* link = &root
    while a >= 0 and b >= 0:
        if groups[a].ratio < groups[b].ratio:
            a, b = b, a
        link[0], rest = a, groups[a].second
        groups[a].second, link = groups[a].first, &groups[a].first
        a = rest
    link[0] = max(a, b)
    return root


cdef void cap(const int64_t[::1] left, const int64_t[::1] right, double[::1] out) noexcept nogil:
    """Lower each complexity to its parent's, since a split goes with the one above it."""
    cdef Py_ssize_t node
    for node in range(len(left)):
        if left[node] != -1:
            out[left[node]] = min(out[left[node]], out[node])
            out[right[node]] = min(out[right[node]], out[node])


cdef new_result(const int64_t[::1] left, const int64_t[::1] right, Py_ssize_t n_risks):
    """Check a tree, and return an array with an entry per node."""
    check_links(left, right)
    if n_risks != len(left):
        raise ValueError("The tree is corrupt: its arrays differ in length.")
    return np.empty(n_risks)


def weakest_links(
    const int64_t[::1] left, const int64_t[::1] right, const double[::1] risk, double alpha
):
    """Return the exact complexities, in O(n log n). A leaf gets `alpha`.

    A split's complexity is the best saving per split of any subtree that starts with it. So,
    bottom up, it absorbs the groups below it for as long as they raise that ratio.
    """
    result = new_result(left, right, len(risk))
    cdef double[::1] out = result
    cdef int64_t[::1] storage = np.empty(
        len(left) * sizeof(SplitGroup) // sizeof(int64_t), np.int64
    )
    cdef SplitGroup* groups = <SplitGroup*>&storage[0]
    cdef Py_ssize_t node
    cdef int32_t heap, n_splits
    cdef double total
    with nogil:
        for node in range(len(left) - 1, -1, -1):
            if left[node] == -1:
                out[node] = alpha
                continue
            heap = meld(
                groups,
                left[node] if left[left[node]] != -1 else -1,
                right[node] if left[right[node]] != -1 else -1,
            )
            total, n_splits = saving(risk[node], risk[left[node]] + risk[right[node]]), 1
            while heap >= 0 and groups[heap].ratio * n_splits > total:
                total += groups[heap].ratio * groups[heap].n_splits
                n_splits += groups[heap].n_splits
                heap = meld(groups, groups[heap].first, groups[heap].second)
            # What is left in the heap is weaker, so the new group heads it.
            groups[node] = SplitGroup(total / n_splits, n_splits, heap, -1)
            out[node] = max(total / n_splits, 0)
        cap(left, right, out)
    return result


def rpart_links(
    const int64_t[::1] left, const int64_t[::1] right, const double[::1] risk, double alpha
):
    """Return the complexities by rpart's rule, which reconsiders only a node's two children."""
    result = new_result(left, right, len(risk))
    cdef double[::1] out = result, credited = np.array(risk), n_splits = np.zeros(len(left))
    cdef Py_ssize_t node, weaker, stronger
    cdef double gain
    with nogil:
        for node in range(len(left) - 1, -1, -1):
            out[node] = alpha
            if left[node] == -1:
                continue
            weaker, stronger = left[node], right[node]
            if out[weaker] > out[stronger]:
                weaker, stronger = stronger, weaker
            for _ in range(3):
                gain = saving(risk[node], credited[weaker] + credited[stronger])
                gain /= n_splits[weaker] + n_splits[stronger] + 1
                if out[weaker] < gain - TIE_SHARE * fabs(gain):
                    credited[weaker], n_splits[weaker] = risk[weaker], 0
                weaker, stronger = stronger, weaker
            out[node] = gain
            if gain > alpha + TIE_SHARE * fabs(alpha):
                credited[node] = credited[weaker] + credited[stronger]
                n_splits[node] = n_splits[weaker] + n_splits[stronger] + 1
        cap(left, right, out)
    return result
