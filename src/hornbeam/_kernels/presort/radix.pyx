"""A stable radix sort. An item is a 32-bit key above a 32-bit row."""

from libc.string cimport memset

from hornbeam._kernels.presort.source cimport FLOAT64, value_in

cpdef enum:
    FEW_ITEMS = 24  # Up to here, insertion is quicker.
    CACHED_ITEMS = 16384  # With their copy they fill a quarter of a megabyte.

cdef enum:
    DIGIT_BITS = 11
    TOP_BITS = 13
    MAX_BUCKETS = 1024


cdef struct KeyRange:
    # Keys differ only in bits `shift` to `shift + n_bits` of an item.
    int shift, n_bits


cdef inline void insertion_sort(uint64_t* items, Py_ssize_t n) noexcept nogil:
    """Sort a few items in place."""
    cdef Py_ssize_t i, j
    cdef uint64_t item
    for i in range(1, n):
        item, j = items[i], i
        while j > 0 and items[j - 1] > item:
            items[j] = items[j - 1]
            j -= 1
        items[j] = item


cdef inline KeyRange key_range(const uint64_t* items, Py_ssize_t n) noexcept nogil:
    """Return the bits in which the keys differ."""
    cdef uint64_t varying = 0, first = items[0]
    cdef Py_ssize_t i
    for i in range(n):
        varying |= items[i] ^ first
    varying >>= 32
    cdef int n_fixed = bit_length(varying & -varying) - 1 if varying else 0
    return KeyRange(32 + n_fixed, bit_length(varying >> n_fixed))


cdef inline void accumulate(uint32_t* places, uint32_t n) noexcept nogil:
    """Turn counts into the places at which each starts."""
    cdef uint32_t digit, count, place = 0
    for digit in range(n):
        count = places[digit]
        places[digit] = place
        place += count


cdef inline void deal(
    const uint64_t* items, uint64_t* out, Py_ssize_t n, int shift, uint32_t mask, uint32_t* places
) noexcept nogil:
    """Copy the items to `out`, stably sorted by one digit."""
    cdef Py_ssize_t i
    cdef uint32_t digit, place
    for i in range(n):
        digit = items[i] >> shift & mask
        place = places[digit]
        places[digit], out[place] = place + 1, items[i]


