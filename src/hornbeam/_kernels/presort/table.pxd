from libc.stdint cimport int32_t, uint32_t

from hornbeam._kernels.common.workspace cimport Workspace
from hornbeam._kernels.presort.lists cimport KnownValues, SortedFeature, SortedList, SortedRows
from hornbeam._kernels.presort.radix cimport bit_length


cdef class BoundMatrix:
    cdef readonly Py_ssize_t n_rows, n_features, n_cells
    cdef object matrix
    cdef SortedFeature* features
    cdef double listed_share  # About how many of the cells are not of a common value.
    cdef readonly bint is_sparse


cdef class Presort:
    cdef BoundMatrix matrix
    cdef SortedRows* sorted_rows
    cdef SortedList* lists


cdef struct RowsToSort:
    # Some rows and features of a table, of which each feature has a list to be filled.
    const SortedFeature* features
    Py_ssize_t n_features
    SortedList* lists
    Py_ssize_t n_lists
    const uint32_t* ids  # NULL for all rows, as a sparse table needs.
    Py_ssize_t n_rows
    int row_bits
    const KnownValues* known  # Per feature, or NULL.


cdef int sort_rows(RowsToSort selection, SortedRows** owner, Workspace* workspace) except -1 nogil


cdef inline int row_bits_for(Py_ssize_t n_rows) noexcept nogil:
    """Return the bits of an entry that hold one of so many rows."""
    return max(bit_length(n_rows - 1), 1)
