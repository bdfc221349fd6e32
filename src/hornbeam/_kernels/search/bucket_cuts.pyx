"""Find the best threshold of one feature at a screened node.

The totals give the cuts between buckets outright, and bound those within any range of buckets.
Ranges whose bound is high enough are divided, down to single buckets. Only those that are still
*open* then, and hold several values, are sorted and swept.
"""

from libc.math cimport INFINITY, sqrt
from libc.stdint cimport uint8_t, uint32_t
from libc.string cimport memcpy

from hornbeam._kernels.common.memory cimport reserve
from hornbeam._kernels.common.tolerances cimport BOUND_MARGIN
from hornbeam._kernels.common.workspace cimport spend
from hornbeam._kernels.criteria.criterion cimport channel_gain, is_quadratic
from hornbeam._kernels.criteria.statistics cimport CLASSES, NodeStats
from hornbeam._kernels.screen.buckets cimport MAX_BUCKETS, has_one_value
from hornbeam._kernels.screen.tallies cimport squares_between
from hornbeam._kernels.search.bounds cimport gain_upper_bound
from hornbeam._kernels.search.bucket_rows cimport rows_in, sort_buckets, sorted_bucket, sum_buckets
from hornbeam._kernels.search.candidates cimport COUNT_OPEN_ROWS, GUESS, SEARCH
from hornbeam._kernels.search.thresholds cimport offer_is_missing, search_sweep, sweep_entries
from hornbeam._kernels.search.walk cimport Sweep

cpdef enum:
    FAN_OUT = 4    # Ranges into which a range of buckets is cut.
    N_GUESSES = 8  # The same, when guessing.
    NEAR_END = 8   # A range is near an end if fewer than so many times its rows lie beyond it.

cdef enum:
    ROWS_PER_SWEEP = 16  # Starting on a bucket takes as long as so many of its rows.


cdef struct Screen:
    # One feature's search by buckets.
    Scan* scan
    SweepSearch search
    RangeBound bound
    double* sums  # Those before each boundary that has been read.
    Py_ssize_t n_before[MAX_BUCKETS + 1]
    uint8_t open_buckets[MAX_BUCKETS]
    double open_bounds[MAX_BUCKETS]
    Py_ssize_t n_open


cdef inline void read_boundary(Screen* screen, Py_ssize_t b) noexcept nogil:
    """Read the totals of the buckets before one."""
    screen.n_before[b] = sum_buckets(screen.scan, 0, b, screen.sums + b * screen.scan.stats.width)


cdef inline double bound_between(const Screen* screen, Py_ssize_t a, Py_ssize_t b) noexcept nogil:
    """Bound the cuts between two boundaries that have been read."""
    cdef Py_ssize_t width = screen.scan.stats.width
    cdef BucketRange buckets = BucketRange(
        a, b, screen.sums + a * width, screen.sums + b * width, screen.n_before[a],
        screen.n_before[b],
    )
    return screen.bound(screen.scan, &buckets)


cdef int offer_boundary(const Screen* screen, Py_ssize_t b) except -1 nogil:
    """Offer the cut at a boundary that has been read, if rows lie on both sides."""
    cdef Scan* scan = screen.scan
    if not 0 < screen.n_before[b] < scan.n_present:
        return 0
    memcpy(scan.before, screen.sums + b * scan.stats.width, scan.stats.width * sizeof(double))
    return sweep_entries(scan, screen.search, NULL, 0, 0, True, INFINITY, screen.n_before[b])


cdef int guess(Screen* screen) except -1 nogil:
    """Offer some boundaries, and as long as one is kept, some more around it."""
    cdef Py_ssize_t b, step, best = 0, first = 0, last = screen.scan.buckets.n_buckets
    cdef double score
    while True:
        step = (last - first + N_GUESSES - 1) // N_GUESSES
        b = first + step
        while b < last:
            read_boundary(screen, b)
            score = screen.scan.cut.score
            if b != best and bound_between(screen, b, b) >= screen.scan.needed_gain:
                offer_boundary(screen, b)
            best = b if screen.scan.cut.score > score else best
            b += step
        if step == 1 or not best:
            return 0
        first, last = max(best - step, 0), min(best + step, screen.scan.buckets.n_buckets)


