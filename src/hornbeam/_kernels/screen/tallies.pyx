"""Add rows to the tallies of their buckets, in many features at once."""

from libc.stdint cimport uint8_t
from libc.string cimport memset

from hornbeam._kernels.common.memory cimport reserve
from hornbeam._kernels.common.simd cimport prefetch
from hornbeam._kernels.common.workspace cimport MIN_SHARED_CELLS, share, spend
from hornbeam._kernels.screen.buckets cimport BATCH

cpdef enum:
    TILE = 256    # Rows whose tallies are made at once.
    TOGETHER = 4  # Rows that are kept in registers.
    AHEAD = 32    # Rows between asking for a cache line and reading it.


cdef struct RowTile:
    # What `n` rows from `start` on add, and where.
    Py_ssize_t start, n
    size_t places[TILE + TOGETHER + AHEAD]  # Of their bytes, and those of the next few rows.
    Tally tallies[TILE + TOGETHER]
    uint32_t planes[TILE + TOGETHER]        # The first slot of the plane of each.


cdef inline void tally_output(
    const Totals* totals, Py_ssize_t output, RowTile* tile, bint weighted
) noexcept nogil:
    """Write what rows add to one output. They are read from y, which is the same at every node."""
    cdef const NodeStats* stats = totals.stats
    cdef Py_ssize_t i, width = stats.criterion.n_targets, stride = stats.stride
    cdef const double* y = stats.sample.y + tile.start * width + output
    cdef const double* masses = stats.values + tile.start * stride
    cdef double value, moment, origin = totals.origins[output]
    cdef double per_sum = 1 / totals.sum_unit, per_square = 1 / totals.square_unit
    cdef bint is_rate = weighted and stats.criterion.has_exposure
    for i in range(tile.n):
        value = (y[2 * i + 1] / y[2 * i] if is_rate else y[i * width]) - origin
        moment = masses[i * stride] * value if weighted else value
        tile.tallies[i].words[0] = <int64_t>(moment * per_sum)
        tile.tallies[i].words[1] = <uint64_t>(<int64_t>(moment * value * per_square) + 2) << 32 | 1


cdef inline void tally_masses(const Totals* totals, RowTile* tile) noexcept nogil:
    """Write what rows add to a mass."""
    cdef Py_ssize_t i, stride = totals.stats.stride
    cdef const double* masses = totals.stats.values + tile.start * stride
    cdef double per_unit = 1 / totals.mass_unit
    for i in range(tile.n):
        tile.tallies[i] = Tally([<int64_t>(masses[i * stride] * per_unit), 1])


cdef inline void tally_labels(
    const Totals* totals, Py_ssize_t output, RowTile* tile
) noexcept nogil:
    """Write the planes of the rows' classes, and without weights what they add there."""
    cdef const NodeStats* stats = totals.stats
    cdef Py_ssize_t i, c, width = stats.criterion.n_outputs, n_slots = totals.n_slots
    cdef Py_ssize_t first = stats.criterion.class_start[output]
    cdef const int32_t* labels = stats.sample.labels + tile.start * width + output
    cdef uint64_t high = <uint64_t>1 << 32
    cdef Tally[4] ones = [Tally([1, 0]), Tally([high, 0]), Tally([0, 1]), Tally([0, high])]
    cdef bint weighted = stats.weighted
    for i in range(tile.n):
        c = first + labels[i * width]
        tile.planes[i] = (c if weighted else c >> 2) * n_slots
        if not weighted:
            tile.tallies[i] = ones[c & 3]


cdef inline void tally_directions(const TotalsJob* job, RowTile* tile) noexcept nogil:
    """Write how rows differ from going the usual way. One of no direction does not count."""
    cdef const NodeStats* stats = job.totals.stats
    cdef double direction, per_unit = 1 / job.totals.sum_unit
    cdef Py_ssize_t i, row
    for i in range(tile.n):
        row = tile.start + i if job.rows == NULL else job.rows[tile.start + i]
        direction = stats.values[(row + 1) * stats.stride - 1]
        tile.tallies[i].words[0] = <int64_t>((direction - job.usual) * per_unit)
        tile.tallies[i].words[1] = <int64_t>(direction != 0) - (job.usual != 0)


