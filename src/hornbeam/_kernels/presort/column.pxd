from libc.stdint cimport uint32_t, uint64_t

from hornbeam._kernels.presort.lists cimport SortedFeature, SortedList
from hornbeam._kernels.presort.source cimport StoredLine


cdef double common_value(const StoredLine* source, Py_ssize_t n_rows) noexcept nogil
cdef bint write_keys(
    const SortedFeature* feature, Py_ssize_t start, Py_ssize_t stop, uint32_t* keys
) noexcept nogil
cdef int sort_column(
    SortedFeature* feature, SortedList* sorted_list, bint lossy, int row_bits, uint64_t* items
) except -1 nogil
