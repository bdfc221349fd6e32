"""Walk rows through a tree.

A block of rows moves down one level at a time, so that the processor overlaps their loads
instead of guessing at each row's branches.
"""

import numpy as np

from cpython.buffer cimport PyBUF_C_CONTIGUOUS, PyBuffer_Release, PyObject_GetBuffer
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.stdlib cimport free
from libc.string cimport memcpy

from hornbeam._kernels.arrays cimport address
from hornbeam._kernels.memory cimport allocate
from hornbeam._kernels.shape cimport check_links
from hornbeam._kernels.source cimport (
    FLOAT32,
    FLOAT64,
    Dtype,
    Source,
    bind_columns,
    bind_matrix,
    bind_sparse,
    read,
    value_at,
)
from hornbeam._kernels.structs cimport COMPETITOR, PRIMARY, STAY, SURROGATE, side_of_level

cdef object empty = np.empty
cdef object INT64 = np.dtype("i8")

cdef enum:
    BLOCK = 256

cdef enum Layout:
    STRIDED, COLUMNS, SPARSE_ROWS


cdef struct Fork:
    # An internal node. A way on is the index of a fork, or the complement of the id of the node
    # at which the row ends. There is one each for left, right and undirected.
    double threshold
    int32_t feature
    int32_t ways[3]


cdef struct Rule:
    # A primary or surrogate split, for the rows that a fork's threshold cannot direct.
    double threshold
    int64_t level_start
    int32_t n_levels, feature
    bint reverse


cdef struct Rows:
    Layout layout
    Source first        # STRIDED: the first column.
    Py_ssize_t column_stride
    Source* sources     # Otherwise: the columns, or the sparse rows.


cdef struct Packed:
    const Fork* forks
    const int64_t* rule_start
    const Rule* rules
    const int32_t* levels
    int32_t entry
    bint plain  # Whether thresholds and fixed routes decide everything.


cdef inline double cell(const Rows* rows, Py_ssize_t row, Py_ssize_t feature) noexcept nogil:
    if rows.layout == STRIDED:
        return read(
            rows.first.data + row * rows.first.stride + feature * rows.column_stride,
            rows.first.dtype,
        )
    if rows.layout == COLUMNS:
        return read(
            rows.sources[feature].data + row * rows.sources[feature].stride,
            rows.sources[feature].dtype,
        )
    return value_at(rows.sources + row, feature)


cdef inline int side_by_rules(
    const Packed* tree, const Rows* rows, Py_ssize_t row, int32_t fork
) noexcept nogil:
    cdef const Rule* rule
    cdef Py_ssize_t k
    cdef double value
    cdef int side
    for k in range(tree.rule_start[fork], tree.rule_start[fork + 1]):
        rule = tree.rules + k
        value = cell(rows, row, rule.feature)
        if rule.threshold != rule.threshold:
            side = side_of_level(tree.levels + rule.level_start, rule.n_levels, value)
            if side != STAY:
                return side
        elif value == value:
            return (value > rule.threshold) != rule.reverse
    return STAY


cdef inline void walk_block(
    const Packed* tree, const Rows* rows, Py_ssize_t start, int32_t n, int32_t* at, bint plain,
    int dtype,
) noexcept nogil:
    """Fill `at` with the last way of each row. `dtype` is that of a strided matrix, or -1."""
    cdef int32_t[BLOCK] moving
    cdef const char* data = rows.first.data + start * rows.first.stride
    cdef Py_ssize_t row_stride = rows.first.stride, column_stride = rows.column_stride
    cdef const Fork* forks = tree.forks
    cdef const Fork* fork
    cdef Py_ssize_t i, row, n_left, side, n_moving = n if tree.entry >= 0 else 0
    cdef int32_t way
    cdef double value
    for i in range(n):
        moving[i], at[i] = i, tree.entry
    while n_moving:
        n_left = 0
        for i in range(n_moving):
            row = moving[i]
            fork = forks + at[row]
            if dtype < 0:
                value = cell(rows, start + row, fork.feature)
            else:
                value = read(data + row * row_stride + fork.feature * column_stride, <Dtype>dtype)
            # A missing value fails both tests, and so does any value at a split by levels.
            side = 2 - (value > fork.threshold) - 2 * (value <= fork.threshold)
            if not plain and side == STAY:
                side = side_by_rules(tree, rows, start + row, at[row])
            at[row] = way = fork.ways[side]
            moving[n_left] = row
            n_left += way >= 0
        n_moving = n_left


