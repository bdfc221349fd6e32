from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memcpy

from hornbeam._kernels.source cimport Source


cdef struct Ranking:
    # Receives the rows in order of value, each under the rank of its value.
    const Source* source
    uint32_t* entries
    uint32_t n_distinct
    int row_bits


cdef void rank_items(
    Ranking* ranking, uint64_t* items, uint64_t* spare, Py_ssize_t n, bint lossy
) noexcept nogil
cdef void argsort(const double* keys, Py_ssize_t n, uint32_t* order, uint64_t* spare) noexcept nogil


cdef inline uint32_t short_key(float value) noexcept nogil:
    """Return an integer that sorts as the value does. Adding zero turns -0.0 into 0.0."""
    cdef uint32_t bits
    value = value + <float>0
    memcpy(&bits, &value, 4)
    return bits ^ (-(bits >> 31) | <uint32_t>1 << 31)


cdef inline int bit_length(uint64_t value) noexcept nogil:
    cdef int length = 0
    while value >> 8:
        value >>= 8
        length += 8
    while value:
        value >>= 1
        length += 1
    return length
