"""Find the splits on other features that best mimic a node's primary split.

A row's direction is its weight if the primary sends it left, minus that if right, and 0 if the
primary cannot tell. Let the rows that have a feature weigh M, with directions that add up to T. A
cut whose near side's add up to S then agrees on M / 2 + |S - T / 2| of the weight, if it sends that
side left where S > T / 2. Sending all rows with the majority agrees on (M + |T|) / 2.
"""

from libc.math cimport INFINITY, fabs
from libc.stdint cimport uint32_t

from hornbeam._kernels.common.memory cimport reserve
from hornbeam._kernels.common.routing cimport LEFT, RIGHT, SURROGATE
from hornbeam._kernels.common.tolerances cimport BOUND_MARGIN, SUM_SHARE, TIE_SHARE
from hornbeam._kernels.criteria.statistics cimport SQUARES, NodeStats
from hornbeam._kernels.partition.sides cimport heavier
from hornbeam._kernels.presort.lists cimport SortedList, same_value
from hornbeam._kernels.screen.totals cimport total_directions
from hornbeam._kernels.search.bucket_cuts cimport BucketRange, search_buckets
from hornbeam._kernels.search.bucket_rows cimport list_all_rows
from hornbeam._kernels.search.candidates cimport Scan, is_admissible, keep_gain
from hornbeam._kernels.search.level_sums cimport (
    Levels, gather, scored_sums, shrink, sum_lighter_side, write_levels
)
from hornbeam._kernels.search.screening cimport screen_features
from hornbeam._kernels.search.splitter cimport (
    Splitter, draw_feature, ends_the_list, last_split, open_scan, open_splitter, rank_features,
    record_leader, score_features,
)
from hornbeam._kernels.search.thresholds cimport describe_threshold, has_cut, sweep_runs
from hornbeam._kernels.search.walk cimport Sweep, order_of
from hornbeam._kernels.state cimport SplitRecord


cdef inline int offer_agreement(
    Scan* scan, const Sweep* sweep, Py_ssize_t i, double mass, double excess
) except -1 nogil:
    """Offer the cut after entry `i`, whose near side has this mass and this S - T / 2."""
    scan.near[0] = mass
    if is_admissible(scan, scan.near, sweep.n_before + i + 1):
        if keep_gain(scan, scan.parent.total[0] / 2 + fabs(excess), order_of(scan, sweep, i)):
            scan.cut.reverse = excess * (1 if sweep.ascending else -1) < 0
    return 0