cdef void walk_rows(
    const Packed* tree, const Rows* rows, Py_ssize_t start, Py_ssize_t stop, const char* table,
    Py_ssize_t size, char* out,
) noexcept nogil:
    cdef int32_t[BLOCK] at
    cdef Py_ssize_t i, n
    cdef int dtype = rows.first.dtype if rows.layout == STRIDED and tree.plain else -1
    while start < stop:
        n = min(stop - start, <Py_ssize_t>BLOCK)
        if dtype == FLOAT32:
            walk_block(tree, rows, start, n, at, True, FLOAT32)
        elif dtype == FLOAT64:
            walk_block(tree, rows, start, n, at, True, FLOAT64)
        else:
            walk_block(tree, rows, start, n, at, tree.plain, -1)
        if table == NULL:
            for i in range(n):
                (<int64_t*>out)[start + i] = ~at[i]
        elif size == 8:
            for i in range(n):
                memcpy(out + 8 * (start + i), table + 8 * <Py_ssize_t>~at[i], 8)
        else:
            for i in range(n):
                memcpy(out + size * (start + i), table + size * ~at[i], size)
        start += n


cdef class Router:
    """A tree packed for prediction. It keeps checked copies of all that it reads."""

    cdef Packed packed
    cdef list arrays
    cdef int32_t[::1] used
    cdef Py_ssize_t n_nodes, n_features

    def __cinit__(self, tree):
        splits = tree.splits
        check_links(tree.children_left, tree.children_right)
        self.n_nodes, self.n_features, self.arrays = len(tree.children_left), tree.n_features, []
        nodes = np.flatnonzero(tree.children_left != -1)
        primaries = np.flatnonzero(splits.role == PRIMARY)
        asked = splits.role != COMPETITOR if tree.use_surrogates else splits.role == PRIMARY
        features, route = splits.feature[asked], tree.missing_route
        if not (
            np.array_equal(splits.node[primaries], nodes)
            and route.shape == (self.n_nodes,)
            and route.max() <= STAY
            and 0 <= features.min(initial=0) <= features.max(initial=0) < self.n_features < 2**31
        ):
            raise ValueError("The tree is corrupt: its splits do not match its nodes or features.")
        self.used = np.flatnonzero(np.bincount(features)).astype(np.int32)
        thresholds = splits.threshold[primaries]
        self.pack_forks(nodes, tree.children_right, route, splits.feature[primaries], thresholds)
        self.packed.plain = len(features) == len(nodes) and not np.isnan(thresholds).any()
        if not self.packed.plain:
            self.pack_rules(splits, np.flatnonzero(asked))

    cdef void* keep(self, array) except? NULL:
        self.arrays.append(array)
        return address(array, array.nbytes)

    cdef pack_forks(
        self, const int64_t[::1] nodes, const int64_t[::1] right, const uint8_t[::1] route,
        const int64_t[::1] features, const double[::1] thresholds,
    ):
        cdef Fork* forks = <Fork*>self.keep(empty(len(nodes) * sizeof(Fork) // 8, INT64))
        cdef int32_t[::1] way_to = ~np.arange(self.n_nodes, dtype=np.int32)
        cdef Py_ssize_t i, node
        for i in range(len(nodes)):
            way_to[nodes[i]] = i
        for i in range(len(nodes)):
            node = nodes[i]
            forks[i].threshold, forks[i].feature = thresholds[i], features[i]
            forks[i].ways[0], forks[i].ways[1] = way_to[node + 1], way_to[right[node]]
            forks[i].ways[2] = ~node if route[node] == STAY else forks[i].ways[route[node]]
        self.packed.forks, self.packed.entry = forks, way_to[0]

    cdef pack_rules(self, splits, asked):
        levels = 2 * splits.level_code.astype(np.int32) + ~splits.level_left
        cdef const int64_t[::1] features = splits.feature[asked]
        cdef const int64_t[::1] starts = splits.level_start[asked]
        cdef const int64_t[::1] stops = splits.level_start[asked + 1]
        cdef const double[::1] thresholds = splits.threshold[asked]
        cdef const uint8_t[::1] reverse = (
            splits.reverse[asked] & (splits.role[asked] == SURROGATE)
        ).view(np.uint8)
        cdef Rule* rules = <Rule*>self.keep(empty(len(asked) * sizeof(Rule) // 8, INT64))
        cdef Py_ssize_t i, n_levels = levels.size
        for i in range(len(features)):
            if not 0 <= starts[i] <= stops[i] <= n_levels < 2**31:
                raise ValueError("The tree is corrupt: a split's levels are out of range.")
            rules[i] = Rule(thresholds[i], starts[i], stops[i] - starts[i], features[i], reverse[i])
        firsts = np.append(np.flatnonzero(splits.role[asked] == PRIMARY), len(asked))
        self.packed.rule_start = <int64_t*>self.keep(firsts.astype(np.int64))
        self.packed.rules, self.packed.levels = rules, <int32_t*>self.keep(levels.astype(np.int32))

    cdef int bind(self, matrix, Py_ssize_t n_rows, Rows* rows) except -1:
        cdef Py_ssize_t i
        if not isinstance(matrix, tuple):
            rows.column_stride = bind_matrix(matrix, &rows.first, n_rows, self.n_features)
        elif hasattr(matrix, "indptr"):
            rows.layout, rows.sources = SPARSE_ROWS, <Source*>allocate(n_rows * sizeof(Source))
            bind_sparse(matrix, rows.sources, n_rows, self.n_features)
        else:
            rows.layout, rows.sources = COLUMNS, <Source*>allocate(self.n_features * sizeof(Source))
            bind_columns(matrix, rows.sources, n_rows, self.n_features)
            for i in range(len(self.used)):
                if rows.sources[self.used[i]].data == NULL:
                    raise ValueError(f"Column {self.used[i]} was not encoded.")
        return 0

    def apply(self, matrix, table=None, run=None):
        """Return the node at which each row ends, or that node's entry in `table`.

        If given, `run(task, n_rows)` must call `task(start, stop)` on ranges that cover the rows.
        """
        cdef Walk walk = Walk.__new__(Walk)
        walk.router, walk.matrix, walk.n_rows = self, matrix, matrix.shape[0]
        self.bind(matrix, walk.n_rows, &walk.rows)
        out = walk.aim(table)
        if run is None:
            walk.run(0, walk.n_rows)
        else:
            run(walk, walk.n_rows)
        return out


cdef class Walk:
    """One matrix on its way through a tree."""

    cdef Router router
    cdef object matrix, table, out
    cdef Rows rows
    cdef Py_ssize_t n_rows, size
    cdef const char* entries
    cdef char* results

    def __dealloc__(self):
        free(self.rows.sources)

    cdef aim(self, table):
        cdef Py_buffer view
        if table is None:
            self.size, self.out = 8, empty(self.n_rows, INT64)
        else:
            dtype = table.dtype
            PyObject_GetBuffer(table, &view, PyBUF_C_CONTIGUOUS)
            self.entries, self.size = <const char*>view.buf, view.len // self.router.n_nodes
            PyBuffer_Release(&view)
            if len(table) != self.router.n_nodes or dtype.hasobject:
                raise ValueError("The tree is corrupt: its arrays differ in length.")
            self.table, self.out = table, empty((self.n_rows,) + table.shape[1:], dtype)
        self.results = <char*>address(self.out, self.n_rows * self.size)
        return self.out

    cdef void run(self, Py_ssize_t start, Py_ssize_t stop) noexcept:
        with nogil:
            walk_rows(
                &self.router.packed, &self.rows, max(start, 0), min(stop, self.n_rows),
                self.entries, self.size, self.results,
            )

    def __call__(self, Py_ssize_t start, Py_ssize_t stop):
        if self.results != NULL:
            self.run(start, stop)
