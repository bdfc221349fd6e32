"""Sort each column once, into the lists that every node of every tree is cut from."""

import numpy as np

from libc.math cimport NAN, fabs
from libc.stdint cimport int32_t, uint64_t
from libc.stdlib cimport free

from hornbeam._kernels.common.memory cimport allocate
from hornbeam._kernels.presort.column cimport common_value, sort_column, write_keys
from hornbeam._kernels.presort.radix cimport bit_length
from hornbeam._kernels.presort.source cimport StoredLine, bind_columns

cpdef enum:
    TILE = 512  # Rows read for every column in turn, while their cache lines are at hand.


cdef class Presort:
    """The sorted lists of a matrix. `cover(task, n, cells_each)` runs a task on ranges of `0:n`."""

    def __cinit__(self, matrix, const int32_t[::1] n_levels, Py_ssize_t n_threads, cover):
        cdef Py_ssize_t j, start = 0, n_features = matrix.shape[1]
        self.matrix, self.n_rows = matrix, matrix.shape[0]
        if not 0 < self.n_rows < 2**31 or not 0 < n_features == len(n_levels) < 2**31:
            raise ValueError(f"X must have 1 to 2**31 - 1 rows and columns, got {matrix.shape}.")
        self.features = <SortedFeature*>allocate(n_features * sizeof(SortedFeature))
        self.lists = <SortedList*>allocate(n_features * sizeof(SortedList))
        self.lossy = <uint8_t*>allocate(n_features)
        cdef StoredLine* sources = <StoredLine*>allocate(n_features * sizeof(StoredLine))
        try:
            bind_columns(matrix, sources, self.n_rows, n_features)
            self.sparse = sources[0].indices != NULL
            for j in range(n_features):
                self.features[j] = SortedFeature(sources[j], NAN, n_levels[j], False, False)
                if not n_levels[j]:
                    self.features[j].common = 0 if self.sparse else common_value(
                        sources + j, self.n_rows
                    )
                self.n_cells += sources[j].n_stored
        finally:
            free(sources)
        self.entries = np.empty(self.n_cells + 1, np.uint32)
        for j in range(n_features):
            self.lists[j], self.lossy[j] = SortedList(&self.entries[start], j, 0, 0, 0), False
            start += self.features[j].source.n_stored
        self.n_features, self.row_bits = n_features, max(bit_length(self.n_rows - 1), 1)
        items = np.empty((n_threads, 2 * self.n_rows), np.uint64)
        if not self.sparse:
            cover(lambda _, a, b: read_rows(self, a, b), self.n_rows, n_features)
        cover(
            lambda i, a, b: sort_features(self, a, b, items[i]), n_features,
            self.n_cells // n_features,
        )

    def __dealloc__(self):
        free(self.features)
        free(self.lists)
        free(self.lossy)

    def has_missing(self):
        """Return whether each feature is missing in some row."""
        return np.array([self.features[j].has_missing for j in range(self.n_features)], np.bool_)


cdef read_rows(Presort presort, Py_ssize_t start, Py_ssize_t stop):
    """Turn a range of rows into sort keys, in the place of their lists."""
    cdef Py_ssize_t j, tile_stop
    start, stop = max(start, 0), min(stop, presort.n_rows)
    with nogil:
        while start < stop:
            tile_stop = min(start + TILE, stop)
            for j in range(presort.n_features):
                if write_keys(presort.features + j, start, tile_stop, presort.lists[j].entries):
                    presort.lossy[j] = True
            start = tile_stop


cdef sort_features(Presort presort, Py_ssize_t start, Py_ssize_t stop, uint64_t[::1] items):
    """Sort a range of features. Sparse ones are read only now."""
    cdef SortedFeature* feature
    cdef Py_ssize_t j
    with nogil:
        for j in range(max(start, 0), min(stop, presort.n_features)):
            feature = presort.features + j
            if presort.sparse:
                presort.lossy[j] = write_keys(
                    feature, 0, feature.source.n_stored, presort.lists[j].entries
                )
            sort_column(feature, presort.lists + j, presort.lossy[j], presort.row_bits, &items[0])


def largest_magnitude(const double[::1] values):
    """Return the largest absolute value of some that hold no NaN."""
    cdef Py_ssize_t i
    cdef double largest = 0
    for i in range(len(values)):
        largest = max(largest, fabs(values[i]))
    return largest
