# One column of the caller's matrix, read where it lies.

from libc.stdint cimport (
    int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
)


cdef enum Dtype:
    FLOAT32, FLOAT64, INT8, INT16, INT32, INT64, UINT8, UINT16, UINT32, UINT64, BOOL


cdef struct StoredLine:
    # A column, or a row of a sparse matrix. Whoever binds it keeps the caller's array alive.
    const char* data
    Py_ssize_t stride
    Dtype dtype
    const int32_t* indices  # Positions of the stored values, or NULL if dense.
    Py_ssize_t n_stored


cdef Py_ssize_t bind_matrix(
    array, StoredLine* first, Py_ssize_t n_rows, Py_ssize_t n_columns
) except? -1
cdef int bind_columns(
    matrix, StoredLine* sources, Py_ssize_t n_rows, Py_ssize_t n_columns
) except -1
cdef int bind_sparse(matrix, StoredLine* lines, Py_ssize_t n_lines, Py_ssize_t length) except -1


cdef inline double read(const char* cell, Dtype dtype) noexcept nogil:
    """Return one cell as a number."""
    if dtype == FLOAT32:
        return (<const float*>cell)[0]
    if dtype == FLOAT64:
        return (<const double*>cell)[0]
    if dtype == INT64:
        return <double>(<const int64_t*>cell)[0]
    if dtype == INT32:
        return (<const int32_t*>cell)[0]
    if dtype == INT16:
        return (<const int16_t*>cell)[0]
    if dtype == INT8:
        return (<const int8_t*>cell)[0]
    if dtype == UINT64:
        return <double>(<const uint64_t*>cell)[0]
    if dtype == UINT32:
        return (<const uint32_t*>cell)[0]
    if dtype == UINT16:
        return (<const uint16_t*>cell)[0]
    if dtype == UINT8:
        return (<const uint8_t*>cell)[0]
    return cell[0] != 0


cdef inline double value_at(const StoredLine* source, Py_ssize_t index) noexcept nogil:
    """Return the value at a position, which is 0 where a sparse line stores none."""
    cdef Py_ssize_t half, first = 0, n = source.n_stored
    if source.indices != NULL:
        while n > 1:
            half = n // 2
            first += half if source.indices[first + half] <= index else 0
            n -= half
        if n == 0 or source.indices[first] != index:
            return 0
        index = first
    return read(source.data + index * source.stride, source.dtype)


cdef inline double value_in(
    const StoredLine* source, const uint32_t* ids, Py_ssize_t row
) noexcept nogil:
    """Return the value of one of the rows that are at `ids`, or if that is NULL, of all."""
    return value_at(source, row if ids == NULL else ids[row])
