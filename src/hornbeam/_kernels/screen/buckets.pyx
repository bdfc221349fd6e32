"""Narrow every cell of a dense matrix to one byte, in a way that keeps each column's order.

A value's *step* is the top 16 bits of its distance from the column's centre, as a float32. Steps
are thus fine near the centre and coarse in the tails, at any scale. A bucket is a range of steps,
chosen from a sample to hold an equal share of the rows. A poor choice costs only time.
"""

from libc.math cimport NAN, isfinite
from libc.stdint cimport uint32_t
from libc.stdlib cimport free
from libc.string cimport memchr, memcpy, memset

from hornbeam._kernels.common.memory cimport allocate
from hornbeam._kernels.common.seeds cimport mix
from hornbeam._kernels.common.simd cimport prefetch_far
from hornbeam._kernels.common.workspace cimport Workspace, Workspaces, share, spend
from hornbeam._kernels.presort.lists cimport SortedFeature
from hornbeam._kernels.presort.radix cimport argsort, reserve_keys
from hornbeam._kernels.presort.source cimport (
    FLOAT32, FLOAT64, INT64, Dtype, StoredLine, read, value_at
)

cpdef enum:
    MIN_SAMPLE = 512
    MAX_SAMPLE = 4096
    TILE = 128   # Rows read for every column in turn, while their cache lines are at hand.

cdef enum:
    N_STEPS = 65536
    ZERO_STEP = 32768
    LOWEST_STEP = 127    # That of minus infinity. Steps outside these two are those of NaN.
    HIGHEST_STEP = 65408


cdef struct SampledSteps:
    # Some ascending values of a column, their `n` distinct steps, and where each of those starts.
    Py_ssize_t n_values, n
    double values[MAX_SAMPLE]
    uint16_t steps[MAX_SAMPLE + 1]
    uint16_t starts[MAX_SAMPLE + 1]


cdef struct BucketJob:
    # A batch of columns.
    SortedFeature* features
    BucketedFeature* bucketed
    Py_ssize_t n_columns, n_rows
    uint8_t* tables  # Per column: the bucket of each `top_bits`.
    bint has_repeats[BATCH]


cdef inline uint32_t top_bits(float distance) noexcept nogil:
    """Return the sign, the exponent and seven bits of the fraction."""
    cdef uint32_t bits
    memcpy(&bits, &distance, sizeof(bits))
    return bits >> 16


cdef inline Py_ssize_t step_of(double value, double centre) noexcept nogil:
    """Return `top_bits` in a form that sorts as the values do."""
    cdef Py_ssize_t bits = top_bits(<float>(value - centre))
    return N_STEPS - 1 - bits if bits >= ZERO_STEP else ZERO_STEP + bits


cdef Py_ssize_t bucket_of(const BucketedFeature* feature, double value) noexcept nogil:
    """Return the bucket in which a number would be."""
    cdef Py_ssize_t half, first = 0, n = feature.n_buckets, step = step_of(value, feature.centre)
    while n > 1:
        half = n // 2
        first += half if feature.first_steps[first + half] <= step else 0
        n -= half
    return first


