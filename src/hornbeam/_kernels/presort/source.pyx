"""Point at the columns of an encoded matrix, checking all that safe reading depends on."""

from cpython.buffer cimport PyBUF_RECORDS_RO, PyBuffer_Release, PyObject_GetBuffer


cdef Dtype dtype_of(const Py_buffer* view) except *:
    """Return the type of a buffer's cells."""
    cdef const char* format = view.format + (view.format[0] == c"=" or view.format[0] == c"<")
    cdef char letter = format[0]
    cdef int width = (view.itemsize > 1) + (view.itemsize > 2) + (view.itemsize > 4)
    if letter == c"f":
        return FLOAT32
    if letter == c"d":
        return FLOAT64
    if letter == c"?":
        return BOOL
    if letter in b"bhilq":
        return <Dtype>(<int>INT8 + width)
    if letter in b"BHILQ":
        return <Dtype>(<int>UINT8 + width)
    raise TypeError(f"The kernels cannot read values of format {view.format!r}.")


cdef Py_ssize_t bind_matrix(
    array, StoredLine* first, Py_ssize_t n_rows, Py_ssize_t n_columns
) except? -1:
    """Describe an array's first column, and return the step to the next. 0 columns means 1-D."""
    cdef Py_buffer view
    PyObject_GetBuffer(array, &view, PyBUF_RECORDS_RO)
    try:
        if view.ndim != 1 + (n_columns > 0) or view.shape[0] != n_rows or (
            n_columns and view.shape[1] != n_columns
        ):
            raise ValueError(f"Expected {n_rows} rows of {n_columns} columns, got {array.shape}.")
        first[0] = StoredLine(<const char*>view.buf, view.strides[0], dtype_of(&view), NULL, n_rows)
        return view.strides[view.ndim - 1]
    finally:
        PyBuffer_Release(&view)


cdef int bind_columns(
    matrix, StoredLine* sources, Py_ssize_t n_rows, Py_ssize_t n_columns
) except -1:
    """Describe the columns of any `Matrix` that was encoded for fitting."""
    cdef Py_ssize_t column, step
    if not isinstance(matrix, tuple):
        step = bind_matrix(matrix, sources, n_rows, n_columns)
        for column in range(1, n_columns):
            sources[column] = sources[0]
            sources[column].data += column * step
        return 0
    if hasattr(matrix, "indptr"):
        return bind_sparse(matrix, sources, n_columns, n_rows)
    for column in range(n_columns):
        bind_matrix(matrix.arrays[column], sources + column, n_rows, 0)
    return 0


cdef int bind_sparse(matrix, StoredLine* lines, Py_ssize_t n_lines, Py_ssize_t length) except -1:
    """Describe the compressed lines of a `Sparse`, be they rows or columns."""
    cdef Py_ssize_t line, i, previous, n_stored = len(matrix.data)
    cdef const int64_t[::1] starts = matrix.indptr
    cdef const int32_t[::1] positions = matrix.indices
    if len(starts) != n_lines + 1 or len(positions) != n_stored:
        raise ValueError("The sparse matrix is corrupt: its arrays differ in length.")
    # Even without a stored value, a sparse line must point at something.
    cdef const int32_t* indices = &positions[0] if n_stored else <const int32_t*>&starts[0]
    cdef StoredLine stored
    cdef bint ascending = True
    bind_matrix(matrix.data, &stored, n_stored, 0)
    for line in range(n_lines):
        if not 0 <= starts[line] <= starts[line + 1] <= n_stored:
            raise ValueError("The sparse matrix is corrupt: indptr does not ascend.")
        previous = -1
        for i in range(starts[line], starts[line + 1]):
            ascending &= indices[i] > previous
            previous = indices[i]
        if not ascending or previous >= length:
            raise ValueError("The sparse matrix is corrupt: its indices are out of order or range.")
        lines[line] = StoredLine(
            stored.data + starts[line] * stored.stride, stored.stride, stored.dtype,
            indices + starts[line], starts[line + 1] - starts[line],
        )
    return 0
