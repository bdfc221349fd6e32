from libc.stdint cimport int32_t

from hornbeam._kernels.predict.pack cimport PackedTree
from hornbeam._kernels.presort.source cimport StoredLine


cdef class BoundRows:
    cdef PackedTree tree
    cdef object matrix
    cdef StoredLine* sources  # One per slot, or the rows of a sparse matrix.
    cdef int32_t* slot_of  # Per feature of a sparse matrix; one past the last if it is not read.
    cdef Py_ssize_t n_rows

    cdef void convert(
        self, Py_ssize_t start, Py_ssize_t n, double* cells, Py_ssize_t slot_step
    ) noexcept nogil
    cdef void scatter(
        self, Py_ssize_t start, Py_ssize_t n, double* cells, Py_ssize_t row_step,
        Py_ssize_t slot_step, bint erase,
    ) noexcept nogil