cdef Py_ssize_t draw_sample(
    const SortedFeature* feature, Py_ssize_t n_rows, double* sample, Workspace* workspace
) except -1 nogil:
    """Write some finite values in ascending order, or else all levels. Return how many."""
    cdef Py_ssize_t i, n = 0, size = min(max(n_rows // 64, MIN_SAMPLE), MAX_SAMPLE, n_rows)
    cdef Py_ssize_t gap = n_rows // size
    if 0 < feature.n_levels <= MAX_BUCKETS - 2:
        for i in range(feature.n_levels):
            sample[i] = i
        return feature.n_levels
    cdef double* drawn = reserve_keys(workspace, size)
    for i in range(size):
        drawn[i] = value_at(&feature.source, i * gap + ((mix(0, i) >> 32) * gap >> 32))
    for i in range(size):
        drawn[n] = drawn[i]
        n += isfinite(drawn[i]) != 0
    cdef const uint32_t* order = argsort(drawn, n, workspace)
    for i in range(n):
        sample[i] = drawn[order[i]]
    return n


cdef void find_steps(SampledSteps* steps, double centre) noexcept nogil:
    """Group a sample's values by step."""
    cdef Py_ssize_t i, step, previous = -1, n = 0
    for i in range(steps.n_values):
        step = step_of(steps.values[i], centre)
        steps.steps[n], steps.starts[n] = step, i
        n += step != previous
        previous = step
    steps.n, steps.starts[n] = n, steps.n_values


cdef inline void open_bucket(BucketedFeature* own, Py_ssize_t step, double value) noexcept nogil:
    """Start the next bucket."""
    own.first_steps[own.n_buckets], own.values[own.n_buckets] = step, value
    own.n_buckets += 1


cdef Py_ssize_t cut_sample(
    BucketedFeature* feature, const SampledSteps* sample, double size
) noexcept nogil:
    """Cut a sample into buckets of about this size. Return its rows in buckets of one value.

    A step that would fill a bucket stands alone, as do the values beyond either end of the sample.
    Return -1 if the buckets do not suffice.
    """
    cdef Py_ssize_t k, start, stop, first = 0, n_alike = 0, next_step = LOWEST_STEP
    cdef bint is_heavy, was_heavy = True
    cdef double full = 0
    feature.n_buckets = 0
    open_bucket(feature, LOWEST_STEP, NAN)
    for k in range(sample.n):
        start, stop = sample.starts[k], sample.starts[k + 1]
        is_heavy = stop - start >= size
        if is_heavy or was_heavy or start + stop > 2 * full:
            if feature.n_buckets == MAX_BUCKETS - 1:
                return -1
            first, full = start, (start if was_heavy else full) + size
            next_step = next_step if k and was_heavy and not is_heavy else sample.steps[k]
            open_bucket(feature, next_step, sample.values[start])
        if sample.values[first] != sample.values[stop - 1]:
            feature.values[feature.n_buckets - 1] = NAN
        elif is_heavy:
            n_alike += stop - start
        next_step, was_heavy = sample.steps[k] + 1, is_heavy
    open_bucket(feature, min(next_step, HIGHEST_STEP), NAN)
    return n_alike


cdef void write_table(BucketedFeature* feature, uint8_t* table) noexcept nogil:
    """Write the bucket of each `top_bits`, which descend with the steps below zero."""
    cdef Py_ssize_t bucket, start, stop
    feature.first_steps[feature.n_buckets] = HIGHEST_STEP + 1
    memset(table + HIGHEST_STEP + 1 - ZERO_STEP, feature.n_buckets, LOWEST_STEP)
    memset(table + N_STEPS - LOWEST_STEP, feature.n_buckets, LOWEST_STEP)
    for bucket in range(feature.n_buckets):
        start, stop = feature.first_steps[bucket], feature.first_steps[bucket + 1]
        if start < ZERO_STEP:
            memset(table + N_STEPS - min(stop, ZERO_STEP), bucket, min(stop, ZERO_STEP) - start)
        if stop > ZERO_STEP:
            start = max(start, ZERO_STEP)
            memset(table + start - ZERO_STEP, bucket, stop - start)


cdef int plan_part(void* work, Workspace* own, Py_ssize_t part, Py_ssize_t n_parts) except -1 nogil:
    """Choose the buckets of every n-th column."""
    cdef BucketJob* job = <BucketJob*>work
    cdef SampledSteps sample
    cdef BucketedFeature* feature
    cdef Py_ssize_t bucket, n, n_alike
    cdef double size, common
    while part < job.n_columns:
        feature, common = job.bucketed + part, job.features[part].common
        n = sample.n_values = draw_sample(job.features + part, job.n_rows, sample.values, own)
        spend(own, 4 * n)
        # The centre has a step to itself. Taking away -0.0 turns both zeros into one.
        feature.centre = (common if isfinite(common) else sample.values[n // 2] if n else 0) or -0.0
        find_steps(&sample, feature.centre)
        size, n_alike = n / <double>MAX_BUCKETS, cut_sample(feature, &sample, 1)
        while n_alike < 0:
            size *= 1.08
            n_alike = cut_sample(feature, &sample, size)
        job.has_repeats[part] = 4 * n_alike > n
        for bucket in range(0 if job.has_repeats[part] else feature.n_buckets):
            feature.values[bucket] = NAN
        feature.values[feature.n_buckets] = NAN
        write_table(feature, job.tables + part * N_STEPS)
        part += n_parts
    return 0


cdef inline void fill_as(
    BucketJob* job, Py_ssize_t column, Py_ssize_t start, Py_ssize_t stop, Dtype dtype, bint checks
) noexcept nogil:
    """Write some bytes of one column. If it `checks`, strike out the values that are not alone."""
    cdef BucketedFeature* feature = job.bucketed + column
    cdef const uint8_t* table = job.tables + column * N_STEPS
    cdef Py_ssize_t step = job.features[column].source.stride, stride = feature.stride
    cdef const char* cell = job.features[column].source.data + start * step
    cdef uint8_t* in_column = feature.column + start
    cdef uint8_t* in_row = feature.bytes + start * stride
    cdef double* values = feature.values
    cdef double value, centre = feature.centre
    cdef Py_ssize_t i, bucket
    for i in range(stop - start):
        value = read(cell + i * step, dtype)
        if dtype == FLOAT32:  # A float32 difference is rounded just as a float64 one narrowed is.
            bucket = table[top_bits(<float>value - <float>centre)]
        else:
            bucket = table[top_bits(<float>(value - centre))]
        if checks and (value < values[bucket]) | (value > values[bucket]):
            values[bucket] = NAN
        in_column[i] = in_row[i * stride] = bucket


cdef inline void fetch_ahead(
    const BucketJob* job, Py_ssize_t column, Py_ssize_t start
) noexcept nogil:
    """Ask for this column's share of the cache lines of the tile that starts at a row."""
    cdef const StoredLine* source = &job.features[column].source
    cdef Py_ssize_t i, stop = min(start + TILE, job.n_rows)
    i = start + column % 8
    while i < stop:
        prefetch_far(source.data + i * source.stride)
        i += 8


cdef inline void fill(
    BucketJob* job, Py_ssize_t column, Py_ssize_t start, Py_ssize_t stop, bint checks
) noexcept nogil:
    """Give each usual type a loop of its own."""
    cdef Dtype dtype = job.features[column].source.dtype
    if dtype == FLOAT32:
        fill_as(job, column, start, stop, FLOAT32, checks)
    elif dtype == FLOAT64:
        fill_as(job, column, start, stop, FLOAT64, checks)
    elif dtype == INT64:
        fill_as(job, column, start, stop, INT64, checks)
    else:
        fill_as(job, column, start, stop, dtype, checks)


cdef int fill_part(void* work, Workspace* own, Py_ssize_t part, Py_ssize_t n_parts) except -1 nogil:
    """Write the bytes of a range of rows."""
    cdef BucketJob* job = <BucketJob*>work
    cdef const BucketedFeature* feature
    cdef Py_ssize_t column, start = job.n_rows * part // n_parts
    cdef Py_ssize_t stop = job.n_rows * (part + 1) // n_parts
    while start < stop:
        spend(own, TILE * job.n_columns // 4)
        for column in range(job.n_columns):
            fetch_ahead(job, column, start + TILE)
            if job.has_repeats[column]:
                fill(job, column, start, min(start + TILE, stop), True)
            else:
                fill(job, column, start, min(start + TILE, stop), False)
        start += TILE
    start = job.n_rows * part // n_parts
    for column in range(job.n_columns):
        feature = job.bucketed + column
        if memchr(feature.column + start, feature.n_buckets, stop - start) != NULL:
            job.features[column].has_missing = True
    return 0


cdef KnownValues known_values(const BucketJob* job, Py_ssize_t column) noexcept nogil:
    """Offer a column's buckets for its values, unless a row's cells share their cache lines."""
    cdef const BucketedFeature* feature = job.bucketed + column
    cdef KnownValues known = KnownValues(feature.bytes, feature.stride, NULL)
    if job.has_repeats[column] and job.features[column].source.stride <= 8:
        known.values = &feature.values[0]
    return known


cdef class Buckets:
    """The bucket of every cell of a dense matrix, which learns where it has missing values."""

    def __cinit__(self, BoundMatrix matrix not None, pool):
        cdef Py_ssize_t j, first, n = matrix.n_features, n_rows = matrix.n_rows
        cdef Workspaces workspaces = Workspaces(pool)
        if matrix.is_sparse:
            raise ValueError("A sparse matrix has no buckets.")
        self.matrix = matrix
        self.bucketed = <BucketedFeature*>allocate(n * sizeof(BucketedFeature))
        # Totals read the bytes of a batch by rows, and a search reads those of one column.
        cdef Py_ssize_t stride = (n - 1) // ((n - 1) // BATCH + 1) + 1
        self.bytes = <uint8_t*>allocate((n + (n + stride - 1) // stride * stride) * n_rows)
        for j in range(n):
            self.bucketed[j].column, self.bucketed[j].stride = self.bytes + j * n_rows, stride
            self.bucketed[j].bytes = self.bytes + (n + j - j % stride) * n_rows + j % stride
        self.known = <KnownValues*>allocate(n * sizeof(KnownValues))
        cdef BucketJob job
        job.n_rows, job.tables = n_rows, <uint8_t*>allocate(stride * N_STEPS)
        try:
            for first in range(0, n, stride):
                job.features, job.bucketed = matrix.features + first, self.bucketed + first
                job.n_columns = min(n - first, stride)
                with nogil:
                    share(workspaces.first, plan_part, &job, job.n_columns * n_rows)
                    share(workspaces.first, fill_part, &job, job.n_columns * n_rows)
                for j in range(job.n_columns):
                    self.known[first + j] = known_values(&job, j)
        finally:
            free(job.tables)
        for j in range(n):
            self.bucketed[j].first_slot = self.n_slots
            # An odd number of cache lines keeps the features' busiest slots in different sets.
            self.n_slots += (self.bucketed[j].n_buckets + 5) // 4 * 4 | 4

    def __dealloc__(self):
        free(self.bucketed)
        free(self.bytes)
        free(self.known)