cdef inline void add_to_features(
    const RowTile* tile, const uint8_t** columns, Tally** slots, Py_ssize_t n, bint by_plane
) noexcept nogil:
    """Add a tile to `n` features, a few rows at a time. This is the screen's hot loop."""
    cdef Tally[TOGETHER] rows
    cdef size_t[TOGETHER] places, planes
    cdef const uint8_t* column
    cdef Tally* first
    cdef Tally* slot
    cdef Py_ssize_t i, j, k
    for i in range((tile.n + TOGETHER - 1) // TOGETHER):
        for j in range(TOGETHER):
            rows[j], places[j] = tile.tallies[TOGETHER * i + j], tile.places[TOGETHER * i + j]
            planes[j] = tile.planes[TOGETHER * i + j] if by_plane else 0
            prefetch(columns[0] + tile.places[TOGETHER * i + j + AHEAD])
            prefetch(columns[n - 1] + tile.places[TOGETHER * i + j + AHEAD])
        for k in range(n):
            column, first = columns[k], slots[k]
            for j in range(TOGETHER):
                slot = first + (planes[j] + column[places[j]])
                slot[0] = sum_of(slot[0], rows[j])


cdef void add_to_plane(
    const TotalsJob* job, RowTile* tile, Tally* plane, bint by_plane
) noexcept nogil:
    """Add a tile to all features, by batches whose bytes lie together."""
    cdef const uint8_t* columns[BATCH]
    cdef Tally* slots[BATCH]
    cdef Py_ssize_t k, n = 0
    for k in range(tile.n, tile.n + TOGETHER - 1):
        tile.tallies[k], tile.planes[k] = Tally([0, 0]), 0
    for k in range(job.n_drawn):
        columns[n], slots[n] = nth_drawn(job, k).bytes, plane + nth_drawn(job, k).first_slot + 1
        n += 1
        if n < job.fit.bucketed.stride and k + 1 < job.n_drawn:
            continue
        if by_plane:
            add_to_features(tile, columns, slots, n, True)
        else:
            add_to_features(tile, columns, slots, n, False)
        n = 0


cdef void add_tile(const TotalsJob* job, RowTile* tile, Tally* tallies) noexcept nogil:
    """Add the rows of a tile in every plane."""
    cdef const Totals* totals = job.totals
    cdef const NodeStats* stats = totals.stats
    cdef Py_ssize_t output
    if stats.weighted:
        tally_masses(totals, tile)
    if stats.family == CLASSES:
        for output in range(stats.criterion.n_outputs):
            tally_labels(totals, output, tile)
            add_to_plane(job, tile, tallies, n_planes_of(stats) > 1)
        return
    if stats.weighted:
        add_to_plane(job, tile, tallies + stats.n_scored * totals.n_slots, False)
    for output in range(stats.n_scored):
        if stats.paired:
            tally_directions(job, tile)
        elif stats.weighted:
            tally_output(totals, output, tile, True)
        else:
            tally_output(totals, output, tile, False)
        add_to_plane(job, tile, tallies + output * totals.n_slots, False)


cdef void place_rows(const TotalsJob* job, RowTile* tile, Py_ssize_t n_left) noexcept nogil:
    """Find the bytes of a tile's rows, and of as many of the next as will be asked for."""
    cdef Py_ssize_t i, start = tile.start, n = min(n_left, TILE + AHEAD)
    cdef const uint32_t* ids = job.ids
    cdef const uint32_t* rows = job.rows
    cdef size_t stride = job.fit.bucketed.stride
    for i in range(n):
        tile.places[i] = ids[start + i if rows == NULL else rows[start + i]] * stride
    for i in range(n, tile.n + TOGETHER + AHEAD):
        tile.places[i] = tile.places[n - 1]


cdef int total_part(
    void* work, Workspace* own, Py_ssize_t part, Py_ssize_t n_parts
) except -1 nogil:
    """Total a range of rows, and then accumulate each feature's buckets."""
    cdef const TotalsJob* job = <const TotalsJob*>work
    cdef Py_ssize_t k, plane, b, n_planes = n_planes_of(job.totals.stats), n_slots = job.fit.n_slots
    cdef Py_ssize_t stop = job.n_rows * (part + 1) // n_parts
    cdef Py_ssize_t size = n_planes * n_slots
    cdef Tally* tallies = job.others + (part - 1) * size if part else job.totals.tallies
    cdef Tally* slots
    cdef Tally running
    cdef RowTile tile
    for plane in range(n_planes):
        for k in range(job.n_drawn):
            slots = tallies + plane * n_slots + nth_drawn(job, k).first_slot
            memset(slots, 0, (nth_drawn(job, k).n_buckets + 2) * sizeof(Tally))
    tile.start = job.n_rows * part // n_parts
    while tile.start < stop:
        tile.n = min(stop - tile.start, TILE)
        spend(own, tile.n * job.n_drawn * job.fit.criterion.n_outputs // 4)
        place_rows(job, &tile, stop - tile.start)
        add_tile(job, &tile, tallies)
        tile.start += tile.n
    for plane in range(n_planes):
        for k in range(job.n_drawn):
            slots, running = tallies + plane * n_slots + nth_drawn(job, k).first_slot, Tally([0, 0])
            for b in range(1, nth_drawn(job, k).n_buckets + 2):
                running = sum_of(running, slots[b])
                slots[b] = running
    return 0


cdef void combine(
    const TotalsJob* job, Tally* tallies, const Tally* others, bint subtracts
) noexcept nogil:
    """Add other tallies to these, or take them away."""
    cdef Py_ssize_t i, k, plane, first
    cdef uint64_t* words
    cdef const uint64_t* given
    for plane in range(n_planes_of(job.totals.stats)):
        for k in range(job.n_drawn):
            first = plane * job.fit.n_slots + nth_drawn(job, k).first_slot
            words, given = <uint64_t*>(tallies + first), <const uint64_t*>(others + first)
            for i in range(2 * (nth_drawn(job, k).n_buckets + 2)):
                words[i] = words[i] - given[i] if subtracts else words[i] + given[i]


cdef int total_rows(TotalsJob* job, Workspace* workspace) except -1 nogil:
    """Fill tallies whose units are set. Threads share the rows, if that outweighs their tallies."""
    cdef Py_ssize_t part, size = n_planes_of(job.totals.stats) * job.fit.n_slots
    cdef Py_ssize_t n_helpers = workspace.n_helpers
    if not n_helpers or job.n_rows * job.n_drawn < MIN_SHARED_CELLS + 8 * size * n_helpers:
        return total_part(job, workspace, 0, 1)
    job.others = <Tally*>reserve(&workspace.scratch.part_tallies, size * n_helpers, sizeof(Tally))
    share(workspace, total_part, job, MIN_SHARED_CELLS)
    for part in range(n_helpers):
        combine(job, job.totals.tallies, job.others + part * size, False)
    return 0
