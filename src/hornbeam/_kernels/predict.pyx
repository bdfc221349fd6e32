"""Walk rows through a tree.

Sixteen rows step down together without branching, so that the processor overlaps their loads
instead of guessing at each row's way.
"""

import numpy as np

from cpython.buffer cimport PyBUF_C_CONTIGUOUS, PyBuffer_Release, PyObject_GetBuffer
from libc.stdint cimport int32_t, int64_t, uint32_t
from libc.stdlib cimport free
from libc.string cimport memcpy, memset

from hornbeam._kernels.arrays cimport address
from hornbeam._kernels.lists cimport prefetch
from hornbeam._kernels.memory cimport allocate
from hornbeam._kernels.route cimport Fork, PackedTree, Routes, Rule
from hornbeam._kernels.source cimport (
    FLOAT32,
    FLOAT64,
    INT64,
    Dtype,
    Source,
    bind_matrix,
    bind_sparse,
    read,
)
from hornbeam._kernels.structs cimport STAY, side_of_level


cdef extern from "<math.h>" nogil:
    int isunordered(double, double)

cdef object empty = np.empty
cdef object NODE_IDS = np.dtype("i8")

cdef enum:
    LANES = 16
    MAX_JOINT_STEPS = 64
    TILE = 256
    TILE_CELLS = 32768


cdef struct Tile:
    # Up to `TILE` rows of the features that the tree reads, all of one float type and stride.
    const char** columns
    Py_ssize_t stride
    Dtype dtype


cdef inline uint32_t way_by_rules(
    const Routes* routes, const Tile* tile, Py_ssize_t offset, Dtype dtype, uint32_t node
) noexcept nogil:
    cdef const Rule* rule
    cdef Py_ssize_t k
    cdef double value
    cdef int side
    for k in range(routes.rule_start[node], routes.rule_start[node + 1]):
        rule = routes.rules + k
        value = read(tile.columns[rule.slot] + offset, dtype)
        if 0 <= value < rule.n_sides and value == <int32_t>value:
            side = rule.sides[<int32_t>value]
        elif rule.n_levels:
            side = side_of_level(rule.levels, rule.n_levels, value)
        else:
            side = (value > rule.threshold) != rule.reverse if value == value else STAY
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
    memcpy(ends, at, 4 * n_lanes)


cdef void walk_tile(
    const Routes* routes, const Tile* tile, Py_ssize_t n_rows, uint32_t* ends
) noexcept nogil:
    # The constant arguments give each common case a loop of its own.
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
    const Source* source, Dtype dtype, Py_ssize_t start, Py_ssize_t n, double* out
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        out[i] = read(source.data + (start + i) * source.stride, dtype)


cdef void convert(const Source* source, Py_ssize_t start, Py_ssize_t n, double* out) noexcept nogil:
    if source.dtype == FLOAT32:
        convert_as(source, FLOAT32, start, n, out)
    elif source.dtype == INT64:
        convert_as(source, INT64, start, n, out)
    else:
        convert_as(source, source.dtype, start, n, out)


cdef class Walk:
    """A matrix on its way through a tree. `out` gets each row's node, or its entry in `table`."""

    cdef readonly object out
    cdef PackedTree tree
    cdef object matrix, table
    cdef Source* sources  # One per slot, or the rows of a sparse matrix.
    cdef int32_t* slot_of  # Per feature of a sparse matrix; one past the last if it is not read.
    cdef Py_ssize_t n_rows, size
    cdef const char* entries
    cdef char* results

    def __cinit__(self, PackedTree tree not None, matrix, table):
        cdef Py_buffer view
        self.tree, self.matrix, self.n_rows = tree, matrix, matrix.shape[0]
        self.bind()
        if table is None:
            self.size, self.out = 8, empty(self.n_rows, NODE_IDS)
        else:
            dtype = table.dtype
            PyObject_GetBuffer(table, &view, PyBUF_C_CONTIGUOUS)
            self.entries, self.size = <const char*>view.buf, view.len // tree.routes.n_nodes
            PyBuffer_Release(&view)
            if len(table) != tree.routes.n_nodes or dtype.hasobject:
                raise ValueError("The tree is corrupt: its arrays differ in length.")
            self.table, self.out = table, empty((self.n_rows,) + table.shape[1:], dtype)
        self.results = <char*>address(self.out, self.n_rows * self.size)

    def __dealloc__(self):
        free(self.sources)
        free(self.slot_of)

    cdef int bind(self) except -1:
        cdef const Routes* routes = &self.tree.routes
        cdef Py_ssize_t slot, step, n_features = self.tree.n_features
        cdef Source first
        if isinstance(self.matrix, tuple) and hasattr(self.matrix, "indptr"):
            self.sources = <Source*>allocate(self.n_rows * sizeof(Source))
            self.slot_of = <int32_t*>allocate(4 * n_features)
            for slot in range(n_features):
                self.slot_of[slot] = routes.n_slots
            for slot in range(routes.n_slots):
                self.slot_of[routes.features[slot]] = slot
            return bind_sparse(self.matrix, self.sources, self.n_rows, n_features)
        self.sources = <Source*>allocate(routes.n_slots * sizeof(Source))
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
        cdef const Source* sources = self.sources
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
        cdef const Source* row
        cdef Py_ssize_t i, k, width = self.tree.routes.n_slots + 1
        for i in range(n):
            row = self.sources + start + i
            for k in range(row.n_stored):
                cells[i * width + self.slot_of[row.indices[k]]] = (
                    0 if erase else read(row.data + k * row.stride, row.dtype)
                )

    cdef void write(self, const uint32_t* ends, Py_ssize_t n, char* out) noexcept nogil:
        cdef const char* entries = self.entries
        cdef Py_ssize_t i, size = self.size
        if entries == NULL:
            for i in range(n):
                (<int64_t*>out)[i] = ends[i]
        elif size == 8:
            for i in range(n):
                memcpy(out + 8 * i, entries + 8 * <Py_ssize_t>ends[i], 8)
        else:
            for i in range(n):
                memcpy(out + size * i, entries + size * ends[i], size)

    cdef int walk(self, Py_ssize_t start, Py_ssize_t stop) except -1 nogil:
        cdef const Routes* routes = &self.tree.routes
        cdef bint in_place = self.reads_in_place(), sparse = self.slot_of != NULL
        cdef Py_ssize_t slot, n, width = routes.n_slots + 1
        cdef Py_ssize_t height = min(max(TILE_CELLS // width // LANES, 1) * LANES, stop - start)
        height = min(<Py_ssize_t>TILE, stop - start if in_place else height)
        cdef uint32_t[TILE] ends
        cdef Tile tile = Tile(NULL, 8 * width if sparse else 8, FLOAT64)
        tile.columns = <const char**>allocate(8 * width * (1 + (0 if in_place else height)))
        cdef double* cells = <double*>tile.columns + width
        tile.columns[0] = <const char*>cells
        if sparse:
            memset(cells, 0, 8 * width * height)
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
        free(tile.columns)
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
        cdef Walk walk = Walk.__new__(Walk, self, matrix, table)
        walk.cover(0, walk.n_rows)
        return walk.out
