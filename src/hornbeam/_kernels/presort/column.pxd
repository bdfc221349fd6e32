from libc.stdint cimport uint32_t, uint64_t

from hornbeam._kernels.presort.lists cimport KnownValues, SortedFeature, SortedList
from hornbeam._kernels.presort.source cimport StoredLine


cdef struct CommonValue:
    # A value that fills about this share of a column, or NaN.
    double value, share


cdef CommonValue common_value(const StoredLine* source, Py_ssize_t n_rows) noexcept nogil
cdef bint write_keys(
    const SortedFeature* feature, const uint32_t* ids, const KnownValues* known, Py_ssize_t start,
    Py_ssize_t stop, uint32_t* keys,
) noexcept nogil
cdef int sort_column(
    SortedFeature* feature, const uint32_t* ids, SortedList* sorted_list, bint lossy, int row_bits,
    uint64_t* items,
) except -1 nogil
