from hornbeam._kernels.common.workspace cimport Workspace
from hornbeam._kernels.search.splitter cimport Splitter


cdef double screen_features(Splitter* splitter, Workspace* workspace) except -1 nogil
