# The sorted list of one feature at one node, and how to read it.

from libc.stdint cimport int32_t, uint8_t, uint32_t
from libc.stdlib cimport free

from hornbeam._kernels.common.memory cimport add_atomically
from hornbeam._kernels.common.simd cimport prefetch
from hornbeam._kernels.presort.source cimport StoredLine, value_at


cdef struct SortedFeature:
    # What holds for all the lists that are cut from one sort of a feature.
    StoredLine source
    double common     # The value of the rows that its lists leave out; NaN if they hold all.
    int32_t n_levels  # 0 unless it splits by subsets.
    bint exact        # Whether equal codes in its lists prove equal values.
    bint is_distinct  # No two listed rows have one value.
    bint has_missing


cdef struct KnownValues:
    # A byte for each row of a feature, `stride` apart, and the value that each byte stands for.
    # That is NaN where only the matrix can tell. Without `values`, nothing is known.
    const uint8_t* bytes
    Py_ssize_t stride
    const double* values


cdef struct SortedList:
    # The rows below `common` ascending, then those above it descending, then the missing ones.
    # Both runs thus start at an end of the feature's range. An entry is the low bits of the value's
    # rank (its code) above the row's place in the node.
    uint32_t* entries
    int32_t feature, n_low, n_high, n_missing


cdef struct SortedRows:
    # The head of one allocation, with the entries of the lists of some rows. The nodes below those
    # rows partition the entries in place, and the last of these users frees them.
    long n_users
    SortedFeature* features


cdef struct ListReader:
    # All that it takes to get from an entry to its value.
    const SortedFeature* feature
    const uint32_t* ids
    uint32_t mask


cdef inline SortedRows* use(SortedRows* sorted_rows) noexcept nogil:
    """Become a user, if this is not NULL."""
    if sorted_rows != NULL:
        add_atomically(&sorted_rows.n_users, 1)
    return sorted_rows


cdef inline void let_go(SortedRows* sorted_rows) noexcept nogil:
    """Stop being a user, if this is not NULL."""
    if sorted_rows != NULL and not add_atomically(&sorted_rows.n_users, -1):
        free(sorted_rows)


cdef inline Py_ssize_t length(const SortedList* sorted_list) noexcept nogil:
    """Return the number of entries."""
    return <Py_ssize_t>sorted_list.n_low + sorted_list.n_high + sorted_list.n_missing


cdef inline double value_of(const ListReader* reader, uint32_t entry) noexcept nogil:
    """Return an entry's value, from the caller's matrix."""
    return value_at(&reader.feature.source, reader.ids[entry & reader.mask])


cdef inline void prefetch_value(const ListReader* reader, uint32_t entry) noexcept nogil:
    """Start to fetch an entry's value from a dense matrix."""
    cdef const StoredLine* source = &reader.feature.source
    if source.indices == NULL:
        prefetch(source.data + reader.ids[entry & reader.mask] * source.stride)


cdef inline bint same_value(const ListReader* reader, uint32_t a, uint32_t b) noexcept nogil:
    """Whether two entries have one value. Their codes nearly always tell."""
    if (a ^ b) > reader.mask:
        return False
    return reader.feature.exact or value_of(reader, a) == value_of(reader, b)


cdef inline Py_ssize_t end_of_value(
    const ListReader* reader, const uint32_t* entries, Py_ssize_t start, Py_ssize_t n
) noexcept nogil:
    """Return where the value at `start` ends, among `n` sorted entries."""
    cdef Py_ssize_t stop = start + 1
    while stop + 16 < n and (entries[stop + 15] ^ entries[start]) <= reader.mask:
        stop += 16
    while stop < n and (entries[stop] ^ entries[start]) <= reader.mask:
        stop += 1
    if stop == start + 1 or same_value(reader, entries[start], entries[stop - 1]):
        return stop
    stop = start + 1
    while same_value(reader, entries[start], entries[stop]):
        stop += 1
    return stop


cdef inline double nth_value(
    const ListReader* reader, const SortedList* sorted_list, Py_ssize_t n_present, Py_ssize_t n
) noexcept nogil:
    """Return the value that has `n` rows before it."""
    if n < sorted_list.n_low:
        return value_of(reader, sorted_list.entries[n])
    if n < n_present - sorted_list.n_high:
        return reader.feature.common
    return value_of(reader, sorted_list.entries[sorted_list.n_low + n_present - 1 - n])


cdef inline Py_ssize_t count_up_to(
    const ListReader* reader, const SortedList* sorted_list, Py_ssize_t n_present, double limit
) noexcept nogil:
    """Return how many rows have a value of at most `limit`, which the first of them has."""
    if nth_value(reader, sorted_list, n_present, n_present - 1) <= limit:
        return n_present
    cdef Py_ssize_t middle, start = 1, stop = n_present - 1
    while start < stop:
        middle = (start + stop) // 2
        if nth_value(reader, sorted_list, n_present, middle) <= limit:
            start = middle + 1
        else:
            stop = middle
    return start
