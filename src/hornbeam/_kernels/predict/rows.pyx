"""Read the features that a tree asks for from any matrix, some rows at a time."""

from libc.stdlib cimport free

from hornbeam._kernels.common.memory cimport allocate
from hornbeam._kernels.predict.descent cimport CACHE_LINE, fetch
from hornbeam._kernels.predict.pack cimport Routes
from hornbeam._kernels.presort.source cimport (
    BOOL, FLOAT32, FLOAT64, INT64, UINT8, Dtype, bind_matrix, bind_sparse, read
)


cdef inline void convert_as(
    const StoredLine* source, Dtype dtype, Py_ssize_t size, Py_ssize_t start, Py_ssize_t n,
    double* out,
) noexcept nogil:
    """Copy values of a type and size that the compiler knows, and fetch the next."""
    cdef Py_ssize_t i, stride = source.stride
    cdef const char* data = source.data + start * stride
    if stride == size:
        fetch(data + n * size, n * size // CACHE_LINE + 1)  # Too many streams to be guessed.
        for i in range(n):
            out[i] = read(data + i * size, dtype)
    else:
        for i in range(n):
            out[i] = read(data + i * stride, dtype)


cdef class BoundRows:
    """A matrix, as one tree reads it. Further arguments are those of a subclass."""

    def __cinit__(self, PackedTree tree not None, matrix, *_):
        cdef const Routes* routes = &tree.routes
        cdef Py_ssize_t slot, step
        cdef StoredLine first
        self.tree, self.matrix, self.n_rows = tree, matrix, matrix.shape[0]
        if isinstance(matrix, tuple) and hasattr(matrix, "indptr"):
            self.sources = <StoredLine*>allocate(self.n_rows * sizeof(StoredLine))
            self.slot_of = <int32_t*>allocate(tree.n_features * sizeof(int32_t))
            for slot in range(tree.n_features):
                self.slot_of[slot] = routes.n_slots
            for slot in range(routes.n_slots):
                self.slot_of[routes.features[slot]] = slot
            bind_sparse(matrix, self.sources, self.n_rows, tree.n_features)
            return
        self.sources = <StoredLine*>allocate(routes.n_slots * sizeof(StoredLine))
        if isinstance(matrix, tuple):
            arrays = matrix.arrays
            for slot in range(routes.n_slots):
                bind_matrix(arrays[routes.features[slot]], self.sources + slot, self.n_rows, 0)
            return
        step = bind_matrix(matrix, &first, self.n_rows, tree.n_features)
        for slot in range(routes.n_slots):
            self.sources[slot] = first
            self.sources[slot].data += routes.features[slot] * step

    def __dealloc__(self):
        free(self.sources)
        free(self.slot_of)

    cdef void convert(
        self, Py_ssize_t start, Py_ssize_t n, double* cells, Py_ssize_t slot_step
    ) noexcept nogil:
        """Copy dense rows as doubles, a column for each slot."""
        cdef const StoredLine* source
        cdef Py_ssize_t slot
        for slot in range(self.tree.routes.n_slots):
            source = self.sources + slot
            if source.dtype == FLOAT32:
                convert_as(source, FLOAT32, 4, start, n, cells)
            elif source.dtype == FLOAT64:
                convert_as(source, FLOAT64, 8, start, n, cells)
            elif source.dtype == INT64:
                convert_as(source, INT64, 8, start, n, cells)
            elif source.dtype == UINT8:
                convert_as(source, UINT8, 1, start, n, cells)
            elif source.dtype == BOOL:
                convert_as(source, BOOL, 1, start, n, cells)
            else:
                convert_as(source, source.dtype, 0, start, n, cells)
            cells += slot_step

    cdef void scatter(
        self, Py_ssize_t start, Py_ssize_t n, double* cells, Py_ssize_t row_step,
        Py_ssize_t slot_step, bint erase,
    ) noexcept nogil:
        """Write sparse rows into zeros that have one spare slot, or take them out again."""
        cdef const StoredLine* row
        cdef Py_ssize_t i, k
        for i in range(n):
            row = self.sources + start + i
            for k in range(row.n_stored):
                cells[i * row_step + self.slot_of[row.indices[k]] * slot_step] = (
                    0 if erase else read(row.data + k * row.stride, row.dtype)
                )
