from libc.stdint cimport int64_t

from hornbeam._kernels.presort.lists cimport SortedList
from hornbeam._kernels.search.candidates cimport Scan


cdef int scan_medians(
    Scan* scan, const SortedList* own, Py_ssize_t only_order, int64_t first_order
) except -1 nogil
