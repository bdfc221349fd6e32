from hornbeam._kernels.search.candidates cimport Scan
from hornbeam._kernels.search.thresholds cimport SweepSearch


cdef struct BucketRange:
    # Buckets `a:b`, with the sums and the numbers of the rows before each end. Its cuts are those
    # after each of its rows. If it is empty, it stands for the cut at that boundary.
    Py_ssize_t a, b
    double* first
    double* last
    Py_ssize_t n_first, n_last


# Bounds the cuts of a range. It may overwrite the magnitudes in the two sums.
ctypedef double (*RangeBound)(const Scan* scan, const BucketRange* buckets) noexcept nogil


cdef int search_buckets(Scan* scan, SweepSearch search, RangeBound bound) except -1 nogil
cdef int scan_buckets(Scan* scan) except -1 nogil
