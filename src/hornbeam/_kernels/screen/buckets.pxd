from libc.stdint cimport uint8_t, uint16_t

from hornbeam._kernels.presort.lists cimport KnownValues
from hornbeam._kernels.presort.table cimport BoundMatrix


cdef enum:
    MAX_BUCKETS = 254  # A byte also has to name missing rows, and rows that take no part.
    BATCH = 32  # The most features whose bytes lie together by rows.


cdef struct BucketedFeature:
    # A feature's values, each narrowed to the number of a bucket. A larger value is never in a
    # lower bucket, and the missing ones are in bucket `n_buckets`.
    # The bytes are there twice: side by side, and `stride` apart among those of other features.
    uint8_t* column
    uint8_t* bytes
    Py_ssize_t stride, n_buckets
    Py_ssize_t first_slot  # Where its `n_buckets + 2` boundaries start among those of all features.
    double centre          # Steps are counted from here.
    uint16_t first_steps[MAX_BUCKETS + 1]
    double values[MAX_BUCKETS + 1]  # The only value in a bucket, or NaN if it may hold several.


cdef class Buckets:
    cdef BoundMatrix matrix
    cdef BucketedFeature* bucketed
    cdef uint8_t* bytes
    cdef KnownValues* known  # Of the features that lie apart, and whose values mostly repeat.
    cdef Py_ssize_t n_slots


cdef Py_ssize_t bucket_of(const BucketedFeature* feature, double value) noexcept nogil


cdef inline bint has_one_value(const BucketedFeature* feature, Py_ssize_t bucket) noexcept nogil:
    """Whether a bucket needs no sorting."""
    return feature.values[bucket] == feature.values[bucket]
