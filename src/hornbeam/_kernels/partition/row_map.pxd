# The sides of a node's rows, packed so that a list is partitioned and renumbered in one pass.

from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy

from hornbeam._kernels.common.simd cimport AVX512, RowMap, partition_avx2, partition_avx512
from hornbeam._kernels.presort.lists cimport SortedList


cdef inline RowMap open_row_map(
    uint32_t* words, Py_ssize_t n_rows, uint32_t mask, int simd, bint renumbers
) noexcept nogil:
    """Return a map in room for a word a row. A word must hold a count of rows above its bits."""
    cdef int shift = 0 if not simd or n_rows >> 28 else 2 if n_rows >> 24 else 3
    return RowMap(words, n_rows, ((n_rows - 1) >> shift) + 1, mask, shift, simd, renumbers)


cdef inline Py_ssize_t map_rows(const RowMap* rows, const uint8_t* sides) noexcept nogil:
    """Pack the rows' sides, each 0 or 1. Return how many go right."""
    cdef Py_ssize_t i, n = rows.n_rows
    cdef int shift = rows.shift
    cdef uint32_t n_right = 0
    cdef uint32_t* words = rows.words
    cdef uint64_t group
    if shift == 0:
        for i in range(n):
            words[i] = n_right << 1 | sides[i]
            n_right += sides[i]
        return n_right
    for i in range(rows.n_words):
        group = 0
        if shift == 3 and 8 * i + 8 <= n:
            memcpy(&group, sides + 8 * i, sizeof(group))
        else:
            memcpy(&group, sides + (i << shift), min(n - (i << shift), 1 << shift))
        # One product collects the low bit of each byte, and the other adds the bytes up.
        words[i] = n_right << (1 << shift) | <uint32_t>(group * 0x0102040810204080ULL >> 56)
        n_right += group * 0x0101010101010101ULL >> 56
    return n_right


cdef inline uint32_t word_of(const RowMap* rows, uint32_t row) noexcept nogil:
    """Return twice the number of earlier rows that go right, plus the row's own side."""
    if not rows.shift:
        return rows.words[row]
    cdef uint32_t word = rows.words[row >> rows.shift], place = row & ((1 << rows.shift) - 1)
    cdef uint64_t earlier = word & ((1 << place) - 1)
    # The product spreads seven bits to one a byte, and the second one adds those up.
    earlier = (earlier * 0x0002040810204081ULL & 0x0101010101010101ULL) * 0x0101010101010101ULL
    return ((word >> (1 << rows.shift)) + (earlier >> 56)) << 1 | word >> place & 1


cdef inline Py_ssize_t partition_entries(
    const RowMap* rows, const uint32_t* entries, Py_ssize_t n, uint32_t* left, uint32_t* right
) noexcept nogil:
    """Partition entries stably, and renumber their rows if the map does. Return the left's size.

    Both sides need room for `n` entries, and either may start at or before `entries`.
    """
    cdef uint32_t[256] words
    cdef Py_ssize_t i, size, done = 0, n_right = 0
    cdef uint32_t entry, rank, mask = rows.mask, changed = mask if rows.renumbers else 0
    if rows.simd == AVX512:
        return partition_avx512(rows, entries, n, left, right)
    if rows.simd:
        done, n_right = n - n % 8, partition_avx2(rows, entries, n, left, right)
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


cdef inline void partition_list(
    const RowMap* rows, const SortedList* whole, SortedList* left, SortedList* right
) noexcept nogil:
    """Partition a list into two whose `entries` are already set. One may be the list itself."""
    cdef const uint32_t* entries = whole.entries
    cdef Py_ssize_t n_low = whole.n_low, n_high = whole.n_high, n_missing = whole.n_missing
    cdef Py_ssize_t low = 0, high = 0, missing = 0
    if n_low:
        low = partition_entries(rows, entries, n_low, left.entries, right.entries)
    if n_high:
        high = partition_entries(
            rows, entries + n_low, n_high, left.entries + low, right.entries + n_low - low
        )
    if n_missing:
        missing = partition_entries(
            rows, entries + n_low + n_high, n_missing,
            left.entries + low + high, right.entries + n_low + n_high - low - high,
        )
    left.feature = right.feature = whole.feature
    left.n_low, left.n_high, left.n_missing = low, high, missing
    right.n_low, right.n_high, right.n_missing = n_low - low, n_high - high, n_missing - missing
