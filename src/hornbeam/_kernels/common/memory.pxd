# Memory whose size is known only as the tree grows. Failure raises MemoryError.

from libc.stdlib cimport free, realloc


cdef extern from * nogil:
    """
    #ifdef __linux__
    #include <sys/mman.h>
    #define advise_huge(data, size) madvise((void *)((size_t)(data) & -4096), size, MADV_HUGEPAGE)
    #else
    #define advise_huge(data, size) 0
    #endif
    #ifdef _MSC_VER
    #include <intrin.h>
    #define add_atomically(count, step) (_InterlockedExchangeAdd(count, step) + (step))
    #else
    #define add_atomically(count, step) __atomic_add_fetch(count, step, __ATOMIC_ACQ_REL)
    #endif
    """
    int advise_huge(void* data, size_t size)
    long add_atomically(long* count, long step)


cdef struct Buffer:
    # Owns `size` bytes at `data`. All zeros is an empty one.
    void* data
    size_t size


cdef struct Arena:
    # Owns a chain of chunks, each of which starts with the address of the one before. Chunks never
    # move, and `used` of the last one's `size` bytes are taken. All zeros is an empty one.
    void* chunk
    size_t used, size


cdef inline void* resize(void* data, size_t size) except NULL nogil:
    """Move a block, or NULL, to one of `size` bytes. On failure the old block stays."""
    data = realloc(data, size + 1)
    if data == NULL:
        with gil:
            raise MemoryError(f"Could not allocate {size} bytes.")
    if size >> 22:  # As for NumPy's arrays: first touches and scattered reads are then quicker.
        advise_huge(data, size)
    return data


cdef inline void* allocate(size_t size) except NULL nogil:
    """Return `size` bytes, which the caller frees."""
    return resize(NULL, size)


cdef inline void* reserve(Buffer* buffer, size_t n_items, size_t item_size) except NULL nogil:
    """Return room for so many items. Earlier contents may be lost."""
    cdef size_t size = n_items * item_size
    if size >= buffer.size:
        free(buffer.data)
        buffer[0] = Buffer(NULL, 0)
        buffer[0] = Buffer(allocate(size + size // 8 + 256), size + size // 8 + 256)
    return buffer.data


cdef inline void* extend(Buffer* buffer, size_t n_items, size_t item_size) except NULL nogil:
    """Return room for so many items, of which the earlier ones are kept."""
    cdef size_t size = n_items * item_size
    if size >= buffer.size:
        buffer[0] = Buffer(resize(buffer.data, 2 * size + 256), 2 * size + 256)
    return buffer.data


cdef inline void* carve(Arena* arena, size_t size) except NULL nogil:
    """Return bytes, aligned for a double, that live as long as the arena."""
    cdef size_t chunk_size
    cdef void** chunk
    size = (size + sizeof(double) - 1) // sizeof(double) * sizeof(double)
    if arena.used + size >= arena.size:
        chunk_size = size + 2 * sizeof(double) + min(2 * arena.size + 16384, <size_t>1 << 22)
        chunk = <void**>allocate(chunk_size)
        chunk[0] = arena.chunk
        arena[0] = Arena(chunk, sizeof(double), chunk_size)
    arena.used += size
    return <char*>arena.chunk + arena.used - size


cdef inline void release(Arena* arena) noexcept nogil:
    """Free all that was carved."""
    cdef void* chunk
    while arena.chunk != NULL:
        chunk = arena.chunk
        arena.chunk = (<void**>chunk)[0]
        free(chunk)
