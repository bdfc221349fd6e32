from libc.stdint cimport int64_t

from hornbeam._kernels.common.memory cimport Buffer
from hornbeam._kernels.common.workspace cimport Workspace
from hornbeam._kernels.grow.builder cimport Builder
from hornbeam._kernels.state cimport OpenNode


cdef struct Queue:
    # A binary heap of `n` splits: none goes before its parent. All zeros is an empty one.
    Buffer heap
    Py_ssize_t n


cdef class Frontier:
    cdef Builder builder
    cdef Buffer stack  # Nodes that are yet to be searched, and while one is split, that one.
    cdef Py_ssize_t n_stacked
    cdef Queue queue   # For best-first growth, the nodes that have been searched.
    cdef int64_t n_opened
    cdef readonly Py_ssize_t n_rows_done

    cdef int adopt(self, OpenNode** owner) except -1 nogil
    cdef Py_ssize_t advance(self, Workspace* workspace, Py_ssize_t budget) except -1 nogil
    cdef int make_room(self) except -1 nogil
    cdef void put(self, OpenNode* node) noexcept nogil
    cdef OpenNode* take(self) noexcept nogil
    cdef Py_ssize_t search_top(self, Workspace* workspace) except -1 nogil
    cdef Py_ssize_t split_best(self, Workspace* workspace) except -1 nogil
    cdef void close_top(self) noexcept nogil
    cdef int split_top(self, Workspace* workspace) except -1 nogil
