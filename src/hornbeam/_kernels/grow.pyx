"""Grow a tree: the state of one fit, and the frontier of nodes that wait to be split."""

import numpy as np

from libc.math cimport INFINITY
from libc.stdint cimport int8_t, int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memcpy

from hornbeam._kernels.arrays cimport address
from hornbeam._kernels.criteria cimport tie_limit
from hornbeam._kernels.divide cimport divide, drop_constant_features, keep_rows
from hornbeam._kernels.lists cimport simd_level
from hornbeam._kernels.memory cimport allocate
from hornbeam._kernels.search cimport choose_split
from hornbeam._kernels.structs cimport ABSOLUTE_ERROR, RATE, Criterion, Node, Segment, Worker, spend
from hornbeam._kernels.summary cimport free_node, new_node, summarise
from hornbeam._kernels.team cimport Workspace

CRITERIA = ("squared_error", "absolute_error", "poisson", "rate", "gini", "entropy")


cdef class Growth:
    """One tree in the making. `targets` is a `Targets` and `settings` a `Settings`."""

    def __cinit__(self, Presort presort not None, targets, settings, may_lack, team, int simd):
        self.presort, self.arrays = presort, []
        self.workspaces = [Workspace(team.check) for _ in range(team.size)]
        self.fit.features = presort.features
        self.fit.row_mask = (<uint32_t>1 << presort.row_bits) - 1
        self.fit.simd = max(min(simd, simd_level()), 0)
        self.bind_targets(targets)
        self.bind_settings(settings, may_lack)
        self.allocate_rows(targets.weight is not None)
        self.copy_rows(targets.y, targets.weight)

    cdef void* hold(self, array, Py_ssize_t n_bytes) except? NULL:
        if array is not None:
            self.arrays.append(array)
        return address(array, n_bytes)

    cdef int bind_targets(self, targets) except -1:
        cdef Fit* fit = &self.fit
        fit.criterion = <Criterion><int>CRITERIA.index(targets.criterion)
        fit.n_targets = 2 if fit.criterion == RATE else targets.y.shape[1]
        fit.n_outputs = 1 if fit.criterion == RATE else fit.n_targets
        fit.unit, fit.prune_by_error = targets.unit, targets.prune_by_error
        fit.prior_events, fit.prior_exposure = targets.prior
        fit.one_count = targets.one_count
        if targets.class_start is not None:
            fit.class_start = <int64_t*>self.hold(targets.class_start, 8 * (fit.n_outputs + 1))
            fit.n_classes = fit.class_start[fit.n_outputs]
            fit.class_scale = <double*>self.hold(targets.class_scale, 8 * fit.n_classes)
            fit.class_factor = <double*>self.hold(targets.class_factor, 8 * fit.n_classes)
            fit.loss = <double*>self.hold(targets.loss, 8 * fit.n_classes * fit.n_classes)
        return 0

    cdef int bind_settings(self, settings, may_lack) except -1:
        cdef Fit* fit = &self.fit
        cdef Py_ssize_t j, n_features = self.presort.n_features
        fit.monotonic = <int8_t*>self.hold(settings.monotonic, n_features)
        fit.costs = <double*>self.hold(settings.feature_costs, 8 * n_features)
        fit.may_lack = <uint8_t*>self.hold(may_lack, n_features)
        fit.max_cost = 1 if fit.costs == NULL else max([fit.costs[j] for j in range(n_features)])
        fit.max_depth, fit.min_leaf = settings.max_depth, max(<Py_ssize_t>settings.min_leaf, 1)
        fit.min_split = max(<Py_ssize_t>settings.min_split, 2 * fit.min_leaf)
        fit.limits_weight = settings.min_weight_fraction > 0 or fit.one_count > 0
        if fit.one_count:
            # Counts are whole, so half of one leaves room for any rounding.
            fit.min_split_weight = (fit.min_split - 0.5) * fit.one_count
            fit.min_weight = (fit.min_leaf - 0.5) * fit.one_count if fit.min_leaf > 1 else 0
            fit.min_leaf, fit.min_split = 1, 2
        fit.regularized = <uint8_t*>self.hold(settings.regularized, n_features)
        fit.first_feature = settings.first_feature
        fit.max_features, fit.random_cuts = settings.max_features, settings.random_cuts
        fit.surrogate_mode, fit.compat = settings.surrogate_mode, settings.compat
        fit.max_competitors = max(<Py_ssize_t>settings.max_competitors, 0)
        fit.max_surrogates = max(<Py_ssize_t>settings.max_surrogates, 0) * fit.surrogate_mode
        fit.use_surrogate = settings.use_surrogate if fit.compat else 2
        fit.surrogate_style = settings.surrogate_style if fit.compat else 0
        self.n_splits_left = settings.max_leaves - 1
        self.best_first = settings.max_leaves < self.presort.n_rows
        return 0

    cdef int allocate_rows(self, bint has_weight) except -1:
        cdef Fit* fit = &self.fit
        cdef Py_ssize_t n_rows = self.presort.n_rows, n_channels = fit.n_outputs
        cdef Py_ssize_t n_labels = fit.n_targets if fit.n_classes else 0
        cdef bint weighted = has_weight or fit.class_factor != NULL
        if fit.criterion == ABSOLUTE_ERROR:
            fit.values_per_row = 3 * fit.n_outputs
        elif fit.n_classes:
            fit.values_per_row = 1 + weighted
        else:
            fit.values_per_row = 3 if fit.criterion == RATE else weighted + fit.n_outputs
            n_channels = 0
        cdef Py_ssize_t n_doubles = fit.values_per_row + fit.n_targets - n_labels + has_weight
        cdef Py_ssize_t n_bytes = n_rows * (8 * n_doubles + 4 * (2 + n_channels + n_labels) + 1)
        # NumPy asks for huge pages, which makes the scattered reads of these arrays faster.
        fit.values = <double*>self.hold(np.empty(n_bytes, np.uint8), n_bytes)
        fit.y = fit.values + n_rows * fit.values_per_row
        fit.weight = fit.values + n_rows * (n_doubles - 1) if has_weight else NULL
        fit.ids = <uint32_t*>(fit.values + n_rows * n_doubles)
        fit.row_map = fit.ids + n_rows
        fit.labels = <int32_t*>(fit.row_map + n_rows)
        fit.channels = fit.labels + n_rows * n_labels
        fit.sides = <uint8_t*>(fit.channels + n_rows * n_channels)
        return 0

    cdef int copy_rows(self, y, weight) except -1:
        cdef Fit* fit = &self.fit
        cdef Py_ssize_t i, k, n_rows = self.presort.n_rows, width = fit.n_targets
        cdef Py_ssize_t size = n_rows * width * (4 if fit.n_classes else 8)
        cdef const void* targets = address(y, size)
        cdef const void* weights = address(weight, 8 * n_rows)
        cdef uint32_t largest
        with nogil:
            memcpy(<void*>fit.labels if fit.n_classes else <void*>fit.y, targets, size)
            if weights != NULL:
                memcpy(fit.weight, weights, 8 * n_rows)
        for k in range(width if fit.n_classes else 0):
            largest = 0
            for i in range(n_rows):
                largest = max(largest, <uint32_t>fit.labels[i * width + k])
            if largest >= fit.class_start[k + 1] - fit.class_start[k]:
                raise ValueError("A class index is out of range.")
        return 0

    def open_root(self, left_out, lists, uint64_t seed, team):
        """Return the frontier of the root, whose rows are those not marked in `left_out`.

        The presort's lists are copied into `lists`. If that is None, the presort is used up.
        """
        cdef Presort presort = self.presort
        cdef const uint8_t* marks = <const uint8_t*>address(left_out, presort.n_rows)
        cdef Worker* worker = &(<Workspace>self.workspaces[0]).worker
        cdef Frontier frontier = Frontier(self)
        cdef Fit* fit = &self.fit
        cdef uint32_t* storage = <uint32_t*>self.hold(lists, 4 * presort.n_cells)
        cdef Py_ssize_t i
        frontier.make_room()
        cdef Node* node = new_node(fit, worker, 0, presort.n_rows, presort.n_features)
        frontier.nodes[0], frontier.n_nodes, self.root = node, 1, node.record
        node.depth, node.hint, node.seed = 0, -1, seed
        node.lower, node.upper, node.allowance = -INFINITY, INFINITY, INFINITY
        node.n_segments, node.n_cells = presort.n_features, presort.n_cells
        worker.team = NULL if team is None else <void*>team
        with nogil:
            for i in range(node.n_rows):
                fit.ids[i], fit.sides[i] = i, marks != NULL and marks[i] != 0
            if marks == NULL and lists is None:
                memcpy(node.segments, presort.segments, sizeof(Segment) * node.n_segments)
            else:
                keep_rows(fit, node, worker, presort.segments, storage)
            node.record.n_rows = node.n_rows
        if not node.n_rows:
            raise ValueError("No row of positive weight is left to fit on.")
        with nogil:
            summarise(fit, node, worker)
            drop_constant_features(fit, node, node.n_segments)
        return frontier

    @property
    def root_risk(self):
        """Risk of the root, once it is open."""
        return self.root.risk if self.root else None

    @property
    def root_weight(self):
        """Weight of the root, once it is open."""
        return self.root.weight if self.root else None

    @property
    def root_choice(self):
        """The score and the feature of the root's best split, made or not; None if it has none."""
        if self.root == NULL or not self.root.n_splits:
            return None
        return self.root.splits.score, self.root.splits.feature

    def record_gains(self):
        """Return an array that will hold the gains of a lone numeric feature's cuts at the root.

        Row i has the cuts with i rows below them, and the missing rows right and left.
        """
        gains = np.full((self.presort.n_rows + 1, 2), np.nan)
        if self.presort.features[0].n_levels == 0 and self.presort.n_features == 1:
            self.fit.profile = <double*>self.hold(gains, gains.nbytes)
        return gains

    def set_limits(self, double alpha, double min_weight, double min_gain):
        """Set the limits that depend on the root's risk and weight."""
        # The slack keeps a side or a gain that is exactly at its limit from falling to rounding.
        self.fit.alpha = alpha
        self.fit.min_weight = max(self.fit.min_weight, min_weight * (1 - 1e-12))
        self.fit.min_gain = min_gain * (1 - 1e-10)


