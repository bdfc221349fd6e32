from libc.stdint cimport uint8_t

from hornbeam._kernels.common.workspace cimport Workspace
from hornbeam._kernels.state cimport Fit, OpenNode


cdef uint8_t find_surrogates(
    const Fit* fit, OpenNode* node, Workspace* workspace, bint wanted
) except 255 nogil
