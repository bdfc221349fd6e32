"""Set up the scan of one feature at one node, and hand it to the search that suits it."""

from libc.float cimport DBL_MAX
from libc.math cimport INFINITY, fabs, log, nextafter
from libc.stdint cimport uint32_t
from libc.stdlib cimport free

from hornbeam._kernels.criteria cimport add_rows, clear, set_total
from hornbeam._kernels.levels cimport scan_levels
from hornbeam._kernels.lists cimport column_of, count_up_to, deal_segment, expand, length, nth_value
from hornbeam._kernels.median cimport scan_medians
from hornbeam._kernels.memory cimport allocate, reserve
from hornbeam._kernels.scan cimport scan_from_both_ends, scan_thresholds, try_threshold
from hornbeam._kernels.structs cimport (
    AGREEMENT,
    DEVIANCE,
    FILTERED,
    MEDIANS,
    SUMS,
    SURROGATE,
    mix,
    spend,
    uniform,
)

cdef enum:
    MIN_COMMON_RATIO = 16  # Below it, listing the common rows is quicker than standing in for them.


cdef int start_probe(Probe* probe, const Search* search, Worker* worker) except -1 nogil:
    cdef Scan* scan = &probe.scan
    cdef const Fit* fit = search.fit
    cdef Py_ssize_t i, width = search.tally.width, n_logs = search.node.n_rows + 1
    cdef bint primary = search.tally.family != AGREEMENT
    scan.fit, scan.node, scan.tally, scan.worker = fit, search.node, search.tally, worker
    scan.min_leaf, scan.min_weight = fit.min_leaf, fit.min_weight
    if not primary:  # A surrogate needs two rows on each side.
        scan.min_leaf, scan.min_weight = 1 if fit.one_count else 2, 1.5 * fit.one_count
    scan.near = <double*>reserve(&worker.scratch[<int>SUMS], 48 * width)
    scan.mean, scan.screen = scan.near + 2 * width, scan.near + 3 * width
    scan.missing, probe.own_total = scan.near + 4 * width, scan.near + 5 * width
    scan.total, scan.settling = NULL, False
    if scan.tally.family == DEVIANCE and scan.tally.n_labels and not scan.tally.weighted:
        if worker.n_logs < n_logs:
            free(worker.x_log_x)
            worker.x_log_x, worker.n_logs = NULL, 0
            worker.x_log_x = <double*>allocate(8 * n_logs)
            for i in range(n_logs):
                worker.x_log_x[i] = i * log(max(i, 1))
            worker.n_logs = n_logs
    return 0


cdef int leave_out_missing(Probe* probe) except -1 nogil:
    cdef Scan* scan = &probe.scan
    cdef Py_ssize_t c
    scan.n_rows = scan.n_present
    if scan.tally.family == MEDIANS:
        return 0
    for c in range(scan.tally.width):
        probe.own_total[c] = scan.tally.total[c] - scan.missing[c]
    if scan.tally.wide and probe.segment.n_low == scan.n_present:
        clear(probe.own_total, scan.tally.width)
        add_rows(scan.tally, probe.segment.entries, scan.n_rows, scan.column.mask, probe.own_total)
    set_total(scan, probe.own_total)
    return 0


cdef int rewrite_list(Probe* probe, const Search* search) except -1 nogil:
    """Drop the rows that take no part, and list the common rows where a subtraction won't do."""
    cdef Scan* scan = &probe.scan
    cdef Segment* segment = &probe.segment
    cdef Segment dropped, whole = segment[0]
    cdef Py_ssize_t n = length(segment)
    if search.skip != NULL:
        segment.entries = <uint32_t*>reserve(&scan.worker.scratch[<int>FILTERED], 8 * n)
        dropped.entries = segment.entries + n
        deal_segment(search.skip, &whole, segment, &dropped)
    if scan.tally.family == MEDIANS:
        if MIN_COMMON_RATIO * length(segment) < scan.tally.n_rows:
            return 0
    else:
        if not scan.tally.wide or segment.n_low + segment.n_missing == scan.tally.n_rows:
            return 0
        clear(scan.near, scan.tally.width)
        add_rows(scan.tally, segment.entries, length(segment), scan.column.mask, scan.near)
        if 2 * scan.near[0] < scan.tally.total[0]:
            return 0
    return expand(scan.fit, scan.node, scan.worker, segment, search.skip)


