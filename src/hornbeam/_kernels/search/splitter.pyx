"""Scan the features of a node, rank their best cuts, and record the leaders as splits."""

from libc.math cimport INFINITY, NAN
from libc.stdint cimport UINT64_MAX, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from hornbeam._kernels.common.memory cimport carve, reserve
from hornbeam._kernels.common.routing cimport SURROGATE, Rule
from hornbeam._kernels.common.seeds cimport tie_rank
from hornbeam._kernels.common.tolerances cimport NOISE_SHARE, tie_limit
from hornbeam._kernels.common.workspace cimport share, spend
from hornbeam._kernels.criteria.classes cimport prepare_running
from hornbeam._kernels.criteria.criterion cimport is_quadratic, set_total
from hornbeam._kernels.criteria.statistics cimport MEDIANS, Parent, add_rows, clear
from hornbeam._kernels.partition.row_map cimport map_rows, open_row_map, partition_list, word_of
from hornbeam._kernels.presort.lists cimport SortedList, length
from hornbeam._kernels.search.bucket_rows cimport sum_buckets
from hornbeam._kernels.search.candidates cimport SEARCH
from hornbeam._kernels.state cimport reader_of

cpdef enum:
    # In a smaller node a perfect cut is likelier than the parent's feature, so tie order leads.
    MIN_HINTED_ROWS = 128
    # With fewer rows for each listed one, absolute error is quicker to list them all.
    MIN_COMMON_RATIO = 16


cdef int open_splitter(
    Splitter* splitter, const Fit* fit, OpenNode* node, const NodeStats* stats,
    FeatureSearch search, const double* weights, Py_ssize_t stride, Workspace* workspace,
) except -1 nogil:
    """Make a splitter that has drawn no feature yet. Rows with a 0 in `weights` are idle."""
    cdef Py_ssize_t i, n = node.n_rows
    cdef RowMap idle = RowMap(NULL, 0, 0, 0, 0, 0, False)
    cdef uint8_t* is_idle
    if stats.n_counted < n and not node.is_screened:
        is_idle = <uint8_t*>reserve(&workspace.scratch.is_idle, n, sizeof(uint8_t))
        for i in range(n):
            is_idle[i] = weights[i * stride] == 0
        idle = open_row_map(
            <uint32_t*>reserve(&workspace.scratch.idle_map, n, sizeof(uint32_t)), n, fit.row_mask,
            fit.simd, False,
        )
        map_rows(&idle, is_idle)
    splitter[0] = Splitter(
        fit, node, stats, search, 1, 0, NOISE_SHARE, idle,
        <int32_t*>reserve(&workspace.scratch.drawn, node.n_lists, sizeof(int32_t)),
        <Cut*>reserve(&workspace.scratch.cuts, node.n_lists, sizeof(Cut)),
        0, 1, 0, NULL, -INFINITY, INFINITY, 0, node.totals, NULL,
    )
    return 0


cdef void rank_features(Splitter* splitter) noexcept nogil:
    """Give each drawn feature its rank in a tie and no cut yet, and choose the first to scan."""
    cdef const OpenNode* node = splitter.node
    cdef bint by_column = splitter.fit.conventions.first_column_wins
    cdef bint is_hinted = node.n_rows >= MIN_HINTED_ROWS
    cdef Py_ssize_t k, feature, first = 0, offset = splitter.fit.options.first_feature
    cdef uint64_t rank, key, least = UINT64_MAX, seed = node.position.seed
    cdef Cut* cuts = splitter.cuts
    for k in range(splitter.n_drawn):
        feature = node.lists[splitter.drawn[k]].feature
        rank = <uint64_t>feature if by_column else tie_rank(seed, offset + feature)
        cuts[k].score, cuts[k].runner_up, cuts[k].rank = -INFINITY, -INFINITY, rank
        key = <uint64_t>(feature != node.position.hint) if is_hinted else rank
        first ^= (first ^ k) & -<Py_ssize_t>(key < least)  # A branch would be guessed wrongly.
        least = min(least, key)
    splitter.first, splitter.n_open = first, splitter.n_drawn


cdef int open_scan(Scan* scan, const Splitter* splitter, Workspace* workspace) except -1 nogil:
    """Set what a thread's scans of one node have in common."""
    cdef Py_ssize_t width = splitter.stats.width
    cdef double* sums = <double*>reserve(&workspace.scratch.side_sums, 7 * width, sizeof(double))
    scan.fit, scan.node, scan.stats = splitter.fit, splitter.node, splitter.stats
    scan.workspace, scan.settling, scan.grouping = workspace, False, NULL
    scan.before, scan.buckets, scan.stage = sums + 6 * width, NULL, SEARCH
    scan.by_error, scan.given = is_by_error(splitter), NULL
    scan.totals, scan.n_unsorted, scan.highest_bound = splitter.totals, 0, 0
    scan.min_leaf, scan.min_weight = splitter.min_leaf, splitter.min_weight
    scan.near, scan.missing, scan.present = sums, sums + 2 * width, sums + 3 * width
    scan.parent = Parent(splitter.stats, NULL, sums + 4 * width, sums + 5 * width)
    if splitter.stats.n_labels and not is_quadratic(splitter.stats):
        prepare_running(splitter.stats, workspace)
    return 0


