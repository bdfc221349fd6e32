from hornbeam._kernels.presort cimport Presort
from hornbeam._kernels.structs cimport Fit, Record


cdef class Growth:
    cdef Fit fit
    cdef Record* root
    cdef Presort presort
    cdef list arrays
    cdef readonly list workspaces
    cdef Py_ssize_t n_splits_left
    cdef bint best_first

    cdef void* hold(self, array, Py_ssize_t n_bytes) except? NULL
    cdef int bind_targets(self, targets) except -1
    cdef int bind_settings(self, settings, may_lack) except -1
    cdef int allocate_rows(self, bint has_weight) except -1
    cdef int copy_rows(self, y, weight) except -1
