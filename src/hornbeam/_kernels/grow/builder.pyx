"""The builder of one tree or subtree: its settings bound for the kernels, and its root."""

import numpy as np

from cpython.pyport cimport PY_SSIZE_T_MAX
from libc.math cimport INFINITY
from libc.stdint cimport int32_t
from libc.string cimport memcpy

from hornbeam._kernels.common.simd cimport simd_level
from hornbeam._kernels.common.tolerances cimport SUM_SHARE, TIE_SHARE
from hornbeam._kernels.common.workspace cimport Workspace
from hornbeam._kernels.criteria.criterion cimport layout_of, spec_of
from hornbeam._kernels.criteria.statistics cimport CLASSES, CriterionSpec, Interval
from hornbeam._kernels.grow.nodes cimport free_node, may_pay, new_node, summarize_node
from hornbeam._kernels.partition.divide cimport (
    drop_constant_features, keep_left_entries, partition_rows
)
from hornbeam._kernels.presort.lists cimport SortedList
from hornbeam._kernels.presort.table cimport Presort, row_bits_for
from hornbeam._kernels.screen.buckets cimport MAX_BUCKETS, Buckets
from hornbeam._kernels.screen.costs cimport may_screen, usual_surrogate_cost
from hornbeam._kernels.screen.totals cimport RootTotals, drop_totals, total_by_difference
from hornbeam._kernels.search.primary cimport screen_node
from hornbeam._kernels.state cimport KernelConventions, Position, SearchOptions, Stopping, Totals

SIMD_LEVEL = simd_level()  # What the processor has: 0 for none, 1 for AVX2, 2 for AVX-512.

cdef object empty = np.empty
cdef object INT64 = np.dtype("i8")

ctypedef fused Entry:
    int8_t
    uint8_t
    double


cdef class Builder:
    """One tree in the making, whose root is open. `Frontier` grows it and `flatten` reads it.

    Its rows are those that `left_out` does not mark. Before it can grow, it takes either buckets
    or lists. `TrainingSet.grow` gives the arguments.
    """

    def __init__(
        self, BoundMatrix matrix not None, targets, settings, start, limits, pool, int simd,
        const uint8_t[::1] left_out, bint for_scoring, double[:, ::1] profile,
    ):
        cdef Fit* fit = &self.fit
        self.matrix, self.profile, self.workspaces = matrix, profile, Workspaces(pool)
        fit.features, fit.n_features = matrix.features, matrix.n_features
        fit.listed_share, fit.n_slots = matrix.listed_share, matrix.n_features * (MAX_BUCKETS + 2)
        fit.row_bits, fit.simd = row_bits_for(matrix.n_rows), max(min(simd, simd_level()), 0)
        fit.row_mask = (<uint32_t>1 << fit.row_bits) - 1
        bind_criterion(self, targets, settings)
        bind_options(self, settings, targets.one_count, for_scoring)
        bind_rows(self, targets.y, targets.weight)
        open_root(self, left_out, Position(
            start.depth, start.seed, Interval(start.lower, start.upper), INFINITY, 0, -1
        ))
        set_limits(self, limits)

    def __dealloc__(self):
        free_node(self.open_root)

    def wants_buckets(self):
        """Return whether buckets may spare the root its lists."""
        cdef OpenNode* root = bare_root(self, self.matrix)
        return not self.matrix.is_sparse and may_screen(&self.fit, root)

    def take_buckets(self, Buckets buckets not None, RootTotals kept):
        """Screen the root. Return whether that thins it out; if not, it still needs lists.

        The tree of all rows leaves its totals in `kept`, and a fold of the same targets uses them.
        """
        cdef OpenNode* root = bare_root(self, buckets.matrix)
        cdef Fit* fit = &self.fit
        cdef Py_ssize_t n_left_out = self.matrix.n_rows - root.n_rows
        cdef const Totals* whole = NULL
        fit.bucketed, fit.known, fit.n_slots = buckets.bucketed, buckets.known, buckets.n_slots
        root.position.surrogate_cost = usual_surrogate_cost(fit)
        root.is_screened = may_screen(fit, root)
        if not root.is_screened:
            return False
        if kept is not None and kept.buckets is buckets and 0 < n_left_out < root.n_rows:
            whole = kept.totals
        with nogil:
            drop_constant_features(fit, root, root.n_lists)
            if whole != NULL and root.n_lists:
                total_by_difference(fit, root, whole, n_left_out, self.workspaces.first)
            root.is_screened = screen_node(fit, root, self.workspaces.first)
        # Folds grow side by side, so they only read, even one that trains on every row.
        if kept is not None and not n_left_out and not fit.options.for_scoring:
            kept.keep(fit, root, buckets)
        if root.is_screened:
            self.ordering = buckets
        else:
            drop_totals(root)
        return root.is_screened

    def take_lists(self, Presort presort not None, uint32_t[::1] storage):
        """Copy the root's lists from a presort into `storage`. If that is None, use it up."""
        cdef OpenNode* root = bare_root(self, presort.matrix)
        cdef Py_ssize_t n_rows = self.matrix.n_rows
        cdef Fit* fit = &self.fit
        if storage is not None and storage.shape[0] <= self.matrix.n_cells:
            raise ValueError("The lists need more room.")
        cdef uint32_t* entries = NULL if storage is None else &storage[0]
        self.ordering, self.list_storage = presort, storage
        fit.bucketed, root.features = NULL, presort.sorted_rows.features
        root.n_lists, root.n_cells = fit.n_features, self.matrix.n_cells
        with nogil:
            if root.n_rows == n_rows and entries == NULL:
                memcpy(root.lists, presort.lists, sizeof(SortedList) * root.n_lists)
            else:
                keep_left_entries(fit, root, n_rows, presort.lists, entries, self.workspaces.first)
            drop_constant_features(fit, root, root.n_lists)

    @property
    def root_choice(self):
        """The score and the feature of the root's best split, made or not; None if it has none."""
        return (self.root.splits.score, self.root.splits.feature) if self.root.n_splits else None


