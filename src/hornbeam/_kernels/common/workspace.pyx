"""What ties a kernel to Python's threads: sharing a large step, and hearing Ctrl-C."""

from cpython.exc cimport PyErr_CheckSignals
from libc.stdlib cimport free
from libc.string cimport memset

from hornbeam._kernels.common.memory cimport allocate, release


cdef class Workspaces:
    """A workspace for each of a pool's threads. The first may share its steps with the others."""

    def __cinit__(self, pool):
        cdef Py_ssize_t i, n = max(<Py_ssize_t>pool.size, 1)
        self.first = <Workspace*>memset(allocate(n * sizeof(Workspace)), 0, n * sizeof(Workspace))
        for i in range(n):
            self.first[i].pool = <void*>pool
        self.pool, self.n, self.first.n_helpers = pool, n, n - 1

    def __dealloc__(self):
        cdef Py_ssize_t i
        cdef size_t k
        for i in range(self.n):
            for k in range(sizeof(Scratch) // sizeof(Buffer)):
                free((<Buffer*>&self.first[i].scratch)[k].data)
            release(&self.first[i].arena)
        free(self.first)


cdef class SharedStep:
    """A task in parts, as the pool calls it. It lives no longer than the job on the stack."""

    cdef Task task
    cdef void* job
    cdef Workspace* workspaces

    def __call__(self, Py_ssize_t thread, Py_ssize_t part):
        if self.job == NULL or not 0 <= min(thread, part) <= thread <= self.workspaces.n_helpers:
            raise RuntimeError("This step is over, or has no such thread.")
        with nogil:
            self.task(self.job, self.workspaces + thread, part, self.workspaces.n_helpers + 1)


cdef int run_on_pool(Workspace* workspace, Task task, void* job) except -1 with gil:
    """Run one part of a task for each thread, and wait for all."""
    cdef SharedStep step = SharedStep.__new__(SharedStep)
    step.task, step.job, step.workspaces = task, job, workspace
    try:
        (<object>workspace.pool).map(step, range(workspace.n_helpers + 1))
    finally:
        step.job = NULL
    return 0


cdef int share(Workspace* workspace, Task task, void* job, Py_ssize_t n_cells) except -1 nogil:
    """Run all parts of a task, on several threads if some are idle and the job is large."""
    if not workspace.n_helpers or n_cells < MIN_SHARED_CELLS:
        return task(job, workspace, 0, 1)
    return run_on_pool(workspace, task, job)


cdef int poll(Workspace* workspace) except -1 nogil:
    """Raise if Ctrl-C was pressed, or another thread has failed."""
    workspace.n_steps = 0
    with gil:
        PyErr_CheckSignals()
        (<object>workspace.pool).check()
    return 0
