"""Walk rows through a tree.

Sixteen rows step down together without branching, so that the processor overlaps their loads
instead of guessing at each row's way.
"""

import numpy as np

from cpython.buffer cimport PyBUF_C_CONTIGUOUS, PyBuffer_Release, PyObject_GetBuffer
from libc.stdint cimport int32_t, int64_t, uint32_t
from libc.stdlib cimport free
from libc.string cimport memcpy, memset

from hornbeam._kernels.common.memory cimport allocate
from hornbeam._kernels.common.routing cimport STAY, side_of
from hornbeam._kernels.common.simd cimport prefetch
from hornbeam._kernels.predict.pack cimport Fork, PackedRule, PackedTree, Routes
from hornbeam._kernels.presort.source cimport (
    FLOAT32, FLOAT64, INT64, Dtype, StoredLine, bind_matrix, bind_sparse, read
)


cdef extern from "<math.h>" nogil:
    int isunordered(double, double)

cdef object empty = np.empty
cdef object NODE_IDS = np.dtype("i8")

cpdef enum:
    LANES = 16
    MAX_JOINT_STEPS = 64
    TILE = 256
    TILE_CELLS = 32768  # Converted cells that stay in the cache.


cdef struct Tile:
    # Up to `TILE` rows of the features that the tree reads, all of one float type and stride.
    const char** columns
    Py_ssize_t stride
    Dtype dtype


cdef inline uint32_t way_by_rules(
    const Routes* routes, const Tile* tile, Py_ssize_t offset, Dtype dtype, uint32_t node
) noexcept nogil:
    """Return the node to which a fork's splits, or else its last resort, send a row."""
    cdef const PackedRule* rule
    cdef Py_ssize_t k
    cdef double value
    cdef int side
    for k in range(routes.rule_start[node], routes.rule_start[node + 1]):
        rule = routes.rules + k
        value = read(tile.columns[rule.slot] + offset, dtype)
        if 0 <= value < rule.n_sides and value == <int32_t>value:
            side = rule.sides[<int32_t>value]
        else:
            side = side_of(&rule.rule, value)
        if side != STAY:
            return routes.forks[node].ways[side]
    return routes.last_resort[node]


cdef inline uint32_t walk_alone(
    const Fork* forks, const char** columns, Py_ssize_t offset, Dtype dtype, uint32_t node
) noexcept nogil:
    """Finish a long path. Such a path is lopsided, so the processor guesses its branches well."""
    cdef const Fork* fork = forks + node
    cdef double value
    while fork.ways[0] != fork.ways[1]:
        value = read(columns[fork.slot] + offset, dtype)
        if value <= fork.threshold:
            fork += 1
        elif value > fork.threshold:
            fork = forks + fork.ways[1]
        elif forks + fork.ways[2] == fork:
            break
        else:
            fork = forks + fork.ways[2]
    return fork - forks


cdef inline void walk_lanes(
    const Routes* routes, const Tile* tile, Py_ssize_t first, Py_ssize_t n_lanes, Dtype dtype,
    bint has_rules, uint32_t* ends,
) noexcept nogil:
    """Step some rows down together, until none moves."""
    cdef uint32_t[LANES] at
    cdef uint32_t[LANES] waiting
    cdef const Fork* forks = routes.forks
    cdef const char** columns = tile.columns
    cdef const Fork* fork
    cdef Py_ssize_t k, offset, undirected, stuck, n_waiting, total, before = 0
    cdef Py_ssize_t step, stride = tile.stride
    # The rows of a C-ordered matrix are fetched a little at every step, well before their turn.
    cdef const char* ahead = columns[0] + (first + 4 * LANES) * stride
    cdef double value
    memset(at, 0, sizeof(at))
    for step in range(routes.depth):
        if step == MAX_JOINT_STEPS and not has_rules:
            for k in range(n_lanes):
                ends[k] = walk_alone(forks, columns, (first + k) * stride, dtype, at[k])
            return
        total, n_waiting, stuck, offset = 0, 0, 0, first * stride
        for k in range(3):
            prefetch(ahead + 64 * k)
        ahead += 192
        for k in range(n_lanes):
            fork = forks + at[k]
            value = read(columns[fork.slot] + offset, dtype)
            undirected = isunordered(value, fork.threshold) != 0
            at[k] = fork.ways[(value > fork.threshold) + 2 * undirected]
            total += at[k]
            offset += stride
            if has_rules:
                stuck |= undirected << k
        for k in range(n_lanes if stuck else 0):
            waiting[n_waiting] = k
            n_waiting += stuck >> k & 1
        for k in range(n_waiting):
            offset = (first + waiting[k]) * stride
            total -= at[waiting[k]]
            at[waiting[k]] = way_by_rules(routes, tile, offset, dtype, at[waiting[k]])
            total += at[waiting[k]]
        if total == before:  # A row that moves goes to a higher id, so none did.
            break
        before = total
    memcpy(ends, at, sizeof(uint32_t) * n_lanes)


