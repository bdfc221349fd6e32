# The structs of Arrow's C stream interface, in which polars and pyarrow lend their memory.
# Whoever receives a schema or an array calls its `release`.

from libc.stdint cimport int32_t, int64_t


cdef struct ArrowSchema:
    const char* format
    const char* name
    const char* metadata
    int64_t flags, n_children
    ArrowSchema** children
    ArrowSchema* dictionary
    void (*release)(ArrowSchema*) noexcept
    void* private_data


cdef struct ArrowArray:
    int64_t length, null_count, offset, n_buffers, n_children
    const void** buffers
    ArrowArray** children
    ArrowArray* dictionary
    void (*release)(ArrowArray*) noexcept  # NULL marks the end of a stream.
    void* private_data


cdef struct ArrowArrayStream:
    int (*get_schema)(ArrowArrayStream*, ArrowSchema*) noexcept
    int (*get_next)(ArrowArrayStream*, ArrowArray*) noexcept
    const char* (*get_last_error)(ArrowArrayStream*) noexcept
    void (*release)(ArrowArrayStream*) noexcept
    void* private_data


cdef inline const char* string_at(
    const ArrowArray* chunk, char layout, Py_ssize_t i, Py_ssize_t* size
) noexcept:
    """Return the bytes of a string, and their number. `layout` is the format's first letter."""
    cdef const int32_t* small = <const int32_t*>chunk.buffers[1]
    cdef const int64_t* large = <const int64_t*>chunk.buffers[1]
    if layout == c"u":
        size[0] = small[i + 1] - small[i]
        return <const char*>chunk.buffers[2] + small[i]
    if layout == c"U":
        size[0] = large[i + 1] - large[i]
        return <const char*>chunk.buffers[2] + large[i]
    # A view is the size, and then up to 12 bytes or else a prefix, a buffer and a start in that.
    small += 4 * i
    size[0] = small[0]
    if small[0] <= 12:
        return <const char*>(small + 1)
    return <const char*>chunk.buffers[2 + small[2]] + small[3]
