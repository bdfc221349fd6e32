from hornbeam._kernels.structs cimport Fit, Node, Tally, Worker


cdef int choose_split(const Fit* fit, Node* node, Worker* worker) except -1 nogil
cdef int find_surrogates(const Fit* fit, Node* node, Worker* worker, Tally* sides) except -1 nogil
