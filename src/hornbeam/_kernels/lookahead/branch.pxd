from hornbeam._kernels.grow.builder cimport Builder
from hornbeam._kernels.state cimport Fit, NodeRecord, OpenNode, SplitRecord


cdef class Branch:
    cdef Builder builder
    cdef OpenNode* node  # Until it is split, or handed to a frontier.
    cdef readonly Py_ssize_t n_rows, n_features, n_cells, depth
    cdef readonly double risk
    cdef readonly bint can_split

    cdef OpenNode* open_node(self) except NULL


cdef Branch branch_of(Builder builder, OpenNode** owner)
cdef object candidate_of(const SplitRecord* split)
cdef SplitRecord split_of(candidate) except *
cdef double toll_of(const Fit* fit, const NodeRecord* record) noexcept nogil