cdef int list_common_rows(Scan* scan, const RowMap* idle) except -1 nogil:
    """Turn the scan's list into one ascending run that has the rows of the common value too."""
    cdef SortedList* own = &scan.sorted
    cdef Py_ssize_t i, n = own.n_low, n_listed = own.n_low + own.n_high, n_rows = scan.node.n_rows
    cdef uint32_t mask = scan.reader.mask, step = mask + 1, code = 0
    cdef uint32_t* out = <uint32_t*>reserve(
        &scan.workspace.scratch.whole_list, n_rows + 1, sizeof(uint32_t)
    )
    cdef uint8_t* unlisted = <uint8_t*>reserve(
        &scan.workspace.scratch.is_unlisted, n_rows, sizeof(uint8_t)
    )
    memset(unlisted, 1, n_rows)
    for i in range(n_rows if idle.words != NULL else 0):
        unlisted[i] = not word_of(idle, i) & 1
    for i in range(length(own)):
        unlisted[own.entries[i] & mask] = 0
    memcpy(out, own.entries, sizeof(uint32_t) * n)
    # The presort left no code for the common value, so the codes above it move up by one.
    if n:
        code = (out[n - 1] & ~mask) + step
    elif own.n_high:
        code = own.entries[n_listed - 1] & ~mask
    for i in range(n_rows):
        out[n] = code | <uint32_t>i
        n += unlisted[i]
    for i in range(own.n_high):
        out[n + i] = own.entries[n_listed - 1 - i] + step
    n += own.n_high
    memcpy(out + n, own.entries + n_listed, sizeof(uint32_t) * own.n_missing)
    own.entries, own.n_low, own.n_high = out, n, 0
    return 0


cdef int rewrite_list(Scan* scan, const RowMap* idle) except -1 nogil:
    """Drop the rows that take no part, and list the common rows where a subtraction won't do."""
    cdef const NodeStats* stats = scan.stats
    cdef SortedList* own = &scan.sorted
    cdef SortedList dropped, whole = own[0]
    cdef Py_ssize_t n = length(own)
    if idle.words != NULL:
        own.entries = <uint32_t*>reserve(
            &scan.workspace.scratch.active_entries, n, sizeof(uint32_t)
        )
        dropped.entries = <uint32_t*>reserve(
            &scan.workspace.scratch.idle_entries, n, sizeof(uint32_t)
        )
        partition_list(idle, &whole, own, &dropped)
    if own.n_low + own.n_missing == stats.n_counted:
        return 0
    if stats.family == MEDIANS:
        return MIN_COMMON_RATIO * length(own) >= stats.n_counted and list_common_rows(scan, idle)
    if not stats.wide:
        return 0
    clear(scan.near, stats.width)
    add_rows(stats, own.entries, length(own), scan.reader.mask, scan.near)
    return list_common_rows(scan, idle) if 2 * scan.near[0] >= stats.total[0] else 0


cdef inline int read_list(Scan* scan, const RowMap* idle) except -1 nogil:
    """Make a feature's list ready to scan, and sum its missing rows."""
    cdef const NodeStats* stats = scan.stats
    cdef SortedList* own = &scan.sorted
    scan.reader = reader_of(scan.fit, scan.node, own.feature)
    spend(scan.workspace, length(own) * (stats.n_labels or stats.n_channels) + stats.width)
    if idle.words != NULL or stats.wide or stats.family == MEDIANS:
        rewrite_list(scan, idle)
    if own.n_missing and stats.family != MEDIANS:
        clear(scan.missing, stats.width)
        add_rows(
            stats, own.entries + own.n_low + own.n_high, own.n_missing, scan.reader.mask,
            scan.missing,
        )
    return 0


cdef inline void read_buckets(Scan* scan) noexcept nogil:
    """Do the same at a screened node."""
    cdef int32_t feature = scan.sorted.feature
    scan.buckets, scan.grouping = scan.fit.bucketed + feature, NULL
    scan.reader = reader_of(scan.fit, scan.node, feature)
    cdef Py_ssize_t n_missing = 0, last = scan.buckets.n_buckets
    if scan.reader.feature.has_missing:
        n_missing = sum_buckets(scan, last, last + 1, scan.missing)
    scan.sorted = SortedList(NULL, feature, scan.stats.n_counted - n_missing, 0, n_missing)