cdef int explore(Screen* screen, Py_ssize_t first, Py_ssize_t last) except -1 nogil:
    """Bound the cuts between two boundaries that have been read, and note the open buckets."""
    cdef Scan* scan = screen.scan
    cdef Py_ssize_t a, b = first, step = (last - first + FAN_OUT - 1) // FAN_OUT
    cdef double bound
    cdef bint is_one_cut
    while b < last:
        a, b = b, min(b + step, last)
        if b < last:
            read_boundary(screen, b)
        if screen.n_before[a] == screen.n_before[b]:
            continue
        is_one_cut = b == a + 1 and has_one_value(scan.buckets, a)
        bound = bound_between(screen, a + is_one_cut, b)
        if bound < scan.needed_gain or b == a + 1:
            scan.highest_bound = max(scan.highest_bound, bound)
        if bound < scan.needed_gain:
            continue
        if b > a + 1:
            explore(screen, a, b)
            continue
        if is_one_cut or scan.stage == COUNT_OPEN_ROWS:
            offer_boundary(screen, b)
        if not is_one_cut:
            screen.open_buckets[screen.n_open], screen.open_bounds[screen.n_open] = a, bound
            screen.n_open += 1
            scan.n_unsorted += screen.n_before[b] - screen.n_before[a] + ROWS_PER_SWEEP
    return 0


cdef int sweep_open_buckets(const Screen* screen) except -1 nogil:
    """Sort the open buckets together, and sweep each with the cut that follows it."""
    cdef Scan* scan = screen.scan
    cdef Py_ssize_t k, b, n, n_cuts, n_before
    cdef const uint32_t* entries
    sort_buckets(scan, screen.open_buckets, screen.n_open)
    for k in range(screen.n_open):
        if screen.open_bounds[k] >= scan.needed_gain:
            b = screen.open_buckets[k]
            n_before, n = sum_buckets(scan, 0, b, scan.before), rows_in(scan, b, b + 1)
            n_cuts, entries = n - (n_before + n == scan.n_present), sorted_bucket(scan, b)
            sweep_entries(scan, screen.search, entries, n, n_cuts, True, INFINITY, n_before)
    return 0


cdef int search_buckets(Scan* scan, SweepSearch search, RangeBound bound) except -1 nogil:
    """Offer a feature's cuts, as far as the scan's stage goes."""
    cdef Screen screen
    cdef Py_ssize_t n_buckets = scan.buckets.n_buckets, width = scan.stats.width
    screen.scan, screen.search, screen.bound, screen.n_open = scan, search, bound, 0
    screen.sums = <double*>reserve(
        &scan.workspace.scratch.boundary_sums, (n_buckets + 1) * width, sizeof(double)
    )
    spend(scan.workspace, n_buckets * width)
    if scan.stage == GUESS:
        return guess(&screen)
    read_boundary(&screen, 0)
    read_boundary(&screen, n_buckets)
    explore(&screen, 0, n_buckets)
    return sweep_open_buckets(&screen) if screen.n_open and scan.stage == SEARCH else 0


cdef inline double squares_in(
    const Scan* scan, const BucketRange* buckets, Py_ssize_t c
) noexcept nogil:
    """Return at least the squared deviations of a range of numbers."""
    cdef Py_ssize_t slot = scan.buckets.first_slot
    return squares_between(
        scan.totals, c, slot + buckets.a, slot + buckets.b, buckets.last[0] - buckets.first[0],
        scan.parent.mean[c],
    )


cdef inline double mass_of_label(
    const Scan* scan, const BucketRange* buckets, Py_ssize_t c
) noexcept nogil:
    """Return the mass of a range's rows that have one class."""
    cdef double span = buckets.last[0] - buckets.first[0]
    return buckets.last[1 + c] - buckets.first[1 + c] + scan.stats.centre[c] * span


