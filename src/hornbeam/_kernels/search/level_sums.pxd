from libc.stdint cimport uint8_t, uint32_t

from hornbeam._kernels.criteria.statistics cimport NodeStats
from hornbeam._kernels.search.candidates cimport Scan
from hornbeam._kernels.state cimport SplitRecord


cdef struct Levels:
    # A category's levels at one node, by code. Missing rows, if they are searched, are one more.
    Py_ssize_t n, width
    Py_ssize_t* starts     # Into the scan's entries, with the end of the last.
    uint8_t* buckets       # The bucket of each, if it was read from the totals; otherwise NULL.
    double* sums           # Per level: its sums, then if `scan.shrunk` their shrunk copy.
    double* keys           # Room to order them by, and `order` once they are sorted.
    const uint32_t* order
    uint8_t* sides         # Room for where a cut sends each.
    Scan* scan             # That which reads `sums`. For absolute error it is `signs`.
    Scan signs
    NodeStats sign_stats


cdef int gather(Scan* scan, Levels* levels) except -1 nogil
cdef int shrink(Levels* levels) except -1 nogil
cdef bint has_totalled_levels(const Scan* scan) noexcept nogil
cdef bint sum_lighter_side(const Levels* levels) noexcept nogil
cdef int write_levels(const Levels* levels, SplitRecord* split) except -1 nogil


cdef inline bint is_regularized(const Scan* scan) noexcept nogil:
    """Whether the feature's levels are shrunk."""
    cdef const uint8_t* regularized = scan.fit.options.regularized
    return regularized != NULL and regularized[scan.sorted.feature]


cdef inline Py_ssize_t size_of(const Levels* levels, Py_ssize_t k) noexcept nogil:
    """Return a level's rows."""
    return levels.starts[k + 1] - levels.starts[k]


cdef inline double* scored_sums(const Levels* levels, Py_ssize_t k) noexcept nogil:
    """Return the sums by which a level competes."""
    return levels.sums + k * levels.width + levels.scan.shrunk
