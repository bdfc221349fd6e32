from libc.stdint cimport int32_t

from hornbeam._kernels.criteria cimport Scan


cdef enum:
    MAX_PREVIEWED_ROWS = 256


cdef double preview(
    const Scan* scan, const int32_t* drawn, Py_ssize_t n_drawn, double* ceilings
) noexcept nogil