cdef OpenNode* bare_root(Builder self, BoundMatrix matrix) except NULL:
    """Return the root of a builder of this matrix that has neither buckets nor lists yet."""
    if self.ordering is not None or matrix is not self.matrix:
        raise ValueError("The builder has its buckets or lists already, or another matrix.")
    return self.open_root


cdef const Entry* data_of(const Entry[::1] array, Py_ssize_t n) except? NULL:
    """Return the entries of an array that must have so many, or NULL for None."""
    if array is None:
        return NULL
    if array.shape[0] != n:
        raise ValueError(f"Expected an array of {n} entries, got one of {array.shape[0]}.")
    return &array[0]


cdef int bind_criterion(Builder self, targets, settings) except -1:
    """Describe the criterion, with the priors and losses of this fit."""
    cdef CriterionSpec* spec = &self.fit.criterion
    spec[0] = spec_of(targets.criterion)
    spec.n_targets = 2 if spec.has_exposure else targets.y.shape[1]
    spec.n_outputs = 1 if spec.has_exposure else spec.n_targets
    spec.unit, spec.prune_by_error = targets.unit, targets.prune_by_error
    spec.prior_events, spec.prior_exposure = targets.prior if spec.has_exposure else (0, 0)
    spec.carries_weight = spec.has_exposure and (settings.min_weight_fraction or targets.one_count)
    if spec.has_exposure and settings.min_events:
        spec.one_event = targets.one_count or 1
        spec.min_events = settings.min_events * spec.one_event
        spec.carries_events = targets.weight is not None and not targets.one_count
    if spec.family != CLASSES:
        return 0
    self.class_start, self.loss = targets.class_start, targets.loss
    self.class_scale, self.class_factor = targets.class_scale, targets.class_factor
    if self.class_start is None or self.class_start.shape[0] != spec.n_outputs + 1:
        raise ValueError("The classes do not match the outputs.")
    spec.class_start, spec.n_classes = &self.class_start[0], self.class_start[spec.n_outputs]
    spec.class_scale = data_of(self.class_scale, spec.n_classes)
    spec.class_factor = data_of(self.class_factor, spec.n_classes)
    if self.loss is not None:
        if not (self.loss.shape[0] == self.loss.shape[1] == spec.n_classes and spec.class_scale):
            raise ValueError("The losses do not match the classes.")
        spec.loss = &self.loss[0, 0]
    return 0


