from libc.stdint cimport uint8_t, uint32_t

from hornbeam._kernels.structs cimport Feature, Segment


cdef class Presort:
    cdef readonly Py_ssize_t n_rows, n_features, n_cells
    cdef object matrix, storage
    cdef Feature* features
    cdef Segment* segments
    cdef uint8_t* lossy
    cdef uint32_t* entries
    cdef int row_bits
    cdef bint sparse
