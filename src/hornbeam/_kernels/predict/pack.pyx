"""Pack a tree for prediction, checking every index that a walk will follow."""

import numpy as np

from libc.math cimport INFINITY, NAN, isnan
from libc.string cimport memset

from hornbeam._kernels.common.routing cimport COMPETITOR, PRIMARY, STAY, SURROGATE
from hornbeam._kernels.common.shape cimport check_links

from hornbeam._kernels.common.shape import subtree_stops

# What a row on its own spends on a step to the larger child, and on a wrong guess at its way,
# measured in the steps that it takes beside others.
cdef double STEP_COST = 0.4, GUESS_COST = 10
# The steps compete with the forks for the cache, so going alone must promise to gain this much.
cdef double MARGIN = 1.25
# Fewer steps on one feature are quicker to take than to bisect.
cdef Py_ssize_t MIN_RUN = 16


cdef inline int32_t table_size(const int32_t* levels, Py_ssize_t n_levels) noexcept:
    """Return the size of a table of sides by code, or 0 if it would dwarf the list of levels."""
    cdef int32_t size = (levels[n_levels - 1] >> 1) + 1 if n_levels else 0
    return size if 0 < size <= 128 + 16 * n_levels else 0


cpdef asked_splits(tree):
    """Return the rows of the splits that direct rows. Raise unless they fit the tree's nodes."""
    splits = tree.splits
    check_links(tree.children_left, tree.children_right)
    is_primary = splits.role == PRIMARY
    asked = np.flatnonzero(splits.role != COMPETITOR if tree.use_surrogates else is_primary)
    features = splits.feature[asked]
    if not (
        np.array_equal(splits.node[is_primary], np.flatnonzero(tree.children_left != -1))
        and tree.missing_route.shape == tree.n_node_samples.shape == tree.children_left.shape
        and tree.missing_route.max() <= STAY
        and 0 <= features.min(initial=0) <= features.max(initial=0) < tree.n_features < 2**31
    ):
        raise ValueError("The tree is corrupt: its splits do not match its nodes or features.")
    return asked


