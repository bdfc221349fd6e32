"""Turn one column into its sorted list, by way of 32-bit keys written in the list's place."""

from libc.math cimport NAN
from libc.stdint cimport int32_t
from libc.stdlib cimport free
from libc.string cimport memcpy

from hornbeam._kernels.common.memory cimport allocate
from hornbeam._kernels.presort.radix cimport Ranking, rank_items, short_key
from hornbeam._kernels.presort.source cimport (
    FLOAT32, FLOAT64, INT64, Dtype, read, value_at, value_in
)

cpdef enum:
    MIN_COMMON_ROWS = 256  # In a shorter column, a common value saves too little to look for.
    MIN_COUNTED_ROWS = 21846  # A shorter column is sorted before the table of counts is cleared.
    MAX_COUNTED_KEYS = 4096

cdef enum:
    N_SAMPLES = 32
    SLOT_BITS = 14
    N_SLOTS = 16384  # Four for each key, so that probes are short.

# No number has any of these keys.
cdef extern from *:
    const uint32_t COMMON_KEY "0u"
    const uint32_t EMPTY_KEY "1u"
    const uint32_t MISSING_KEY "0xFFFFFFFFu"


cdef struct ListSizes:
    # Rows of the common value are in none of these.
    Py_ssize_t n_listed, n_missing, n_distinct


cdef struct KeyCounts:
    # A hash table, for columns of few distinct values. A slot is in use unless its key is empty.
    uint32_t keys[N_SLOTS]
    double values[N_SLOTS]    # The one value behind the key.
    uint32_t places[N_SLOTS]  # How many rows have it, and once those are summed, where they go.
    uint32_t codes[N_SLOTS]
    uint64_t items[2][MAX_COUNTED_KEYS + 1]
    uint32_t order[MAX_COUNTED_KEYS]


