# Random draws. Each depends on where in the tree it is made, and never on when or by which thread.

from libc.stdint cimport uint64_t


cdef inline uint64_t mix(uint64_t seed, uint64_t salt) noexcept nogil:
    """Return a seed's draw of this number (SplitMix64)."""
    seed += (salt + 1) * 0x9E3779B97F4A7C15ULL
    seed = (seed ^ seed >> 30) * 0xBF58476D1CE4E5B9ULL
    seed = (seed ^ seed >> 27) * 0x94D049BB133111EBULL
    return seed ^ seed >> 31


cdef inline double uniform(uint64_t seed, uint64_t salt) noexcept nogil:
    """Return that draw as a number in [0, 1)."""
    return <double>(mix(seed, salt) >> 11) / 2.0**53


cdef inline uint64_t seed_of_child(uint64_t seed, int side) noexcept nogil:
    """Return the seed of a node's child. A node's own draws below 2**31 serve its features."""
    return mix(~seed, side)


cdef inline uint64_t seed_of_sampling(uint64_t seed) noexcept nogil:
    """Return the seed by which a node draws `max_features`."""
    return mix(seed, <uint64_t>1 << 32)


cdef inline uint64_t tie_rank(uint64_t seed, Py_ssize_t feature) noexcept nogil:
    """Return a feature's place in the order in which features tie at a node. The lowest wins."""
    return mix(seed, (<uint64_t>2 << 32) + feature)
