from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t

from hornbeam._kernels.common.routing cimport Rule


cdef struct Fork:
    # One per node. Every way from a leaf leads back to it, as does the way of a row that stays.
    double threshold  # NaN for a split by levels.
    uint32_t slot     # Place of its feature among those that the tree reads.
    uint32_t ways[3]  # Left, right, and undirected.


cdef struct PackedRule:
    # A primary or surrogate split, for the rows that a fork's threshold cannot direct.
    Rule rule
    const uint8_t* sides  # What the rule says of each code below `n_sides`, if that is few.
    int32_t n_sides, slot


cdef struct Routes:
    # A whole tree. Every index in it has been checked.
    const Fork* forks
    Py_ssize_t n_nodes, depth, n_slots
    const int32_t* features  # Of each slot.
    # NULL unless the tree has levels or surrogates. An undirected row then stays at its fork
    # until the rules have been asked.
    const PackedRule* rules
    const int64_t* rule_start
    const uint32_t* last_resort


cdef class PackedTree:
    cdef Routes routes
    cdef Py_ssize_t n_features
    cdef list owners

    cdef void* own(self, size_t n_items, size_t item_size) except NULL
    cdef Fork* pack_forks(self, tree, const int32_t[::1] slots) except NULL
    cdef int pack_rules(self, tree, asked, const int32_t[::1] slots, Fork* forks) except -1
