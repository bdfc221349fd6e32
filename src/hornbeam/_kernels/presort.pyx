"""Sort each column once, into the lists that every node of every tree is cut from."""

import numpy as np

from libc.math cimport NAN, fabs
from libc.stdint cimport int32_t, uint64_t
from libc.stdlib cimport free

from hornbeam._kernels.arrays cimport address
from hornbeam._kernels.column cimport common_value, sort_column, write_keys
from hornbeam._kernels.memory cimport allocate
from hornbeam._kernels.sort cimport bit_length
from hornbeam._kernels.source cimport Source, bind_columns

cdef enum:
    TILE = 512  # Rows read for every column in turn, while their cache lines are at hand.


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