cdef CommonValue common_value(const StoredLine* source, Py_ssize_t n_rows) noexcept nogil:
    """Guess a value that fills much of the column. The guess affects speed only."""
    cdef double[N_SAMPLES] sample
    cdef Py_ssize_t i, j, count
    if n_rows < MIN_COMMON_ROWS:
        return CommonValue(NAN, 0)
    for i in range(N_SAMPLES):
        sample[i] = value_at(source, n_rows // N_SAMPLES * i + i % 7)
    for i in range(8):
        count = 0
        for j in range(N_SAMPLES):
            count += sample[j] == sample[4 * i]
        if 3 * count > N_SAMPLES:
            return CommonValue(sample[4 * i], <double>count / <double>N_SAMPLES)
    return CommonValue(NAN, 0)


cdef inline bint write_keys_as(
    const SortedFeature* feature, Dtype dtype, const uint32_t* ids, const KnownValues* known,
    Py_ssize_t start, Py_ssize_t stop, uint32_t* keys,
) noexcept nogil:
    """Write keys for a type that the compiler knows."""
    cdef const char* data = feature.source.data
    cdef Py_ssize_t i, stride = feature.source.stride
    cdef double value, common = feature.common
    cdef uint32_t key
    cdef bint lossy = False
    cdef float narrow
    if dtype == FLOAT32 and known == NULL:
        # Copying first lets the compiler vectorise the rest.
        for i in range(start, stop):
            memcpy(keys + i, data + (i if ids == NULL else ids[i]) * stride, sizeof(float))
        for i in range(start, stop):
            memcpy(&narrow, keys + i, sizeof(float))
            key = short_key(narrow) & -<uint32_t>(narrow != <float>common)
            keys[i] = key | MISSING_KEY & -<uint32_t>(narrow != narrow)
        return False
    for i in range(start, stop):
        value = NAN if known == NULL else known.values[known.bytes[ids[i] * known.stride]]
        if value != value:
            value = read(data + (i if ids == NULL else ids[i]) * stride, dtype)
        key = short_key(<float>value) & -<uint32_t>(value != common)
        keys[i] = key | MISSING_KEY & -<uint32_t>(value != value)
        lossy |= (<float>value != value) & (value == value)
    return lossy


cdef bint write_keys(
    const SortedFeature* feature, const uint32_t* ids, const KnownValues* known, Py_ssize_t start,
    Py_ssize_t stop, uint32_t* keys,
) noexcept nogil:
    """Write the sort keys of some stored values. Return whether float32 rounded any."""
    if known != NULL and known.values != NULL:  # Scattered cells of a frame are slow to read.
        return write_keys_as(feature, feature.source.dtype, ids, known, start, stop, keys)
    if feature.source.dtype == FLOAT32:
        return write_keys_as(feature, FLOAT32, ids, NULL, start, stop, keys)
    if feature.source.dtype == FLOAT64:
        return write_keys_as(feature, FLOAT64, ids, NULL, start, stop, keys)
    if feature.source.dtype == INT64:
        return write_keys_as(feature, INT64, ids, NULL, start, stop, keys)
    return write_keys_as(feature, feature.source.dtype, ids, NULL, start, stop, keys)


cdef inline Py_ssize_t find_slot(const uint32_t* table, uint32_t key) noexcept nogil:
    """Return the slot that has a key, or the empty one that is to take it."""
    cdef Py_ssize_t slot = <uint32_t>(key * 0x9E3779B1U) >> (32 - SLOT_BITS)
    while table[slot] != key and table[slot] != EMPTY_KEY:
        slot = (slot + 1) % N_SLOTS
    return slot


cdef bint count_keys(
    const SortedFeature* feature, const uint32_t* ids, const uint32_t* keys, bint lossy,
    KeyCounts* counts, uint32_t* slots,
) noexcept nogil:
    """Count each distinct key. Give up if there are many, or if one hides two values."""
    cdef const StoredLine* source = &feature.source
    cdef Py_ssize_t i, slot, n_distinct = 0, most = min(
        source.n_stored // 8, <Py_ssize_t>MAX_COUNTED_KEYS
    )
    for slot in range(N_SLOTS):
        counts.keys[slot] = EMPTY_KEY
    for i in range(source.n_stored):
        slot = find_slot(counts.keys, keys[i])
        if counts.keys[slot] == EMPTY_KEY:
            n_distinct += 1
            if n_distinct > most:
                return False
            counts.keys[slot], counts.places[slot] = keys[i], 0
            counts.values[slot] = value_in(source, ids, i)
        if lossy and keys[i] != MISSING_KEY and counts.values[slot] != value_in(source, ids, i):
            return False
        counts.places[slot] += 1
        slots[i] = slot
    return True


cdef ListSizes sort_by_counting(
    const SortedFeature* feature, uint32_t* entries, int row_bits, KeyCounts* counts,
    uint32_t* slots,
) noexcept nogil:
    """Sort only the distinct keys, then write each row straight to its place."""
    cdef Py_ssize_t i, slot, n_keys = 0, n = feature.source.n_stored
    cdef uint64_t* items = counts.items[0]
    cdef uint32_t count, place = 0
    cdef ListSizes sizes = ListSizes(0, 0, 0)
    for slot in range(N_SLOTS):
        # The rows of the common value, whose key is the lowest, wrap around to the very end.
        items[n_keys] = <uint64_t><uint32_t>(counts.keys[slot] - 1) << 32 | <uint64_t>slot
        n_keys += counts.keys[slot] != EMPTY_KEY
    cdef Ranking ranking = Ranking(NULL, NULL, &counts.order[0], 0, 32)
    rank_items(&ranking, items, counts.items[1], n_keys, False)
    for i in range(n_keys):
        slot = counts.order[i]
        count = counts.places[slot]
        if counts.keys[slot] == MISSING_KEY:
            sizes.n_missing = count
        elif counts.keys[slot] != COMMON_KEY:
            sizes.n_listed += count
            sizes.n_distinct += 1
        counts.codes[slot], counts.places[slot] = <uint64_t>(i + 1) << row_bits, place
        place += count
    for i in range(n):
        slot = slots[i]
        place = counts.places[slot]
        counts.places[slot] = place + 1
        entries[place] = counts.codes[slot] | <uint32_t>i
    return sizes


cdef ListSizes sort_by_radix(
    const SortedFeature* feature, const uint32_t* ids, uint32_t* entries, bint lossy, int row_bits,
    uint64_t* items,
) noexcept nogil:
    """Set the missing and the common rows aside, and sort the others."""
    cdef const int32_t* rows = feature.source.indices
    cdef Py_ssize_t i, n = 0, n_missing = 0, n_stored = feature.source.n_stored
    cdef uint32_t key, row
    cdef uint32_t* missing_rows = <uint32_t*>(items + n_stored)
    cdef uint32_t has_marks = rows != NULL
    for i in range(n_stored):
        has_marks |= <uint32_t>(entries[i] + 1) < 2
    if not has_marks:
        for i in range(n_stored):
            items[i] = <uint64_t>entries[i] << 32 | <uint64_t>i
        n = n_stored
    for i in range(n_stored if has_marks else 0):
        key, row = entries[i], <uint32_t>(i if rows == NULL else rows[i])
        items[n] = <uint64_t>key << 32 | row
        missing_rows[n_missing] = row
        n += (key != COMMON_KEY) & (key != MISSING_KEY)
        n_missing += key == MISSING_KEY
    for i in range(n_missing):
        entries[n + i] = missing_rows[i]
    cdef Ranking ranking = Ranking(&feature.source, ids, entries, 0, row_bits)
    rank_items(&ranking, items, items + n_stored, n, lossy)
    return ListSizes(n, n_missing, ranking.n_distinct)


cdef int sort_column(
    SortedFeature* feature, const uint32_t* ids, SortedList* sorted_list, bint lossy, int row_bits,
    uint64_t* items,
) except -1 nogil:
    """Replace the column's keys by its sorted list. `items` has room for two per row."""
    cdef uint32_t* entries = sorted_list.entries
    cdef KeyCounts* counts = NULL
    cdef ListSizes sizes
    if feature.source.indices == NULL and feature.source.n_stored >= MIN_COUNTED_ROWS:
        counts = <KeyCounts*>allocate(sizeof(KeyCounts))
    if counts != NULL and count_keys(feature, ids, entries, lossy, counts, <uint32_t*>items):
        sizes = sort_by_counting(feature, entries, row_bits, counts, <uint32_t*>items)
    else:
        sizes = sort_by_radix(feature, ids, entries, lossy, row_bits, items)
    free(counts)
    feature.exact = sizes.n_distinct < <Py_ssize_t>1 << (32 - row_bits)
    feature.is_distinct = sizes.n_distinct == sizes.n_listed
    feature.has_missing = sizes.n_missing > 0

    cdef Py_ssize_t i, n = sizes.n_listed
    cdef uint32_t mask = (<uint32_t>1 << row_bits) - 1
    cdef Py_ssize_t n_low = 0 if feature.common == feature.common else n, stop = n
    while n_low < stop:
        i = (n_low + stop) // 2
        if value_in(&feature.source, ids, entries[i] & mask) < feature.common:
            n_low = i + 1
        else:
            stop = i
    for i in range((n - n_low) // 2):
        entries[n_low + i], entries[n - 1 - i] = entries[n - 1 - i], entries[n_low + i]
    sorted_list[0] = SortedList(entries, sorted_list.feature, n_low, n - n_low, sizes.n_missing)
    return 0
