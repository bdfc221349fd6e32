# Memory whose size is known only as the tree grows. Failure raises MemoryError.

from libc.stdlib cimport free, malloc


cdef struct Buffer:
    void* data
    size_t size


cdef struct Arena:
    # Chunks are chained through their first word, and never move.
    void* chunk
    size_t used, size


cdef inline void* allocate(size_t size) except NULL nogil:
    cdef void* data = malloc(size + 1)
    if data == NULL:
        with gil:
            raise MemoryError(f"Could not allocate {size} bytes.")
    return data


cdef inline void* reserve(Buffer* buffer, size_t size) except NULL nogil:
    """Return at least `size` bytes of scratch. Earlier contents may be lost."""
    if size >= buffer.size:
        free(buffer.data)
        buffer[0] = Buffer(NULL, 0)
        buffer.data = allocate(size + size // 8 + 256)
        buffer.size = size + size // 8 + 256
    return buffer.data


cdef inline void* carve(Arena* arena, size_t size) except NULL nogil:
    """Return bytes that live as long as the arena."""
    cdef size_t chunk_size
    cdef void** chunk
    size = (size + 7) // 8 * 8
    if arena.used + size >= arena.size:
        chunk_size = size + 16 + min(2 * arena.size + 16384, <size_t>1 << 22)
        chunk = <void**>allocate(chunk_size)
        chunk[0] = arena.chunk
        arena[0] = Arena(chunk, 8, chunk_size)
    arena.used += size
    return <char*>arena.chunk + arena.used - size


cdef inline void release(Arena* arena) noexcept nogil:
    cdef void* chunk
    while arena.chunk != NULL:
        chunk = arena.chunk
        arena.chunk = (<void**>chunk)[0]
        free(chunk)