cdef inline int walk_directions(
    Scan* scan, const Sweep* sweep, Py_ssize_t start, Py_ssize_t stop, bint weighted
) except -1 nogil:
    """Offer the cuts after entries `start:stop`, where `start` begins a block."""
    cdef const double* before = sweep.table + 3 * (start // sweep.block) if start else scan.before
    cdef double mass = before[0] if start or sweep.n_before else 0
    cdef double balance = before[1] if start or sweep.n_before else 0
    cdef double half_mass = scan.parent.total[0] / 2, half_balance = scan.parent.total[1] / 2
    cdef double needed = scan.needed_gain
    cdef const double* values = scan.stats.values
    cdef const uint32_t* entries = sweep.entries
    cdef const double* row
    cdef uint32_t mask = scan.reader.mask
    cdef Py_ssize_t i
    if not sweep.n:
        return offer_agreement(scan, sweep, -1, mass, balance - half_balance)
    for i in range(start, min(stop, sweep.n_cuts)):
        row = values + <Py_ssize_t>(entries[i] & mask) * (1 + weighted)
        mass += row[0] if weighted else 1.0
        balance += row[weighted]
        if half_mass + fabs(balance - half_balance) < needed:
            continue
        if i + 1 == sweep.n or not same_value(&scan.reader, entries[i], entries[i + 1]):
            offer_agreement(scan, sweep, i, mass, balance - half_balance)
            needed = scan.needed_gain
    return 0


cdef int walk_block(
    Scan* scan, const Sweep* sweep, Py_ssize_t start, Py_ssize_t stop
) except -1 nogil:
    """Walk with a loop of its own for rows without weights."""
    if scan.stats.weighted:
        return walk_directions(scan, sweep, start, stop, True)
    return walk_directions(scan, sweep, start, stop, False)


cdef inline double agreement_bound(
    const Scan* scan, double before, double after, double mass
) noexcept nogil:
    """Bound the cuts among rows of some mass, over which S goes from `before` to `after`.

    S stays within half their weight of the mean of its two ends.
    """
    cdef const double* total = scan.parent.total
    return (total[0] + fabs(before + after - total[1]) + mass) * (BOUND_MARGIN / 2)


cdef int search_sweep(Scan* scan, Sweep* sweep) except -1 nogil:
    """Walk the most promising block, and then any other that can still agree enough."""
    if not sweep.n_blocks:
        return walk_block(scan, sweep, 0, sweep.n)
    cdef double* bounds = <double*>reserve(
        &scan.workspace.scratch.block_bounds, sweep.n_blocks, sizeof(double)
    )
    cdef const double* sums = sweep.table
    cdef double highest = scan.needed_gain
    cdef Py_ssize_t b, best = -1
    for b in range(sweep.n_blocks):
        bounds[b] = agreement_bound(scan, sums[1], sums[4], sums[3] - sums[0])
        sums += 3
        if bounds[b] >= highest and has_cut(scan, sweep, b, b + 1):
            highest, best = bounds[b], b
    if best < 0:
        return 0
    walk_block(scan, sweep, best * sweep.block, (best + 1) * sweep.block)
    for b in range(sweep.n_blocks):
        if bounds[b] >= scan.needed_gain and b != best and has_cut(scan, sweep, b, b + 1):
            walk_block(scan, sweep, b * sweep.block, (b + 1) * sweep.block)
    return 0


cdef double bound_buckets(const Scan* scan, const BucketRange* buckets) noexcept nogil:
    """Bound the agreement of the cuts in some buckets."""
    cdef double mass = buckets.last[0] - buckets.first[0]
    return agreement_bound(scan, buckets.first[1], buckets.last[1], mass)


cdef double real_agreement(const Levels* levels) noexcept nogil:
    """Return the weight that agrees with the levels' sides, without any shrinking."""
    cdef const Scan* scan = levels.scan
    cdef double sign = 1 if sum_lighter_side(levels) == LEFT else -1
    return scan.parent.total[0] / 2 + sign * (scan.near[1] - scan.parent.total[1] / 2)


cdef double follow_majorities(const Scan* scan, Levels* levels) noexcept nogil:
    """Send each level where the primary sends most of it. Return the weight that agrees.

    A level that is evenly split goes with the majority of all, and failing that right.
    """
    cdef const double* sums
    cdef double agreement = 0
    cdef Py_ssize_t k
    cdef bint as_in_r = scan.fit.conventions.rpart_level_surrogates
    cdef uint8_t tied = LEFT if as_in_r and scan.node.record.splits.reverse else RIGHT
    for k in range(levels.n):
        sums = scored_sums(levels, k)
        agreement += (sums[0] + fabs(sums[1])) / 2
        if fabs(sums[1]) <= SUM_SHARE * sums[0]:
            sums = scan.parent.total
        levels.sides[k] = tied if fabs(sums[1]) <= SUM_SHARE * sums[0] else sums[1] < 0
    return min(agreement, real_agreement(levels)) if scan.shrunk else agreement


cdef int has_dissent(Scan* scan, const Levels* levels) except -1 nogil:
    """Whether two rows agree with the levels' sides and two do not."""
    cdef const NodeStats* stats = scan.stats
    cdef Py_ssize_t i, k, row, n_agree = 0
    if not stats.weighted:
        n_agree = <Py_ssize_t>(real_agreement(levels) + 0.5)
        return min(n_agree, scan.n_rows - n_agree) >= 2
    if scan.buckets != NULL:
        list_all_rows(scan)
    for k in range(levels.n):
        for i in range(levels.starts[k], levels.starts[k + 1]):
            row = scan.sorted.entries[i] & scan.reader.mask
            n_agree += (stats.values[(row + 1) * stats.stride - 1] > 0) == (levels.sides[k] == LEFT)
        if min(n_agree, levels.starts[k + 1] - n_agree) >= 2:
            return True
    return False


cdef inline double set_basis(Scan* scan) noexcept nogil:
    """Make the cost the weight of which agreement is a share. Return the majority's part of it."""
    cdef bint among_present = scan.fit.conventions.agreement_among_present
    cdef const double* basis = scan.parent.total if among_present else scan.stats.total
    scan.cost = basis[0]
    return (basis[0] + fabs(basis[1])) / 2


cdef int search_feature(Scan* scan, double needed_score) except -1 nogil:
    """Offer those of a feature's cuts that agree on more than the majority does."""
    cdef double agreement, majority = set_basis(scan)
    cdef double least = majority + max(TIE_SHARE * (scan.cost - majority), SUM_SHARE * scan.cost)
    cdef Levels levels
    scan.noise *= scan.cost
    scan.needed_gain = max(needed_score * scan.cost, least) if needed_score > -INFINITY else least
    if scan.n_present == 0:
        return 0
    if not scan.reader.feature.n_levels:
        if scan.buckets == NULL:
            return sweep_runs(scan, search_sweep)
        return search_buckets(scan, search_sweep, bound_buckets)
    if not (gather(scan, &levels) and shrink(&levels)):
        return 0
    agreement = follow_majorities(scan, &levels)
    if agreement >= scan.needed_gain:
        if not scan.fit.conventions.rpart_level_surrogates or has_dissent(scan, &levels):
            scan.cut.reverse = False
            keep_gain(scan, agreement, 0)
    return 0


cdef int describe(Scan* scan, const SortedList* whole, SplitRecord* split) except -1 nogil:
    """Write the rule of the scan's cut, and how well it agrees."""
    cdef double majority = set_basis(scan)
    cdef Levels levels
    if scan.reader.feature.n_levels:
        gather(scan, &levels)
        shrink(&levels)
        follow_majorities(scan, &levels)
        write_levels(&levels, split)
        if scan.shrunk:
            split.gain = real_agreement(&levels) / scan.cost
    else:  # Rows that the primary does not direct still count as neighbours of the threshold.
        describe_threshold(scan, whole if scan.stats.n_counted < scan.node.n_rows else NULL, split)
    split.adjusted = (split.gain * scan.cost - majority) / (scan.cost - majority)
    return 0


cdef int record_surrogates(
    const Fit* fit, OpenNode* node, const NodeStats* directions, Workspace* workspace
) except -1 nogil:
    """Append the best surrogates to the node's splits. Each has two rows on each side."""
    cdef Splitter splitter
    cdef Scan scan
    cdef Py_ssize_t i
    cdef int sign
    open_splitter(
        &splitter, fit, node, directions, search_feature, directions.values, directions.stride,
        workspace,
    )
    splitter.min_leaf = 1 if fit.options.one_count else 2
    splitter.min_weight = 1.5 * fit.options.one_count
    for i in range(node.n_lists):
        # A constrained feature could break its constraint as a surrogate.
        sign = 0 if fit.options.monotonic == NULL else fit.options.monotonic[node.lists[i].feature]
        if i != node.chosen and not sign:
            draw_feature(&splitter, i)
    rank_features(&splitter)
    splitter.n_wanted = min(fit.options.max_surrogates, splitter.n_drawn)
    if node.is_screened and splitter.n_drawn:
        splitter.totals = total_directions(fit, node, directions, workspace)
        # One even split opens much, so the nodes below go by the average of several.
        node.position.surrogate_cost += screen_features(&splitter, workspace)
        node.position.surrogate_cost /= 2
    score_features(&splitter, workspace)
    open_scan(&scan, &splitter, workspace)
    for _ in range(splitter.n_wanted):
        if not record_leader(&splitter, &scan, SURROGATE):
            break
        describe(&scan, node.lists + splitter.drawn[scan.cut - splitter.cuts], last_split(&scan))
        if ends_the_list(&scan):
            break
    return 0


cdef uint8_t find_surrogates(
    const Fit* fit, OpenNode* node, Workspace* workspace, bint wanted
) except 255 nogil:
    """Record the surrogates if they are wanted. Return where the primary sends most weight."""
    cdef const uint8_t* sides = fit.rows.sides + node.start
    cdef const double* weight = node.stats.sample.weight
    cdef NodeStats stats = node.stats
    cdef double[3] signs = [1, -1, 0], sizes = [1, 1, 0], total
    cdef double mass = 0, balance = 0
    cdef Py_ssize_t i, n = node.n_rows
    cdef uint32_t n_left = 0, n_right = 0
    cdef bint weighted = weight != NULL
    cdef double* values = <double*>reserve(
        &workspace.scratch.directions, n, (1 + weighted) * sizeof(double)
    )
    cdef Py_ssize_t n_counted = 0
    if weighted:
        for i in range(n):
            values[2 * i + 1] = signs[sides[i]] * weight[i]
            values[2 * i] = fabs(values[2 * i + 1])
            n_counted += values[2 * i] != 0
            mass, balance = mass + values[2 * i], balance + values[2 * i + 1]
    else:
        for i in range(n):
            n_left, n_right = n_left + (sides[i] == LEFT), n_right + (sides[i] == RIGHT)
        for i in range(n if wanted else 0):
            values[i] = signs[sides[i]]
        n_counted, mass, balance = n_left + n_right, n_left + n_right, <double>n_left - n_right
    stats.values = values
    total = [mass, balance, mass]
    stats.family, stats.weighted, stats.paired, stats.wide = SQUARES, weighted, True, False
    stats.centre, stats.squares = sizes, mass
    stats.n_labels, stats.n_channels, stats.n_scored, stats.width = 0, 1, 1, 3
    stats.stride, stats.total, stats.n_counted = 1 + weighted, total, n_counted
    if wanted:
        record_surrogates(fit, node, &stats, workspace)
    return heavier(mass + balance, mass - balance)
