from libc.stdint cimport uint32_t

from hornbeam._kernels.common.workspace cimport Workspace
from hornbeam._kernels.presort.lists cimport SortedList
from hornbeam._kernels.state cimport Fit, OpenNode


cdef Py_ssize_t partition_rows(
    const Fit* fit, const OpenNode* node, Workspace* workspace
) except -1 nogil
cdef int partition_lists(const Fit* fit, OpenNode* node, Workspace* workspace) except -1 nogil
cdef int keep_left_entries(
    const Fit* fit, OpenNode* node, Py_ssize_t n_rows, const SortedList* lists, uint32_t* storage,
    Workspace* workspace,
) except -1 nogil
cdef int drop_staying_rows(const Fit* fit, OpenNode* node, Workspace* workspace) except -1 nogil
cdef void drop_constant_features(const Fit* fit, OpenNode* node, Py_ssize_t n_lists) noexcept nogil
cdef int sort_node(const Fit* fit, OpenNode* node, Workspace* workspace) except -1 nogil
