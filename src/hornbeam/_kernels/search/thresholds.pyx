"""Find the best threshold of one feature.

One pass over the list sums it in blocks. From those sums an upper bound shows, for most ranges of
blocks, that no cut inside can win; only the remaining blocks are walked row by row.
"""

from libc.math cimport INFINITY, fabs, nextafter
from libc.stdint cimport uint32_t
from libc.string cimport memcpy

from hornbeam._kernels.common.memory cimport reserve
from hornbeam._kernels.common.simd cimport prefetch
from hornbeam._kernels.common.tolerances cimport BOUND_MARGIN, SUM_SHARE
from hornbeam._kernels.criteria.criterion cimport is_quadratic, largest_gain
from hornbeam._kernels.criteria.statistics cimport (
    BLOCK, Interval, NodeStats, add, add_block, add_rows, add_weighted, clear
)
from hornbeam._kernels.presort.lists cimport count_up_to, nth_value, same_value
from hornbeam._kernels.search.candidates cimport offer
from hornbeam._kernels.search.walk cimport walk

cpdef enum:
    BLOCK_ROWS = BLOCK
    MIN_BLOCKS = 4  # A shorter list is walked whole.
    FAN_OUT = 8     # Ranges into which a range of blocks is cut.


cdef inline Interval deviation_range(
    const Scan* scan, const Sweep* sweep, Py_ssize_t c, const double* first, const double* last,
    double near_mass,
) noexcept nogil:
    """Bound one channel's deviation at every cut between two rows of the table.

    On the way it rises by some P in all and falls by some N, so it stays within (P + N) / 2 of the
    mean of its two ends. For values, P + N is at most their magnitudes plus |mean| times the mass.
    For a label, its own rows add 1 - mean per unit of mass, and all others take away the mean.
    """
    cdef Py_ssize_t magnitude = 1 + scan.stats.n_channels + c
    cdef double mean = scan.parent.mean[c], span = last[0] - first[0]
    cdef double radius, step = last[1 + c] - first[1 + c]
    cdef double centre = first[1 + c] + (scan.missing[1 + c] if sweep.n_joined else 0) + step / 2
    if scan.stats.n_labels:
        radius = (step * (1 - mean) + (span - step) * mean) / 2 + SUM_SHARE * last[1 + c]
    else:
        radius = (last[magnitude] - first[magnitude] + fabs(mean) * span) / 2
        radius += SUM_SHARE * last[magnitude]
    centre -= mean * (near_mass + span / 2)
    if not scan.monotonic:
        return Interval(centre - radius, centre + radius)
    # Only one sign of the deviation is admissible.
    if (scan.monotonic > 0) == sweep.ascending:
        return Interval(centre - radius, min(centre + radius, 0))
    return Interval(max(centre - radius, 0), centre + radius)


cdef inline double gain_upper_bound(
    const Scan* scan, const Sweep* sweep, const double* first, const double* last, bint tight
) noexcept nogil:
    """Bound the gain of every cut between two rows of the table.

    A gain grows with the deviation and falls with each side's mass. The near side is lightest at
    the first row and the far side at the last. Unless `tight`, the curvature serves for the gain.
    """
    cdef double joined = scan.missing[0] if sweep.n_joined else 0, all_mass = scan.parent.total[0]
    cdef double near = first[0] + joined, far = all_mass - last[0] - joined, gain = 0
    cdef Interval deviation
    cdef Py_ssize_t c
    if near > sweep.max_mass:
        return -INFINITY
    if near <= 0 or far <= 0:
        return INFINITY
    for c in range(scan.stats.n_scored):
        deviation = deviation_range(scan, sweep, c, first, last, near)
        if deviation.lower > deviation.upper:
            return -INFINITY
        if tight:
            gain += largest_gain(&scan.parent, c, deviation.lower, deviation.upper, near, far)
        else:
            gain += scan.parent.curvature[c] * max(
                deviation.lower * deviation.lower, deviation.upper * deviation.upper
            )
    # At a real cut, 1 / (mass * other mass) is (1 / mass + 1 / other mass) / all mass.
    return BOUND_MARGIN * (gain if tight else gain * (near + far) / (near * far * all_mass))


cdef bint has_cut(
    const Scan* scan, const Sweep* sweep, Py_ssize_t first, Py_ssize_t last
) noexcept nogil:
    """Whether the value changes after some entry of blocks `first:last`."""
    cdef Py_ssize_t start = first * sweep.block, stop = last * sweep.block
    if stop >= sweep.n and sweep.n_cuts == sweep.n:
        return True
    return not same_value(&scan.reader, sweep.entries[start], sweep.entries[min(stop, sweep.n - 1)])


cdef inline double bound_blocks(
    const Scan* scan, const Sweep* sweep, Py_ssize_t first, Py_ssize_t last
) noexcept nogil:
    """Bound the gain of the cuts in blocks `first:last`, by the cheapest test that will do."""
    cdef const double* before = sweep.table + first * scan.stats.width
    cdef const double* after = sweep.table + last * scan.stats.width
    if last * sweep.block <= sweep.start or first * sweep.block >= sweep.stop:
        return -INFINITY
    cdef double gain = gain_upper_bound(scan, sweep, before, after, False)
    if gain < scan.needed_gain:
        return gain
    if not has_cut(scan, sweep, first, last):
        return -INFINITY
    return gain if is_quadratic(scan.stats) else gain_upper_bound(scan, sweep, before, after, True)


