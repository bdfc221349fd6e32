from libc.stdint cimport int32_t
from libc.stdlib cimport free

from hornbeam._kernels.common.workspace cimport Workspace
from hornbeam._kernels.criteria.statistics cimport NodeStats
from hornbeam._kernels.state cimport Fit, OpenNode, Totals


cdef class RootTotals:
    cdef Totals* totals
    cdef object buckets  # Those that they are of, once there are any.

    cdef int keep(self, const Fit* fit, const OpenNode* root, buckets) except -1


cdef int total_by_difference(
    const Fit* fit, OpenNode* root, const Totals* whole, Py_ssize_t n_left_out, Workspace* workspace
) except -1 nogil
cdef int total_afresh(
    const Fit* fit, OpenNode* node, const int32_t* drawn, Py_ssize_t n_drawn, Workspace* workspace
) except -1 nogil
cdef int hand_totals_down(const Fit* fit, OpenNode* node, Workspace* workspace) except -1 nogil
cdef Totals* total_directions(
    const Fit* fit, const OpenNode* node, const NodeStats* directions, Workspace* workspace
) except NULL nogil


cdef inline void drop_totals(OpenNode* node) noexcept nogil:
    """Free a node's totals, if it has any."""
    free(node.totals)
    node.totals = NULL
