from libc.stdint cimport int8_t, int64_t, uint8_t, uint32_t, uintptr_t

from hornbeam._kernels.common.workspace cimport Workspaces
from hornbeam._kernels.presort.table cimport BoundMatrix
from hornbeam._kernels.state cimport Fit, NodeRecord, OpenNode


cdef class Builder:
    cdef Fit fit
    cdef Workspaces workspaces
    cdef NodeRecord* root
    cdef OpenNode* open_root    # Until a frontier takes it.
    cdef Py_ssize_t n_splits_left
    cdef readonly bint best_first
    cdef readonly double alpha
    # The owners of all that `fit` points at.
    cdef BoundMatrix matrix
    cdef object ordering  # The buckets or the presort, once it has either.
    cdef int64_t[::1] row_storage
    cdef uint32_t[::1] list_storage
    cdef const int64_t[::1] class_start
    cdef const double[::1] class_scale, class_factor, costs
    cdef const double[:, ::1] loss
    cdef const int8_t[::1] monotonic
    cdef const uint8_t[::1] regularized
    cdef double[:, ::1] profile


cdef uintptr_t lay_out_rows(Fit* fit, size_t n, bint has_weight, uintptr_t address) noexcept nogil
