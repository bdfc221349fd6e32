from libc.stdint cimport int64_t

from hornbeam._kernels.criteria cimport Scan
from hornbeam._kernels.structs cimport Segment


cdef int scan_medians(
    Scan* scan, const Segment* segment, Py_ssize_t only_order, int64_t first_order
) except -1 nogil
