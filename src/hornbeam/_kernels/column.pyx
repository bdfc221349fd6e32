"""Turn one column into its sorted list, by way of 32-bit keys written in the list's place."""

from libc.math cimport NAN
from libc.stdint cimport int32_t
from libc.string cimport memcpy

from hornbeam._kernels.sort cimport Ranking, rank_items, short_key
from hornbeam._kernels.source cimport FLOAT32, FLOAT64, INT64, Dtype, read, value_at

cdef enum:
    N_SAMPLES = 32
    SLOT_BITS = 14
    N_SLOTS = 16384

# No number has any of these keys.
cdef extern from *:
    const uint32_t COMMON_KEY "0u"
    const uint32_t EMPTY_KEY "1u"
    const uint32_t MISSING_KEY "0xFFFFFFFFu"


cdef struct Sizes:
    Py_ssize_t n_listed, n_missing, n_distinct


cdef struct Tallies:
    # A hash table, for columns of few distinct values.
    uint32_t keys[N_SLOTS]
    uint32_t places[N_SLOTS]
    double values[N_SLOTS]


cdef double common_value(const Source* source, Py_ssize_t n_rows) noexcept nogil:
    """Guess a value that fills much of the column. The guess affects speed only."""
    cdef double[N_SAMPLES] sample
    cdef Py_ssize_t i, j, count
    if n_rows < 8 * N_SAMPLES:
        return NAN
    for i in range(N_SAMPLES):
        sample[i] = value_at(source, n_rows // N_SAMPLES * i + i % 7)
    for i in range(8):
        count = 0
        for j in range(N_SAMPLES):
            count += sample[j] == sample[4 * i]
        if 3 * count > N_SAMPLES:
            return sample[4 * i]
    return NAN


cdef inline bint write_keys_as(
    const Feature* feature, Dtype dtype, Py_ssize_t start, Py_ssize_t stop, uint32_t* keys
) noexcept nogil:
    cdef const char* data = feature.source.data
    cdef Py_ssize_t i, stride = feature.source.stride
    cdef double value, common = feature.common
    cdef uint32_t key
    cdef bint lossy = False
    cdef float narrow
    if dtype == FLOAT32:
        # Copying first lets the compiler vectorise the rest.
        for i in range(start, stop):
            memcpy(keys + i, data + i * stride, 4)
        for i in range(start, stop):
            memcpy(&narrow, keys + i, 4)
            key = short_key(narrow) & -<uint32_t>(narrow != <float>common)
            keys[i] = key | MISSING_KEY & -<uint32_t>(narrow != narrow)
        return False
    for i in range(start, stop):
        value = read(data + i * stride, dtype)
        key = short_key(<float>value) & -<uint32_t>(value != common)
        keys[i] = key | MISSING_KEY & -<uint32_t>(value != value)
        lossy |= (<float>value != value) & (value == value)
    return lossy


cdef bint write_keys(
    const Feature* feature, Py_ssize_t start, Py_ssize_t stop, uint32_t* keys
) noexcept nogil:
    """Write the sort keys of some stored values. Return whether float32 rounded any."""
    if feature.source.dtype == FLOAT32:
        return write_keys_as(feature, FLOAT32, start, stop, keys)
    if feature.source.dtype == FLOAT64:
        return write_keys_as(feature, FLOAT64, start, stop, keys)
    if feature.source.dtype == INT64:
        return write_keys_as(feature, INT64, start, stop, keys)
    return write_keys_as(feature, feature.source.dtype, start, stop, keys)


cdef inline Py_ssize_t find_slot(const uint32_t* table, uint32_t key) noexcept nogil:
    cdef Py_ssize_t slot = <uint32_t>(key * 0x9E3779B1U) >> (32 - SLOT_BITS)
    while table[slot] != key and table[slot] != EMPTY_KEY:
        slot = (slot + 1) % N_SLOTS
    return slot


cdef bint count_keys(
    const Feature* feature, const uint32_t* keys, bint lossy, Tallies* tallies, uint32_t* slots
) noexcept nogil:
    """Count each distinct key. Give up if there are many, or if one hides two values."""
    cdef const Source* source = &feature.source
    cdef Py_ssize_t i, slot, n_distinct = 0, most = min(source.n_stored // 8, N_SLOTS // 4)
    for slot in range(N_SLOTS):
        tallies.keys[slot] = EMPTY_KEY
    for i in range(source.n_stored):
        slot = find_slot(tallies.keys, keys[i])
        if tallies.keys[slot] == EMPTY_KEY:
            n_distinct += 1
            if n_distinct > most:
                return False
            tallies.keys[slot], tallies.places[slot] = keys[i], 0
            tallies.values[slot] = value_at(source, i)
        if lossy and keys[i] != MISSING_KEY:
            if tallies.values[slot] != read(source.data + i * source.stride, source.dtype):
                return False
        tallies.places[slot] += 1
        slots[i] = slot
    return True


cdef Sizes sort_by_counting(
    const Feature* feature, uint32_t* entries, int row_bits, Tallies* tallies, uint32_t* slots
) noexcept nogil:
    """Sort only the distinct keys, then write each row straight to its place."""
    cdef Py_ssize_t i, slot, n_keys = 0, n = feature.source.n_stored
    cdef uint64_t* items = <uint64_t*>tallies.values
    cdef uint32_t* order = <uint32_t*>(items + 3 * N_SLOTS // 4)
    cdef uint32_t count, place = 0
    cdef Sizes sizes = Sizes(0, 0, 0)
    for slot in range(N_SLOTS):
        # The rows of the common value, whose key is the lowest, wrap around to the very end.
        items[n_keys] = <uint64_t><uint32_t>(tallies.keys[slot] - 1) << 32 | <uint64_t>slot
        n_keys += tallies.keys[slot] != EMPTY_KEY
    cdef Ranking ranking = Ranking(NULL, order, 0, 32)
    rank_items(&ranking, items, items + N_SLOTS // 4 + 1, n_keys, False)
    for i in range(n_keys):
        slot = order[i]
        count = tallies.places[slot]
        if tallies.keys[slot] == MISSING_KEY:
            sizes.n_missing = count
        elif tallies.keys[slot] != COMMON_KEY:
            sizes.n_listed += count
            sizes.n_distinct += 1
        tallies.keys[slot], tallies.places[slot] = <uint64_t>(i + 1) << row_bits, place
        place += count
    for i in range(n):
        slot = slots[i]
        place = tallies.places[slot]
        tallies.places[slot] = place + 1
        entries[place] = tallies.keys[slot] | <uint32_t>i
    return sizes


cdef Sizes sort_by_radix(
    const Feature* feature, uint32_t* entries, bint lossy, int row_bits, uint64_t* items
) noexcept nogil:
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
    cdef Ranking ranking = Ranking(&feature.source, entries, 0, row_bits)
    rank_items(&ranking, items, items + n_stored, n, lossy)
    return Sizes(n, n_missing, ranking.n_distinct)


cdef void sort_column(
    Feature* feature, Segment* segment, bint lossy, int row_bits, uint64_t* scratch
) noexcept nogil:
    """Replace the column's keys by its sorted list."""
    cdef uint32_t* entries = segment.entries
    cdef Tallies* tallies = <Tallies*>scratch
    cdef Sizes sizes
    if (
        feature.source.indices == NULL and 12 * feature.source.n_stored >= sizeof(Tallies)
        and count_keys(feature, entries, lossy, tallies, <uint32_t*>(tallies + 1))
    ):
        sizes = sort_by_counting(feature, entries, row_bits, tallies, <uint32_t*>(tallies + 1))
    else:
        sizes = sort_by_radix(feature, entries, lossy, row_bits, scratch)
    feature.exact = sizes.n_distinct < <Py_ssize_t>1 << (32 - row_bits)
    feature.has_missing = sizes.n_missing > 0

    cdef Py_ssize_t i, n = sizes.n_listed
    cdef Py_ssize_t n_low = 0 if feature.common == feature.common else n, stop = n
    while n_low < stop:
        i = (n_low + stop) // 2
        if value_at(&feature.source, entries[i] & ((<uint32_t>1 << row_bits) - 1)) < feature.common:
            n_low = i + 1
        else:
            stop = i
    for i in range((n - n_low) // 2):
        entries[n_low + i], entries[n - 1 - i] = entries[n - 1 - i], entries[n_low + i]
    segment.n_low, segment.n_high, segment.n_missing = n_low, n - n_low, sizes.n_missing