cdef int search_blocks(
    Scan* scan, const Sweep* sweep, Py_ssize_t first, Py_ssize_t last
) except -1 nogil:
    """Search the most promising range first: the gain that it finds rules out the others."""
    cdef double[FAN_OUT] bounds
    cdef Py_ssize_t k, n_parts = 0, best = 0, width = scan.stats.width
    if last - first == 1:
        if sweep.n_joined:
            add(scan.near, sweep.table + first * width, scan.missing, width)
        else:
            memcpy(scan.near, sweep.table + first * width, sizeof(double) * width)
        return walk(scan, sweep, first * sweep.block, min(last * sweep.block, sweep.stop))
    cdef Py_ssize_t step = (last - first + FAN_OUT - 1) // FAN_OUT
    while first + n_parts * step < last:
        k = first + n_parts * step
        bounds[n_parts] = bound_blocks(scan, sweep, k, min(k + step, last))
        n_parts += 1
    for k in range(1, n_parts):
        if bounds[best] == INFINITY or bounds[best] < bounds[k] < INFINITY:
            best = k
    for _ in range(n_parts):
        if bounds[best] >= scan.needed_gain and bounds[best] > -INFINITY:
            search_blocks(scan, sweep, first + best * step, min(first + (best + 1) * step, last))
        best = best + 1 if best + 1 < n_parts else 0
    return 0


cdef int search_sweep(Scan* scan, Sweep* sweep) except -1 nogil:
    """Offer the sweep's cuts, and if missing rows are searched, again with those joined to them."""
    cdef int join
    for join in range(1 + (scan.n_rows > scan.n_present)):
        sweep.n_joined = join * (scan.n_rows - scan.n_present)
        sweep.start = scan.min_leaf - sweep.n_joined - 1
        sweep.stop = min(sweep.n_cuts, scan.n_rows - scan.min_leaf - sweep.n_joined)
        if sweep.n_blocks:
            search_blocks(scan, sweep, 0, sweep.n_blocks)
            continue
        if join:
            memcpy(scan.near, scan.missing, sizeof(double) * scan.stats.width)
        elif scan.stats.width == 3:
            scan.near[0] = scan.near[1] = scan.near[2] = 0
        else:
            clear(scan.near, scan.stats.width)
        walk(scan, sweep, 0, sweep.stop)
    return 0


cdef Py_ssize_t sum_one_channel(const Scan* scan, const Sweep* sweep) noexcept nogil:
    """Fill the table for the whole blocks, with the sums in registers. Return their number."""
    cdef double[3] sums = [0, 0, 0]
    cdef const double* values = scan.stats.values
    cdef double* table = sweep.table
    cdef uint32_t mask = scan.reader.mask
    cdef bint weighted = scan.stats.weighted, simd = scan.stats.simd
    cdef Py_ssize_t b = 0
    while b < sweep.n // BLOCK and sums[0] <= sweep.max_mass:
        prefetch(sweep.entries + b * BLOCK + 768)
        prefetch(sweep.entries + b * BLOCK + 784)
        if weighted:
            add_weighted(values, sweep.entries + b * BLOCK, BLOCK, mask, sums)
        else:
            add_block(values, sweep.entries + b * BLOCK, mask, simd, sums + 1)
            sums[0] += <double>BLOCK
        b += 1
        table[3 * b], table[3 * b + 1], table[3 * b + 2] = sums[0], sums[1], sums[2]
    return b


cdef inline int sweep_entries(
    Scan* scan, SweepSearch search, const uint32_t* entries, Py_ssize_t n, Py_ssize_t n_cuts,
    bint ascending, double max_mass,
) except -1 nogil:
    """Sum some sorted entries in blocks, and search them. A block is at least two rows of sums."""
    cdef const NodeStats* stats = scan.stats
    cdef Py_ssize_t start, b = 0, width = stats.width
    cdef Py_ssize_t block = max(<Py_ssize_t>BLOCK, 2 * stats.n_channels if stats.n_labels else 0)
    cdef Sweep sweep = Sweep(entries, n, n_cuts, ascending, max_mass, 0, 0, n_cuts, NULL, block, 0)
    if n < MIN_BLOCKS * block:
        return search(scan, &sweep) if n_cuts > 0 else 0
    cdef Py_ssize_t n_blocks = (n + block - 1) // block
    sweep.table = <double*>reserve(
        &scan.workspace.scratch.block_sums, width * (n_blocks + 1), sizeof(double)
    )
    clear(sweep.table, width)
    if not stats.n_labels and stats.n_channels == 1:
        b = sum_one_channel(scan, &sweep)
    cdef double* sums = sweep.table + b * width
    while b < n_blocks and sums[0] <= max_mass:
        start, b, sums = b * block, b + 1, <double*>memcpy(
            sums + width, sums, sizeof(double) * width
        )
        add_rows(stats, entries + start, min(block, n - start), scan.reader.mask, sums)
    sweep.n_blocks = b
    return search(scan, &sweep)