cdef void walk_tile(
    const Routes* routes, const Tile* tile, Py_ssize_t n_rows, uint32_t* ends
) noexcept nogil:
    """Write the node at which each row ends. Constant arguments give each case its own loop."""
    cdef Py_ssize_t i = 0
    while i < n_rows:
        if i + LANES > n_rows:
            walk_lanes(routes, tile, i, n_rows - i, tile.dtype, routes.rules != NULL, ends + i)
        elif routes.rules != NULL and tile.dtype == FLOAT32:
            walk_lanes(routes, tile, i, LANES, FLOAT32, True, ends + i)
        elif routes.rules != NULL:
            walk_lanes(routes, tile, i, LANES, FLOAT64, True, ends + i)
        elif tile.dtype == FLOAT32:
            walk_lanes(routes, tile, i, LANES, FLOAT32, False, ends + i)
        else:
            walk_lanes(routes, tile, i, LANES, FLOAT64, False, ends + i)
        i += LANES


cdef inline void convert_as(
    const StoredLine* source, Dtype dtype, Py_ssize_t start, Py_ssize_t n, double* out
) noexcept nogil:
    """Copy values of a type that the compiler knows."""
    cdef Py_ssize_t i
    for i in range(n):
        out[i] = read(source.data + (start + i) * source.stride, dtype)


cdef void convert(
    const StoredLine* source, Py_ssize_t start, Py_ssize_t n, double* out
) noexcept nogil:
    """Copy a range of a column's values as doubles."""
    if source.dtype == FLOAT32:
        convert_as(source, FLOAT32, start, n, out)
    elif source.dtype == INT64:
        convert_as(source, INT64, start, n, out)
    else:
        convert_as(source, source.dtype, start, n, out)


cdef char* bytes_of(array) except? NULL:
    """Return the data of a C-ordered array of any dtype, which no typed memoryview would take."""
    cdef Py_buffer view
    PyObject_GetBuffer(array, &view, PyBUF_C_CONTIGUOUS)
    cdef char* data = <char*>view.buf
    PyBuffer_Release(&view)
    return data


