# Where a split sends a value. Fitting and predicting both ask `side_of`.

from libc.stdint cimport int32_t, uint8_t


cdef enum:
    LEFT, RIGHT
    STAY  # The split cannot direct the row. If nothing else does, the row stays at the node.

cdef enum:
    PRIMARY, COMPETITOR, SURROGATE


cdef struct Rule:
    # A split by levels if `n_levels`, and otherwise by `x <= threshold`.
    double threshold
    const int32_t* levels  # Ascending: twice the level's code, plus its side.
    int32_t n_levels
    bint low_goes_right    # Only a surrogate's can.


cdef inline uint8_t side_of(const Rule* rule, double value) noexcept nogil:
    """Return a value's side: STAY if it is missing, or a level that the split never met."""
    cdef const int32_t* levels = rule.levels
    cdef Py_ssize_t half, n = rule.n_levels
    if not n:
        return (value > rule.threshold) != rule.low_goes_right if value == value else STAY
    while n > 1:
        half = n // 2
        levels += half if levels[half] >> 1 <= value else 0
        n -= half
    return levels[0] & 1 if levels[0] >> 1 == value else STAY
