# A feature's values in order, whether its node has a sorted list or only buckets.

from libc.stdint cimport uint32_t

from hornbeam._kernels.presort.lists cimport SortedList, count_up_to, nth_value, value_of
from hornbeam._kernels.screen.buckets cimport bucket_of, has_one_value
from hornbeam._kernels.search.bucket_rows cimport bucket_at, rows_in, sorted_bucket
from hornbeam._kernels.search.candidates cimport Scan


cdef inline double value_at_rank(Scan* scan, Py_ssize_t n) except? -1 nogil:
    """Return the value that has `n` rows before it."""
    if scan.buckets == NULL:
        return nth_value(&scan.reader, &scan.sorted, scan.n_present, n)
    cdef Py_ssize_t b = bucket_at(scan, n)
    if has_one_value(scan.buckets, b):
        return scan.buckets.values[b]
    return value_of(&scan.reader, sorted_bucket(scan, b)[n - rows_in(scan, 0, b)])


cdef inline Py_ssize_t rows_up_to(Scan* scan, double limit) except -1 nogil:
    """Return how many rows have a value of at most `limit`, which the first of them has."""
    if scan.buckets == NULL:
        return count_up_to(&scan.reader, &scan.sorted, scan.n_present, limit)
    cdef Py_ssize_t b = bucket_of(scan.buckets, limit)
    cdef Py_ssize_t n_before = rows_in(scan, 0, b), n = rows_in(scan, b, b + 1)
    if not n or value_at_rank(scan, n_before) > limit:
        return max(n_before, 1)  # It is 0 only if the caller's matrix changes during the fit.
    if has_one_value(scan.buckets, b):
        return n_before + n
    cdef SortedList own = SortedList(
        <uint32_t*>sorted_bucket(scan, b), scan.sorted.feature, n, 0, 0
    )
    return n_before + count_up_to(&scan.reader, &own, n, limit)
