from libc.stdint cimport uint32_t

from hornbeam._kernels.criteria cimport Scan


cdef struct Run:
    # Entries sorted from one end of the feature's range. The near side of a cut is a prefix of
    # them, with the missing rows if `n_joined`.
    const uint32_t* entries
    Py_ssize_t n, n_cuts
    bint ascending
    double max_mass
    Py_ssize_t n_joined
    Py_ssize_t start, stop  # Cuts after these entries leave enough rows on both sides.
    double* table           # Sums before each block, then scratch for two more.
    Py_ssize_t block, n_blocks


cdef int walk(Scan* scan, const Run* run, Py_ssize_t start, Py_ssize_t stop) except -1 nogil
