from libc.stdint cimport uint32_t, uint64_t

from hornbeam._kernels.source cimport Source
from hornbeam._kernels.structs cimport Feature, Segment


cdef double common_value(const Source* source, Py_ssize_t n_rows) noexcept nogil
cdef bint write_keys(
    const Feature* feature, Py_ssize_t start, Py_ssize_t stop, uint32_t* keys
) noexcept nogil
cdef void sort_column(
    Feature* feature, Segment* segment, bint lossy, int row_bits, uint64_t* scratch
) noexcept nogil
