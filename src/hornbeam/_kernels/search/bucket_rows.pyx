"""Find the rows of some buckets of a screened node, and sort them."""

from libc.math cimport INFINITY
from libc.stdint cimport uint64_t
from libc.string cimport memset

from hornbeam._kernels.common.memory cimport Buffer, reserve
from hornbeam._kernels.common.routing cimport STAY
from hornbeam._kernels.common.simd cimport prefetch_far
from hornbeam._kernels.common.workspace cimport N_GROUPINGS, spend
from hornbeam._kernels.presort.radix cimport Ranking, rank_items, short_key
from hornbeam._kernels.presort.source cimport FLOAT32, FLOAT64, Dtype, read, value_at
from hornbeam._kernels.screen.buckets cimport MAX_BUCKETS, BucketedFeature
from hornbeam._kernels.screen.bytes cimport FIND_SLACK, ByteSet, add_byte, find_bytes, no_bytes
from hornbeam._kernels.search.candidates cimport Grouping

cdef enum:
    AHEAD = 64  # Rows between asking for a cache line and reading it.


cdef void gather_bytes(
    const BucketedFeature* buckets, const uint32_t* ids, Py_ssize_t n, uint8_t* out
) noexcept nogil:
    """Copy the buckets of some rows."""
    cdef const uint8_t* column = buckets.column
    cdef Py_ssize_t i
    cdef Py_ssize_t n_far = n - AHEAD if ids[n - 1] - ids[0] > 16 * n else 0  # If they are sparse.
    for i in range(n_far):
        prefetch_far(column + ids[i + AHEAD])
        out[i] = column[ids[i]]
    for i in range(max(n_far, 0), n):
        out[i] = column[ids[i]]


cdef Grouping* find_grouping(
    const OpenNode* node, const BucketedFeature* buckets, const double* values, Workspace* workspace
) noexcept nogil:
    """Return a grouping that the thread still has, or NULL."""
    cdef Grouping* grouping
    cdef int k
    for k in range(N_GROUPINGS):
        grouping = <Grouping*>workspace.scratch.groupings[k].data
        if grouping != NULL and grouping.record == node.record and grouping.buckets == buckets:
            if grouping.values == values:
                return grouping
    return NULL


cdef Buffer* spare_buffer(const Scan* scan) noexcept nogil:
    """Return the buffer of the grouping that is least likely to be wanted again."""
    cdef Buffer* buffers = scan.workspace.scratch.groupings
    cdef Py_ssize_t k, worst = 0, n_wanted = max(
        1 + scan.fit.options.max_competitors, scan.fit.options.max_surrogates
    )
    cdef const Grouping* held
    for k in range(min(n_wanted + 1, N_GROUPINGS)):
        held = <const Grouping*>buffers[k].data
        if held == NULL or held.record != scan.node.record or held.values != scan.stats.values:
            return buffers + k
        if held.score < (<const Grouping*>buffers[worst].data).score:
            worst = k
    return buffers + worst


