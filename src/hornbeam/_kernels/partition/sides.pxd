from libc.math cimport fabs
from libc.stdint cimport uint8_t

from hornbeam._kernels.common.routing cimport LEFT, RIGHT, STAY
from hornbeam._kernels.common.tolerances cimport SUM_SHARE
from hornbeam._kernels.common.workspace cimport Workspace
from hornbeam._kernels.state cimport Fit, OpenNode


cdef bint mark_by_primary(
    const Fit* fit, const OpenNode* node, uint8_t if_missing, Workspace* workspace
) noexcept nogil
cdef Py_ssize_t mark_the_rest(const Fit* fit, OpenNode* node, uint8_t last_resort) noexcept nogil


cdef inline uint8_t heavier(double left, double right) noexcept nogil:
    """Return the side of more weight, or STAY on a tie."""
    if fabs(left - right) <= SUM_SHARE * (left + right):
        return STAY
    return LEFT if left > right else RIGHT
