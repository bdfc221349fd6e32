# Find the rows whose byte is one of a set.

from libc.stdint cimport uint8_t, uint32_t
from libc.string cimport memset

from hornbeam._kernels.common.simd cimport find_avx2


cdef enum:
    FIND_SLACK = 8  # Entries that may be written past the last row found.


cdef struct ByteSet:
    # A byte's low four bits and its highest choose one of these, and the other three a bit of it.
    uint8_t bits[32]


cdef inline ByteSet no_bytes() noexcept nogil:
    """Return an empty set."""
    cdef ByteSet wanted
    memset(&wanted, 0, sizeof(wanted))
    return wanted


cdef inline void add_byte(ByteSet* wanted, uint8_t byte) noexcept nogil:
    """Put a byte in a set."""
    wanted.bits[byte >> 7 << 4 | byte & 15] |= 1 << (byte >> 4 & 7)


cdef inline Py_ssize_t find_bytes(
    const uint8_t* bytes, Py_ssize_t n, const ByteSet* wanted, uint32_t* found, bint simd
) noexcept nogil:
    """Write the positions of the wanted bytes, in order. Return how many they are."""
    cdef Py_ssize_t i, done = n - n % 32 if simd else 0
    cdef Py_ssize_t n_found = find_avx2(bytes, done, wanted.bits, found) if simd else 0
    cdef uint8_t byte
    for i in range(done, n):
        byte, found[n_found] = bytes[i], i
        n_found += wanted.bits[byte >> 7 << 4 | byte & 15] >> (byte >> 4 & 7) & 1
    return n_found