cdef int bind_options(Builder self, settings, double one_count, bint for_scoring) except -1:
    """Describe the search, the conventions, and the limits that do not depend on the root."""
    cdef Py_ssize_t j, n_features = self.fit.n_features
    cdef Py_ssize_t min_leaf = max(<Py_ssize_t>settings.min_leaf, 1)
    cdef Py_ssize_t min_split = max(<Py_ssize_t>settings.min_split, 2 * min_leaf)
    cdef SearchOptions* options = &self.fit.options
    cdef bint surrogate_mode = settings.surrogate_mode
    self.monotonic, self.costs = settings.monotonic, settings.feature_costs
    self.regularized = settings.regularized
    options[0] = SearchOptions(
        settings.max_features, max(<Py_ssize_t>settings.max_competitors, 0),
        max(<Py_ssize_t>settings.max_surrogates, 0) * surrogate_mode, settings.random_cuts,
        surrogate_mode, data_of(self.monotonic, n_features), data_of(self.costs, n_features), 1,
        data_of(self.regularized, n_features), for_scoring,
        settings.first_feature, one_count, NULL, PY_SSIZE_T_MAX,
    )
    if options.costs != NULL:
        options.max_cost = max([options.costs[j] for j in range(n_features)])
    if self.profile is not None:  # It is indexed by a threshold's `order`.
        if n_features > 1 or options.random_cuts or self.fit.features.n_levels or (
            (self.profile.shape[0], self.profile.shape[1]) != (self.matrix.n_rows + 1, 2)
        ):
            raise ValueError("A profile is of one numeric feature, with two gains for each place.")
        options.profile = &self.profile[0, 0]
    named = settings.conventions
    self.fit.conventions = KernelConventions(
        named.first_column_wins, named.needs_gain, named.cut_is_high, named.rpart_subsets,
        named.rpart_level_surrogates, named.agreement_among_present, named.asks_surrogates,
        named.follows_majority and (options.max_surrogates or not named.majority_needs_surrogates),
        named.tied_majority_stays, named.absent_level_stays,
    )
    self.fit.stopping = Stopping(settings.max_depth, min_split, min_leaf, 0, 0, 0, 0)
    if one_count:  # Counts are whole, so half of one leaves room for any rounding.
        self.fit.stopping = Stopping(
            settings.max_depth, 2, 1, (min_leaf - 0.5) * one_count if min_leaf > 1 else 0,
            (min_split - 0.5) * one_count, 0, 0,
        )
    self.n_splits_left = settings.max_leaves - 1
    self.best_first = settings.max_leaves < self.matrix.n_rows
    return 0


cdef inline void* advance(uintptr_t* address, size_t n_items, size_t item_size) noexcept nogil:
    """Return an address, and move it past so many items."""
    address[0] += n_items * item_size
    return <void*>(address[0] - n_items * item_size)


cdef uintptr_t lay_out_rows(Fit* fit, size_t n, bint has_weight, uintptr_t address) noexcept nogil:
    """Place the per-row arrays from an address on, widest items first. Return their end."""
    cdef size_t n_targets = n * fit.criterion.n_targets
    cdef bint has_labels = fit.criterion.family == CLASSES
    fit.rows.values = <double*>advance(&address, n * fit.layout.n_values, sizeof(double))
    fit.rows.y = NULL if has_labels else <double*>advance(&address, n_targets, sizeof(double))
    fit.rows.weight = <double*>advance(&address, n, sizeof(double)) if has_weight else NULL
    fit.rows.ids = <uint32_t*>advance(&address, n, sizeof(uint32_t))
    fit.rows.row_map = <uint32_t*>advance(&address, n, sizeof(uint32_t))
    if has_labels:
        fit.rows.labels = <int32_t*>advance(&address, n_targets, sizeof(int32_t))
    fit.rows.channels = <int32_t*>advance(&address, n * fit.layout.n_channels, sizeof(int32_t))
    fit.rows.sides = <uint8_t*>advance(&address, n, sizeof(uint8_t))
    return address


