from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t


cdef struct Fork:
    # One per node. Every way from a leaf leads back to it, as does the way of a row that stays.
    double threshold  # NaN for a split by levels.
    uint32_t slot     # Place of its feature among those that the tree reads.
    uint32_t ways[3]  # Left, right, and undirected.


cdef struct Rule:
    # A primary or surrogate split, for the rows that a fork's threshold cannot direct.
    double threshold
    const int32_t* levels
    const uint8_t* sides  # The side of each code below `n_sides`, where that table is small.
    int32_t n_levels, n_sides, slot
    bint reverse


cdef struct Routes:
    const Fork* forks
    Py_ssize_t n_nodes, depth, n_slots
    const int32_t* features  # Of each slot.
    # NULL unless the tree has levels or surrogates. An undirected row then stays at its fork
    # until the rules have been asked.
    const Rule* rules
    const int64_t* rule_start
    const uint32_t* last_resort


cdef class PackedTree:
    cdef Routes routes
    cdef Py_ssize_t n_features
    cdef list arrays

    cdef void* keep(self, array) except? NULL
    cdef Fork* pack_forks(self, tree, const int32_t[::1] slots) except NULL
    cdef int pack_rules(self, tree, asked, const int32_t[::1] slots, Fork* forks) except -1
