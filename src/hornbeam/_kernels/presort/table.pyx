"""Sort the columns of a table, or of some of its rows, into lists."""

from libc.math cimport NAN, fabs
from libc.stdint cimport uint8_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memcpy

from hornbeam._kernels.common.memory cimport allocate, reserve
from hornbeam._kernels.common.workspace cimport Workspaces, share, spend
from hornbeam._kernels.presort.column cimport CommonValue, common_value, sort_column, write_keys
from hornbeam._kernels.presort.lists cimport let_go
from hornbeam._kernels.presort.source cimport StoredLine, bind_columns

cpdef enum:
    TILE = 512  # Rows read for every column in turn, while their cache lines are at hand.


cdef class BoundMatrix:
    """The features of an encoded matrix, which it keeps alive."""

    def __cinit__(self, matrix, const int32_t[::1] n_levels):
        cdef Py_ssize_t j, n_features = matrix.shape[1]
        self.matrix, self.n_rows = matrix, matrix.shape[0]
        if not 0 < self.n_rows < 2**31 or not 0 < n_features == len(n_levels) < 2**31:
            raise ValueError(f"X must have 1 to 2**31 - 1 rows and columns, got {matrix.shape}.")
        self.features = <SortedFeature*>allocate(n_features * sizeof(SortedFeature))
        cdef StoredLine* sources = <StoredLine*>allocate(n_features * sizeof(StoredLine))
        cdef CommonValue common
        try:
            bind_columns(matrix, sources, self.n_rows, n_features)
            self.is_sparse = sources.indices != NULL
            for j in range(n_features):
                common = CommonValue(0 if self.is_sparse and not n_levels[j] else NAN, 0)
                if not (self.is_sparse or n_levels[j]):
                    common = common_value(sources + j, self.n_rows)
                self.features[j] = SortedFeature(
                    sources[j], common.value, n_levels[j], False, False, False
                )
                self.n_cells += sources[j].n_stored
                self.listed_share += (1 - common.share) / n_features
        finally:
            free(sources)
        self.n_features = n_features

    def __dealloc__(self):
        free(self.features)


cdef class Presort:
    """The sorted lists of all rows of a matrix, which learns where it has missing values."""

    def __cinit__(self, BoundMatrix matrix not None, pool):
        cdef Py_ssize_t j, n = matrix.n_features
        cdef Workspaces workspaces = Workspaces(pool)
        self.matrix, self.lists = matrix, <SortedList*>allocate(n * sizeof(SortedList))
        for j in range(n):
            self.lists[j].feature = j
        cdef RowsToSort rows = RowsToSort(
            matrix.features, n, self.lists, n, NULL, matrix.n_rows, row_bits_for(matrix.n_rows),
            NULL,
        )
        with nogil:
            sort_rows(rows, &self.sorted_rows, workspaces.first)
        for j in range(n):
            matrix.features[j].has_missing |= self.sorted_rows.features[j].has_missing

    def __dealloc__(self):
        let_go(self.sorted_rows)
        free(self.lists)


cdef struct SortJob:
    # `features` are the copies that describe the new lists.
    RowsToSort selection
    SortedFeature* features
    uint8_t* lossy  # Per list: whether its keys round some value.


cdef int keys_part(void* work, Workspace* own, Py_ssize_t part, Py_ssize_t n_parts) except -1 nogil:
    """Turn a range of dense rows into sort keys, in the place of their lists."""
    cdef const SortJob* job = <const SortJob*>work
    cdef const RowsToSort* chosen = &job.selection
    cdef Py_ssize_t j, k, start = chosen.n_rows * part // n_parts
    cdef Py_ssize_t stop = chosen.n_rows * (part + 1) // n_parts
    while start < stop:
        spend(own, TILE * chosen.n_lists)
        for k in range(chosen.n_lists):
            j = chosen.lists[k].feature
            if write_keys(
                job.features + j, chosen.ids, chosen.known + j if chosen.known else NULL, start,
                min(start + TILE, stop), chosen.lists[k].entries,
            ):
                job.lossy[k] = True
        start += TILE
    return 0


cdef int sort_part(void* work, Workspace* own, Py_ssize_t part, Py_ssize_t n_parts) except -1 nogil:
    """Sort every n-th list. A sparse feature is read only now."""
    cdef const SortJob* job = <const SortJob*>work
    cdef const RowsToSort* chosen = &job.selection
    cdef SortedFeature* feature
    cdef SortedList* own_list
    cdef Py_ssize_t n
    while part < chosen.n_lists:
        own_list = chosen.lists + part
        feature = job.features + own_list.feature
        n = feature.source.n_stored
        spend(own, 2 * n)
        if feature.source.indices != NULL:
            job.lossy[part] = write_keys(feature, NULL, NULL, 0, n, own_list.entries)
        sort_column(
            feature, chosen.ids, own_list, job.lossy[part], chosen.row_bits,
            <uint64_t*>reserve(&own.scratch.column_items, 2 * n + 2, sizeof(uint64_t)),
        )
        part += n_parts
    return 0


cdef int sort_rows(RowsToSort selection, SortedRows** owner, Workspace* workspace) except -1 nogil:
    """Fill the lists of a selection. The `owner` is the one user of their entries."""
    cdef bint is_dense = selection.features.source.indices == NULL
    cdef Py_ssize_t k, n_cells = selection.n_rows * selection.n_lists if is_dense else 0
    cdef size_t features_size = selection.n_features * sizeof(SortedFeature)
    cdef StoredLine* source
    for k in range(0 if is_dense else selection.n_lists):
        n_cells += selection.features[selection.lists[k].feature].source.n_stored
    owner[0] = <SortedRows*>allocate(
        sizeof(SortedRows) + features_size + (n_cells + 1) * sizeof(uint32_t) + selection.n_lists
    )
    cdef SortedFeature* features = <SortedFeature*>memcpy(
        owner[0] + 1, selection.features, features_size
    )
    cdef uint32_t* entries = <uint32_t*>(features + selection.n_features)
    cdef SortJob job = SortJob(selection, features, <uint8_t*>(entries + n_cells + 1))
    owner[0][0] = SortedRows(1, features)
    for k in range(selection.n_lists):
        source = &features[selection.lists[k].feature].source
        source.n_stored = selection.n_rows if is_dense else source.n_stored
        selection.lists[k].entries, job.lossy[k] = entries, False
        entries += source.n_stored
    if is_dense:
        share(workspace, keys_part, &job, 2 * n_cells)
    return share(workspace, sort_part, &job, 8 * n_cells)


def largest_magnitude(const double[::1] values):
    """Return the largest absolute value of some that hold no NaN."""
    cdef Py_ssize_t i
    cdef double largest = 0
    for i in range(len(values)):
        largest = max(largest, fabs(values[i]))
    return largest
