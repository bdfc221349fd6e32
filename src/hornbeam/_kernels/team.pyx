"""Hand the columns of a large node to Python's threads."""

from libc.stdlib cimport free

from hornbeam._kernels.memory cimport release
from hornbeam._kernels.structs cimport N_SCRATCH

cdef enum:
    MIN_SHARED_CELLS = 300000  # Waking the threads then costs a fraction of the work.


cdef class Workspace:
    """The scratch of one thread, and the nodes that it has finished."""

    def __cinit__(self, check):
        self.check, self.worker.check = check, <void*>check

    def __dealloc__(self):
        for i in range(<int>N_SCRATCH):
            free(self.worker.scratch[i].data)
        free(self.worker.x_log_x)
        release(&self.worker.arena)


cdef class Step:
    cdef Task task
    cdef void* job

    def __call__(self, Workspace workspace not None, Py_ssize_t part, Py_ssize_t n_parts):
        if self.job == NULL:
            raise RuntimeError("This step is over.")
        with nogil:
            self.task(self.job, &workspace.worker, part, n_parts)


cdef int run_on_team(object team, Task task, void* job) except -1:
    cdef Step step = Step.__new__(Step)
    step.task, step.job = task, job
    try:
        team.share(step)
    finally:
        step.job = NULL
    return 0


cdef int share(Worker* worker, Task task, void* job, Py_ssize_t n_cells) except -1 nogil:
    """Run all parts of a task, on the worker's team if it has one and the job is large."""
    if worker.team == NULL or n_cells < MIN_SHARED_CELLS:
        return task(job, worker, 0, 1)
    return call_team(worker.team, task, job)


cdef int call_team(void* team, Task task, void* job) except -1 with gil:
    return run_on_team(<object>team, task, job)