cdef int turn_to_feature(Scan* scan, const Splitter* splitter, Py_ssize_t k) except -1 nogil:
    """Point a scan at the k-th drawn feature, and sum its parent and its missing rows."""
    cdef const NodeStats* stats = scan.stats
    cdef const Fit* fit = scan.fit
    cdef SortedList* own = &scan.sorted
    cdef Py_ssize_t c
    own[0] = scan.node.lists[splitter.drawn[k]]
    scan.cut = splitter.cuts + k
    scan.monotonic = 0 if fit.options.monotonic == NULL else fit.options.monotonic[own.feature]
    scan.shrunk, scan.discount, scan.noise = 0, 1, splitter.noise
    if scan.node.is_screened:
        read_buckets(scan)
    else:
        read_list(scan, &splitter.idle)
    scan.n_present = stats.n_counted - own.n_missing
    scan.n_rows = scan.n_present if fit.options.surrogate_mode else stats.n_counted
    if stats.family == MEDIANS:
        return 0
    if scan.n_rows == stats.n_counted:
        if scan.parent.total != stats.total:
            set_total(&scan.parent, stats.total)
        return 0
    if stats.wide and own.n_low == scan.n_present:
        clear(scan.present, stats.width)
        add_rows(stats, own.entries, scan.n_present, scan.reader.mask, scan.present)
    else:
        for c in range(stats.width):
            scan.present[c] = stats.total[c] - scan.missing[c]
    set_total(&scan.parent, scan.present)
    return 0


cdef int score_part(void* job, Workspace* own, Py_ssize_t part, Py_ssize_t n_parts) except -1 nogil:
    """Score every n-th drawn feature from the first. One that cannot lead may score nothing."""
    cdef const Splitter* splitter = <const Splitter*>job
    cdef Py_ssize_t j, k, i = part, last = splitter.n_wanted - 1
    cdef double* leaders = <double*>reserve(&own.scratch.leaders, splitter.n_wanted, sizeof(double))
    cdef double needed = splitter.needed_score
    cdef uint64_t perfect_rank = UINT64_MAX  # Only a lower rank can beat a perfect cut.
    cdef Scan scan
    cdef Cut* cut
    open_scan(&scan, splitter, own)
    for j in range(splitter.n_wanted):
        leaders[j] = -INFINITY
    while i < splitter.n_drawn:
        k = i + splitter.first - (splitter.n_drawn if i + splitter.first >= splitter.n_drawn else 0)
        i, cut = i + n_parts, splitter.cuts + k
        if cut.rank > perfect_rank or splitter.upper_bounds and splitter.upper_bounds[k] <= needed:
            continue
        turn_to_feature(&scan, splitter, k)
        score_feature(&scan, splitter, needed if splitter.reached == NULL else max(
            needed, tie_limit(splitter.reached[k], splitter.noise)
        ))
        if scan.grouping != NULL:
            scan.grouping.score = cut.score
        if cut.score >= splitter.perfect_score < INFINITY:
            perfect_rank = cut.rank
        if cut.score > leaders[last]:
            enter_score(&scan, leaders, splitter.n_wanted, cut.score)
            needed = max(needed, tie_limit(leaders[last], splitter.noise))
    return 0


cdef int score_features(Splitter* splitter, Workspace* workspace) except -1 nogil:
    """Score the drawn features that are still in the running."""
    cdef Py_ssize_t n_cells = splitter.node.n_cells // splitter.node.n_lists * splitter.n_open
    return share(workspace, score_part, splitter, n_cells if splitter.n_open > 1 else 0)


cdef int record_leader(const Splitter* splitter, Scan* scan, uint8_t role) except -1 nogil:
    """Append the best cut that is left to the node's splits. Return whether there was one.

    Ties go by `rank`, then by `order`. The scan is left at that feature, for its caller to write
    the split's rule. Its cut has a score of minus infinity again.
    """
    cdef Cut* cuts = splitter.cuts
    cdef Py_ssize_t i, k = -1
    cdef double top = -INFINITY
    for i in range(splitter.n_drawn):
        top = max(top, cuts[i].score)
    if top == -INFINITY:
        return False
    cdef double limit = tie_limit(top, splitter.noise)
    for i in range(splitter.n_drawn):
        if cuts[i].score >= limit and (k < 0 or cuts[i].rank < cuts[k].rank):
            k = i
    cdef double score = cuts[k].score
    turn_to_feature(scan, splitter, k)
    if cuts[k].runner_up >= limit:
        scan.settling = True
        splitter.search(scan, limit)
    cuts[k].score = -INFINITY
    cdef OpenNode* node = splitter.node
    if node.record.splits == NULL:
        node.record.splits = <SplitRecord*>carve(&scan.workspace.arena, sizeof(SplitRecord) * (
            splitter.n_wanted + min(scan.fit.options.max_surrogates, node.n_lists - 1)
        ))
    node.record.splits[node.record.n_splits] = SplitRecord(
        Rule(NAN, NULL, 0, role == SURROGATE and cuts[k].reverse), NAN, NAN, max(score, 0), 0,
        score, scan.sorted.feature, (role != SURROGATE) * scan.n_present, role, cuts[k].reverse, 0,
    )
    node.record.n_splits += 1
    return True
