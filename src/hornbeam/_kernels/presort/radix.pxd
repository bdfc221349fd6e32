from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memcpy

from hornbeam._kernels.common.memory cimport reserve
from hornbeam._kernels.common.workspace cimport Workspace
from hornbeam._kernels.presort.source cimport StoredLine


cdef struct Ranking:
    # Receives the rows in order of value, each under the rank of its value.
    const StoredLine* source
    const uint32_t* ids  # Where each row is in the source; NULL if the rows are all of it.
    uint32_t* entries
    uint32_t n_distinct
    int row_bits


cdef void rank_items(
    Ranking* ranking, uint64_t* items, uint64_t* spare, Py_ssize_t n, bint lossy
) noexcept nogil
cdef const uint32_t* argsort(
    const double* keys, Py_ssize_t n, Workspace* workspace
) except NULL nogil


cdef inline double* reserve_keys(Workspace* workspace, Py_ssize_t n) except NULL nogil:
    """Return room for the keys of an `argsort`."""
    return <double*>reserve(&workspace.scratch.sort_keys, n, sizeof(double))


cdef inline uint32_t short_key(float value) noexcept nogil:
    """Return an integer that sorts as the value does. Adding zero turns -0.0 into 0.0."""
    cdef uint32_t bits
    value = value + <float>0
    memcpy(&bits, &value, sizeof(bits))
    return bits ^ (-(bits >> 31) | <uint32_t>1 << 31)


cdef inline int bit_length(uint64_t value) noexcept nogil:
    """Return the number of bits up to the highest that is set."""
    cdef int length = 0
    while value >> 8:
        value >>= 8
        length += 8
    while value:
        value >>= 1
        length += 1
    return length
