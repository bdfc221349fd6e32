from libc.stdint cimport uint8_t, uint32_t

from hornbeam._kernels.criteria cimport Scan
from hornbeam._kernels.structs cimport Segment, Tally


cdef struct Levels:
    # The levels at one node. Missing rows, if they are searched, are one more.
    const Segment* segment
    Py_ssize_t n, width
    Py_ssize_t* starts  # Into the segment's entries.
    double* sums        # Per level: its sums, then if `scan.shrunk` their shrunk copy.
    double* keys
    uint32_t* order
    uint8_t* sides
    Scan* scan          # That which reads `sums`. For absolute error it is `signs`.
    Scan signs
    Tally sign_tally


cdef int gather(Scan* scan, const Segment* segment, Levels* levels) except -1 nogil
cdef int sort_levels(Levels* levels) except -1 nogil


cdef inline bint is_regularized(const Scan* scan) noexcept nogil:
    return scan.fit.regularized != NULL and scan.fit.regularized[scan.feature]


cdef inline Py_ssize_t size_of(const Levels* levels, Py_ssize_t k) noexcept nogil:
    return levels.starts[k + 1] - levels.starts[k]


cdef inline double* scored_sums(const Levels* levels, Py_ssize_t k) noexcept nogil:
    return levels.sums + k * levels.width + levels.scan.shrunk
