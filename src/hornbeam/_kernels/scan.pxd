from hornbeam._kernels.criteria cimport Scan
from hornbeam._kernels.structs cimport Segment


cdef int scan_thresholds(Scan* scan, const Segment* segment) except -1 nogil
cdef int scan_from_both_ends(Scan* scan, const Segment* segment) except -1 nogil
cdef int try_threshold(
    Scan* scan, const Segment* segment, Py_ssize_t n_below, bint missing_left
) except -1 nogil
