from libc.stdint cimport int32_t

from hornbeam._kernels.criteria cimport Scan
from hornbeam._kernels.structs cimport Tally


cdef bint has_preview(const Tally* tally, Py_ssize_t n_drawn) noexcept nogil
cdef double preview(
    const Scan* scan, const int32_t* drawn, Py_ssize_t n_drawn, double* ceilings
) except? -1 nogil
