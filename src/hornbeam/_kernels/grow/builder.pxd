from libc.stdint cimport int8_t, int64_t, uint8_t, uint32_t

from hornbeam._kernels.common.workspace cimport Workspace
from hornbeam._kernels.presort.table cimport Presort
from hornbeam._kernels.state cimport Fit, NodeRecord, OpenNode


cdef class Builder:
    cdef Fit fit
    cdef Workspace* workspaces  # One for each of the pool's threads.
    cdef Py_ssize_t n_threads
    cdef NodeRecord* root
    cdef OpenNode* open_root    # Until a frontier takes it.
    cdef Py_ssize_t n_splits_left
    cdef readonly bint best_first
    cdef readonly double alpha
    # The owners of all that `fit` points at.
    cdef Presort presort
    cdef object pool
    cdef int64_t[::1] row_storage
    cdef uint32_t[::1] list_storage
    cdef const int64_t[::1] class_start
    cdef const double[::1] class_scale, class_factor, costs
    cdef const double[:, ::1] loss
    cdef const int8_t[::1] monotonic
    cdef const uint8_t[::1] regularized, may_lack
    cdef double[:, ::1] profile
