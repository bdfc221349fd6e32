from libc.stdint cimport int32_t

from hornbeam._kernels.common.memory cimport Arena, Buffer


cpdef enum:
    MIN_SHARED_CELLS = 300000  # Waking the threads then costs a fraction of the work.

cdef enum:
    N_GROUPINGS = 6  # Those of R's five best features, and one more to try.


cdef struct Scratch:
    # Buffers of one meaning each, and nothing else. The module named beside each alone fills it.
    Buffer sort_keys, sort_order, sort_items                    # radix
    Buffer column_items                                         # table
    Buffer channel_of_class, x_log_x, entropy_terms             # classes
    Buffer links, sequence, steps, fenwick, checkpoints, group_of_rank  # medians
    Buffer moved, kept_sides                                    # partition
    Buffer drawn, cuts, leaders, is_idle, idle_map              # splitter
    Buffer side_sums, active_entries, idle_entries, whole_list, is_unlisted  # scan
    Buffer block_sums, mirrored                                 # thresholds
    Buffer upper_bounds, reached                                # screening
    Buffer part_tallies, direction_totals                       # totals
    Buffer boundary_sums                                        # bucket_cuts
    Buffer groupings[N_GROUPINGS]                               # bucket_rows
    Buffer bucket_items
    Buffer found_rows                                           # whoever calls `find_bytes`
    Buffer level_starts, level_sums, level_keys, level_sides, signs   # level_sums
    Buffer level_buckets, level_noise, level_doubts
    Buffer level_of_rank, weight_to_half, lined_up              # orderings
    Buffer group_sums                                           # subsets
    Buffer ascending, missing_first, lefts, rights, stand_ins, stand_in_costs  # median_cuts
    Buffer directions, block_bounds                             # surrogates


cdef struct Workspace:
    # What one thread owns while it works on a tree. A builder has one per thread, side by side.
    Scratch scratch
    Arena arena           # The records of the nodes that this thread has opened.
    Py_ssize_t n_logs     # How many whole numbers `scratch.x_log_x` covers.
    void* pool            # The Python pool of threads.
    int32_t n_helpers     # Idle threads that may share a large step; only the first's is ever set.
    Py_ssize_t n_steps    # Work done since the last check for Ctrl-C.


cdef class Workspaces:
    cdef Workspace* first
    cdef Py_ssize_t n
    cdef object pool


ctypedef int (*Task)(void* job, Workspace* own, Py_ssize_t part, Py_ssize_t n_parts) except -1 nogil

cdef int share(Workspace* workspace, Task task, void* job, Py_ssize_t n_cells) except -1 nogil
cdef int poll(Workspace* workspace) except -1 nogil


cdef enum:
    STEPS_BETWEEN_POLLS = 4000000  # A few hundredths of a second.


cdef inline int spend(Workspace* workspace, Py_ssize_t n_steps) except -1 nogil:
    """Count steps of a few nanoseconds each, and every so often raise if the fit is given up."""
    workspace.n_steps += n_steps
    return poll(workspace) if workspace.n_steps > STEPS_BETWEEN_POLLS else 0
