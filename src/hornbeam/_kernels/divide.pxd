from libc.stdint cimport uint32_t

from hornbeam._kernels.structs cimport Fit, Node, Segment, Worker


cdef int divide(const Fit* fit, Node* node, Worker* worker) except -1 nogil
cdef int keep_rows(
    const Fit* fit, Node* node, Worker* worker, const Segment* segments, uint32_t* storage
) except -1 nogil
cdef void drop_constant_features(const Fit* fit, Node* node, Py_ssize_t n_segments) noexcept nogil
