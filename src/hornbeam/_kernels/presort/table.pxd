from libc.stdint cimport uint8_t, uint32_t

from hornbeam._kernels.presort.lists cimport SortedFeature, SortedList


cdef class Presort:
    cdef readonly Py_ssize_t n_rows, n_features, n_cells
    cdef object matrix
    cdef uint32_t[::1] entries
    cdef SortedFeature* features
    cdef SortedList* lists
    cdef uint8_t* lossy  # Per feature: whether its keys round some value.
    cdef int row_bits
    cdef bint sparse