cdef Grouping* new_grouping(const Scan* scan) except NULL nogil:
    """Look up the bucket of each of the scan's rows."""
    cdef Py_ssize_t i, n = scan.node.n_rows
    cdef const double* values = scan.stats.values
    spend(scan.workspace, n)
    cdef Grouping* grouping = <Grouping*>reserve(
        spare_buffer(scan), sizeof(Grouping) + n + 8 + (n + 1) * sizeof(uint32_t), 1
    )
    cdef uint8_t* row_buckets = <uint8_t*>(grouping + 1)
    cdef uint8_t idle = scan.buckets.n_buckets + 1
    grouping.record, grouping.buckets, grouping.values = scan.node.record, scan.buckets, values
    grouping.score, grouping.feature = -INFINITY, scan.fit.features[scan.sorted.feature]
    grouping.n_entries, grouping.n_codes, grouping.feature.exact = 0, 0, True
    grouping.bytes, grouping.entries = row_buckets, <uint32_t*>(row_buckets + (n + 7) // 8 * 8)
    memset(grouping.places, -1, sizeof(grouping.places))
    gather_bytes(scan.buckets, scan.reader.ids, n, row_buckets)
    cdef const uint8_t* sides = scan.fit.rows.sides + scan.node.start
    for i in range(n if scan.stats.n_counted < n else 0):
        row_buckets[i] = idle if sides[i] == STAY else row_buckets[i]
    return grouping


cdef Grouping* grouping_of(Scan* scan) except NULL nogil:
    """Return the grouping of the scan's feature, which then describes the entries that it reads."""
    if scan.grouping == NULL:
        scan.grouping = find_grouping(scan.node, scan.buckets, scan.stats.values, scan.workspace)
    if scan.grouping == NULL:
        scan.grouping = new_grouping(scan)
    scan.reader.feature = &scan.grouping.feature
    return scan.grouping


cdef const uint8_t* buckets_of_rows(Scan* scan) except NULL nogil:
    """Return each row's bucket. One that takes no part is in that after the missing rows'."""
    return grouping_of(scan).bytes


cdef const uint8_t* bytes_of(
    const Fit* fit, const OpenNode* node, int32_t feature, uint8_t* room, Workspace* workspace
) noexcept nogil:
    """Return the buckets of a node's rows: those of its search, or else a copy made in `room`."""
    cdef const Grouping* grouping = find_grouping(
        node, fit.bucketed + feature, node.stats.values, workspace
    )
    if grouping != NULL:
        return grouping.bytes
    gather_bytes(fit.bucketed + feature, fit.rows.ids + node.start, node.n_rows, room)
    return room


cdef const uint32_t* find_rows(
    const Scan* scan, const uint8_t* row_bytes, const ByteSet* wanted, Py_ssize_t n
) except NULL nogil:
    """Return the `n` rows that have one of the wanted bytes, in order."""
    cdef uint32_t* found = <uint32_t*>reserve(
        &scan.workspace.scratch.found_rows, n + FIND_SLACK, sizeof(uint32_t)
    )
    find_bytes(row_bytes, scan.node.n_rows, wanted, found, scan.fit.simd)
    return found


cdef inline bint deal_items(
    const Scan* scan, const uint32_t* rows, Py_ssize_t n, uint64_t** ends, Dtype dtype
) noexcept nogil:
    """Append each row's sort item to its bucket. Return whether a key was rounded."""
    cdef const char* data = scan.reader.feature.source.data
    cdef const uint32_t* ids = scan.reader.ids
    cdef const uint8_t* row_buckets = scan.grouping.bytes
    cdef Py_ssize_t i, b, stride = scan.reader.feature.source.stride
    cdef const double* values = scan.stats.values
    cdef Py_ssize_t width = scan.stats.stride
    cdef double value
    cdef bint lossy = False
    for i in range(n):
        prefetch_far(data + ids[rows[min(i + AHEAD, n - 1)]] * stride)
        prefetch_far(values + rows[i] * width)  # For the sweep.
        value, b = read(data + ids[rows[i]] * stride, dtype), row_buckets[rows[i]]
        value = value if value == value else 0  # Missing rows keep their order.
        ends[b][0] = <uint64_t>short_key(<float>value) << 32 | rows[i]
        ends[b] += 1
        lossy |= dtype != FLOAT32 and <float>value != value
    return lossy


cdef int sort_buckets(Scan* scan, const uint8_t* wanted, Py_ssize_t n_wanted) except -1 nogil:
    """Sort those of some ascending buckets that are not yet sorted."""
    cdef Grouping* grouping = grouping_of(scan)
    cdef uint64_t* ends[MAX_BUCKETS + 1]
    cdef uint8_t[MAX_BUCKETS + 1] due
    cdef ByteSet due_set = no_bytes()
    cdef Py_ssize_t k, size, n_due = 0, n = 0, largest = 0
    for k in range(n_wanted):
        if grouping.places[wanted[k]] < 0:
            due[n_due], size = wanted[k], rows_in(scan, wanted[k], wanted[k] + 1)
            grouping.places[wanted[k]] = grouping.n_entries + n
            add_byte(&due_set, wanted[k])
            n_due, n, largest = n_due + 1, n + size, max(largest, size)
    if not n:
        return 0
    spend(scan.workspace, 3 * n)
    cdef const uint32_t* rows = find_rows(scan, grouping.bytes, &due_set, n)
    cdef uint64_t* items = <uint64_t*>reserve(
        &scan.workspace.scratch.bucket_items, n + largest, sizeof(uint64_t)
    )
    for k in range(n_due):
        ends[due[k]] = items + grouping.places[due[k]] - grouping.n_entries
    cdef Dtype dtype = grouping.feature.source.dtype
    cdef bint lossy = (
        deal_items(scan, rows, n, ends, FLOAT32) if dtype == FLOAT32
        else deal_items(scan, rows, n, ends, FLOAT64) if dtype == FLOAT64
        else deal_items(scan, rows, n, ends, dtype)
    )
    cdef uint64_t* spare = items + n
    cdef Ranking ranking = Ranking(
        &grouping.feature.source, scan.reader.ids, grouping.entries + grouping.n_entries,
        grouping.n_codes, scan.fit.row_bits,
    )
    for k in range(n_due):
        # A category's buckets make one list. Those of a number are searched one by one.
        ranking.n_distinct *= grouping.feature.n_levels > 0
        size = ends[due[k]] - items
        rank_items(&ranking, items, spare, size, lossy and due[k] < scan.buckets.n_buckets)
        items = ends[due[k]]
        grouping.feature.exact &= not ranking.n_distinct >> (32 - ranking.row_bits)
    grouping.n_entries, grouping.n_codes = grouping.n_entries + n, ranking.n_distinct
    return 0


cdef const uint32_t* sorted_bucket(Scan* scan, uint8_t bucket) except NULL nogil:
    """Return the sorted entries of one bucket."""
    if grouping_of(scan).places[bucket] < 0:
        sort_buckets(scan, &bucket, 1)
    return scan.grouping.entries + scan.grouping.places[bucket]


cdef int list_all_rows(Scan* scan) except -1 nogil:
    """Fill the whole list of a category."""
    cdef uint8_t[MAX_BUCKETS + 1] every
    cdef Py_ssize_t b
    for b in range(scan.buckets.n_buckets + 1):
        every[b] = b
    sort_buckets(scan, every, scan.buckets.n_buckets + 1)
    scan.sorted.entries = scan.grouping.entries
    return 0


cdef double least_idle_value(Scan* scan, double low, double high) except? -1 nogil:
    """Return the least value between two among the rows that take no part, or else the higher."""
    cdef Py_ssize_t i, n = scan.node.n_rows - scan.stats.n_counted
    cdef ByteSet idle = no_bytes()
    cdef double value
    add_byte(&idle, STAY)
    cdef const uint32_t* rows = find_rows(scan, scan.fit.rows.sides + scan.node.start, &idle, n)
    for i in range(n):
        value = value_at(&scan.reader.feature.source, scan.reader.ids[rows[i]])
        high = value if low < value < high else high
    return high