cdef uint64_t* sort_items(
    uint64_t* items, uint64_t* spare, Py_ssize_t n, KeyRange keys
) noexcept nogil:
    """Sort items by the two leading digits of their keys. Return which array has the result.

    Those tell nearly all of so many keys apart, and the few runs that are left are sorted after.
    """
    cdef uint32_t[1 << DIGIT_BITS] low, high
    cdef int n_bits = min(<int>DIGIT_BITS, bit_length(n))
    cdef bint has_two = keys.n_bits > n_bits
    n_bits = min(n_bits, (keys.n_bits + 1) // 2) if has_two else keys.n_bits
    cdef int shift = keys.shift + max(keys.n_bits - 2 * n_bits, 0)
    cdef uint32_t mask = (1 << n_bits) - 1
    cdef Py_ssize_t i
    memset(low, 0, sizeof(uint32_t) << n_bits)
    memset(high, 0, sizeof(uint32_t) << n_bits)
    for i in range(n):
        low[items[i] >> shift & mask] += 1
        if has_two:
            high[items[i] >> shift + n_bits & mask] += 1
    accumulate(low, mask + 1)
    deal(items, spare, n, shift, mask, low)
    if not has_two:
        return spare
    accumulate(high, mask + 1)
    deal(spare, items, n, shift + n_bits, mask, high)
    if shift > keys.shift:
        sort_runs(items, spare, n, shift)
    return items


cdef void sort_runs(uint64_t* items, uint64_t* spare, Py_ssize_t n, int shift) noexcept nogil:
    """Finish the sort of items that are in order but for their bits below `shift`."""
    cdef Py_ssize_t start, size, stop = 1
    while True:
        while stop < n and items[stop - 1] >> 32 <= items[stop] >> 32:
            stop += 1
        if stop >= n:
            return
        start = stop - 1
        while start and items[start - 1] >> shift == items[start] >> shift:
            start -= 1
        while stop < n and items[stop] >> shift == items[start] >> shift:
            stop += 1
        size = stop - start
        if size <= FEW_ITEMS:
            insertion_sort(items + start, size)
        elif sort_items(items + start, spare, size, key_range(items + start, size)) == spare:
            memcpy(items + start, spare, size * sizeof(uint64_t))


cdef void rank_in_buckets(
    Ranking* ranking, uint64_t* items, uint64_t* spare, Py_ssize_t n, bint lossy, KeyRange keys
) noexcept nogil:
    """Spread the items over buckets that fit the cache, however skewed the keys, and rank each."""
    cdef uint32_t[1 << TOP_BITS] bucket_of
    cdef uint32_t[2 * MAX_BUCKETS + 2] places
    cdef int shift = keys.shift + max(keys.n_bits - TOP_BITS, 0)
    cdef uint32_t count, start = 0, place = 0, bucket = 0
    cdef uint32_t size = max(CACHED_ITEMS // 4, n // MAX_BUCKETS + 1)
    cdef Py_ssize_t i
    memset(bucket_of, 0, sizeof(bucket_of))
    for i in range(n):
        bucket_of[items[i] >> shift & ((1 << TOP_BITS) - 1)] += 1
    places[0] = 0
    for i in range(1 << TOP_BITS):
        count = bucket_of[i]
        if count and place > places[bucket] and place + count - places[bucket] > size:
            bucket += 1
            places[bucket] = place
        bucket_of[i] = bucket
        place += count
    cdef Py_ssize_t n_buckets = bucket + 1
    for i in range(n):
        bucket = bucket_of[items[i] >> shift & ((1 << TOP_BITS) - 1)]
        place = places[bucket]
        places[bucket] = place + 1
        spare[place] = items[i]
    for i in range(n_buckets):
        rank_items(ranking, spare + start, items, places[i] - start, lossy)
        start = places[i]


cdef void rank_items(
    Ranking* ranking, uint64_t* items, uint64_t* spare, Py_ssize_t n, bint lossy
) noexcept nogil:
    """Sort the items and append their rows. If `lossy`, equal keys may hide different values."""
    cdef KeyRange keys
    if n <= FEW_ITEMS:
        insertion_sort(items, n)
    else:
        keys = key_range(items, n)
        if n > CACHED_ITEMS and keys.n_bits > DIGIT_BITS:
            rank_in_buckets(ranking, items, spare, n, lossy, keys)
            return
        if keys.n_bits and sort_items(items, spare, n, keys) == spare:
            items, spare = spare, items
    if lossy:
        append_refined(ranking, items, spare, n)
    else:
        append(ranking, items, n)


cdef inline void append(Ranking* ranking, const uint64_t* items, Py_ssize_t n) noexcept nogil:
    """Append sorted items whose keys tell all their values apart."""
    cdef uint64_t previous = <uint64_t>1 << 32, rank = ranking.n_distinct
    cdef uint32_t* entries = ranking.entries
    cdef int row_bits = ranking.row_bits
    cdef Py_ssize_t i
    for i in range(n):
        rank += items[i] >> 32 != previous
        previous = items[i] >> 32
        entries[i] = <uint32_t>(rank << row_bits) | <uint32_t>items[i]
    ranking.entries += n
    ranking.n_distinct = rank


cdef inline uint64_t long_key(double value) noexcept nogil:
    """Return an integer that sorts as the value does."""
    cdef uint64_t bits
    value = value + 0.0
    memcpy(&bits, &value, sizeof(bits))
    return bits ^ (-(bits >> 63) | <uint64_t>1 << 63)


cdef void append_refined(
    Ranking* ranking, uint64_t* items, uint64_t* spare, Py_ssize_t n
) noexcept nogil:
    """Append sorted items, sorting each run of equal keys again by the full values."""
    cdef Py_ssize_t i, start = 0, stop, done = 0
    cdef uint64_t lowest, highest
    cdef int shift
    while True:
        while start + 1 < n and (items[start] ^ items[start + 1]) >> 32:
            start += 1
        if start + 1 >= n:
            break
        stop, lowest, highest = start, ~<uint64_t>0, 0
        while stop < n and items[stop] >> 32 == items[start] >> 32:
            spare[stop] = long_key(value_in(ranking.source, ranking.ids, <uint32_t>items[stop]))
            lowest, highest = min(lowest, spare[stop]), max(highest, spare[stop])
            stop += 1
        if lowest != highest:
            append(ranking, items + done, start - done)
            shift = bit_length((highest - lowest) >> 32)
            for i in range(start, stop):
                items[i] = (spare[i] - lowest) >> shift << 32 | <uint32_t>items[i]
            rank_items(ranking, items + start, spare + start, stop - start, shift > 0)
            done = stop
        start = stop
    append(ranking, items + done, n - done)


cdef const uint32_t* argsort(
    const double* keys, Py_ssize_t n, Workspace* workspace
) except NULL nogil:
    """Return the stable order of keys that hold no NaN. It lasts until the thread's next sort."""
    cdef uint32_t* order = <uint32_t*>reserve(&workspace.scratch.sort_order, n, sizeof(uint32_t))
    cdef uint64_t* spare = <uint64_t*>reserve(
        &workspace.scratch.sort_items, 2 * n, sizeof(uint64_t)
    )
    cdef StoredLine source = StoredLine(<const char*>keys, sizeof(double), FLOAT64, NULL, n)
    cdef Ranking ranking = Ranking(&source, NULL, order, 0, 32)
    cdef Py_ssize_t i
    for i in range(n):
        spare[i] = <uint64_t>short_key(<float>keys[i]) << 32 | <uint64_t>i
    rank_items(&ranking, spare, spare + n, n, True)
    return order
