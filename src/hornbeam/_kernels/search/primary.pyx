"""Choose a node's primary split and its competitors, by the search that suits each feature."""

from libc.float cimport DBL_MAX
from libc.math cimport INFINITY, isnan
from libc.stdint cimport UINT64_MAX, uint64_t

from hornbeam._kernels.common.routing cimport COMPETITOR, PRIMARY
from hornbeam._kernels.common.seeds cimport mix, seed_of_child, seed_of_sampling, tie_rank, uniform
from hornbeam._kernels.common.tolerances cimport (
    BOUND_MARGIN, NOISE_SHARE, TIE_SHARE, WINDOW_SHARE, tie_limit
)
from hornbeam._kernels.criteria.criterion cimport set_total
from hornbeam._kernels.criteria.statistics cimport MEDIANS
from hornbeam._kernels.partition.divide cimport drop_constant_features, sort_node
from hornbeam._kernels.presort.lists cimport SortedFeature
from hornbeam._kernels.screen.costs cimport screen_pays
from hornbeam._kernels.screen.totals cimport total_afresh
from hornbeam._kernels.search.bucket_cuts cimport scan_buckets
from hornbeam._kernels.search.candidates cimport SEARCH, Scan
from hornbeam._kernels.search.level_cuts cimport describe_levels, scan_levels
from hornbeam._kernels.search.level_sums cimport is_regularized
from hornbeam._kernels.search.median_cuts cimport scan_medians
from hornbeam._kernels.search.preview cimport has_preview, preview
from hornbeam._kernels.search.ranks cimport rows_up_to, value_at_rank
from hornbeam._kernels.search.screening cimport screen_features
from hornbeam._kernels.search.splitter cimport (
    Splitter, draw_feature, is_by_error, last_split, open_bounds, open_scan, open_splitter,
    rank_features, record_leader, score_feature, score_features, times_cost, turn_to_feature,
)
from hornbeam._kernels.search.thresholds cimport (
    describe_threshold, offer_threshold, scan_thresholds
)
from hornbeam._kernels.state cimport SearchOptions, SplitRecord, cost_of


cdef double random_threshold(Scan* scan) except? -1 nogil:
    """Draw a threshold between the feature's least and greatest value, below the latter."""
    cdef double low = value_at_rank(scan, 0), high = value_at_rank(scan, scan.n_present - 1)
    cdef double u = uniform(mix(scan.node.position.seed, scan.sorted.feature), 0)
    cdef double threshold = max(low, -DBL_MAX) * (1 - u) + min(high, DBL_MAX) * u
    return threshold if low <= threshold < high else low


cdef Py_ssize_t order_of_given(Scan* scan) except -1 nogil:
    """Identify the cut that the given rule makes, or return 0 if it makes none."""
    if not value_at_rank(scan, 0) <= scan.given.rule.threshold:
        return 0
    cdef Py_ssize_t n_below = rows_up_to(scan, scan.given.rule.threshold)
    if n_below == scan.n_rows:
        return 0
    return 2 * n_below + (scan.given.missing_left != 0 and n_below < scan.n_present < scan.n_rows)