cdef class Traversal:
    """A matrix on its way through a tree. `out` gets each row's node, or its entry in `table`."""

    cdef readonly object out
    cdef PackedTree tree
    cdef object matrix, table
    cdef StoredLine* sources  # One per slot, or the rows of a sparse matrix.
    cdef int32_t* slot_of  # Per feature of a sparse matrix; one past the last if it is not read.
    cdef Py_ssize_t n_rows, size
    cdef const char* entries
    cdef char* results

    def __cinit__(self, PackedTree tree not None, matrix, table):
        self.tree, self.matrix, self.n_rows = tree, matrix, matrix.shape[0]
        self.bind()
        if table is None:
            self.size, self.out = sizeof(int64_t), empty(self.n_rows, NODE_IDS)
        elif len(table) != tree.routes.n_nodes or table.dtype.hasobject:
            raise ValueError("The tree is corrupt: its arrays differ in length.")
        else:
            self.table, self.entries, self.size = table, bytes_of(table), table.nbytes // len(table)
            self.out = empty((self.n_rows,) + table.shape[1:], table.dtype)
        self.results = bytes_of(self.out)

    def __dealloc__(self):
        free(self.sources)
        free(self.slot_of)

    cdef int bind(self) except -1:
        """Point at the matrix's lines."""
        cdef const Routes* routes = &self.tree.routes
        cdef Py_ssize_t slot, step, n_features = self.tree.n_features
        cdef StoredLine first
        if isinstance(self.matrix, tuple) and hasattr(self.matrix, "indptr"):
            self.sources = <StoredLine*>allocate(self.n_rows * sizeof(StoredLine))
            self.slot_of = <int32_t*>allocate(n_features * sizeof(int32_t))
            for slot in range(n_features):
                self.slot_of[slot] = routes.n_slots
            for slot in range(routes.n_slots):
                self.slot_of[routes.features[slot]] = slot
            return bind_sparse(self.matrix, self.sources, self.n_rows, n_features)
        self.sources = <StoredLine*>allocate(routes.n_slots * sizeof(StoredLine))
        if isinstance(self.matrix, tuple):
            arrays = self.matrix.arrays
            for slot in range(routes.n_slots):
                bind_matrix(arrays[routes.features[slot]], self.sources + slot, self.n_rows, 0)
            return 0
        step = bind_matrix(self.matrix, &first, self.n_rows, n_features)
        for slot in range(routes.n_slots):
            self.sources[slot] = first
            self.sources[slot].data += routes.features[slot] * step
        return 0

    cdef bint reads_in_place(self) noexcept nogil:
        """Whether all features that are read have one float type and one stride."""
        cdef const StoredLine* sources = self.sources
        cdef Py_ssize_t slot
        if self.slot_of != NULL or not self.tree.routes.n_slots or sources.dtype > FLOAT64:
            return False
        for slot in range(self.tree.routes.n_slots):
            if sources[slot].dtype != sources.dtype or sources[slot].stride != sources.stride:
                return False
        return True

    cdef void scatter(
        self, Py_ssize_t start, Py_ssize_t n, double* cells, bint erase
    ) noexcept nogil:
        """Write sparse rows into a tile of zeros, or take them out again."""
        cdef const StoredLine* row
        cdef Py_ssize_t i, k, width = self.tree.routes.n_slots + 1
        for i in range(n):
            row = self.sources + start + i
            for k in range(row.n_stored):
                cells[i * width + self.slot_of[row.indices[k]]] = (
                    0 if erase else read(row.data + k * row.stride, row.dtype)
                )

    cdef void write(self, const uint32_t* ends, Py_ssize_t n, char* out) noexcept nogil:
        """Write the results of rows that end at these nodes."""
        cdef const char* entries = self.entries
        cdef Py_ssize_t i, size = self.size
        if entries == NULL:
            for i in range(n):
                (<int64_t*>out)[i] = ends[i]
        elif size == sizeof(double):
            for i in range(n):
                memcpy(out + sizeof(double) * i, entries + sizeof(double) * ends[i], sizeof(double))
        else:
            for i in range(n):
                memcpy(out + size * i, entries + size * ends[i], size)

    cdef int walk(self, Py_ssize_t start, Py_ssize_t stop) except -1 nogil:
        """Walk a range of rows, a tile at a time."""
        cdef const Routes* routes = &self.tree.routes
        cdef bint in_place = self.reads_in_place(), sparse = self.slot_of != NULL
        cdef Py_ssize_t slot, n, width = routes.n_slots + 1
        cdef Py_ssize_t height = min(max(TILE_CELLS // width // LANES, 1) * LANES, stop - start)
        height = min(<Py_ssize_t>TILE, stop - start if in_place else height)
        cdef uint32_t[TILE] ends
        cdef Tile tile = Tile(NULL, sizeof(double) * (width if sparse else 1), FLOAT64)
        cdef double* cells = <double*>allocate(
            width * (sizeof(double) * (0 if in_place else height) + sizeof(char*))
        )
        tile.columns = <const char**>(cells + (0 if in_place else width * height))
        tile.columns[0] = <const char*>cells
        if sparse:
            memset(cells, 0, sizeof(double) * width * height)
        elif in_place:
            tile.stride, tile.dtype = self.sources.stride, self.sources.dtype
        while start < stop:
            n = min(height, stop - start)
            for slot in range(routes.n_slots):
                if in_place:
                    tile.columns[slot] = self.sources[slot].data + start * tile.stride
                elif sparse:
                    tile.columns[slot] = <const char*>(cells + slot)
                else:
                    tile.columns[slot] = <const char*>(cells + slot * height)
                    convert(self.sources + slot, start, n, cells + slot * height)
            if sparse:
                self.scatter(start, n, cells, False)
            walk_tile(routes, &tile, n, ends)
            if sparse:
                self.scatter(start, n, cells, True)
            self.write(ends, n, self.results + start * self.size)
            start += n
        free(cells)
        return 0

    cpdef cover(self, Py_ssize_t start, Py_ssize_t stop):
        """Walk a range of rows."""
        start, stop = max(start, 0), min(stop, self.n_rows)
        if start < stop:
            with nogil:
                self.walk(start, stop)


cdef class Router(PackedTree):
    """A tree that rows can be sent through, by many threads at once."""

    @property
    def depth(self):
        """The most steps that a row can take."""
        return self.routes.depth

    def apply(self, matrix, table=None):
        """Return the node at which each row ends, or that node's entry in `table`."""
        cdef Traversal walk = Traversal.__new__(Traversal, self, matrix, table)
        walk.cover(0, walk.n_rows)
        return walk.out
