# Every allowance for rounding. Each is relative, so that no unit of the data changes a tree.

from libc.float cimport DBL_MAX
from libc.math cimport fabs


cdef extern from *:
    # Gains this close are tied. Summing a million rows in another order moves a gain by less.
    const double TIE_SHARE "1e-10"
    # A gain below this share of the node's impurity is rounding. It is a thousand times that of
    # one operation, and gains are taken from centred or compensated sums.
    const double NOISE_SHARE "1e-13"
    # Two sums of weights or losses are equal if they differ by less than this share.
    const double SUM_SHARE "1e-12"
    # Widens an upper bound past its own rounding and past `TIE_SHARE`, so that it hides no tie.
    const double BOUND_MARGIN "(1 + 1e-7)"
    # Far more than the rounding of a running sum of weights, where too much costs only time.
    const double WINDOW_SHARE "1e-6"
    # Masses are wide if the lightest is below these shares of the heaviest and of all. Otherwise a
    # subtraction from the total costs a row at most four more digits, which `TIE_SHARE` absorbs.
    const double WIDE_OF_HEAVIEST "1e-2"
    const double WIDE_OF_ALL "1e-4"
    # The reciprocal of anything smaller could overflow once it is scaled.
    const double TINY "1e-290"


cdef inline double tie_limit(double gain, double noise) noexcept nogil:
    """Return the least gain that is tied with this one, given the noise of the node's gains."""
    return gain - max(TIE_SHARE * min(fabs(gain), DBL_MAX), noise)