cdef inline int is_worth_splitting(const Fit* fit, Node* node, Worker* worker) except -1 nogil:
    # The root is opened before the price of a leaf is known.
    if not node.splittable or fit.alpha > 0 and node.allowance <= fit.alpha:
        return False
    return choose_split(fit, node, worker)


cdef inline bint goes_before(const Node* a, const Node* b) noexcept nogil:
    cdef double gain_a = a.record.splits.gain, gain_b = b.record.splits.gain
    if min(gain_a, gain_b) >= tie_limit(max(gain_a, gain_b), 0):
        return a.serial < b.serial
    return gain_a > gain_b


cdef class Frontier:
    """Open nodes: a stack, or for best-first growth a heap with unsearched nodes after it."""

    cdef Growth growth
    cdef Node** nodes
    cdef Py_ssize_t n_nodes, n_queued, capacity
    cdef int64_t n_opened
    cdef readonly Py_ssize_t n_rows_done

    def __cinit__(self, Growth growth not None):
        self.growth = growth

    def __dealloc__(self):
        for i in range(self.n_nodes):
            free_node(self.nodes[i])
        free(self.nodes)

    def __len__(self):
        return self.n_nodes

    @property
    def n_cells(self):
        """Entries in the lists of all nodes: a measure of the work ahead."""
        cdef Py_ssize_t i, total = 0
        for i in range(self.n_nodes):
            total += self.nodes[i].n_cells
        return total

    @property
    def best_first(self):
        """Whether the order of the splits matters, because leaves are limited."""
        return self.growth.best_first

    def scatter(self):
        """Move each node to a frontier of its own, which best-first growth cannot do."""
        cdef Frontier single
        singles = []
        while self.n_nodes > self.n_queued:
            single = Frontier(self.growth)
            single.make_room()
            self.n_nodes -= 1
            single.nodes[0], single.n_nodes = self.nodes[self.n_nodes], 1
            singles.append(single)
        return singles

    def grow(self, Workspace workspace not None, Py_ssize_t budget, team):
        """Split nodes until about `budget` entries have been dealt, or none is left."""
        cdef Worker* worker = &workspace.worker
        worker.team = NULL if team is None else <void*>team
        self.n_rows_done = 0
        with nogil:
            while self.n_nodes and budget > 0:
                if self.growth.best_first:
                    budget -= self.advance_best_first(worker)
                else:
                    budget -= self.advance_depth_first(worker)

    cdef int make_room(self) except -1 nogil:
        cdef Node** nodes
        if self.n_nodes + 2 > self.capacity:
            nodes = <Node**>allocate(sizeof(Node*) * (2 * self.capacity + 32))
            if self.n_nodes:
                memcpy(nodes, self.nodes, sizeof(Node*) * self.n_nodes)
            free(self.nodes)
            self.nodes, self.capacity = nodes, 2 * self.capacity + 32
        return 0

    cdef int replace_last(self, Worker* worker, bint split) except -1 nogil:
        """Close the last node. Children that may split take its place, the smaller on top."""
        cdef Node* node = self.nodes[self.n_nodes - 1]
        cdef const Fit* fit = &self.growth.fit
        cdef Node* child
        cdef int k, first = 0
        self.make_room()
        self.n_rows_done += node.n_rows
        spend(worker, node.n_cells + node.n_rows * fit.n_outputs + fit.n_classes * (
            fit.n_classes if fit.loss != NULL else 1
        ))
        if split:
            divide(fit, node, worker)
        self.n_nodes -= 1
        if node.children[1] != NULL:
            first = node.children[0].n_rows < node.children[1].n_rows
            for k in range(2):
                child = node.children[k ^ first]
                child.serial = self.n_opened + (k ^ first)
                if child.splittable and child.n_segments:
                    self.nodes[self.n_nodes], node.children[k ^ first] = child, NULL
                    self.n_nodes += 1
                    self.n_rows_done -= child.n_rows
            self.n_opened += 2
        free_node(node)
        return 0

    cdef Py_ssize_t advance_depth_first(self, Worker* worker) except -1 nogil:
        cdef Node* node = self.nodes[self.n_nodes - 1]
        cdef Py_ssize_t work = node.n_cells + node.n_rows + 32 * node.n_segments
        self.replace_last(worker, is_worth_splitting(&self.growth.fit, node, worker))
        return work

    cdef Py_ssize_t advance_best_first(self, Worker* worker) except -1 nogil:
        cdef Node** heap = self.nodes
        cdef Node* node = heap[self.n_nodes - 1]
        cdef Py_ssize_t child, i = self.n_queued, work = node.n_cells + node.n_rows
        if self.growth.n_splits_left <= 0:
            self.replace_last(worker, False)
            return 1
        if self.n_queued < self.n_nodes:
            if not is_worth_splitting(&self.growth.fit, node, worker):
                self.replace_last(worker, False)
                return work
            heap[self.n_nodes - 1] = heap[i]
            while i > 0 and goes_before(node, heap[(i - 1) // 2]):
                heap[i], i = heap[(i - 1) // 2], (i - 1) // 2
            heap[i] = node
            self.n_queued += 1
            return work
        self.n_queued -= 1
        heap[self.n_queued], i = heap[0], 0
        work = heap[0].n_cells + 1
        while 2 * i + 1 < self.n_queued:
            child = 2 * i + 1
            child += child + 1 < self.n_queued and goes_before(heap[child + 1], heap[child])
            if not goes_before(heap[child], node):
                break
            heap[i], i = heap[child], child
        if self.n_queued:
            heap[i] = node
        self.growth.n_splits_left -= 1
        self.replace_last(worker, True)
        return work
