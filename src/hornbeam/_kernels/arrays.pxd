# NumPy arrays as raw memory. A memoryview costs a microsecond, which a tiny fit cannot spare.

from cpython.buffer cimport (
    PyBUF_C_CONTIGUOUS,
    PyBUF_FORMAT,
    PyBuffer_Release,
    PyObject_GetBuffer,
)


cdef inline void* address(array, Py_ssize_t n_bytes) except? NULL:
    """Return the data of a contiguous array of a known size, which the caller keeps alive."""
    cdef Py_buffer view
    if array is None:
        return NULL
    PyObject_GetBuffer(array, &view, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT)
    cdef void* data = view.buf
    cdef Py_ssize_t found = view.len
    PyBuffer_Release(&view)
    if found != n_bytes:
        raise ValueError(f"Expected an array of {n_bytes} bytes, got one of {found}.")
    return data
