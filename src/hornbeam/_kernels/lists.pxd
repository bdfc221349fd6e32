# Reading and rearranging the sorted lists of a node.

from libc.stdint cimport int32_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from hornbeam._kernels.memory cimport reserve
from hornbeam._kernels.source cimport value_at
from hornbeam._kernels.structs cimport EXPANDED, MARKS, Feature, Fit, Node, Segment, Worker


cdef extern from "simd.h" nogil:
    ctypedef struct RowMap:
        uint32_t* words
        Py_ssize_t n_rows, n_words
        uint32_t mask
        int shift, simd
        bint renumbers

    void prefetch(const void*)
    int simd_level()
    Py_ssize_t deal_avx2(const RowMap*, const uint32_t*, Py_ssize_t, uint32_t*, uint32_t*)
    Py_ssize_t deal_avx512(const RowMap*, const uint32_t*, Py_ssize_t, uint32_t*, uint32_t*)
    void add_block(const double*, const uint32_t*, uint32_t, double*)


cdef struct Column:
    # All that it takes to get from an entry to its value.
    const Feature* feature
    const uint32_t* ids
    uint32_t mask


cdef inline Column column_of(const Fit* fit, const Node* node, int32_t feature) noexcept nogil:
    return Column(fit.features + feature, fit.ids + node.start, fit.row_mask)


cdef inline Py_ssize_t length(const Segment* segment) noexcept nogil:
    return <Py_ssize_t>segment.n_low + segment.n_high + segment.n_missing


cdef inline double value_of(const Column* column, uint32_t entry) noexcept nogil:
    return value_at(&column.feature.source, column.ids[entry & column.mask])


cdef inline bint same_value(const Column* column, uint32_t a, uint32_t b) noexcept nogil:
    if (a ^ b) > column.mask:
        return False
    return column.feature.exact or value_of(column, a) == value_of(column, b)


cdef inline Py_ssize_t run_stop(
    const Column* column, const uint32_t* entries, Py_ssize_t start, Py_ssize_t n
) noexcept nogil:
    """Return where the value at `start` ends."""
    cdef Py_ssize_t stop = start + 1
    while stop + 16 < n and (entries[stop + 15] ^ entries[start]) <= column.mask:
        stop += 16
    while stop < n and (entries[stop] ^ entries[start]) <= column.mask:
        stop += 1
    if stop == start + 1 or same_value(column, entries[start], entries[stop - 1]):
        return stop
    stop = start + 1
    while same_value(column, entries[start], entries[stop]):
        stop += 1
    return stop


cdef inline double nth_value(
    const Column* column, const Segment* segment, Py_ssize_t n_present, Py_ssize_t n
) noexcept nogil:
    """Return the value that has `n` rows before it."""
    if n < segment.n_low:
        return value_of(column, segment.entries[n])
    if n < n_present - segment.n_high:
        return column.feature.common
    return value_of(column, segment.entries[segment.n_low + n_present - 1 - n])


cdef inline Py_ssize_t count_up_to(
    const Column* column, const Segment* segment, Py_ssize_t n_present, double limit
) noexcept nogil:
    cdef Py_ssize_t middle, start = 0, stop = n_present
    while start < stop:
        middle = (start + stop) // 2
        if nth_value(column, segment, n_present, middle) <= limit:
            start = middle + 1
        else:
            stop = middle
    return start


cdef inline bint can_split(
    const Fit* fit, const Node* node, const Segment* segment
) noexcept nogil:
    """Whether the node's rows differ in this feature. If not, no descendant needs its list."""
    cdef Py_ssize_t n_listed = segment.n_low + segment.n_high
    cdef int n_groups = (segment.n_low > 0) + (segment.n_high > 0) + (node.n_rows > length(segment))
    cdef Column column = column_of(fit, node, segment.feature)
    if n_groups + (segment.n_missing > 0 and not fit.surrogate_mode) > 1:
        return True
    return n_listed > 1 and not same_value(
        &column, segment.entries[0], segment.entries[n_listed - 1]
    )


cdef inline Py_ssize_t map_rows(
    const Fit* fit, const Node* node, const uint8_t* sides, bint renumbers, RowMap* rows
) noexcept nogil:
    """Pack the sides of a node's rows, each 0 or 1. Return how many go right."""
    cdef Py_ssize_t i, n = node.n_rows
    cdef int shift = 0 if not fit.simd or n >> 28 else 2 if n >> 24 else 3
    cdef uint32_t n_right = 0
    cdef uint32_t* words = fit.row_map + node.start
    cdef uint64_t group
    rows[0] = RowMap(words, n, ((n - 1) >> shift) + 1, fit.row_mask, shift, fit.simd, renumbers)
    if shift == 0:
        for i in range(n):
            words[i] = n_right << 1 | sides[i]
            n_right += sides[i]
        return n_right
    for i in range(rows.n_words):
        group = 0
        if shift == 3 and 8 * i + 8 <= n:
            memcpy(&group, sides + 8 * i, 8)
        else:
            memcpy(&group, sides + (i << shift), min(n - (i << shift), 1 << shift))
        # One product collects the low bit of each byte, and the other adds the bytes up.
        words[i] = n_right << (1 << shift) | <uint32_t>(group * 0x0102040810204080ULL >> 56)
        n_right += group * 0x0101010101010101ULL >> 56
    return n_right


