"""Pack a tree for prediction, checking every index that a walk will follow."""

import numpy as np

from libc.string cimport memset

from hornbeam._kernels.common.routing cimport COMPETITOR, PRIMARY, STAY, SURROGATE
from hornbeam._kernels.common.shape cimport check_links


cdef inline int32_t table_size(const int32_t* levels, Py_ssize_t n_levels) noexcept:
    """Return the size of a table of sides by code, or 0 if it would dwarf the list of levels."""
    cdef int32_t size = (levels[n_levels - 1] >> 1) + 1 if n_levels else 0
    return size if 0 < size <= 128 + 16 * n_levels else 0


cdef class PackedTree:
    """Copies of all that a walk reads, so that later edits to the tree cannot reach it."""

    def __cinit__(self, tree):
        splits = tree.splits
        check_links(tree.children_left, tree.children_right)
        self.routes.n_nodes, self.n_features = len(tree.children_left), tree.n_features
        self.owners = []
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
        cdef const Py_ssize_t[::1] read = np.flatnonzero(is_read)
        cdef int32_t* slot_features = <int32_t*>self.own(len(read), sizeof(int32_t))
        for slot in range(len(read)):
            slot_features[slot] = read[slot]
        self.routes.features, self.routes.n_slots = slot_features, len(read)
        cdef Fork* forks = self.pack_forks(tree, slots[primary])
        if not primary.all() or np.isnan(splits.threshold[asked]).any():
            self.pack_rules(tree, asked, slots, forks)

    cdef void* own(self, size_t n_items, size_t item_size) except NULL:
        """Return room that lives as long as this. NumPy asks for huge pages, which speed walks."""
        self.owners.append(np.empty(n_items * item_size // sizeof(int64_t) + 1, np.int64))
        cdef int64_t[::1] room = self.owners[len(self.owners) - 1]
        return &room[0]

    cdef Fork* pack_forks(self, tree, const int32_t[::1] slots) except NULL:
        """Write a fork for each node, given the slot of each primary split's feature."""
        cdef const int64_t[::1] right = tree.children_right
        cdef const uint8_t[::1] route = tree.missing_route
        cdef const double[::1] thresholds = tree.splits.threshold[tree.splits.role == PRIMARY]
        cdef Py_ssize_t node, split = 0, n_nodes = self.routes.n_nodes
        cdef Fork* forks = <Fork*>self.own(n_nodes, sizeof(Fork))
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
        """Write the splits that are asked, and make the forks leave undirected rows to them."""
        splits = tree.splits
        cdef const int32_t[::1] codes = 2 * splits.level_code.astype(np.int32) + ~splits.level_left
        cdef const int64_t[::1] starts = splits.level_start[asked]
        cdef const int64_t[::1] stops = splits.level_start[asked + 1]
        cdef const double[::1] thresholds = splits.threshold[asked]
        cdef const uint8_t[::1] reverse = splits.reverse[asked] & (splits.role[asked] == SURROGATE)
        cdef Py_ssize_t i, k, n_sides = 0, n_nodes = self.routes.n_nodes
        cdef const Py_ssize_t[::1] first = np.searchsorted(
            splits.node[asked], np.arange(n_nodes + 1)
        )
        cdef int32_t* levels = <int32_t*>self.own(len(codes), sizeof(int32_t))
        cdef PackedRule* rules = <PackedRule*>self.own(len(slots), sizeof(PackedRule))
        for i in range(len(codes)):
            levels[i] = codes[i]
        for i in range(len(slots)):
            if not 0 <= starts[i] <= stops[i] <= len(codes) < 2**31:
                raise ValueError("The tree is corrupt: a split's levels are out of range.")
            k = stops[i] - starts[i]
            rules[i].rule = Rule(thresholds[i], levels + starts[i], k, reverse[i])
            rules[i].n_sides, rules[i].slot = table_size(levels + starts[i], k), slots[i]
            n_sides += rules[i].n_sides
        cdef uint8_t* sides = <uint8_t*>memset(self.own(n_sides, sizeof(uint8_t)), STAY, n_sides)
        for i in range(len(slots)):
            for k in range(rules[i].rule.n_levels):
                if 0 <= rules[i].rule.levels[k] >> 1 < rules[i].n_sides:
                    sides[rules[i].rule.levels[k] >> 1] = rules[i].rule.levels[k] & 1
            rules[i].sides, sides = sides, sides + rules[i].n_sides
        cdef uint32_t* last_resort = <uint32_t*>self.own(n_nodes, sizeof(uint32_t))
        cdef int64_t* rule_start = <int64_t*>self.own(n_nodes + 1, sizeof(int64_t))
        for i in range(n_nodes):
            last_resort[i], forks[i].ways[2], rule_start[i] = forks[i].ways[2], i, first[i]
        rule_start[n_nodes] = first[n_nodes]
        self.routes.rules, self.routes.rule_start = rules, rule_start
        self.routes.last_resort = last_resort
        return 0
