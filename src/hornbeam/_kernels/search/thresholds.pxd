from libc.stdint cimport uint32_t

from hornbeam._kernels.presort.lists cimport SortedList
from hornbeam._kernels.search.candidates cimport Scan
from hornbeam._kernels.search.walk cimport Sweep
from hornbeam._kernels.state cimport SplitRecord

# Offers the cuts of one sweep, whose table is filled.
ctypedef int (*SweepSearch)(Scan* scan, Sweep* sweep) except -1 nogil


cdef int sweep_runs(Scan* scan, SweepSearch search) except -1 nogil
cdef int sweep_entries(
    Scan* scan, SweepSearch search, const uint32_t* entries, Py_ssize_t n, Py_ssize_t n_cuts,
    bint ascending, double max_mass, Py_ssize_t n_before,
) except -1 nogil
cdef int search_sweep(Scan* scan, Sweep* sweep) except -1 nogil
cdef int offer_is_missing(Scan* scan) except -1 nogil
cdef bint has_cut(
    const Scan* scan, const Sweep* sweep, Py_ssize_t first, Py_ssize_t last
) noexcept nogil
cdef int scan_thresholds(Scan* scan) except -1 nogil
cdef int offer_threshold(Scan* scan, Py_ssize_t n_below, bint missing_left) except -1 nogil
cdef int describe_threshold(Scan* scan, const SortedList* whole, SplitRecord* split) except -1 nogil