cdef inline void write_magnitudes(const Scan* scan, const BucketRange* buckets) noexcept nogil:
    """Make the magnitudes at the two ends differ by at least those of the rows between.

    For numbers that is the root of their mass times their squares, by Cauchy-Schwarz.
    """
    cdef const NodeStats* stats = scan.stats
    cdef double second, span = buckets.last[0] - buckets.first[0]
    cdef Py_ssize_t c, n = stats.n_channels
    for c in range(0 if stats.n_labels else n):
        buckets.first[1 + n + c] = 0
        if stats.paired:
            second = mass_of_label(scan, buckets, 0)
            buckets.last[2] = second * stats.centre[1] + (span - second) * stats.centre[0]
        elif span > 0:
            buckets.last[1 + n + c] = sqrt(span * squares_in(scan, buckets, c))


cdef double bound_by_rows(const Scan* scan, const BucketRange* buckets, bint joins) noexcept nogil:
    """Bound a range's cuts by a finer partition, in which each of its rows has its own prediction.

    This serves near either end of a feature, where a side may be of a single row.
    """
    cdef double span = buckets.last[0] - buckets.first[0], gain = 0, share, own, mean, joined
    cdef double near = buckets.first[0] + (scan.missing[0] if joins else 0)
    cdef double far = scan.parent.total[0] - near - span
    cdef Py_ssize_t c, n_far = scan.n_rows - buckets.n_last - joins * (scan.n_rows - scan.n_present)
    for c in range(scan.stats.n_scored):
        mean, joined = scan.parent.mean[c], scan.missing[1 + c] if joins else 0
        if scan.stats.family == CLASSES:
            own, share = mass_of_label(scan, buckets, c), scan.stats.centre[c] + mean
            gain += own * channel_gain(&scan.parent, c, 1 - share, 1)
            gain += (span - own) * channel_gain(&scan.parent, c, -share, 1)
        else:
            gain += scan.parent.curvature[c] / scan.parent.total[0] * squares_in(scan, buckets, c)
        if near > 0:
            gain += channel_gain(&scan.parent, c, buckets.first[1 + c] + joined - mean * near, near)
        if far > 0 and n_far:
            gain += channel_gain(
                &scan.parent, c, mean * (near + span) - buckets.last[1 + c] - joined, far
            )
    return gain * BOUND_MARGIN


cdef double bound_gains(const Scan* scan, const BucketRange* buckets) noexcept nogil:
    """Bound the gains of a range's cuts, by the cheapest test that will do."""
    cdef Sweep sweep = Sweep(NULL, 0, 0, True, INFINITY, 0, 0, 0, 0, NULL, 0, 0)
    cdef Py_ssize_t n_near, n_far, n = buckets.n_last - buckets.n_first
    cdef double gain, highest = -INFINITY
    cdef int join
    write_magnitudes(scan, buckets)
    for join in range(1 + (scan.n_rows > scan.n_present)):
        sweep.n_joined = join * (scan.n_rows - scan.n_present)
        n_near = buckets.n_first + sweep.n_joined
        n_far = scan.n_rows - n_near - n
        if min(n_near, n_far) + n < scan.min_leaf:
            continue
        gain = gain_upper_bound(scan, &sweep, buckets.first, buckets.last, False)
        if gain >= scan.needed_gain and n and not is_quadratic(scan.stats):
            gain = gain_upper_bound(scan, &sweep, buckets.first, buckets.last, True)
        if gain >= scan.needed_gain and min(n_near, n_far) < NEAR_END * n:
            gain = min(gain, bound_by_rows(scan, buckets, join))
        highest = max(highest, gain)
    return highest


cdef int scan_buckets(Scan* scan) except -1 nogil:
    """Offer every threshold that can win, with the missing rows on each side, and "is missing"."""
    search_buckets(scan, search_sweep, bound_gains)
    return offer_is_missing(scan)
