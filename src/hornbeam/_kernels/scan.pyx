"""Find the best threshold of one feature.

One pass over the list sums it in blocks. From those sums a bound shows, for most ranges of
blocks, that no cut inside can reach the floor; only the remaining blocks are walked row by row.
A cut's `order` is twice the rows below it, plus one if the missing rows go left.
"""

from libc.math cimport INFINITY, fabs
from libc.stdint cimport uint32_t
from libc.string cimport memcpy

from hornbeam._kernels.criteria cimport (
    BLOCK,
    MARGIN,
    add,
    add_rows,
    add_weighted,
    channel_gain,
    clear,
    offer,
)
from hornbeam._kernels.lists cimport add_block, prefetch, same_value
from hornbeam._kernels.memory cimport reserve
from hornbeam._kernels.rows cimport Run, walk
from hornbeam._kernels.structs cimport AGREEMENT, REORDERED, SQUARES, TABLE, Tally

cdef enum:
    FAN_OUT = 8
    MIN_BLOCKS = 4


cdef inline double ceiling_of(
    const Scan* scan, const Run* run, const double* first, const double* last, bint tight
) noexcept nogil:
    """Bound the gain of any cut between two rows of the table.

    Each channel's deviation stays within an interval, and each side's mass above a minimum.
    Unless `tight`, the screen stands in for the logarithms of a deviance.
    """
    cdef const Tally* tally = scan.tally
    cdef double joined = scan.missing[0] if run.n_joined else 0, span = last[0] - first[0]
    cdef double near = first[0] + joined, far = scan.total[0] - last[0] - joined
    cdef double mean, step, centre, radius, low, high, gain = 0
    cdef Py_ssize_t c
    if near > run.max_mass:
        return -INFINITY
    if tally.family != AGREEMENT and (near <= 0 or far <= 0):
        return INFINITY
    for c in range(tally.n_scored):
        mean, step = scan.mean[c], last[1 + c] - first[1 + c]
        centre = first[1 + c] + (scan.missing[1 + c] if run.n_joined else 0) + step / 2
        if tally.n_labels:
            radius = (step * (1 - mean) + (span - step) * mean) / 2 + 1e-12 * last[1 + c]
        else:
            step = last[1 + tally.n_channels + c]
            radius = (step - first[1 + tally.n_channels + c] + fabs(mean) * span) / 2 + 1e-12 * step
        if tally.family == AGREEMENT:
            return scan.total[0] / 2 + fabs(centre - scan.total[1] / 2) + radius
        centre -= mean * (near + span / 2)
        low, high = centre - radius, centre + radius
        if scan.monotonic:
            # Only one sign of the deviation is admissible.
            if (scan.monotonic > 0) == run.ascending:
                high = min(high, 0)
            else:
                low = max(low, 0)
            if low > high:
                return -INFINITY
        if tight:
            gain += max(
                channel_gain(scan, c, low, near) + channel_gain(scan, c, -low, far),
                channel_gain(scan, c, high, near) + channel_gain(scan, c, -high, far),
            )
        else:
            gain += scan.screen[c] * max(low * low, high * high)
    return gain if tight else gain * (near + far) / (near * far * scan.total[0])


cdef inline double bound(
    const Scan* scan, const Run* run, Py_ssize_t first, Py_ssize_t last
) noexcept nogil:
    """Bound the gain of the cuts in blocks `first:last`."""
    cdef const Tally* tally = scan.tally
    cdef Py_ssize_t start = first * run.block, stop = last * run.block
    cdef const double* before = run.table + first * tally.width
    cdef const double* after = run.table + last * tally.width
    if stop <= run.start or start >= run.stop:
        return -INFINITY
    cdef double gain = MARGIN * ceiling_of(scan, run, before, after, False)
    if gain < scan.floor:
        return gain
    if stop < run.n or run.n_cuts < run.n:
        if same_value(&scan.column, run.entries[start], run.entries[min(stop, run.n - 1)]):
            return -INFINITY
    if tally.family == SQUARES or tally.family == AGREEMENT:
        return gain
    return MARGIN * ceiling_of(scan, run, before, after, True)


cdef int search_blocks(
    Scan* scan, const Run* run, Py_ssize_t first, Py_ssize_t last
) except -1 nogil:
    """Search the most promising range first: the floor that it sets rules out the others."""
    cdef double[FAN_OUT] bounds
    cdef Py_ssize_t k, n_parts, best = 0, width = scan.tally.width
    if last - first == 1:
        if run.n_joined:
            add(scan.near, run.table + first * width, scan.missing, width)
        else:
            memcpy(scan.near, run.table + first * width, 8 * width)
        walk(scan, run, first * run.block, min(last * run.block, run.stop))
        return 0
    cdef Py_ssize_t step = (last - first + FAN_OUT - 1) // FAN_OUT
    n_parts = 0
    while first + n_parts * step < last:
        k = first + n_parts * step
        bounds[n_parts] = bound(scan, run, k, min(k + step, last))
        n_parts += 1
    for k in range(1, n_parts):
        if bounds[best] == INFINITY or bounds[best] < bounds[k] < INFINITY:
            best = k
    for _ in range(n_parts):
        if bounds[best] >= scan.floor and bounds[best] > -INFINITY:
            search_blocks(scan, run, first + best * step, min(first + (best + 1) * step, last))
        best = best + 1 if best + 1 < n_parts else 0


