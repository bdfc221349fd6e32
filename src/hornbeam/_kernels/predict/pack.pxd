from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t

from hornbeam._kernels.common.routing cimport Rule


cdef struct Fork:
    # One per node. Every way from a leaf leads back to it, as does the way of a row that stays.
    double threshold  # NaN for a split by levels.
    uint32_t slot     # Place of its feature among those that the tree reads.
    uint32_t ways[3]  # Left, right, and undirected.


cdef struct SideTable:
    # What a split by levels says of each code below `size`. The entry at `size` is STAY.
    const uint8_t* sides
    uint64_t size  # 0 for any other split, and where the codes are too sparse for a table.


cdef struct PackedRule:
    # A primary or surrogate split, for the rows that a fork cannot direct.
    Rule rule
    SideTable table
    int32_t slot


cdef struct Step:
    # One per node, followed by that of its larger child. A row goes there if its value times
    # `sign` is below `bound`, and to the step `smaller` if it is above; any other asks the fork.
    double sign, bound
    uint32_t slot, node, smaller  # At a leaf, `bound` is NaN and `smaller` is 0.
    uint32_t run  # So many steps from here compare one value with falling bounds; 1 if few do.


cdef struct Routes:
    # A whole tree. Every index in it has been checked.
    const Fork* forks
    Py_ssize_t n_nodes, depth, n_slots
    double mean_depth  # Of the training rows.
    const int32_t* features  # Of each slot.
    # Rows go on alone from `joint_depth`. The steps are NULL if no path is longer than that.
    Py_ssize_t joint_depth
    const Step* steps
    const uint32_t* step_of  # Each node.
    # NULL unless the tree has levels or surrogates. An undirected row then stays at its fork
    # until the rules have been asked.
    const SideTable* tables  # Of each node's primary split.
    const PackedRule* rules
    const int64_t* rule_start
    const uint32_t* last_resort


cpdef enum:
    LANES = 16
    MAX_JOINT_STEPS = 64


cdef class PackedTree:
    cdef Routes routes
    cdef Py_ssize_t n_features
    cdef list owners

    cdef void* own(self, size_t n_items, size_t item_size) except NULL
    cdef Fork* pack_forks(self, tree, rows, const int32_t[::1] slots) except NULL
    cdef int plan_walks(self, const int64_t[::1] inner, const int64_t[::1] n_rows) except -1
    cdef int pack_steps(self, const int64_t[::1] n_rows, const int64_t[::1] stops) except -1
    cdef int pack_rules(self, tree, asked, const int32_t[::1] slots, Fork* forks) except -1
