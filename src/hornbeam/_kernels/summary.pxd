from hornbeam._kernels.structs cimport Fit, Node, Worker


cdef Node* new_node(
    const Fit* fit, Worker* worker, Py_ssize_t start, Py_ssize_t n_rows, Py_ssize_t n_segments
) except NULL nogil
cdef void free_node(Node* node) noexcept nogil
cdef int summarise(const Fit* fit, Node* node, Worker* worker) except -1 nogil
cdef Py_ssize_t cheapest_class(
    const Fit* fit, const double* totals, Py_ssize_t n_classes
) noexcept nogil
cdef Py_ssize_t constrained_class(const Fit* fit, double second, double* shares) noexcept nogil