cdef Py_ssize_t sum_one_channel(const Scan* scan, const Run* run) noexcept nogil:
    """Fill the table for the whole blocks, with the sums in registers. Return their number."""
    cdef double[3] sums = [0, 0, 0]
    cdef const double* values = scan.tally.values
    cdef double* table = run.table
    cdef uint32_t mask = scan.column.mask
    cdef bint weighted = scan.tally.weighted
    cdef Py_ssize_t b = 0
    while b < run.n // BLOCK and sums[0] <= run.max_mass:
        prefetch(run.entries + b * BLOCK + 768)
        prefetch(run.entries + b * BLOCK + 784)
        if weighted:
            add_weighted(values, run.entries + b * BLOCK, BLOCK, mask, sums)
        else:
            add_block(values, run.entries + b * BLOCK, mask, sums + 1)
            sums[0] += <double>BLOCK
        b += 1
        table[3 * b], table[3 * b + 1], table[3 * b + 2] = sums[0], sums[1], sums[2]
    return b


cdef inline int fill_table(Scan* scan, Run* run) except -1 nogil:
    cdef const Tally* tally = scan.tally
    cdef Py_ssize_t start, b = 0, width = tally.width
    run.block = max(<Py_ssize_t>BLOCK, 2 * tally.n_channels if tally.n_labels else 0)
    run.n_blocks = 0
    if run.n >= MIN_BLOCKS * run.block:
        run.n_blocks = (run.n + run.block - 1) // run.block
    run.table = <double*>reserve(&scan.worker.scratch[<int>TABLE], 8 * width * (run.n_blocks + 2))
    if not run.n_blocks:
        return 0
    clear(run.table, width)
    if not tally.n_labels and tally.n_channels == 1:
        b = sum_one_channel(scan, run)
    cdef double* sums = run.table + b * width
    while b < run.n_blocks and sums[0] <= run.max_mass:
        start, b, sums = b * run.block, b + 1, <double*>memcpy(sums + width, sums, 8 * width)
        add_rows(tally, run.entries + start, min(run.block, run.n - start), scan.column.mask, sums)
    run.n_blocks = b
    return 0


cdef inline int scan_run(
    Scan* scan, const uint32_t* entries, Py_ssize_t n, Py_ssize_t n_cuts, bint ascending,
    double max_mass,
) except -1 nogil:
    cdef Run run
    cdef int join
    run.entries, run.n, run.n_cuts, run.ascending = entries, n, n_cuts, ascending
    run.max_mass = max_mass
    if n_cuts <= 0:
        return 0
    fill_table(scan, &run)
    for join in range(1 + (scan.n_rows > scan.n_present)):
        run.n_joined = join * (scan.n_rows - scan.n_present)
        run.start = scan.min_leaf - run.n_joined - 1
        run.stop = min(n_cuts, scan.n_rows - scan.min_leaf - run.n_joined)
        if run.n_blocks:
            search_blocks(scan, &run, 0, run.n_blocks)
            continue
        if join:
            memcpy(scan.near, scan.missing, 8 * scan.tally.width)
        elif scan.tally.width == 3:
            scan.near[0] = scan.near[1] = 0
        else:
            clear(scan.near, scan.tally.width)
        walk(scan, &run, 0, run.stop)
    return 0


cdef int scan_thresholds(Scan* scan, const Segment* segment) except -1 nogil:
    """Offer every threshold, with the missing rows on each side, and "is missing" itself."""
    cdef Py_ssize_t n_low = segment.n_low, n_high = segment.n_high
    cdef bint has_common = n_low + n_high < scan.n_present
    scan_run(scan, segment.entries, n_low, n_low - (n_low == scan.n_present), True, INFINITY)
    if n_high:
        scan_run(scan, segment.entries + n_low, n_high, n_high - 1 + has_common, False, INFINITY)
    if scan.n_rows > scan.n_present:
        offer(scan, scan.missing, segment.n_missing, False, 2 * scan.n_present)
    return 0


cdef int scan_from_both_ends(Scan* scan, const Segment* segment) except -1 nogil:
    """Scan an expanded list so that the lighter side of each cut is summed, not subtracted."""
    cdef Py_ssize_t i, n = segment.n_low
    cdef double half = 0.501 * scan.total[0]
    cdef uint32_t* mirror = <uint32_t*>reserve(&scan.worker.scratch[<int>REORDERED], 4 * n)
    for i in range(n):
        mirror[i] = segment.entries[n - 1 - i]
    scan_run(scan, segment.entries, n, n - 1, True, half)
    scan_run(scan, mirror, n, n - 1, False, half)
    if scan.n_rows > n:
        try_threshold(scan, segment, n, False)
    return 0


cdef int try_threshold(
    Scan* scan, const Segment* segment, Py_ssize_t n_below, bint missing_left
) except -1 nogil:
    """Offer one cut, summing whichever side is listed and lighter."""
    cdef Py_ssize_t n, n_missing = scan.n_rows - scan.n_present
    cdef Py_ssize_t n_above = scan.n_present - n_below
    cdef bint one_run = segment.n_low == scan.n_present
    cdef bint left = n_below <= n_above if one_run else n_below <= segment.n_low
    cdef const uint32_t* entries
    for _ in range(2):
        n = n_below if left else n_above
        entries = segment.entries + (0 if left else min(n_below, segment.n_low))
        clear(scan.near, scan.tally.width)
        add_rows(scan.tally, entries, n, scan.column.mask, scan.near)
        if n_missing and left == missing_left:
            add(scan.near, scan.near, scan.missing, scan.tally.width)
            n += n_missing
        if not (one_run and scan.tally.wide and 2 * scan.near[0] > scan.total[0]):
            break
        left = not left
    else:
        left = not left
    offer(scan, scan.near, n, left, 2 * n_below + (missing_left and n_missing > 0))