cdef inline uint32_t word_of(const RowMap* rows, uint32_t row) noexcept nogil:
    """Return a row's word as it would be at a shift of 0."""
    if not rows.shift:
        return rows.words[row]
    cdef uint32_t word = rows.words[row >> rows.shift], place = row & ((1 << rows.shift) - 1)
    cdef uint64_t earlier = word & ((1 << place) - 1)
    # The product spreads seven bits to one a byte, and the second one adds those up.
    earlier = (earlier * 0x0002040810204081ULL & 0x0101010101010101ULL) * 0x0101010101010101ULL
    return ((word >> (1 << rows.shift)) + (earlier >> 56)) << 1 | word >> place & 1


cdef inline Py_ssize_t deal(
    const RowMap* rows, const uint32_t* entries, Py_ssize_t n, uint32_t* left, uint32_t* right
) noexcept nogil:
    """Deal entries to two lists, stably, and renumber their rows. Return the size of the left.

    Both lists need room for `n` entries, and either may start at or before `entries`.
    """
    cdef uint32_t[256] words
    cdef Py_ssize_t i, size, done = 0, n_right = 0
    cdef uint32_t entry, rank, mask = rows.mask, changed = mask if rows.renumbers else 0
    if rows.simd == 2:
        return deal_avx512(rows, entries, n, left, right)
    if rows.simd:
        done, n_right = n - n % 8, deal_avx2(rows, entries, n, left, right)
    while done < n:
        # Looking up comes first, so that no scattered load waits for a store's address.
        size = min(n - done, 256)
        for i in range(size):
            words[i] = word_of(rows, entries[done + i] & mask)
        for i in range(size):
            entry, rank = entries[done + i], words[i] >> 1 & changed
            left[done + i - n_right] = entry - rank
            right[n_right] = entry & ~changed | rank
            n_right += words[i] & 1
        done += size
    return n - n_right


cdef inline void deal_segment(
    const RowMap* rows, const Segment* segment, Segment* left, Segment* right
) noexcept nogil:
    """Deal a segment into two whose `entries` are already set. One may be the segment itself."""
    cdef const uint32_t* entries = segment.entries
    cdef Py_ssize_t n_low = segment.n_low, n_high = segment.n_high, n_missing = segment.n_missing
    cdef Py_ssize_t low = 0, high = 0, missing = 0
    if n_low:
        low = deal(rows, entries, n_low, left.entries, right.entries)
    if n_high:
        high = deal(rows, entries + n_low, n_high, left.entries + low, right.entries + n_low - low)
    if n_missing:
        missing = deal(
            rows, entries + n_low + n_high, n_missing,
            left.entries + low + high, right.entries + n_low + n_high - low - high,
        )
    left.feature = right.feature = segment.feature
    left.n_low, left.n_high, left.n_missing = low, high, missing
    right.n_low, right.n_high, right.n_missing = n_low - low, n_high - high, n_missing - missing


cdef inline int expand(
    const Fit* fit, const Node* node, Worker* worker, Segment* segment, const RowMap* skip
) except -1 nogil:
    """Turn a copy of a segment into one ascending run that lists the common rows too.

    Rows that `skip` sends right, if it is given, stay out.
    """
    cdef Py_ssize_t i, n = segment.n_low, n_listed = segment.n_low + segment.n_high
    cdef uint32_t mask = fit.row_mask, step = mask + 1, code = 0
    if n + segment.n_missing == node.tally.n_rows:
        return 0
    cdef uint32_t* out = <uint32_t*>reserve(&worker.scratch[<int>EXPANDED], 4 * node.n_rows + 4)
    cdef uint8_t* unlisted = <uint8_t*>reserve(&worker.scratch[<int>MARKS], node.n_rows)
    memset(unlisted, 1, node.n_rows)
    if skip != NULL:
        for i in range(node.n_rows):
            unlisted[i] = not word_of(skip, i) & 1
    for i in range(length(segment)):
        unlisted[segment.entries[i] & mask] = 0
    memcpy(out, segment.entries, 4 * n)
    # The presort left no code for the common value, so the codes above it move up by one.
    if n:
        code = (out[n - 1] & ~mask) + step
    elif segment.n_high:
        code = segment.entries[n_listed - 1] & ~mask
    for i in range(node.n_rows):
        out[n] = code | <uint32_t>i
        n += unlisted[i]
    for i in range(segment.n_high):
        out[n + i] = segment.entries[n_listed - 1 - i] + step
    n += segment.n_high
    memcpy(out + n, segment.entries + n_listed, 4 * segment.n_missing)
    segment.entries, segment.n_low, segment.n_high = out, n, 0
    return 0
