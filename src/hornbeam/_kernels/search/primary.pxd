from hornbeam._kernels.common.workspace cimport Workspace
from hornbeam._kernels.state cimport Fit, OpenNode, SplitRecord


cdef int screen_node(const Fit* fit, OpenNode* node, Workspace* workspace) except -1 nogil
cdef int impose_split(
    const Fit* fit, OpenNode* node, const SplitRecord* given, Workspace* workspace
) except -1 nogil
cdef int choose_split(const Fit* fit, OpenNode* node, Workspace* workspace) except -1 nogil
