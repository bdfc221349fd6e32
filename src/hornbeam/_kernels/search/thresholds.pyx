"""Find the best threshold of one feature.

One pass over the list sums it in blocks. From those sums an upper bound shows, for most ranges of
blocks, that no cut inside can win; only the remaining blocks are walked row by row.
"""

from libc.math cimport INFINITY, nextafter
from libc.string cimport memcpy

from hornbeam._kernels.common.memory cimport reserve
from hornbeam._kernels.common.simd cimport prefetch
from hornbeam._kernels.criteria.criterion cimport is_quadratic
from hornbeam._kernels.criteria.statistics cimport (
    BLOCK, NodeStats, add, add_block, add_rows, add_weighted, clear
)
from hornbeam._kernels.presort.lists cimport count_up_to, nth_value, same_value
from hornbeam._kernels.search.bounds cimport errors_upper_bound, gain_upper_bound
from hornbeam._kernels.search.bucket_rows cimport (
    bucket_at, least_idle_value, rows_in, sorted_bucket, sum_buckets
)
from hornbeam._kernels.search.candidates cimport offer
from hornbeam._kernels.search.ranks cimport value_at_rank
from hornbeam._kernels.search.walk cimport walk

cpdef enum:
    BLOCK_ROWS = BLOCK
    MIN_BLOCKS = 4  # A shorter list is walked whole.
    FAN_OUT = 8     # Ranges into which a range of blocks is cut.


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
    cdef double gain = (
        errors_upper_bound(scan, sweep, before, after) if scan.by_error
        else gain_upper_bound(scan, sweep, before, after, False)
    )
    if gain < scan.needed_gain:
        return gain
    if not has_cut(scan, sweep, first, last):
        return -INFINITY
    if is_quadratic(scan.stats) or scan.by_error:
        return gain
    return gain_upper_bound(scan, sweep, before, after, True)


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
        sweep.start = scan.min_leaf - sweep.n_before - sweep.n_joined - 1
        sweep.stop = min(
            sweep.n_cuts, scan.n_rows - scan.min_leaf - sweep.n_before - sweep.n_joined
        )
        if sweep.n_blocks:
            search_blocks(scan, sweep, 0, sweep.n_blocks)
            continue
        if join:
            memcpy(scan.near, scan.missing, sizeof(double) * scan.stats.width)
        elif scan.stats.width == 3:
            scan.near[0] = scan.near[1] = scan.near[2] = 0
        else:
            clear(scan.near, scan.stats.width)
        if sweep.n_before:
            add(scan.near, scan.near, scan.before, scan.stats.width)
        walk(scan, sweep, 0, sweep.stop)
    return 0


cdef Py_ssize_t sum_one_channel(const Scan* scan, const Sweep* sweep) noexcept nogil:
    """Fill the table for the whole blocks, with the sums in registers. Return their number."""
    cdef double[3] sums = [sweep.table[0], sweep.table[1], sweep.table[2]]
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


cdef int sweep_entries(
    Scan* scan, SweepSearch search, const uint32_t* entries, Py_ssize_t n, Py_ssize_t n_cuts,
    bint ascending, double max_mass, Py_ssize_t n_before,
) except -1 nogil:
    """Sum some sorted entries in blocks, and search them. A block is at least two rows of sums."""
    cdef const NodeStats* stats = scan.stats
    cdef Py_ssize_t start, b = 0, width = stats.width
    cdef Py_ssize_t block = max(<Py_ssize_t>BLOCK, 2 * stats.n_channels if stats.n_labels else 0)
    cdef Sweep sweep = Sweep(
        entries, n, n_cuts, ascending, max_mass, n_before, 0, 0, n_cuts, NULL, block, 0
    )
    if n < MIN_BLOCKS * block:
        return search(scan, &sweep) if n_cuts > 0 or n_before else 0
    cdef Py_ssize_t n_blocks = (n + block - 1) // block
    sweep.table = <double*>reserve(
        &scan.workspace.scratch.block_sums, width * (n_blocks + 1), sizeof(double)
    )
    clear(sweep.table, width)
    if n_before:
        memcpy(sweep.table, scan.before, sizeof(double) * width)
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
    cdef Py_ssize_t n_cuts = n_low - (n_low == scan.n_present)
    sweep_entries(scan, search, entries, n_low, n_cuts, True, INFINITY, 0)
    if n_high:
        sweep_entries(
            scan, search, entries + n_low, n_high, n_high - 1 + has_common, False, INFINITY, 0
        )
    return 0


