from hornbeam._kernels.common.memory cimport Buffer
from hornbeam._kernels.common.workspace cimport Workspace
from hornbeam._kernels.grow.builder cimport Builder
from hornbeam._kernels.state cimport Fit, OpenNode


cdef class ForkedBuilder(Builder):
    cdef Buffer storage  # Its rows, and then its lists.
    cdef Buffer boosts   # Of the rows of a node that is being sampled.

    cdef int copy(
        self, const Fit* fit, const OpenNode* node, Workspace* workspace, bint adds_weights=*
    ) except -1 nogil
    cdef void drop_root(self) noexcept
    cdef int sample(
        self, const Fit* fit, const OpenNode* node, double share, Workspace* workspace
    ) except -1 nogil
    cdef int thin_out(
        self, double share, const double* boosts, Workspace* workspace
    ) except -1 nogil
