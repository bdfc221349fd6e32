from hornbeam._kernels.structs cimport Worker

ctypedef int (*Task)(void* job, Worker* worker, Py_ssize_t part, Py_ssize_t n_parts) except -1 nogil


cdef class Workspace:
    cdef Worker worker
    cdef object check


cdef int share(Worker* worker, Task task, void* job, Py_ssize_t n_cells) except -1 nogil
