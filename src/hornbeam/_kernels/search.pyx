"""Search the features of a node, rank their best cuts, and record the leaders as splits."""

from libc.float cimport DBL_MAX
from libc.math cimport INFINITY, NAN, fabs, log, nextafter
from libc.stdint cimport int32_t, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport free

from hornbeam._kernels.criteria cimport Scan, add_rows, clear, tie_limit
from hornbeam._kernels.levels cimport describe_levels, scan_levels
from hornbeam._kernels.lists cimport (
    RowMap,
    column_of,
    count_up_to,
    deal_segment,
    expand,
    length,
    map_rows,
    nth_value,
)
from hornbeam._kernels.median cimport scan_medians
from hornbeam._kernels.memory cimport allocate, carve, reserve
from hornbeam._kernels.preview cimport has_preview, preview
from hornbeam._kernels.scan cimport scan_from_both_ends, scan_thresholds, try_threshold
from hornbeam._kernels.structs cimport (
    AGREEMENT,
    COMPETITOR,
    CUTS,
    DEVIANCE,
    DRAWN,
    FILTERED,
    LEADERS,
    MARKS,
    MEDIANS,
    PRIMARY,
    SUMS,
    SURROGATE,
    Cut,
    Segment,
    Split,
    mix,
    uniform,
)
from hornbeam._kernels.team cimport share

cdef enum:
    MIN_HINTED_ROWS = 128


cdef struct Search:
    const Fit* fit
    const Node* node
    const Tally* tally
    const RowMap* skip    # If set, the rows that it sends right take no part.
    int32_t* drawn        # The segments to try, ascending, and the best cut of each.
    Cut* cuts
    Py_ssize_t n_drawn, n_wanted, hinted
    double* ceilings      # If set, no cut of a drawn feature gains more.
    double floor          # Known before the search to be no higher than the leaders' tie limit.
    double noise          # In the unit of the scores, which are gains over costs.


cdef struct Probe:
    # A scan, with what only the search needs to know about its feature.
    Scan scan
    Segment segment
    double cost, majority
    double* own_total


cdef int start_probe(Probe* probe, const Search* search, Worker* worker) except -1 nogil:
    cdef Scan* scan = &probe.scan
    cdef const Fit* fit = search.fit
    cdef Py_ssize_t i, width = search.tally.width, n_logs = search.node.n_rows + 1
    cdef bint primary = search.tally.family != AGREEMENT
    scan.fit, scan.node, scan.tally, scan.worker = fit, search.node, search.tally, worker
    scan.min_leaf, scan.min_weight = fit.min_leaf if primary else 2, fit.min_weight * primary
    scan.near = <double*>reserve(&worker.scratch[<int>SUMS], 40 * width)
    scan.mean, scan.screen = scan.near + width, scan.near + 2 * width
    scan.missing, probe.own_total = scan.near + 3 * width, scan.near + 4 * width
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


cdef void set_total(Scan* scan, double* total) noexcept nogil:
    cdef const Tally* tally = scan.tally
    cdef double rate, other
    cdef Py_ssize_t c
    scan.total = total
    for c in range(tally.n_channels):
        scan.mean[c] = total[1 + c] / total[0] if total[0] > 0 else 0
        scan.screen[c] = total[0] * (1 + tally.paired) * (c < tally.n_scored)
        if tally.family == DEVIANCE and c < tally.n_scored:
            # A deviance never exceeds its chi-squared statistic.
            rate, other = tally.centre[c] + scan.mean[c], tally.centre[1] - scan.mean[c]
            scan.screen[c] = total[0] / rate if rate > 0 else 0
            if tally.paired and other > 0:
                scan.screen[c] += total[0] / other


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
    if scan.tally.family != MEDIANS:
        if not scan.tally.wide or segment.n_low + segment.n_missing == scan.tally.n_rows:
            return 0
        clear(scan.near, scan.tally.width)
        add_rows(scan.tally, segment.entries, length(segment), scan.column.mask, scan.near)
        if 2 * scan.near[0] < scan.tally.total[0]:
            return 0
    return expand(scan.fit, scan.node, scan.worker, segment, search.skip)


cdef inline int aim_probe(Probe* probe, const Search* search, Py_ssize_t k) except -1 nogil:
    """Turn to the k-th drawn feature."""
    cdef Scan* scan = &probe.scan
    cdef const Fit* fit = search.fit
    cdef const Tally* tally = search.tally
    cdef Segment* segment = &probe.segment
    segment[0] = search.node.segments[search.drawn[k]]
    scan.feature, scan.cut = segment.feature, search.cuts + k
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


