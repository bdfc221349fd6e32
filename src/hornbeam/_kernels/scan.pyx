"""Find the best threshold of one feature.

One pass over the list sums it in blocks. From those sums a bound shows, for most ranges of
blocks, that no cut inside can reach the floor; only the remaining blocks are walked row by row.
A cut's `order` is twice the rows below it, plus one if the missing rows go left.
"""

from libc.math cimport INFINITY, fabs, log
from libc.stdint cimport int32_t, uint32_t
from libc.string cimport memcpy

from hornbeam._kernels.criteria cimport (
    BLOCK,
    add,
    add_rows,
    add_weighted,
    channel_gain,
    clear,
    offer,
)
from hornbeam._kernels.lists cimport add_block, prefetch, same_value
from hornbeam._kernels.memory cimport reserve
from hornbeam._kernels.structs cimport AGREEMENT, REORDERED, SQUARES, TABLE, Tally, Worker

cdef enum:
    FAN_OUT = 8
    MIN_BLOCKS = 4

# Covers the rounding of a bound or a screen, so that neither ever hides a real candidate.
cdef double MARGIN = 1 + 1e-7


cdef struct Run:
    # Entries sorted from one end of the feature's range. The near side of a cut is a prefix of
    # them, with the missing rows if `n_joined`.
    const uint32_t* entries
    Py_ssize_t n, n_cuts
    bint ascending
    double max_mass
    Py_ssize_t n_joined
    Py_ssize_t start, stop  # Cuts after these entries leave enough rows on both sides.
    double* table           # Sums before each block, then scratch for two more.
    Py_ssize_t block, n_blocks


cdef void consider(Scan* scan, const Run* run, Py_ssize_t i) noexcept nogil:
    """Offer the cut after entry `i`, whose sums are in `scan.near`."""
    if i + 1 < run.n and same_value(&scan.column, run.entries[i], run.entries[i + 1]):
        return
    if scan.near[0] > run.max_mass:
        return
    cdef Py_ssize_t n_below = i + 1 if run.ascending else scan.n_present - i - 1
    cdef bint missing_left = scan.n_rows > scan.n_present and run.ascending == (run.n_joined > 0)
    offer(scan, scan.near, run.n_joined + i + 1, run.ascending, 2 * n_below + missing_left)


cdef inline void walk_one_channel(
    Scan* scan, const Run* run, Py_ssize_t start, Py_ssize_t stop, bint weighted, bint agreement
) noexcept nogil:
    cdef const uint32_t* entries = run.entries
    cdef const double* values = scan.tally.values
    cdef const double* row
    cdef uint32_t mask = scan.column.mask
    cdef double deviation, mass = scan.near[0], total = scan.near[1], all_mass = scan.total[0]
    cdef double mean = scan.mean[0], screen = scan.screen[0] * MARGIN, floor = scan.floor
    cdef Py_ssize_t i, first = run.start, last = run.n - 1
    cdef bint promising, inexact = not scan.column.feature.exact
    for i in range(start, stop):
        row = values + <Py_ssize_t>(entries[i] & mask) * (1 + weighted)
        mass += row[0] if weighted else 1.0
        total += row[weighted]
        if agreement:
            promising = (all_mass / 2 + fabs(total - scan.total[1] / 2)) >= floor
        else:
            deviation = total - mean * mass
            promising = screen * deviation * deviation >= floor * mass * (all_mass - mass)
        if promising & (i >= first):
            if inexact or i == last or (entries[i] ^ entries[i + 1]) > mask:
                scan.near[0], scan.near[1] = mass, total
                consider(scan, run, i)
                floor = scan.floor


cdef void walk_channels(
    Scan* scan, const Run* run, Py_ssize_t start, Py_ssize_t stop
) noexcept nogil:
    cdef const Tally* tally = scan.tally
    cdef const double* row
    cdef double* near = scan.near
    cdef double deviation, ceiling
    cdef Py_ssize_t i, c
    for i in range(start, stop):
        row = tally.values + (run.entries[i] & scan.column.mask) * tally.stride
        near[0] += row[0] if tally.weighted else 1.0
        ceiling = 0
        for c in range(tally.n_channels):
            near[1 + c] += row[tally.weighted + c]
            deviation = near[1 + c] - scan.mean[c] * near[0]
            ceiling += scan.screen[c] * deviation * deviation
        if ceiling * MARGIN >= scan.floor * near[0] * (scan.total[0] - near[0]):
            consider(scan, run, i)