cdef int bind_rows(Builder self, y, const double[::1] weight) except -1:
    """Allocate the per-row arrays, and copy the targets and the weights, which will move."""
    cdef Fit* fit = &self.fit
    cdef const CriterionSpec* spec = &fit.criterion
    cdef Py_ssize_t i, k, n = self.matrix.n_rows, width = spec.n_targets
    cdef const double* weights = data_of(weight, n)
    cdef const int32_t[:, ::1] labels = y if spec.family == CLASSES else None
    cdef const double[:, ::1] numbers = None if spec.family == CLASSES else y
    cdef uint32_t largest
    if y is None or y.shape != (n, width) or not width:
        raise ValueError(f"Expected targets of shape {(n, width)}.")
    fit.weighted = weights != NULL or spec.class_factor != NULL or spec.has_exposure
    fit.layout = layout_of(spec, fit.weighted)
    # NumPy asks for huge pages, which makes the scattered reads of these arrays faster.
    self.row_storage = empty(lay_out_rows(fit, n, weights != NULL, 0) // sizeof(int64_t) + 1, INT64)
    lay_out_rows(fit, n, weights != NULL, <uintptr_t>&self.row_storage[0])
    with nogil:
        if spec.family == CLASSES:
            memcpy(fit.rows.labels, &labels[0, 0], n * width * sizeof(int32_t))
        else:
            memcpy(fit.rows.y, &numbers[0, 0], n * width * sizeof(double))
        if weights != NULL:
            memcpy(fit.rows.weight, weights, n * sizeof(double))
    for k in range(width if spec.family == CLASSES else 0):
        largest = 0
        for i in range(n):
            largest = max(largest, <uint32_t>fit.rows.labels[i * width + k])
        if largest >= spec.class_start[k + 1] - spec.class_start[k]:
            raise ValueError("A class index is out of range.")
    return 0


cdef void mark_left_out(
    uint32_t* ids, uint8_t* sides, const uint8_t* marks, Py_ssize_t n
) noexcept nogil:
    """Number the rows, and send those that are marked right."""
    cdef Py_ssize_t i
    for i in range(n):
        ids[i] = i
    for i in range(n):
        sides[i] = marks != NULL and marks[i] != 0


cdef int open_root(Builder self, const uint8_t[::1] left_out, Position position) except -1:
    """Open a node of the rows that are not left out."""
    cdef const uint8_t* marks = data_of(left_out, self.matrix.n_rows)
    cdef Workspace* workspace = self.workspaces.first
    cdef Fit* fit = &self.fit
    cdef Py_ssize_t i
    cdef OpenNode* node = new_node(fit, workspace, 0, self.matrix.n_rows, fit.n_features, position)
    self.open_root, self.root = node, node.record
    node.n_lists = fit.n_features
    with nogil:
        for i in range(fit.n_features):
            node.lists[i] = SortedList(NULL, i, 0, 0, 0)
        mark_left_out(fit.rows.ids, fit.rows.sides, marks, node.n_rows)
        if marks != NULL:
            node.n_rows = partition_rows(fit, node, workspace)
    if not node.n_rows:
        raise ValueError("No row of positive weight is left to fit on.")
    with nogil:
        summarize_node(fit, node, workspace)
    return 0


cdef int set_limits(Builder self, limits) except -1:
    """Set the limits that are shares of the root's weight and risk."""
    cdef Stopping* stopping = &self.fit.stopping
    cdef double min_weight, min_gain
    self.alpha, min_weight, min_gain = limits.at(self.root.weight, self.root.risk)
    # Stopping early for the price would hand a limited number of leaves to other branches.
    stopping.alpha = 0 if self.best_first else self.alpha
    # The slack keeps a side or a gain that is exactly at its limit from falling to rounding.
    stopping.min_weight = max(stopping.min_weight, min_weight * (1 - SUM_SHARE))
    stopping.min_gain = min_gain * (1 - TIE_SHARE)
    self.open_root.splittable &= may_pay(&self.fit, self.open_root)
    return 0
