from hornbeam._kernels.common.memory cimport Buffer
from hornbeam._kernels.common.workspace cimport Workspace
from hornbeam._kernels.grow.builder cimport Builder
from hornbeam._kernels.state cimport Fit, OpenNode


cdef class ForkedBuilder(Builder):
    cdef Buffer storage  # Its rows, and then its lists.

    cdef int copy(self, const Fit* fit, const OpenNode* node, Workspace* workspace) except -1 nogil
    cdef void drop_root(self) noexcept
    cdef int thin_out(self, double share, Workspace* workspace) except -1 nogil
