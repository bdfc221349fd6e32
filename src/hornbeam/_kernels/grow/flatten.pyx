"""Write the records of a grown tree out as flat arrays, in preorder."""

import numpy as np

from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.stdlib cimport free

from hornbeam._kernels.common.memory cimport Buffer, extend
from hornbeam._kernels.common.routing cimport RIGHT
from hornbeam._kernels.criteria.classes cimport predict_classes
from hornbeam._kernels.criteria.statistics cimport CriterionSpec
from hornbeam._kernels.grow.builder cimport Builder
from hornbeam._kernels.state cimport Fit, NodeRecord, SplitRecord, outcome_of

cdef object empty = np.empty
cdef object BOOL = np.dtype("?"), UINT8 = np.dtype("u1"), INT32 = np.dtype("i4")
cdef object INT64 = np.dtype("i8"), FLOAT64 = np.dtype("f8")


cdef struct Visit:
    # A node that is yet to be written, and if it is a right child, the id of its parent.
    const NodeRecord* record
    int64_t parent


cdef class FlatTree:
    """Counts a tree's nodes, splits and levels, and once it has arrays, writes them too.

    Columns of one type are the rows of one array, since a tiny fit feels each memoryview.
    """

    cdef const Fit* fit
    cdef Buffer stack
    cdef Py_ssize_t n_nodes, n_splits, n_levels
    cdef bint has_arrays
    cdef int64_t[:, ::1] node_ints, split_ints
    cdef double[:, ::1] node_floats, split_floats, totals
    cdef double[:, :, ::1] value
    cdef int32_t[:, ::1] label
    cdef uint8_t[:, ::1] split_bytes
    cdef uint8_t[::1] route, level_left
    cdef int32_t[::1] level_code

    def __dealloc__(self):
        free(self.stack.data)

    cdef void write_node(self, const NodeRecord* record) noexcept nogil:
        """Write the next node. Its right child is known only when that is reached."""
        cdef const CriterionSpec* criterion = &self.fit.criterion
        cdef const double* outcome = outcome_of(record)
        cdef Py_ssize_t k, i = self.n_nodes
        cdef bint is_leaf = record.left == NULL
        self.node_ints[0, i], self.node_ints[1, i] = -1 if is_leaf else i + 1, -1
        self.node_ints[2, i], self.route[i] = record.n_rows, RIGHT if is_leaf else record.route
        self.node_floats[0, i], self.node_floats[1, i] = record.impurity, record.risk
        self.node_floats[2, i] = record.weight
        if criterion.n_classes:
            predict_classes(
                criterion, outcome, self.fit.options.monotonic != NULL, self.value.shape[2],
                &self.value[i, 0, 0], &self.label[i, 0],
            )
        else:
            for k in range(criterion.n_outputs):
                self.value[i, k, 0] = outcome[k]
            outcome += criterion.n_outputs
        for k in range(self.totals.shape[1]):
            self.totals[i, k] = outcome[k]

    cdef void write_split(self, const SplitRecord* split) noexcept nogil:
        """Write the next split, and its levels."""
        cdef Py_ssize_t k, i = self.n_splits
        self.split_ints[0, i], self.split_ints[1, i] = self.n_nodes, split.feature
        self.split_ints[2, i] = split.n_rows
        self.split_ints[3, i + 1] = self.n_levels + split.rule.n_levels
        self.split_floats[0, i], self.split_floats[1, i] = split.rule.threshold, split.below
        self.split_floats[2, i], self.split_floats[3, i] = split.above, split.gain
        self.split_floats[4, i], self.split_bytes[0, i] = split.adjusted, split.role
        self.split_bytes[1, i], self.split_bytes[2, i] = split.reverse, split.missing_left
        for k in range(split.rule.n_levels):
            self.level_code[self.n_levels + k] = split.rule.levels[k] >> 1
            self.level_left[self.n_levels + k] = not split.rule.levels[k] & 1

    cdef int traverse(self, const NodeRecord* root) except -1 nogil:
        """Visit the nodes in preorder, without recursion."""
        cdef Visit visit = Visit(root, -1)
        cdef Py_ssize_t k, height = 0
        self.n_nodes = self.n_splits = self.n_levels = 0
        while True:
            if self.has_arrays:
                self.write_node(visit.record)
                if visit.parent >= 0:
                    self.node_ints[1, visit.parent] = self.n_nodes
            for k in range(0 if visit.record.left == NULL else visit.record.n_splits):
                if self.has_arrays:
                    self.write_split(visit.record.splits + k)
                self.n_splits += 1
                self.n_levels += visit.record.splits[k].rule.n_levels
            self.n_nodes += 1
            if visit.record.left != NULL:
                extend(&self.stack, height + 1, sizeof(Visit))
                (<Visit*>self.stack.data)[height] = Visit(visit.record.right, self.n_nodes - 1)
                visit, height = Visit(visit.record.left, -1), height + 1
            elif height:
                height -= 1
                visit = (<Visit*>self.stack.data)[height]
            else:
                return 0


def flatten(Builder builder not None):
    """Return the leading fields of a `Tree`, and the fields of its `Splits`."""
    cdef const CriterionSpec* criterion = &builder.fit.criterion
    cdef FlatTree flat = FlatTree.__new__(FlatTree)
    cdef Py_ssize_t k, width = 1, n_outputs = criterion.n_outputs
    for k in range(n_outputs if criterion.n_classes else 0):
        width = max(width, criterion.class_start[k + 1] - criterion.class_start[k])
    flat.fit = &builder.fit
    with nogil:
        flat.traverse(builder.root)
    n, m = flat.n_nodes, flat.n_splits
    flat.node_ints = ints = empty((3, n), INT64)
    flat.node_floats = floats = empty((3, n), FLOAT64)
    flat.route = route = empty(n, UINT8)
    flat.value = value = empty((n, n_outputs, width), FLOAT64)
    flat.label = label = empty((n, n_outputs if criterion.n_classes else 0), INT32)
    flat.totals = totals = empty((n, criterion.n_classes or 2 * criterion.has_exposure), FLOAT64)
    nodes = ints[0], ints[1], route, value, label, totals, floats[0], floats[1], ints[2], floats[2]
    flat.split_ints = ints = empty((4, m + 1), INT64)
    flat.split_floats = floats = empty((5, m), FLOAT64)
    flat.split_bytes = flags = empty((3, m), BOOL)
    flat.level_code = codes = empty(flat.n_levels, INT32)
    flat.level_left = goes_left = empty(flat.n_levels, BOOL)
    flat.split_ints[3, 0], flat.has_arrays = 0, True
    with nogil:
        flat.traverse(builder.root)
    return nodes, (
        ints[0, :m], flags[0].view(UINT8), ints[1, :m], floats[0], floats[1], floats[2], flags[1],
        flags[2], floats[3], floats[4], ints[2, :m], ints[3], codes, goes_left,
    )
