from libc.stdint cimport int32_t, uint8_t, uint32_t

from hornbeam._kernels.common.workspace cimport Workspace
from hornbeam._kernels.screen.tallies cimport rows_between, sum_between
from hornbeam._kernels.search.candidates cimport Scan
from hornbeam._kernels.state cimport Fit, OpenNode


cdef const uint8_t* bytes_of(
    const Fit* fit, const OpenNode* node, int32_t feature, uint8_t* room, Workspace* workspace
) noexcept nogil
cdef const uint8_t* buckets_of_rows(Scan* scan) except NULL nogil
cdef int sort_buckets(Scan* scan, const uint8_t* wanted, Py_ssize_t n_wanted) except -1 nogil
cdef const uint32_t* sorted_bucket(Scan* scan, uint8_t bucket) except NULL nogil
cdef int list_all_rows(Scan* scan) except -1 nogil
cdef double least_idle_value(Scan* scan, double low, double high) except? -1 nogil


cdef inline Py_ssize_t rows_in(const Scan* scan, Py_ssize_t a, Py_ssize_t b) noexcept nogil:
    """Return the number of rows in buckets `a:b`."""
    return rows_between(scan.totals, scan.buckets.first_slot + a, scan.buckets.first_slot + b)


cdef inline Py_ssize_t sum_buckets(
    const Scan* scan, Py_ssize_t a, Py_ssize_t b, double* sums
) noexcept nogil:
    """Write their sums, and return that number."""
    return sum_between(scan.totals, scan.buckets.first_slot + a, scan.buckets.first_slot + b, sums)


cdef inline Py_ssize_t bucket_at(const Scan* scan, Py_ssize_t n_before) noexcept nogil:
    """Return the bucket of the row that has so many before it."""
    cdef Py_ssize_t half, first = 0, n = scan.buckets.n_buckets
    while n > 1:
        half = n // 2
        first += half if rows_in(scan, 0, first + half) <= n_before else 0
        n -= half
    return first
