"""Walk the rows of any matrix through a tree, a tile at a time."""

import numpy as np

from cpython.buffer cimport PyBUF_C_CONTIGUOUS, PyBuffer_Release, PyObject_GetBuffer
from libc.stdint cimport int32_t, int64_t, uint32_t
from libc.stdlib cimport free
from libc.string cimport memcpy, memset

from hornbeam._kernels.common.memory cimport allocate
from hornbeam._kernels.predict.descent cimport Tile, lines_per_step, walk_tile
from hornbeam._kernels.predict.pack cimport LANES, Fork, PackedTree, Routes
from hornbeam._kernels.predict.rows cimport BoundRows
from hornbeam._kernels.presort.source cimport FLOAT64, StoredLine


cdef object empty = np.empty
cdef object NODE_IDS = np.dtype("i8")

cpdef enum:
    TILE = 256
    TILE_CELLS = 32768  # Converted cells that stay in the cache.


cdef char* bytes_of(array) except? NULL:
    """Return the data of a C-ordered array of any dtype, which no typed memoryview would take."""
    cdef Py_buffer view
    PyObject_GetBuffer(array, &view, PyBUF_C_CONTIGUOUS)
    cdef char* data = <char*>view.buf
    PyBuffer_Release(&view)
    return data


cdef class Traversal(BoundRows):
    """A matrix on its way through a tree. `out` gets each row's node, or its entry in `table`."""

    cdef readonly object out
    cdef object table
    cdef Py_ssize_t size
    cdef const char* entries
    cdef char* results

    def __cinit__(self, PackedTree tree not None, matrix, table):
        if table is None:
            self.size, self.out = sizeof(int64_t), empty(self.n_rows, NODE_IDS)
        elif len(table) != tree.routes.n_nodes or table.dtype.hasobject:
            raise ValueError("The tree is corrupt: its arrays differ in length.")
        else:
            self.table, self.entries, self.size = table, bytes_of(table), table.nbytes // len(table)
            self.out = empty((self.n_rows,) + table.shape[1:], table.dtype)
        self.results = bytes_of(self.out)

    cdef bint reads_in_place(self) noexcept nogil:
        """Whether all features that are read have one type and one stride."""
        cdef const StoredLine* sources = self.sources
        cdef Py_ssize_t slot
        if self.slot_of != NULL or not self.tree.routes.n_slots:
            return False
        for slot in range(self.tree.routes.n_slots):
            if sources[slot].dtype != sources.dtype or sources[slot].stride != sources.stride:
                return False
        return True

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
        cdef Tile tile = Tile(NULL, sizeof(double) * (width if sparse else 1), FLOAT64, 0)
        cdef double* cells = <double*>allocate(
            width * (sizeof(double) * (0 if in_place else height) + sizeof(char*))
        )
        tile.columns = <const char**>(cells + (0 if in_place else width * height))
        tile.columns[0] = <const char*>cells
        if sparse:
            memset(cells, 0, sizeof(double) * width * height)
        elif in_place:
            tile.stride, tile.dtype = self.sources.stride, self.sources.dtype
            tile.n_ahead = lines_per_step(routes, tile.stride)
        while start < stop:
            n = min(height, stop - start)
            for slot in range(routes.n_slots):
                if in_place:
                    tile.columns[slot] = self.sources[slot].data + start * tile.stride
                elif sparse:
                    tile.columns[slot] = <const char*>(cells + slot)
                else:
                    tile.columns[slot] = <const char*>(cells + slot * height)
            if sparse:
                self.scatter(start, n, cells, width, 1, False)
            elif not in_place:
                self.convert(start, n, cells, height)
            walk_tile(routes, &tile, n, ends)
            if sparse:
                self.scatter(start, n, cells, width, 1, True)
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

    def paths(self, const int64_t[::1] ends, const uint32_t[::1] lengths):
        """Return so many nodes of the way from the root to each end, one way after another."""
        if len(ends) != len(lengths):
            raise ValueError(f"Expected {len(ends)} lengths, got {len(lengths)}.")
        result = np.empty(np.asarray(lengths).sum(dtype=np.int64), np.int32)
        cdef int32_t[::1] nodes = result
        cdef const Fork* forks = self.routes.forks
        cdef Py_ssize_t i, node, size = 0
        for i in range(len(ends)):
            node = 0
            for _ in range(lengths[i]):
                nodes[size] = node
                node = forks[node].ways[ends[i] >= forks[node].ways[1]]  # Ids are in preorder.
                size += 1
        return result