cdef inline void walk_gini(
    Scan* scan, const Run* run, Py_ssize_t start, Py_ssize_t stop, bint weighted,
    Py_ssize_t n_labels,
) noexcept nogil:
    """Keep the squared deviations of all classes up to date in O(1) a row, by expanding them."""
    cdef const Tally* tally = scan.tally
    cdef const double* mean = scan.mean
    cdef const int32_t* channels = tally.channels
    cdef double* counts = scan.near + 1
    cdef double squares = 0, cross = 0, mean_squares = 1e-9, step = 1, mass = scan.near[0]
    cdef double all_mass = scan.total[0], floor = scan.floor / all_mass
    cdef Py_ssize_t i, c, k, row
    for c in range(tally.n_channels):
        squares += counts[c] * counts[c]
        cross += counts[c] * mean[c]
        mean_squares += mean[c] * mean[c]
    for i in range(start, stop):
        row = run.entries[i] & scan.column.mask
        if weighted:
            step = tally.values[row]
        mass += step
        for k in range(n_labels):
            c = channels[row * n_labels + k]
            squares += step * (2 * counts[c] + step)
            cross += step * mean[c]
            counts[c] += step
        if squares + mass * (mass * mean_squares - 2 * cross) >= floor * mass * (all_mass - mass):
            scan.near[0] = mass
            consider(scan, run, i)
            floor = scan.floor / all_mass


cdef inline double x_log_x(const Worker* worker, double x, bint weighted) noexcept nogil:
    if not weighted:
        return worker.x_log_x[<Py_ssize_t>x]
    return x * log(x) if x > 0 else 0


cdef inline double both_sides(
    const Worker* worker, double near, double total, bint weighted
) noexcept nogil:
    return x_log_x(worker, near, weighted) + x_log_x(worker, total - near, weighted)


cdef inline void walk_entropy(
    Scan* scan, const Run* run, Py_ssize_t start, Py_ssize_t stop, bint weighted,
    Py_ssize_t n_labels,
) noexcept nogil:
    """Keep the sum of x log x over classes and sides up to date in O(1) a row."""
    cdef const Tally* tally = scan.tally
    cdef const Worker* worker = scan.worker
    cdef const double* totals = scan.total + 1
    cdef double* counts = scan.near + 1
    cdef double* terms = run.table + (run.n_blocks + 1) * tally.width
    cdef double term, step = 1, mass = scan.near[0], all_mass = scan.total[0]
    cdef double gain = n_labels * x_log_x(worker, all_mass, weighted)
    cdef Py_ssize_t i, c, k, row
    gain += 1e-10 * (fabs(gain) + all_mass)
    for c in range(tally.n_channels):
        terms[c] = both_sides(worker, counts[c], totals[c], weighted)
        gain += terms[c] - x_log_x(worker, totals[c], weighted)
    for i in range(start, stop):
        row = run.entries[i] & scan.column.mask
        if weighted:
            step = tally.values[row]
        mass += step
        for k in range(n_labels):
            c = tally.channels[row * n_labels + k]
            counts[c] += step
            term = both_sides(worker, counts[c], totals[c], weighted)
            gain += term - terms[c]
            terms[c] = term
        if gain - n_labels * both_sides(worker, mass, all_mass, weighted) >= scan.floor:
            scan.near[0] = mass
            consider(scan, run, i)


cdef inline void walk(
    Scan* scan, const Run* run, Py_ssize_t start, Py_ssize_t stop
) noexcept nogil:
    """Try the cuts after entries `start:stop`. `scan.near` holds the sums before them."""
    # The constant arguments give each common case a loop of its own.
    cdef const Tally* tally = scan.tally
    cdef bint plain = tally.n_labels == 1 and not tally.weighted
    if tally.family == AGREEMENT:
        walk_one_channel(scan, run, start, stop, tally.weighted, True)
    elif tally.n_labels == 0:
        if tally.n_channels > 1:
            walk_channels(scan, run, start, stop)
        elif tally.weighted:
            walk_one_channel(scan, run, start, stop, True, False)
        else:
            walk_one_channel(scan, run, start, stop, False, False)
    elif tally.family == SQUARES:
        if plain:
            walk_gini(scan, run, start, stop, False, 1)
        else:
            walk_gini(scan, run, start, stop, tally.weighted, tally.n_labels)
    elif plain:
        walk_entropy(scan, run, start, stop, False, 1)
    else:
        walk_entropy(scan, run, start, stop, tally.weighted, tally.n_labels)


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


cdef void search_blocks(
    Scan* scan, const Run* run, Py_ssize_t first, Py_ssize_t last
) noexcept nogil:
    """Search the most promising range first: the floor that it sets rules out the others."""
    cdef double[FAN_OUT] bounds
    cdef Py_ssize_t k, n_parts, best = 0, width = scan.tally.width
    if last - first == 1:
        if run.n_joined:
            add(scan.near, run.table + first * width, scan.missing, width)
        else:
            memcpy(scan.near, run.table + first * width, 8 * width)
        walk(scan, run, first * run.block, min(last * run.block, run.stop))
        return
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


cdef void try_threshold(
    Scan* scan, const Segment* segment, Py_ssize_t n_below, bint missing_left
) noexcept nogil:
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
