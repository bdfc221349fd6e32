"""Sort each column once, into the lists that every node of every tree is cut from."""

import numpy as np

from libc.math cimport NAN, fabs
from libc.stdint cimport int32_t, uint64_t
from libc.stdlib cimport free

from hornbeam._kernels.arrays cimport address
from hornbeam._kernels.memory cimport allocate
from hornbeam._kernels.sort cimport Ranking, bit_length, rank_items, short_key
from hornbeam._kernels.source cimport FLOAT32, FLOAT64, INT64, Dtype, Source, bind_columns, read
from hornbeam._kernels.source cimport value_at

cdef enum:
    TILE = 512  # Rows read for every column in turn, while their cache lines are at hand.
    N_SAMPLES = 32

# No number has either key.
cdef uint32_t COMMON_KEY = 0, MISSING_KEY = 0xFFFFFFFF


cdef double common_value(const Source* source, Py_ssize_t n_rows) noexcept nogil:
    """Guess a value that fills much of the column. The guess affects speed only."""
    cdef double[N_SAMPLES] sample
    cdef Py_ssize_t i, j, count
    if n_rows < 8 * N_SAMPLES:
        return NAN
    for i in range(N_SAMPLES):
        sample[i] = value_at(source, n_rows // N_SAMPLES * i + i % 7)
    for i in range(8):
        count = 0
        for j in range(N_SAMPLES):
            count += sample[j] == sample[4 * i]
        if 3 * count > N_SAMPLES:
            return sample[4 * i]
    return NAN


cdef inline bint write_keys_as(
    const Feature* feature, Dtype dtype, Py_ssize_t start, Py_ssize_t stop, uint32_t* keys
) noexcept nogil:
    cdef const char* data = feature.source.data
    cdef Py_ssize_t i, stride = feature.source.stride
    cdef double value, common = feature.common
    cdef uint32_t key, missing = MISSING_KEY
    cdef bint lossy = False
    for i in range(start, stop):
        value = read(data + i * stride, dtype)
        key = short_key(<float>value) & -<uint32_t>(value != common)
        keys[i] = key | missing & -<uint32_t>(value != value)
        if dtype != FLOAT32:
            lossy |= (<float>value != value) & (value == value)
    return lossy


cdef bint write_keys(
    const Feature* feature, Py_ssize_t start, Py_ssize_t stop, uint32_t* keys
) noexcept nogil:
    """Write the sort keys of some stored values. Return whether float32 rounded any."""
    if feature.source.dtype == FLOAT32:
        return write_keys_as(feature, FLOAT32, start, stop, keys)
    if feature.source.dtype == FLOAT64:
        return write_keys_as(feature, FLOAT64, start, stop, keys)
    if feature.source.dtype == INT64:
        return write_keys_as(feature, INT64, start, stop, keys)
    return write_keys_as(feature, feature.source.dtype, start, stop, keys)


cdef void sort_column(
    Feature* feature, Segment* segment, bint lossy, int row_bits, uint64_t* items
) noexcept nogil:
    """Replace the column's keys by its sorted list."""
    cdef uint32_t* entries = segment.entries
    cdef const int32_t* rows = feature.source.indices
    cdef Py_ssize_t i, n = 0, n_missing = 0, n_stored = feature.source.n_stored
    cdef uint32_t key, row, common = COMMON_KEY, missing = MISSING_KEY
    cdef uint32_t* missing_rows = <uint32_t*>(items + n_stored)
    for i in range(n_stored):
        key, row = entries[i], <uint32_t>(i if rows == NULL else rows[i])
        items[n] = <uint64_t>key << 32 | row
        missing_rows[n_missing] = row
        n += (key != common) & (key != missing)
        n_missing += key == missing
    for i in range(n_missing):
        entries[n + i] = missing_rows[i]
    cdef Ranking ranking = Ranking(&feature.source, entries, 0, row_bits)
    rank_items(&ranking, items, items + n_stored, n, lossy)
    feature.exact = ranking.n_distinct < <uint64_t>1 << (32 - row_bits)
    feature.has_missing = n_missing > 0

    cdef Py_ssize_t n_low = 0 if feature.common == feature.common else n, stop = n
    while n_low < stop:
        i = (n_low + stop) // 2
        if value_at(&feature.source, entries[i] & ((<uint32_t>1 << row_bits) - 1)) < feature.common:
            n_low = i + 1
        else:
            stop = i
    for i in range((n - n_low) // 2):
        entries[n_low + i], entries[n - 1 - i] = entries[n - 1 - i], entries[n_low + i]
    segment.n_low, segment.n_high, segment.n_missing = n_low, n - n_low, n_missing


cdef class Presort:
    """The sorted lists of a matrix. Call `read` on all rows, then `sort` on all features."""

    def __cinit__(self, matrix, n_levels):
        cdef Py_ssize_t j, n_features = matrix.shape[1], start = 0
        cdef Feature* feature
        self.matrix, self.n_rows = matrix, matrix.shape[0]
        if not 0 < self.n_rows < 2**31 or not 0 < n_features < 2**31:
            raise ValueError(f"X must have 1 to 2**31 - 1 rows and columns, got {matrix.shape}.")
        cdef const int32_t* levels = <const int32_t*>address(n_levels, 4 * n_features)
        self.features = <Feature*>allocate(
            n_features * (sizeof(Feature) + sizeof(Segment) + sizeof(Source) + 1)
        )
        self.segments = <Segment*>(self.features + n_features)
        cdef Source* sources = <Source*>(self.segments + n_features)
        self.lossy = <uint8_t*>(sources + n_features)
        bind_columns(matrix, sources, self.n_rows, n_features)
        self.sparse = sources[0].indices != NULL
        self.row_bits = max(bit_length(self.n_rows - 1), 1)
        for j in range(n_features):
            self.n_cells += sources[j].n_stored
        self.storage = np.empty(self.n_cells, np.uint32)
        self.entries = <uint32_t*>address(self.storage, 4 * self.n_cells)
        for j in range(n_features):
            if sources[j].data == NULL:
                raise ValueError(f"Column {j} was not encoded.")
            feature = self.features + j
            feature[0] = Feature(sources[j], 0.0 if self.sparse else NAN, levels[j], False, False)
            if not self.sparse and not levels[j]:
                feature.common = common_value(sources + j, self.n_rows)
            self.segments[j] = Segment(self.entries + start, j, 0, 0, 0)
            self.lossy[j] = False
            start += sources[j].n_stored
        self.n_features = n_features

    def __dealloc__(self):
        free(self.features)

    def read(self, Py_ssize_t start, Py_ssize_t stop):
        """Turn a range of rows into sort keys. Sparse columns are read as they are sorted."""
        cdef Py_ssize_t j, tile_stop
        start, stop = max(start, 0), 0 if self.sparse else min(stop, self.n_rows)
        with nogil:
            while start < stop:
                tile_stop = min(start + TILE, stop)
                for j in range(self.n_features):
                    if write_keys(self.features + j, start, tile_stop, self.segments[j].entries):
                        self.lossy[j] = True
                start = tile_stop

    def sort(self, Py_ssize_t start, Py_ssize_t stop, scratch):
        """Sort a range of features, in a scratch array of ``2 * n_rows`` uint64."""
        cdef uint64_t* items = <uint64_t*>address(scratch, 16 * self.n_rows)
        cdef Feature* feature
        cdef Py_ssize_t j
        with nogil:
            for j in range(max(start, 0), min(stop, self.n_features)):
                feature = self.features + j
                if self.sparse:
                    self.lossy[j] = write_keys(
                        feature, 0, feature.source.n_stored, self.segments[j].entries
                    )
                sort_column(feature, self.segments + j, self.lossy[j], self.row_bits, items)

    def has_missing(self):
        """Return whether each feature is missing in some row."""
        return np.array([self.features[j].has_missing for j in range(self.n_features)], np.bool_)


def largest_magnitude(array):
    """Return the largest absolute value in a contiguous float64 array that holds no NaN."""
    cdef Py_ssize_t i, n = array.size
    cdef const double* values = <const double*>address(array, 8 * n)
    cdef double largest = 0
    for i in range(n):
        largest = max(largest, fabs(values[i]))
    return largest
