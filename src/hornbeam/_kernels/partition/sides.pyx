"""Write down the side to which a node's splits send each of its rows."""

from libc.stdint cimport uint32_t
from libc.string cimport memchr, memset

from hornbeam._kernels.common.routing cimport SURROGATE, side_of
from hornbeam._kernels.presort.lists cimport ListReader, SortedList, end_of_value
from hornbeam._kernels.presort.source cimport value_at
from hornbeam._kernels.screen.buckets cimport (
    MAX_BUCKETS, BucketedFeature, bucket_of, has_one_value
)
from hornbeam._kernels.screen.bytes cimport FIND_SLACK, ByteSet, add_byte, find_bytes, no_bytes
from hornbeam._kernels.search.bucket_rows cimport bytes_of
from hornbeam._kernels.state cimport SplitRecord, reader_of

cdef enum:
    DIVIDED = 3  # The side of a bucket whose rows may go either way.
    CHUNK = 4096  # Rows among which those are found first, so that their values load together.


cdef inline double value_for(const Fit* fit, const SplitRecord* split, uint32_t row) noexcept nogil:
    """Return a row's value of a split's feature, from the caller's matrix."""
    return value_at(&fit.features[split.feature].source, row)


cdef inline void mark(
    uint8_t* sides, const uint32_t* entries, Py_ssize_t n, uint32_t mask, uint8_t side, uint8_t fill
) noexcept nogil:
    """Give some entries' rows a side, unless all rows were filled with that."""
    cdef Py_ssize_t i
    for i in range(n if side != fill else 0):
        sides[entries[i] & mask] = side


cdef bint mark_by_buckets(
    const Fit* fit, const OpenNode* node, uint8_t if_missing, Workspace* workspace
) noexcept nogil:
    """Give each row its bucket's side, or its own where the split divides the bucket."""
    cdef const SplitRecord* split = node.record.splits
    cdef const BucketedFeature* buckets = fit.bucketed + split.feature
    cdef uint8_t* sides = fit.rows.sides + node.start
    cdef const uint8_t* row_buckets = bytes_of(fit, node, split.feature, sides, workspace)
    cdef uint8_t[MAX_BUCKETS + 1] side_in
    cdef Py_ssize_t i, n = node.n_rows
    cdef Py_ssize_t cut = -1 if split.rule.n_levels else bucket_of(buckets, split.rule.threshold)
    for i in range(max(cut, 0), buckets.n_buckets if cut < 0 else cut + 1):
        side_in[i] = DIVIDED
        if has_one_value(buckets, i):
            side_in[i] = side_of(&split.rule, buckets.values[i])
    side_in[buckets.n_buckets] = if_missing
    cdef uint8_t bucket, at = cut, missing = buckets.n_buckets, side_at = side_in[max(cut, 0)]
    for i in range(n if cut < 0 else 0):
        sides[i] = side_in[row_buckets[i]]
    for i in range(0 if cut < 0 else n):  # The same by comparisons, which take many rows at once.
        bucket = row_buckets[i]
        sides[i] = if_missing if bucket == missing else side_at if bucket == at else bucket > at
    cdef uint32_t[CHUNK + FIND_SLACK] found
    cdef ByteSet divided = no_bytes()
    cdef Py_ssize_t k, start = 0
    add_byte(&divided, DIVIDED)
    while start < n:
        for k in range(find_bytes(sides + start, min(n - start, CHUNK), &divided, found, fit.simd)):
            i = start + found[k]
            sides[i] = side_of(&split.rule, value_for(fit, split, fit.rows.ids[node.start + i]))
        start += CHUNK
    return memchr(sides, STAY, n) != NULL


cdef bint mark_by_primary(
    const Fit* fit, const OpenNode* node, uint8_t if_missing, Workspace* workspace
) noexcept nogil:
    """Give each row its side of the primary split. Return whether any is left with STAY.

    This is `side_of`, read off the rows' places in the sorted list without a look at their values.
    """
    if node.is_screened:
        return mark_by_buckets(fit, node, if_missing, workspace)
    cdef const SplitRecord* split = node.record.splits
    cdef const SortedList* chosen = node.lists + node.chosen
    cdef const uint32_t* entries = chosen.entries
    cdef ListReader reader = reader_of(fit, node, split.feature)
    cdef uint8_t* sides = fit.rows.sides + node.start
    cdef Py_ssize_t i, n_left, n_right, start = 0, n_low = chosen.n_low, n_high = chosen.n_high
    cdef Py_ssize_t n_present = node.n_rows - chosen.n_missing, n_below = node.cut.order // 2
    cdef uint8_t fill = LEFT
    if node.stats.n_counted < node.n_rows:
        # The cut was found without the weightless rows, so its place means nothing here.
        for i in range(node.n_rows):
            sides[i] = side_of(&split.rule, value_for(fit, split, reader.ids[i]))
        return memchr(sides, STAY, node.n_rows) != NULL
    if split.rule.n_levels:
        memset(sides, fill, node.n_rows)
        for i in range(split.rule.n_levels):
            n_left = end_of_value(&reader, entries, start, n_low) - start
            mark(sides, entries + start, n_left, reader.mask, split.rule.levels[i] & 1, fill)
            start += n_left
    else:
        # The fill is the side of the common rows, which are not listed, or else the larger side.
        fill = n_below <= n_low if n_low + n_high < n_present else 2 * n_below < n_present
        n_left, n_right = min(n_below, n_low), min(n_present - n_below, n_high)
        memset(sides, fill, node.n_rows)
        mark(sides, entries, n_left, reader.mask, LEFT, fill)
        mark(sides, entries + n_left, n_low - n_left + n_right, reader.mask, RIGHT, fill)
        mark(sides, entries + n_low + n_right, n_high - n_right, reader.mask, LEFT, fill)
    mark(sides, entries + n_low + n_high, chosen.n_missing, reader.mask, if_missing, fill)
    return chosen.n_missing and if_missing == STAY


cdef Py_ssize_t mark_the_rest(const Fit* fit, OpenNode* node, uint8_t last_resort) noexcept nogil:
    """Direct the rows that the primary could not, by the surrogates. Return how many stay."""
    cdef uint8_t* sides = fit.rows.sides + node.start
    cdef SplitRecord* splits = node.record.splits
    cdef Py_ssize_t i, k, n_staying = 0
    cdef uint32_t row
    cdef double value
    for i in range(node.n_rows):
        if sides[i] != STAY:
            continue
        row = fit.rows.ids[node.start + i]
        if fit.conventions.absent_level_stays and splits.rule.n_levels:
            value = value_for(fit, splits, row)
            if value == value:
                n_staying += 1
                continue
        for k in range(node.record.n_splits if fit.conventions.asks_surrogates else 0):
            if splits[k].role == SURROGATE:
                sides[i] = side_of(&splits[k].rule, value_for(fit, splits + k, row))
                if sides[i] != STAY:
                    splits[k].n_rows += 1
                    break
        else:
            sides[i] = last_resort
            n_staying += last_resort == STAY
    return n_staying