cdef class PackedTree:
    """Copies of all that a walk reads, so that later edits to the tree cannot reach it."""

    def __cinit__(self, tree):
        splits, asked = tree.splits, asked_splits(tree)
        self.routes.n_nodes, self.n_features = len(tree.children_left), tree.n_features
        self.owners = []
        features, primary = splits.feature[asked], splits.role[asked] == PRIMARY
        is_read = np.bincount(features) > 0
        slots = (np.cumsum(is_read, dtype=np.int32) - 1)[features]
        cdef const Py_ssize_t[::1] read = np.flatnonzero(is_read)
        cdef int32_t* slot_features = <int32_t*>self.own(len(read), sizeof(int32_t))
        for slot in range(len(read)):
            slot_features[slot] = read[slot]
        self.routes.features, self.routes.n_slots = slot_features, len(read)
        rows = asked[primary]
        cdef Fork* forks = self.pack_forks(tree, rows, slots[primary])
        self.plan_walks(splits.node[rows], tree.n_node_samples)
        if self.routes.joint_depth < self.routes.depth:
            stops = subtree_stops(tree.children_left, tree.children_right)
            self.pack_steps(tree.n_node_samples, stops)
        if not primary.all() or np.isnan(splits.threshold[asked]).any():
            self.pack_rules(tree, asked, slots, forks)

    cdef void* own(self, size_t n_items, size_t item_size) except NULL:
        """Return room that lives as long as this. NumPy asks for huge pages, which speed walks."""
        self.owners.append(np.empty(n_items * item_size // sizeof(int64_t) + 1, np.int64))
        cdef int64_t[::1] room = self.owners[len(self.owners) - 1]
        return &room[0]

    cdef Fork* pack_forks(self, tree, rows, const int32_t[::1] slots) except NULL:
        """Write a fork for each node, given the rows of the primary splits and their slots."""
        cdef const int64_t[::1] right = tree.children_right, inner = tree.splits.node[rows]
        cdef const uint8_t[::1] route = tree.missing_route
        cdef const double[::1] thresholds = tree.splits.threshold[rows]
        cdef Py_ssize_t node, split
        cdef Fork* forks = <Fork*>self.own(self.routes.n_nodes, sizeof(Fork))
        cdef Fork* fork
        for node in range(self.routes.n_nodes):
            fork = forks + node
            fork.threshold, fork.slot = 0, 0
            fork.ways[0] = fork.ways[1] = fork.ways[2] = node
        for split in range(len(inner)):
            node = inner[split]
            fork = forks + node
            fork.threshold, fork.slot = thresholds[split], slots[split]
            fork.ways[0], fork.ways[1] = node + 1, right[node]
            fork.ways[2] = fork.ways[route[node]]
        self.routes.forks = forks
        return forks

    cdef int plan_walks(self, const int64_t[::1] inner, const int64_t[::1] n_rows) except -1:
        """Find the depth from which the training rows would have been quickest on their own.

        Rows that go together wait for the last of them. A row alone is quick while it follows
        the larger child, as the processor guesses that it will.
        """
        cdef double[MAX_JOINT_STEPS + 1] going, leaving  # Shares of the rows, by depth.
        cdef int32_t[::1] depth = np.zeros(self.routes.n_nodes, np.int32)
        cdef Py_ssize_t node, right, level, last
        cdef double joint = 0, alone = 0, cost, least = INFINITY, share = 1.0 / max(n_rows[0], 1)
        memset(going, 0, sizeof(going))
        memset(leaving, 0, sizeof(leaving))
        for node in inner:
            right = self.routes.forks[node].ways[1]
            depth[node + 1] = depth[right] = depth[node] + 1
            self.routes.depth = max(self.routes.depth, depth[right])
            level = min(depth[node], <int32_t>MAX_JOINT_STEPS)
            going[level] += share * n_rows[node]
            leaving[level] += share * min(n_rows[node + 1], n_rows[right])
        for level in range(MAX_JOINT_STEPS + 1):
            self.routes.mean_depth += going[level]
            alone += STEP_COST * going[level] + GUESS_COST * leaving[level]
        last = min(self.routes.depth, <Py_ssize_t>MAX_JOINT_STEPS)
        for level in range(last + 1):
            cost = (joint + alone + GUESS_COST * going[level]) * (MARGIN if level < last else 1)
            if cost < least:
                least, self.routes.joint_depth = cost, level
            joint += 1 - (1 - going[level]) ** <int>LANES
            alone -= STEP_COST * going[level] + GUESS_COST * leaving[level]
        return 0

    cdef int pack_steps(self, const int64_t[::1] n_rows, const int64_t[::1] stops) except -1:
        """Write the steps in preorder, with the larger child first. Branches end at `stops`."""
        cdef Py_ssize_t node, larger, smaller, k, run = 1, n_nodes = self.routes.n_nodes
        cdef Step* steps = <Step*>self.own(n_nodes, sizeof(Step))
        cdef uint32_t* step_of = <uint32_t*>self.own(n_nodes, sizeof(uint32_t))
        cdef const Fork* fork
        cdef Step* step
        cdef int side, sign, goes_on
        step_of[0] = 0
        for node in range(n_nodes):
            fork = self.routes.forks + node
            if fork.ways[0] == node:
                steps[step_of[node]] = Step(0, NAN, 0, node, 0, 1)
                continue
            side = n_rows[fork.ways[1]] > n_rows[fork.ways[0]]
            sign, larger, smaller = 1 - 2 * side, fork.ways[side], fork.ways[1 - side]
            step_of[larger] = step_of[node] + 1
            step_of[smaller] = step_of[larger] + stops[larger] - larger
            steps[step_of[node]] = Step(
                sign, sign * fork.threshold, fork.slot, node, step_of[smaller], 1
            )
        for k in range(n_nodes - 2, -1, -1):
            step = steps + k
            goes_on = step[1].slot == step.slot and step[1].sign == step.sign
            run = run + 1 if goes_on and step[1].bound <= step.bound else 1
            step.run = run if run >= MIN_RUN else 1
        self.routes.steps, self.routes.step_of = steps, step_of
        return 0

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
            rules[i].table.size, rules[i].slot = table_size(levels + starts[i], k), slots[i]
            n_sides += rules[i].table.size + 1
        cdef uint8_t* sides = <uint8_t*>memset(self.own(n_sides, sizeof(uint8_t)), STAY, n_sides)
        for i in range(len(slots)):
            for k in range(starts[i], stops[i]):
                if <uint64_t>(levels[k] >> 1) < rules[i].table.size:
                    sides[levels[k] >> 1] = levels[k] & 1
            rules[i].table.sides, sides = sides, sides + rules[i].table.size + 1
        cdef SideTable* tables = <SideTable*>self.own(n_nodes, sizeof(SideTable))
        cdef uint32_t* last_resort = <uint32_t*>self.own(n_nodes, sizeof(uint32_t))
        cdef int64_t* rule_start = <int64_t*>self.own(n_nodes + 1, sizeof(int64_t))
        for i in range(n_nodes):
            tables[i] = SideTable(sides - 1, 0)
            if isnan(forks[i].threshold) and first[i] < len(slots):
                tables[i] = rules[first[i]].table
            last_resort[i], forks[i].ways[2], rule_start[i] = forks[i].ways[2], i, first[i]
        rule_start[n_nodes] = first[n_nodes]
        self.routes.rules, self.routes.rule_start = rules, rule_start
        self.routes.tables, self.routes.last_resort = tables, last_resort
        return 0
