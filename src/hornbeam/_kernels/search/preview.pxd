from libc.stdint cimport int32_t

from hornbeam._kernels.criteria.statistics cimport NodeStats
from hornbeam._kernels.search.candidates cimport Scan


cdef bint has_preview(const NodeStats* stats) noexcept nogil
cdef double preview(
    const Scan* scan, const int32_t* drawn, Py_ssize_t n_drawn, double* upper_bounds
) noexcept nogil