cdef int aim_probe(Probe* probe, const Search* search, Py_ssize_t k) except -1 nogil:
    """Turn to the k-th drawn feature."""
    cdef Scan* scan = &probe.scan
    cdef const Fit* fit = search.fit
    cdef const Tally* tally = search.tally
    cdef Segment* segment = &probe.segment
    segment[0] = search.node.segments[search.drawn[k]]
    scan.feature, scan.cut = segment.feature, search.cuts + k
    scan.shrunk, scan.discount = 0, 1
    spend(scan.worker, length(segment) * (tally.n_labels or tally.n_channels) + tally.width)
    scan.column = column_of(fit, search.node, segment.feature)
    scan.monotonic = 0 if fit.monotonic == NULL else fit.monotonic[segment.feature]
    if search.skip != NULL or tally.wide or tally.family == MEDIANS:
        rewrite_list(probe, search)
    scan.n_rows, scan.n_present = tally.n_rows, tally.n_rows - segment.n_missing
    if segment.n_missing and tally.family != MEDIANS:
        clear(scan.missing, tally.width)
        add_rows(
            tally, segment.entries + segment.n_low + segment.n_high, segment.n_missing,
            scan.column.mask, scan.missing,
        )
    if segment.n_missing and fit.surrogate_mode:
        leave_out_missing(probe)
    elif scan.total != tally.total and tally.family != MEDIANS:
        set_total(scan, tally.total)
    probe.cost = 1 if fit.costs == NULL else fit.costs[segment.feature]
    cdef const double* basis = scan.total if fit.surrogate_style else tally.total
    if tally.family == AGREEMENT:
        probe.cost, probe.majority = basis[0], (basis[0] + fabs(basis[1])) / 2
    scan.noise = search.noise * probe.cost
    return 0


cdef double random_threshold(const Probe* probe) noexcept nogil:
    cdef const Scan* scan = &probe.scan
    cdef Py_ssize_t n = scan.n_present
    cdef double low = nth_value(&scan.column, &probe.segment, n, 0)
    cdef double high = nth_value(&scan.column, &probe.segment, n, n - 1)
    cdef double u = uniform(mix(scan.node.seed, scan.feature), 0)
    cdef double threshold = max(low, -DBL_MAX) * (1 - u) + min(high, DBL_MAX) * u
    return threshold if low <= threshold < high else low


cdef int run_probe(Probe* probe) except -1 nogil:
    cdef Scan* scan = &probe.scan
    cdef const Segment* segment = &probe.segment
    cdef Py_ssize_t n_below, order = -1
    if scan.n_present == 0:
        return 0
    if scan.column.feature.n_levels:
        return scan_levels(scan, segment)
    if scan.fit.random_cuts and scan.tally.family != AGREEMENT:
        n_below = count_up_to(&scan.column, segment, scan.n_present, random_threshold(probe))
        order = 2 * n_below
        if scan.n_present < scan.n_rows and n_below < scan.n_present:
            order += mix(mix(scan.node.seed, scan.feature), 1) & 1
    if scan.tally.family == MEDIANS:
        return scan_medians(scan, segment, order, 0)
    if order >= 0:
        try_threshold(scan, segment, order // 2, order % 2)
        return 0
    if scan.tally.wide and segment.n_low == scan.n_present:
        return scan_from_both_ends(scan, segment)
    return scan_thresholds(scan, segment)


cdef double least_gain(const Probe* probe) noexcept nogil:
    """Return the gain below which a cut is of no use."""
    if probe.scan.tally.family == AGREEMENT:
        return probe.majority + max(1e-10 * (probe.cost - probe.majority), 1e-12 * probe.cost)
    if probe.scan.fit.compat:
        return 1e-11 * probe.scan.tally.impurity
    return -probe.scan.tally.impurity


cdef double threshold_between(double below, double above, bint compat) noexcept nogil:
    if below == -INFINITY:
        return 0 if above == INFINITY else nextafter(above, -INFINITY)
    cdef double middle = below / 2 + above / 2
    if compat and above != INFINITY:
        middle = nextafter(middle, -INFINITY)  # R sends a value on the cut to the high side.
    return middle if below <= middle < above else below


def thresholds_between(const double[::1] values, bint compat, double[::1] out):
    """Write the threshold between each two neighbours of ascending values."""
    cdef Py_ssize_t i
    for i in range(min(len(values) - 1, len(out))):
        out[i] = threshold_between(values[i], values[i + 1], compat)


cdef void describe_threshold(
    const Probe* probe, const Segment* whole, const Cut* cut, Split* split
) noexcept nogil:
    cdef const Scan* scan = &probe.scan
    cdef Py_ssize_t n_below = cut.order // 2, n = scan.n_present
    cdef const Segment* segment = &probe.segment
    split.below = nth_value(&scan.column, segment, n, n_below - 1)
    split.missing_left = cut.order % 2
    if n_below == n:
        split.threshold = INFINITY
        if scan.fit.random_cuts and split.below < INFINITY:  # It never leaves the range of x.
            split.threshold, split.above = split.below, INFINITY
        return
    if split.role == SURROGATE and scan.tally.n_rows < scan.node.n_rows:
        # Rows that the primary does not direct still count as neighbours of the threshold.
        segment, n = whole, scan.node.n_rows - whole.n_missing
        n_below = count_up_to(&scan.column, segment, n, split.below)
    split.above = nth_value(&scan.column, segment, n, min(n_below, n - 1))
    if scan.fit.random_cuts and split.role != SURROGATE:
        split.threshold = random_threshold(probe)
    else:
        split.threshold = threshold_between(split.below, split.above, scan.fit.compat)