cdef int sweep_runs(Scan* scan, SweepSearch search) except -1 nogil:
    """Search the rows below the common value from the bottom, and those above it from the top."""
    cdef const uint32_t* entries = scan.sorted.entries
    cdef Py_ssize_t n_low = scan.sorted.n_low, n_high = scan.sorted.n_high
    cdef bint has_common = n_low + n_high < scan.n_present
    sweep_entries(scan, search, entries, n_low, n_low - (n_low == scan.n_present), True, INFINITY)
    if n_high:
        sweep_entries(
            scan, search, entries + n_low, n_high, n_high - 1 + has_common, False, INFINITY
        )
    return 0


cdef int scan_thresholds(Scan* scan) except -1 nogil:
    """Offer every threshold, with the missing rows on each side, and "is missing" itself."""
    cdef Py_ssize_t i, n = scan.n_present
    if not scan.stats.wide or scan.sorted.n_low < n:
        sweep_runs(scan, search_sweep)
        return offer(scan, scan.missing, scan.n_rows - n, False, 2 * n) if scan.n_rows > n else 0
    # Sweep to just past the middle from both ends, so that each lighter side is summed directly.
    cdef double half = 0.501 * scan.parent.total[0]
    cdef uint32_t* mirrored = <uint32_t*>reserve(
        &scan.workspace.scratch.mirrored, n, sizeof(uint32_t)
    )
    for i in range(n):
        mirrored[i] = scan.sorted.entries[n - 1 - i]
    sweep_entries(scan, search_sweep, scan.sorted.entries, n, n - 1, True, half)
    sweep_entries(scan, search_sweep, mirrored, n, n - 1, False, half)
    return offer_threshold(scan, n, False) if scan.n_rows > n else 0


cdef inline Py_ssize_t sum_side(
    Scan* scan, Py_ssize_t n_below, bint missing_left, bint left
) noexcept nogil:
    """Put the sums of one side of a cut, which must be listed, in `near`. Return its rows."""
    cdef Py_ssize_t n = n_below if left else scan.n_present - n_below
    cdef Py_ssize_t start = 0 if left else min(n_below, scan.sorted.n_low)
    clear(scan.near, scan.stats.width)
    add_rows(scan.stats, scan.sorted.entries + start, n, scan.reader.mask, scan.near)
    if left != missing_left or scan.n_rows == scan.n_present:
        return n
    add(scan.near, scan.near, scan.missing, scan.stats.width)
    return n + scan.n_rows - scan.n_present


cdef int offer_threshold(Scan* scan, Py_ssize_t n_below, bint missing_left) except -1 nogil:
    """Offer one cut, by the side without the common rows, or else the shorter or the lighter."""
    cdef bint all_listed = scan.sorted.n_low == scan.n_present
    cdef bint left = 2 * n_below <= scan.n_present if all_listed else n_below <= scan.sorted.n_low
    cdef Py_ssize_t n_near = sum_side(scan, n_below, missing_left, left)
    if all_listed and scan.stats.wide and 2 * scan.near[0] > scan.parent.total[0]:
        left = not left
        n_near = sum_side(scan, n_below, missing_left, left)
    return offer(scan, scan.near, n_near, left, 2 * n_below + missing_left)


cdef double threshold_between(double below, double above, bint cut_is_high) noexcept nogil:
    """Return the midpoint, or if that would not part two values, a number that does."""
    if below == -INFINITY:
        return 0 if above == INFINITY else nextafter(above, -INFINITY)
    cdef double middle = below / 2 + above / 2
    if cut_is_high and above != INFINITY:
        middle = nextafter(middle, -INFINITY)
    return middle if below <= middle < above else below


def thresholds_between(const double[::1] values, bint cut_is_high, double[::1] out):
    """Write the threshold between each two neighbours of ascending values."""
    cdef Py_ssize_t i
    for i in range(min(len(values) - 1, len(out))):
        out[i] = threshold_between(values[i], values[i + 1], cut_is_high)


cdef void describe_threshold(
    const Scan* scan, const SortedList* neighbours, Py_ssize_t n_neighbours, SplitRecord* split
) noexcept nogil:
    """Write the rule of the scan's cut, halfway to the next value among some `neighbours`."""
    cdef Py_ssize_t n_below = scan.cut.order // 2
    split.below = nth_value(&scan.reader, &scan.sorted, scan.n_present, n_below - 1)
    split.missing_left, split.rule.threshold = scan.cut.order % 2, INFINITY
    if n_below == scan.n_present:
        return
    if n_neighbours > scan.n_present:
        n_below = count_up_to(&scan.reader, neighbours, n_neighbours, split.below)
    split.above = nth_value(&scan.reader, neighbours, n_neighbours, min(n_below, n_neighbours - 1))
    split.rule.threshold = threshold_between(
        split.below, split.above, scan.fit.conventions.cut_is_high
    )
