from hornbeam._kernels.common.workspace cimport Workspace
from hornbeam._kernels.state cimport Fit, OpenNode, Position


cdef OpenNode* new_node(
    const Fit* fit, Workspace* workspace, Py_ssize_t start, Py_ssize_t n_rows, Py_ssize_t n_lists,
    Position position,
) except NULL nogil
cdef void free_node(OpenNode* node) noexcept nogil
cdef int summarize_node(const Fit* fit, OpenNode* node, Workspace* workspace) except -1 nogil
cdef int split_node(const Fit* fit, OpenNode* node, Workspace* workspace) except -1 nogil


cdef inline bint may_pay(const Fit* fit, const OpenNode* node) noexcept nogil:
    """Whether a node is heavy enough to split, and has risk enough to pay for a leaf."""
    return (
        node.record.weight >= max(2 * fit.stopping.min_weight, fit.stopping.min_split_weight)
        and (fit.stopping.alpha <= 0 or node.position.allowance > fit.stopping.alpha)
    )