cdef int offer_is_missing(Scan* scan) except -1 nogil:
    """Offer the cut between the present rows and the missing ones, if those are searched."""
    cdef Py_ssize_t n = scan.n_present
    return offer(scan, scan.missing, scan.n_rows - n, False, 2 * n) if scan.n_rows > n else 0


cdef int scan_thresholds(Scan* scan) except -1 nogil:
    """Offer every threshold, with the missing rows on each side, and "is missing" itself."""
    cdef Py_ssize_t i, n = scan.n_present
    if not scan.stats.wide or scan.sorted.n_low < n:
        sweep_runs(scan, search_sweep)
        return offer_is_missing(scan)
    # Sweep to just past the middle from both ends, so that each lighter side is summed directly.
    cdef double half = 0.501 * scan.parent.total[0]
    cdef uint32_t* mirrored = <uint32_t*>reserve(
        &scan.workspace.scratch.mirrored, n, sizeof(uint32_t)
    )
    for i in range(n):
        mirrored[i] = scan.sorted.entries[n - 1 - i]
    sweep_entries(scan, search_sweep, scan.sorted.entries, n, n - 1, True, half, 0)
    sweep_entries(scan, search_sweep, mirrored, n, n - 1, False, half, 0)
    return offer_threshold(scan, n, False) if scan.n_rows > n else 0


cdef int sum_lowest_rows(Scan* scan, Py_ssize_t n) except -1 nogil:
    """Put the sums of the rows below a cut of a screened node in `near`."""
    cdef Py_ssize_t b = bucket_at(scan, n - 1)
    b += rows_in(scan, 0, b + 1) == n
    n -= sum_buckets(scan, 0, b, scan.near)
    if n:
        add_rows(scan.stats, sorted_bucket(scan, b), n, scan.reader.mask, scan.near)
    return 0


cdef inline Py_ssize_t sum_side(
    Scan* scan, Py_ssize_t n_below, bint missing_left, bint left
) except -1 nogil:
    """Put the sums of one side of a cut, which must be listed, in `near`. Return its rows."""
    cdef Py_ssize_t n = n_below if left else scan.n_present - n_below
    cdef Py_ssize_t start = 0 if left else min(n_below, scan.sorted.n_low)
    if scan.buckets != NULL:
        sum_lowest_rows(scan, n)
    else:
        clear(scan.near, scan.stats.width)
        add_rows(scan.stats, scan.sorted.entries + start, n, scan.reader.mask, scan.near)
    if left != missing_left or scan.n_rows == scan.n_present:
        return n
    add(scan.near, scan.near, scan.missing, scan.stats.width)
    return n + scan.n_rows - scan.n_present


cdef int offer_threshold(Scan* scan, Py_ssize_t n_below, bint missing_left) except -1 nogil:
    """Offer one cut, by the side without the common rows, or else the shorter or the lighter."""
    cdef bint all_listed = scan.sorted.n_low == scan.n_present and scan.buckets == NULL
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


cdef int describe_threshold(
    Scan* scan, const SortedList* whole, SplitRecord* split
) except -1 nogil:
    """Write the rule of the scan's cut, halfway to the next value.

    If the feature's `whole` list is given, rows that take no part count for that value too.
    """
    cdef Py_ssize_t n_present, n_below = scan.cut.order // 2
    split.below = value_at_rank(scan, n_below - 1)
    split.missing_left, split.rule.threshold = scan.cut.order % 2, INFINITY
    if n_below == scan.n_present:
        return 0
    split.above = value_at_rank(scan, n_below)
    if whole != NULL and scan.buckets != NULL:
        split.above = least_idle_value(scan, split.below, split.above)
    elif whole != NULL:
        n_present = scan.node.n_rows - whole.n_missing
        n_below = min(count_up_to(&scan.reader, whole, n_present, split.below), n_present - 1)
        split.above = nth_value(&scan.reader, whole, n_present, n_below)
    split.rule.threshold = threshold_between(
        split.below, split.above, scan.fit.conventions.cut_is_high
    )
    return 0
