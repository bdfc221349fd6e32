from libc.stdint cimport int64_t, uint32_t

from hornbeam._kernels.search.candidates cimport Scan


cdef struct Sweep:
    # Entries sorted from one end of the feature's range. The near side of a cut is a prefix of
    # them, together with the `n_joined` missing rows, and `n_before` rows of lower buckets whose
    # sums are in `scan.before`. A sweep of no entries stands for the cut after those.
    const uint32_t* entries
    Py_ssize_t n, n_cuts    # There is a cut after the last entry only if rows lie beyond it.
    bint ascending
    double max_mass         # Heavier near sides are left to a sweep from the other end.
    Py_ssize_t n_before, n_joined
    Py_ssize_t start, stop  # Cuts after these entries leave enough rows on both sides.
    double* table           # The sums before each block, and after the last.
    Py_ssize_t block, n_blocks  # A short sweep has no blocks.


cdef int walk(Scan* scan, const Sweep* sweep, Py_ssize_t start, Py_ssize_t stop) except -1 nogil


cdef inline int64_t order_of(const Scan* scan, const Sweep* sweep, Py_ssize_t i) noexcept nogil:
    """Identify the cut after entry i: twice the rows below it, plus 1 if missing rows go left."""
    cdef Py_ssize_t n_below = sweep.n_before + i + 1 if sweep.ascending else scan.n_present - i - 1
    return 2 * n_below + (scan.n_rows > scan.n_present and sweep.ascending == (sweep.n_joined > 0))