cdef inline int run_probe(Probe* probe) except -1 nogil:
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
        return scan_medians(scan, segment, order)
    if order >= 0:
        try_threshold(scan, segment, order // 2, order % 2)
        return 0
    if scan.tally.wide and segment.n_low == scan.n_present:
        return scan_from_both_ends(scan, segment)
    return scan_thresholds(scan, segment)


cdef inline double least_gain(const Probe* probe) noexcept nogil:
    """Return the gain below which a cut is of no use."""
    if probe.scan.tally.family == AGREEMENT:
        return probe.majority + max(1e-10 * (probe.cost - probe.majority), 1e-12 * probe.cost)
    if probe.scan.fit.compat:
        return 1e-11 * probe.scan.tally.impurity
    return -probe.scan.tally.impurity


cdef Py_ssize_t start_with_preview(Search* search, Worker* worker) except -1 nogil:
    """Set the ceilings and a floor. Return how many features are still in the running."""
    cdef const Fit* fit = search.fit
    cdef Probe probe
    cdef Py_ssize_t k, n_left = 0
    cdef double highest = 0
    start_probe(&probe, search, worker)
    set_total(&probe.scan, search.tally.total)
    search.ceilings = <double*>(search.cuts + search.n_drawn)
    cdef double reached = preview(&probe.scan, search.drawn, search.n_drawn, search.ceilings)
    if search.n_wanted == 1 and not (fit.monotonic or fit.min_weight or fit.profile):
        search.floor = tie_limit(reached, search.noise)
    if search.floor > -INFINITY:
        return search.n_drawn
    for k in range(search.n_drawn):
        if highest < search.ceilings[k] < INFINITY:
            highest, search.hinted = search.ceilings[k], k
    if search.n_wanted > 1 or highest == 0:
        return search.n_drawn
    search_part(search, worker, 0, search.n_drawn)
    search.floor = tie_limit(search.cuts[search.hinted].gain, search.noise)
    search.ceilings[search.hinted] = -INFINITY
    for k in range(search.n_drawn):
        n_left += search.ceilings[k] > search.floor
    return n_left


cdef int search_part(
    void* job, Worker* worker, Py_ssize_t part, Py_ssize_t n_parts
) except -1 nogil:
    """Score every n-th drawn feature. One that cannot be among the leaders may score nothing."""
    cdef const Search* search = <const Search*>job
    cdef Py_ssize_t i, j, k, last = search.n_wanted - 1
    cdef double* leaders = <double*>reserve(&worker.scratch[<int>LEADERS], 8 * search.n_wanted)
    cdef double floor = search.floor, perfect = INFINITY
    cdef Probe probe
    cdef Cut* cut
    start_probe(&probe, search, worker)
    for i in range(search.n_wanted):
        leaders[i] = -INFINITY
    if last == search.hinted == 0 and search.fit.costs == NULL and search.tally.family != AGREEMENT:
        perfect = search.tally.impurity * (1 - 1e-14)
    i = part
    while i < search.n_drawn and leaders[0] < perfect:
        k = i + search.hinted - (search.n_drawn if i + search.hinted >= search.n_drawn else 0)
        i += n_parts
        if search.ceilings != NULL and search.ceilings[k] <= floor:
            continue
        aim_probe(&probe, search, k)
        probe.scan.floor = max(floor * probe.cost, least_gain(&probe))
        run_probe(&probe)
        cut = search.cuts + k
        if cut.gain == -INFINITY:
            continue
        if search.tally.family == AGREEMENT:
            cut.adjusted = (cut.gain - probe.majority) / (probe.cost - probe.majority)
        if probe.cost != 1:
            cut.gain, cut.runner_up = cut.gain / probe.cost, cut.runner_up / probe.cost
        if cut.gain > leaders[last]:
            j = last
            while j > 0 and leaders[j - 1] < cut.gain:
                leaders[j] = leaders[j - 1]
                j -= 1
            leaders[j] = cut.gain
            floor = max(floor, tie_limit(leaders[last], search.noise))
    return 0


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


cdef int record_leaders(const Search* search, Node* node, Worker* worker) except -1 nogil:
    """Append the best cuts to the node's splits. Ties go to the first feature, then to `order`."""
    cdef bint surrogates = search.tally.family == AGREEMENT
    cdef Cut* cuts = search.cuts
    cdef Split* split
    cdef Probe probe
    cdef Py_ssize_t k, rank
    cdef double top, limit
    start_probe(&probe, search, worker)
    probe.scan.settling = True
    for rank in range(search.n_wanted):
        top = -INFINITY
        for k in range(search.n_drawn):
            top = max(top, cuts[k].gain)
        if top == -INFINITY:
            break
        limit, k = tie_limit(top, search.noise), 0
        while cuts[k].gain < limit:
            k += 1
        aim_probe(&probe, search, k)
        if node.record.splits == NULL:
            node.record.splits = <Split*>carve(&worker.arena, sizeof(Split) * (
                search.n_wanted + min(search.fit.max_surrogates, node.n_segments - 1)
            ))
        split = node.record.splits + node.record.n_splits
        split[0] = Split(
            NAN, NAN, NAN, max(cuts[k].gain, 0) * (1 if surrogates else search.fit.unit),
            cuts[k].adjusted if surrogates else 0, NULL, 0, probe.segment.feature,
            0 if surrogates else probe.scan.n_present,
            SURROGATE if surrogates else COMPETITOR if rank else PRIMARY, False, False,
        )
        if cuts[k].runner_up >= limit:
            probe.scan.floor = max(limit * probe.cost, least_gain(&probe))
            run_probe(&probe)
        split.reverse = cuts[k].reverse
        if probe.scan.column.feature.n_levels:
            describe_levels(&probe.scan, &probe.segment, cuts + k, split)
        else:
            describe_threshold(&probe, node.segments + search.drawn[k], cuts + k, split)
        node.record.n_splits += 1
        if split.role == PRIMARY:
            node.chosen, node.cut = search.drawn[k], cuts[k]
        cuts[k].gain = -INFINITY
    return 0


cdef int run_search(Search* search, Node* node, Worker* worker, Py_ssize_t n_tried) except -1 nogil:
    """Draw so many of the node's features, score them, and record the leaders."""
    cdef const Fit* fit = search.fit
    cdef Py_ssize_t i, n = 0, n_segments = node.n_segments
    cdef uint64_t seed = mix(node.seed, <uint64_t>1 << 32)
    cdef int32_t feature
    search.drawn = <int32_t*>reserve(&worker.scratch[<int>DRAWN], 4 * n_segments)
    search.cuts = <Cut*>reserve(&worker.scratch[<int>CUTS], (sizeof(Cut) + 8) * n_segments)
    search.hinted, search.ceilings, search.floor = 0, NULL, -INFINITY
    for i in range(n_segments):
        feature = node.segments[i].feature
        if search.tally.family == AGREEMENT:
            # A constrained feature could break its constraint as a surrogate.
            if i == node.chosen or fit.monotonic != NULL and fit.monotonic[feature]:
                continue
        elif n_tried < n_segments and uniform(seed, i) * (n_segments - i) >= n_tried - n:
            continue
        if feature == node.hint and node.n_rows >= MIN_HINTED_ROWS:
            search.hinted = n
        search.drawn[n] = i
        search.cuts[n].gain = search.cuts[n].runner_up = -INFINITY
        n += 1
    search.n_drawn, search.n_wanted = n, min(search.n_wanted, n)
    if not n:
        return 0
    if search.skip == NULL and fit.costs == NULL and not fit.random_cuts:
        if has_preview(search.tally, n):
            n = start_with_preview(search, worker)
    if n:
        share(worker, search_part, search, node.n_cells // n_segments * n if n > 1 else 0)
    return record_leaders(search, node, worker)


cdef int choose_split(const Fit* fit, Node* node, Worker* worker) except -1 nogil:
    """Record the node's best split and its competitors. Return whether it is worth making."""
    cdef Search search
    cdef Py_ssize_t i
    cdef uint8_t* idle = fit.sides + node.start
    cdef RowMap skip
    search.fit, search.node, search.tally, search.skip = fit, node, &node.tally, NULL
    search.noise = 1e-13 * node.tally.impurity / fit.max_cost
    if node.tally.n_rows < node.n_rows:
        for i in range(node.n_rows):
            idle[i] = fit.weight[node.start + i] == 0
        map_rows(fit, node, idle, False, &skip)
        search.skip = &skip
    search.n_wanted = 1 + fit.max_competitors
    run_search(&search, node, worker, fit.max_features)
    if not node.record.n_splits and fit.max_features < node.n_segments:
        search.n_wanted = 1 + fit.max_competitors
        run_search(&search, node, worker, node.n_segments)
    if not node.record.n_splits:
        return False
    cdef const Split* split = node.record.splits
    return split.gain * (1 if fit.costs == NULL else fit.costs[split.feature]) >= fit.min_gain


cdef int find_surrogates(const Fit* fit, Node* node, Worker* worker, Tally* sides) except -1 nogil:
    """Record the splits that best mimic `sides`, whose value is 0 for a row that is left out."""
    cdef Search search
    cdef RowMap skip
    cdef Py_ssize_t i
    cdef uint8_t* idle = <uint8_t*>reserve(&worker.scratch[<int>MARKS], node.n_rows)
    search.fit, search.node, search.tally, search.skip = fit, node, sides, NULL
    if sides.n_rows < node.n_rows:
        for i in range(node.n_rows):
            idle[i] = sides.values[i * sides.stride] == 0
        map_rows(fit, node, idle, False, &skip)
        search.skip = &skip
    search.noise, search.n_wanted = 1e-13, fit.max_surrogates
    return run_search(&search, node, worker, node.n_segments)