cdef int search_feature(Scan* scan, double needed_score) except -1 nogil:
    """Offer one feature's candidates: all that can win, one at random, or the given one."""
    cdef Py_ssize_t n_below, only_order = -1
    cdef bint needs_gain = scan.fit.conventions.needs_gain and scan.given == NULL or scan.by_error
    cdef double least = TIE_SHARE / 10 if needs_gain else -1
    scan.cost = cost_of(scan.fit, scan.sorted.feature)
    scan.noise *= scan.cost
    scan.needed_gain = max(times_cost(needed_score, scan.cost), least * scan.stats.impurity)
    if scan.n_present == 0:
        return 0
    if scan.reader.feature.n_levels:
        return scan_levels(scan)
    if scan.given != NULL:
        only_order = order_of_given(scan)
        if not only_order:
            return 0
    elif scan.fit.options.random_cuts and scan.stage == SEARCH:
        n_below = rows_up_to(scan, random_threshold(scan))
        only_order = 2 * n_below
        if n_below < scan.n_present < scan.n_rows:
            only_order += mix(mix(scan.node.position.seed, scan.sorted.feature), 1) & 1
    if scan.stats.family == MEDIANS:
        return scan_medians(scan, &scan.sorted, only_order, 0)
    if only_order >= 0:
        return offer_threshold(scan, only_order // 2, only_order % 2)
    return scan_thresholds(scan) if scan.buckets == NULL else scan_buckets(scan)


cdef void lead_by_rank(Splitter* splitter) noexcept nogil:
    """Start with the feature that would win a tie, among those whose exact bounds are the highest.

    In a small node many features make the same cut. Without its margin, the highest bound is the
    best gain to within the noise. If that is under a tenth of a tie, a cut that reaches it is
    as good as perfect: a feature of higher rank can at most tie with it, and needs no scan.
    """
    cdef const double* bounds = splitter.upper_bounds
    cdef uint64_t key, least = UINT64_MAX
    cdef Py_ssize_t k, first = 0
    cdef double highest = 0
    for k in range(splitter.n_drawn):
        key = splitter.cuts[k].rank | -<uint64_t>(bounds[k] <= splitter.needed_score)
        first ^= (first ^ k) & -<Py_ssize_t>(key < least)
        least, highest = min(least, key), max(highest, bounds[k])
    splitter.first = first
    if splitter.noise < TIE_SHARE / 10 * highest:
        splitter.perfect_score = min(
            splitter.perfect_score, highest / BOUND_MARGIN - 2 * splitter.noise
        )


cdef int rule_out_by_preview(Splitter* splitter, Workspace* workspace) except -1 nogil:
    """Bound each feature's gain, and start with the one that is likeliest to win."""
    cdef const Fit* fit = splitter.fit
    cdef Py_ssize_t k, n = splitter.n_drawn
    cdef double* bounds = open_bounds(splitter, workspace)
    cdef double highest = 0
    cdef Scan scan
    open_scan(&scan, splitter, workspace)
    set_total(&scan.parent, splitter.stats.total)
    cdef double reached = preview(&scan, splitter.drawn, n, bounds)
    cdef bint is_free = not (fit.options.monotonic or splitter.min_weight or fit.options.profile)
    if splitter.n_wanted == 1 and is_free and reached > splitter.noise:
        splitter.needed_score = max(splitter.needed_score, tie_limit(reached, splitter.noise))
        lead_by_rank(splitter)
        return 0
    for k in range(n):
        if highest < bounds[k] < INFINITY:
            highest, splitter.first = bounds[k], k
    return 0


cdef int describe(Scan* scan, SplitRecord* split) except -1 nogil:
    """Write the rule of the scan's cut, and put its gain into reported units."""
    if scan.reader.feature.n_levels:
        describe_levels(scan, split, cost_of(scan.fit, split.feature))
    else:
        describe_threshold(scan, NULL, split)
        if scan.fit.options.random_cuts and split.above == split.above:
            split.rule.threshold = random_threshold(scan)
        elif scan.fit.options.random_cuts and split.below < INFINITY:
            split.rule.threshold, split.above = split.below, INFINITY  # It stays in the range of x.
    split.gain *= scan.stats.criterion.unit
    split.score *= scan.stats.criterion.unit
    return 0


cdef inline int draw_features(
    Splitter* splitter, const Fit* fit, OpenNode* node, Workspace* workspace, Py_ssize_t n_tried
) except -1 nogil:
    """Open a splitter with so many of the node's features, each set of them equally likely."""
    cdef Py_ssize_t i, n = node.n_lists
    cdef uint64_t seed = seed_of_sampling(node.position.seed)
    open_splitter(
        splitter, fit, node, &node.stats, search_feature, node.stats.sample.weight, 1, workspace
    )
    splitter.min_leaf, splitter.min_weight = fit.stopping.min_leaf, fit.stopping.min_weight
    splitter.noise = NOISE_SHARE * node.stats.impurity / fit.options.max_cost
    for i in range(n):
        if n_tried >= n or uniform(seed, i) * (n - i) < n_tried - splitter.n_drawn:
            draw_feature(splitter, i)
    splitter.n_wanted = min(1 + fit.options.max_competitors, splitter.n_drawn)
    rank_features(splitter)
    return 0


cdef int screen_drawn(Splitter* splitter, Workspace* workspace) except -1 nogil:
    """Screen the drawn features. Return whether the node is to go on without lists."""
    cdef OpenNode* node = splitter.node
    if node.totals == NULL:
        total_afresh(splitter.fit, node, splitter.drawn, splitter.n_drawn, workspace)
    splitter.totals = node.totals
    return screen_pays(splitter.fit, node, screen_features(splitter, workspace))


cdef int screen_node(const Fit* fit, OpenNode* node, Workspace* workspace) except -1 nogil:
    """Return whether a search of this node would go on without lists."""
    cdef Splitter splitter
    draw_features(&splitter, fit, node, workspace, fit.options.max_features)
    return not splitter.n_drawn or screen_drawn(&splitter, workspace)


cdef int record_leaders(const Splitter* splitter, Scan* scan, Py_ssize_t n) except -1 nogil:
    """Record the best cuts until the node has so many splits, of which the first is the primary."""
    cdef OpenNode* node = splitter.node
    while node.record.n_splits < n and record_leader(
        splitter, scan, COMPETITOR if node.record.n_splits else PRIMARY
    ):
        describe(scan, last_split(scan))
        if node.record.n_splits == 1:
            node.chosen, node.cut = splitter.drawn[scan.cut - splitter.cuts], scan.cut[0]
    return 0


cdef int search_features(
    const Fit* fit, OpenNode* node, Workspace* workspace, Py_ssize_t n_tried, double least_gain
) except -1 nogil:
    """Draw so many of the node's features, and record the best.

    Given a `least_gain`, record only the primary, and only if it reaches that.
    """
    cdef Splitter splitter
    cdef Scan scan
    draw_features(&splitter, fit, node, workspace, n_tried)
    if not splitter.n_drawn:
        return 0
    if least_gain > 0:
        splitter.needed_score, splitter.n_wanted = least_gain, 1
    cdef bint is_by_gain = fit.options.costs == NULL and not is_by_error(&splitter)
    if is_by_gain and splitter.n_wanted == 1:
        splitter.perfect_score = node.stats.impurity * (1 - NOISE_SHARE / 10)
    if node.is_screened:
        if not screen_drawn(&splitter, workspace):
            sort_node(fit, node, workspace)
            # If the caller's matrix has changed, the screen's draws and cuts do not fit the lists.
            return search_features(fit, node, workspace, n_tried, least_gain)
    elif has_preview(&node.stats):
        if is_by_gain and not (splitter.idle.words or fit.options.random_cuts):
            rule_out_by_preview(&splitter, workspace)
    score_features(&splitter, workspace)
    open_scan(&scan, &splitter, workspace)
    return record_leaders(&splitter, &scan, splitter.n_wanted)


cdef double gain_that_pays(const Fit* fit, const OpenNode* node) noexcept nogil:
    """Return a gain below which the node's split would be pruned, or 0 if that cannot be told.

    With an allowance of under two leaves, no later split can make up for it. It then saves at most
    its gain, and what the node's risk has above its impurity. That fails where a feature competes
    by something other than the gain on all rows, and the root may have only some of the features.
    """
    cdef const SearchOptions* options = &fit.options
    cdef const SortedFeature* feature
    cdef Py_ssize_t k
    if not node.position.allowance <= 2 * fit.stopping.alpha or node.position.hint < 0 or (
        fit.criterion.prune_by_error or options.costs or options.max_features < node.n_lists
    ):
        return 0
    for k in range(node.n_lists if options.surrogate_mode or options.regularized else 0):
        feature = fit.features + node.lists[k].feature
        if options.surrogate_mode and feature.has_missing or (
            options.regularized and options.regularized[node.lists[k].feature]
        ):
            return 0
    cdef double price = fit.stopping.alpha * (1 - WINDOW_SHARE) - node.stats.risk
    return max(price / fit.criterion.unit + node.stats.impurity, 0)


cdef int choose_split(const Fit* fit, OpenNode* node, Workspace* workspace) except -1 nogil:
    """Record the node's best split and its competitors. Return whether it is worth making."""
    if node.is_screened:
        drop_constant_features(fit, node, node.n_lists)
    elif node.features == NULL:
        sort_node(fit, node, workspace)
    cdef double least_gain = gain_that_pays(fit, node)
    search_features(fit, node, workspace, fit.options.max_features, least_gain)
    if least_gain and node.record.n_splits and fit.options.max_competitors:
        node.record.splits, node.record.n_splits = NULL, 0
        search_features(fit, node, workspace, fit.options.max_features, 0)
    if not node.record.n_splits and fit.options.max_features < node.n_lists:
        if node.is_screened:
            sort_node(fit, node, workspace)
        search_features(fit, node, workspace, node.n_lists, 0)
    cdef const SplitRecord* split = node.record.splits
    return split != NULL and split.gain * cost_of(fit, split.feature) >= fit.stopping.min_gain


cdef int impose_split(
    const Fit* fit, OpenNode* node, const SplitRecord* given, Workspace* workspace
) except -1 nogil:
    """Record a given split of a node that has lists, if the limits allow it. Return whether so.

    A category of many levels gets its own best subset, since any other would escape the shrinkage.
    A rule with neither levels nor a threshold also stands for the feature's best.
    """
    cdef Splitter splitter
    cdef Scan scan
    cdef Py_ssize_t k = 0
    draw_features(&splitter, fit, node, workspace, node.n_lists)
    while k < node.n_lists and node.lists[k].feature != given.feature:
        k += 1
    if k == node.n_lists:
        return False
    open_scan(&scan, &splitter, workspace)
    turn_to_feature(&scan, &splitter, k)
    scan.by_error = False
    if not (is_regularized(&scan) or isnan(given.rule.threshold) and not given.rule.n_levels):
        scan.given = given
    score_feature(&scan, &splitter, -INFINITY)
    record_leaders(&splitter, &scan, 1)
    if not (node.record.n_splits and node.record.splits.gain * scan.cost >= fit.stopping.min_gain):
        node.record.splits, node.record.n_splits = NULL, 0
        return False
    if splitter.n_wanted > 1:
        score_features(&splitter, workspace)
        splitter.cuts[k].score = -INFINITY
        open_scan(&scan, &splitter, workspace)
        record_leaders(&splitter, &scan, splitter.n_wanted)
    return True


def choose_among_blocks(choices, double impurity, uint64_t seed):
    """Return the winner's index among (score, feature) pairs from blocks of a node's features."""
    limit = tie_limit(max([score for score, _ in choices]), NOISE_SHARE * impurity)
    tied = [(tie_rank(seed, j), k) for k, (score, j) in enumerate(choices) if score >= limit]
    return min(tied)[1]


def child_seed(uint64_t seed, int side):
    """Return the seed of a node's left (0) or right (1) child."""
    return seed_of_child(seed, side)
