"""Pack a tree for prediction, checking every index that a walk will follow."""

import numpy as np

from libc.string cimport memset

from hornbeam._kernels.arrays cimport address
from hornbeam._kernels.shape cimport check_links
from hornbeam._kernels.structs cimport COMPETITOR, PRIMARY, STAY, SURROGATE


cdef inline int32_t table_size(const int32_t* levels, Py_ssize_t n_levels) noexcept:
    cdef int32_t size = (levels[n_levels - 1] >> 1) + 1 if n_levels else 0
    return size if 0 < size <= 128 + 16 * n_levels else 0


cdef class PackedTree:
    """Copies of all that a walk reads, so that later edits to the tree cannot reach it."""

    def __cinit__(self, tree):
        splits = tree.splits
        check_links(tree.children_left, tree.children_right)
        self.routes.n_nodes, self.n_features = len(tree.children_left), tree.n_features
        self.arrays = []
        asked = np.flatnonzero(
            splits.role != COMPETITOR if tree.use_surrogates else splits.role == PRIMARY
        )
        features, primary = splits.feature[asked], splits.role[asked] == PRIMARY
        if not (
            np.array_equal(splits.node[asked][primary], np.flatnonzero(tree.children_left != -1))
            and tree.missing_route.shape == (self.routes.n_nodes,)
            and tree.missing_route.max() <= STAY
            and 0 <= features.min(initial=0) <= features.max(initial=0) < self.n_features < 2**31
        ):
            raise ValueError("The tree is corrupt: its splits do not match its nodes or features.")
        is_read = np.bincount(features) > 0
        slots = (np.cumsum(is_read, dtype=np.int32) - 1)[features]
        self.routes.features = <int32_t*>self.keep(np.flatnonzero(is_read).astype(np.int32))
        self.routes.n_slots = np.count_nonzero(is_read)
        cdef Fork* forks = self.pack_forks(tree, slots[primary])
        if not primary.all() or np.isnan(splits.threshold[asked]).any():
            self.pack_rules(tree, asked, slots, forks)

    cdef void* keep(self, array) except? NULL:
        self.arrays.append(array)
        return address(array, array.nbytes)

    cdef Fork* pack_forks(self, tree, const int32_t[::1] slots) except NULL:
        cdef const int64_t[::1] right = tree.children_right
        cdef const uint8_t[::1] route = tree.missing_route
        cdef const double[::1] thresholds = tree.splits.threshold[tree.splits.role == PRIMARY]
        cdef Py_ssize_t node, split = 0, n_nodes = self.routes.n_nodes
        cdef Fork* forks = <Fork*>self.keep(np.empty(n_nodes * sizeof(Fork) // 8, np.int64))
        cdef int32_t[::1] depth = np.zeros(n_nodes, np.int32)
        cdef Fork* fork
        for node in range(n_nodes):
            fork = forks + node
            fork.threshold, fork.slot = 0, 0
            fork.ways[0] = fork.ways[1] = fork.ways[2] = node
            if right[node] != -1:
                fork.threshold, fork.slot = thresholds[split], slots[split]
                fork.ways[0], fork.ways[1] = node + 1, right[node]
                fork.ways[2] = fork.ways[route[node]]
                depth[node + 1] = depth[right[node]] = depth[node] + 1
                split += 1
            self.routes.depth = max(self.routes.depth, depth[node])
        self.routes.forks = forks
        return forks

    cdef int pack_rules(self, tree, asked, const int32_t[::1] slots, Fork* forks) except -1:
        splits = tree.splits
        codes = (2 * splits.level_code.astype(np.int32) + ~splits.level_left).astype(np.int32)
        cdef const int32_t* levels = <int32_t*>self.keep(codes)
        cdef const int64_t[::1] starts = splits.level_start[asked]
        cdef const int64_t[::1] stops = splits.level_start[asked + 1]
        cdef const double[::1] thresholds = splits.threshold[asked]
        cdef const uint8_t[::1] reverse = (
            splits.reverse[asked] & (splits.role[asked] == SURROGATE)
        ).view(np.uint8)
        cdef Rule* rules = <Rule*>self.keep(np.empty(len(slots) * sizeof(Rule), np.uint8))
        cdef Py_ssize_t i, k, n, n_sides = 0, n_levels = codes.size
        for i in range(len(slots)):
            if not 0 <= starts[i] <= stops[i] <= n_levels < 2**31:
                raise ValueError("The tree is corrupt: a split's levels are out of range.")
            n = stops[i] - starts[i]
            rules[i] = Rule(
                thresholds[i], levels + starts[i], NULL, n, table_size(levels + starts[i], n),
                slots[i], reverse[i],
            )
            n_sides += rules[i].n_sides
        cdef uint8_t* sides = <uint8_t*>self.keep(np.empty(n_sides + 1, np.uint8))
        for i in range(len(slots)):
            rules[i].sides = <uint8_t*>memset(sides, STAY, rules[i].n_sides)
            for k in range(rules[i].n_levels):
                if 0 <= rules[i].levels[k] >> 1 < rules[i].n_sides:
                    sides[rules[i].levels[k] >> 1] = rules[i].levels[k] & 1
            sides += rules[i].n_sides
        cdef uint32_t* last_resort = <uint32_t*>self.keep(np.empty(self.routes.n_nodes, np.uint32))
        for i in range(self.routes.n_nodes):
            last_resort[i], forks[i].ways[2] = forks[i].ways[2], i
        first = np.searchsorted(splits.node[asked], np.arange(self.routes.n_nodes + 1))
        self.routes.rule_start = <int64_t*>self.keep(first.astype(np.int64))
        self.routes.rules, self.routes.last_resort = rules, last_resort
        return 0
