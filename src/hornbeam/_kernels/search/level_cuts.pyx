"""Find the best subset of a category's levels. Missing rows, if searched, are one more level.

A cut's `order` is the number of an ordering of the levels, from 1, above twice the rows in the
prefix that goes left. Ordering 0 stands for the search of all subsets.
"""

from libc.math cimport INFINITY, fabs, nearbyint
from libc.stdint cimport int32_t, int64_t, uint32_t

from hornbeam._kernels.common.memory cimport reserve
from hornbeam._kernels.common.routing cimport STAY, side_of
from hornbeam._kernels.common.seeds cimport mix, uniform
from hornbeam._kernels.common.tolerances cimport BOUND_MARGIN, TINY
from hornbeam._kernels.common.workspace cimport spend
from hornbeam._kernels.criteria.criterion cimport cut_gain, side_gain
from hornbeam._kernels.criteria.medians cimport Ranked, rank_of, ranked_output, share_to_reach
from hornbeam._kernels.criteria.statistics cimport (
    MEDIANS, SQUARES, CriterionSpec, NodeStats, add, clear
)
from hornbeam._kernels.presort.lists cimport SortedFeature, SortedList, value_of
from hornbeam._kernels.presort.radix cimport argsort
from hornbeam._kernels.search.candidates cimport gain_of, offer
from hornbeam._kernels.search.level_sums cimport (
    Levels, gather, scored_sums, shrink, size_of, sum_lighter_side, write_levels
)
from hornbeam._kernels.search.median_cuts cimport scan_medians
from hornbeam._kernels.search.subsets cimport offer_subsets

cpdef enum:
    ALWAYS_EXACT = 13  # Twelve levels, and the missing rows.
    MAX_EXHAUSTIVE = 20
    FEW_CHANNELS = 5  # Up to here, the bounds of a search of all subsets rule out most of them.
    STEPS_PER_ROW = 256  # With more channels, that search may cost a node so much at worst.
    MAX_SINGLE_CHANNELS = 8

cdef enum:
    ORDERING_SHIFT = 33


cdef inline double excess(
    const Scan* scan, const Levels* levels, Py_ssize_t k, Py_ssize_t c
) noexcept nogil:
    """Return by how much a level's mean in one channel exceeds the node's."""
    cdef const double* sums = scored_sums(levels, k)
    return sums[1 + c] / sums[0] - scan.parent.mean[c] if sums[0] > 0 else 0


cdef void key_by_channel(Scan* scan, Levels* levels, Py_ssize_t c) noexcept nogil:
    """Key the levels by their means: upward, but as R does, rates and classes' shares downward.

    Rounding the keys keeps levels that are equal but for noise in their declared order.
    """
    cdef const NodeStats* stats = scan.stats
    cdef double spread = 1 if stats.n_labels else (
        stats.total[1 + stats.n_channels + c] / stats.total[0]
    )
    cdef double scale = (1 if stats.family == SQUARES else -1) * 2.0**40 / spread
    cdef Py_ssize_t k
    for k in range(levels.n):
        levels.keys[k] = nearbyint(excess(scan, levels, k, c) * scale) if spread > TINY else 0


cdef void key_by_principal_axis(Scan* scan, Levels* levels) noexcept nogil:
    """Project the levels' means on the direction in which they differ most, by power iteration."""
    cdef Py_ssize_t k, c, n_channels = scan.stats.n_scored
    cdef double* axis = scan.near
    cdef const double* sums
    cdef double longest, shift
    for c in range(n_channels):
        axis[c] = uniform(0, c) - 0.5
    for _ in range(6):
        shift = longest = 0
        for c in range(n_channels):
            shift += axis[c] * scan.parent.mean[c]
        for k in range(levels.n):
            sums, levels.keys[k] = scored_sums(levels, k), 0
            if sums[0] > 0:
                for c in range(n_channels):
                    levels.keys[k] += axis[c] * sums[1 + c]
                levels.keys[k] = levels.keys[k] / sums[0] - shift
            longest = max(longest, fabs(levels.keys[k]))
        if longest < TINY:
            return
        clear(axis, n_channels)
        for k in range(levels.n):
            sums = scored_sums(levels, k)
            levels.keys[k] = nearbyint(levels.keys[k] / longest * 2.0**30) / 2.0**30
            for c in range(n_channels):
                axis[c] += levels.keys[k] * (sums[1 + c] - scan.parent.mean[c] * sums[0])


cdef int key_by_median(Scan* scan, Levels* levels) except -1 nogil:
    """Key each level by its weighted median in the first output."""
    cdef Ranked ranked = ranked_output(scan.stats, 0)
    cdef Py_ssize_t i, k, rank
    cdef int32_t* level_of = <int32_t*>reserve(
        &scan.workspace.scratch.level_of_rank, ranked.n + 1, sizeof(int32_t)
    )
    cdef double* to_half = <double*>reserve(
        &scan.workspace.scratch.weight_to_half, levels.n, sizeof(double)
    )
    for rank in range(ranked.n + 1):
        level_of[rank] = -1
    for k in range(levels.n):
        to_half[k] = levels.keys[k] = 0
        for i in range(levels.starts[k], levels.starts[k + 1]):
            rank = rank_of(scan.stats, 0, scan.sorted.entries[i] & scan.reader.mask)
            level_of[rank] = k
            to_half[k] += ranked.weights[rank] * share_to_reach(ranked.quantile)
    for rank in range(1, ranked.n + 1):
        k = level_of[rank]
        if k >= 0 and to_half[k] > 0:
            to_half[k] -= ranked.weights[rank]
            levels.keys[k] = ranked.y[rank]
    return 0


cdef Py_ssize_t nth_heaviest(const Scan* scan, Py_ssize_t n) noexcept nogil:
    """Return the class that has so many heavier ones, or for numbers that output."""
    cdef const double* totals = scan.parent.total + 1
    cdef Py_ssize_t c, best = -1, previous
    if not scan.stats.n_labels:
        return n
    for _ in range(n + 1):
        previous, best = best, -1
        for c in range(scan.stats.n_scored):
            if previous < 0 or totals[c] < totals[previous] or (
                totals[c] == totals[previous] and c > previous
            ):
                best = c if best < 0 or totals[c] > totals[best] else best
    return max(best, 0)


cdef bint given_side(const Scan* scan, const Levels* levels, Py_ssize_t k) noexcept nogil:
    """Return a level's side of the given rule. One that it lacks goes with the missing rows."""
    cdef double code = value_of(&scan.reader, scan.sorted.entries[levels.starts[k]])
    cdef int side = side_of(&scan.given.rule, code)
    return not scan.given.missing_left if side == STAY else side


cdef int order_levels(Scan* scan, Levels* levels, Py_ssize_t ordering) except -1 nogil:
    """Sort the levels. With several channels, ordering 1 is by all, and each other by one."""
    cdef Py_ssize_t k
    spend(scan.workspace, 12 * levels.n * levels.width)
    if scan.given != NULL:
        for k in range(levels.n):
            levels.keys[k] = given_side(scan, levels, k)
    elif scan.fit.options.random_cuts:
        for k in range(levels.n):
            levels.keys[k] = uniform(mix(scan.node.position.seed, scan.sorted.feature), k + 2)
    elif scan.stats.family == MEDIANS and not levels.scan.shrunk:
        key_by_median(scan, levels)
    elif scan.stats.n_scored == 1:
        key_by_channel(levels.scan, levels, 0)
    elif ordering == 1:
        key_by_principal_axis(levels.scan, levels)
    else:
        key_by_channel(scan, levels, nth_heaviest(scan, ordering - 2))
    levels.order = argsort(levels.keys, levels.n, scan.workspace)
    return 0


cdef int offer_prefixes(
    Scan* scan, const Levels* levels, int64_t ordering, Py_ssize_t only_size, double* blocked
) except -1 nogil:
    """Offer each prefix, summed from the lighter end. Raise `blocked` to any inadmissible gain."""
    cdef Py_ssize_t k, n_near, n_left, first = 0, last = levels.n - 1
    cdef const double* sums
    cdef int64_t order
    cdef int side
    for side in range(2):
        clear(scan.near, levels.width)
        n_near = 0
        while first < last:
            k = levels.order[last if side else first]
            sums = levels.sums + k * levels.width
            if side == 0 and 2 * (scan.near[0] + sums[0]) > scan.parent.total[0]:
                break
            add(scan.near, scan.near, sums, levels.width)
            n_near += size_of(levels, k)
            n_left = scan.n_rows - n_near if side else n_near
            order = ordering << ORDERING_SHIFT | 2 * n_left
            if only_size < 0 or n_left == only_size:
                if not offer(scan, scan.near, n_near, side == 0, order) and scan.near[0] > 0:
                    blocked[0] = max(blocked[0], cut_gain(&scan.parent, scan.near + scan.shrunk))
            first, last = first + 1 - side, last - side
    return 0


cdef int offer_median_prefixes(Scan* scan, const Levels* levels, Py_ssize_t only) except -1 nogil:
    """Line the rows up by level, under codes that alternate, and scan them like a number."""
    cdef const uint32_t* given = scan.sorted.entries
    cdef Py_ssize_t i, k, n = 0, n_rows = scan.stats.n_counted
    cdef uint32_t* entries = <uint32_t*>reserve(
        &scan.workspace.scratch.lined_up, n_rows, sizeof(uint32_t)
    )
    cdef SortedList lined_up = SortedList(
        entries, scan.sorted.feature, scan.n_rows, 0, n_rows - scan.n_rows
    )
    cdef const SortedFeature* feature = scan.reader.feature
    cdef SortedFeature by_code = feature[0]
    for k in range(levels.n):
        for i in range(levels.starts[levels.order[k]], levels.starts[levels.order[k] + 1]):
            entries[n] = given[i] & scan.reader.mask | <uint32_t>(k % 2) << 31
            n += 1
    for i in range(n, n_rows):
        entries[i] = given[i]
    by_code.exact, scan.reader.feature, scan.discount = True, &by_code, levels.scan.discount
    scan_medians(scan, &lined_up, 2 * only, <int64_t>1 << ORDERING_SHIFT)
    scan.reader.feature = feature
    return 0


cdef bint tries_all_subsets(const Scan* scan, const Levels* levels) noexcept nogil:
    """Whether no ordering of the levels need have the best subset, and all can be afforded."""
    cdef Py_ssize_t n_present = levels.n - (scan.n_rows > scan.n_present)
    cdef const CriterionSpec* criterion = scan.stats.criterion
    cdef bint as_in_r = scan.fit.conventions.rpart_subsets
    if scan.fit.options.random_cuts or scan.given != NULL or scan.by_error:
        return False
    if scan.stats.family == MEDIANS:
        return levels.n <= ALWAYS_EXACT and not as_in_r
    if criterion.n_classes <= 2 and criterion.n_outputs == 1 or n_present > MAX_EXHAUSTIVE:
        return False
    if levels.n <= ALWAYS_EXACT or as_in_r or scan.stats.n_scored <= FEW_CHANNELS:
        return True
    return scan.stats.n_scored << (levels.n - 1) <= STEPS_PER_ROW * scan.n_rows


cdef bint may_gain_enough(const Scan* scan, const Levels* levels) noexcept nogil:
    """Whether the levels gain enough apart. No two groups gain more, even with shrunk sums."""
    cdef double gain = 0
    cdef Py_ssize_t k
    if scan.stats.family == MEDIANS or scan.needed_gain <= 0 or scan.by_error:
        return True
    for k in range(levels.n):
        gain += side_gain(&scan.parent, scored_sums(levels, k))
    return gain * BOUND_MARGIN >= scan.needed_gain


cdef int scan_levels(Scan* scan) except -1 nogil:
    """Offer the subsets of the levels: all that can win where that is feasible."""
    cdef Levels levels
    cdef Py_ssize_t k, only_size = -1, n_orderings = 1
    cdef double blocked = -INFINITY
    if not (gather(scan, &levels) and may_gain_enough(scan, &levels) and shrink(&levels)):
        return 0
    if tries_all_subsets(scan, &levels):
        return offer_subsets(&levels)
    order_levels(scan, &levels, 1)
    if scan.given != NULL:
        only_size = 0
        for k in range(levels.n):
            only_size += 0 if levels.keys[k] else size_of(&levels, k)
    elif scan.fit.options.random_cuts:
        only_size = 0
        for k in range(
            1 + <Py_ssize_t>(mix(scan.node.position.seed, scan.sorted.feature) % (levels.n - 1))
        ):
            only_size += size_of(&levels, levels.order[k])
    elif scan.stats.n_scored > 1:
        n_orderings += min(scan.stats.n_scored, <Py_ssize_t>MAX_SINGLE_CHANNELS)
    if scan.stats.family == MEDIANS:
        return offer_median_prefixes(scan, &levels, only_size)
    for k in range(1, n_orderings + 1):
        if k > 1:
            order_levels(scan, &levels, k)
        offer_prefixes(scan, &levels, k, only_size, &blocked)
    cdef bint only_prefixes = scan.fit.conventions.rpart_subsets or scan.by_error
    if levels.n > ALWAYS_EXACT or only_prefixes or only_size >= 0:
        return 0
    # The best subset is a prefix (Fisher), unless a limit rules that out or evenness decides.
    if blocked > scan.cut.score and blocked >= scan.needed_gain or scan.needed_gain < 0:
        offer_subsets(&levels)
    return 0


cdef int describe_levels(Scan* scan, SplitRecord* split, double cost) except -1 nogil:
    """Write the rule of the scan's cut, with the smaller key on the left, and its real gain."""
    cdef Levels levels
    cdef int64_t order = scan.cut.order
    cdef Py_ssize_t k, to_fill = (order & ((<int64_t>1 << ORDERING_SHIFT) - 1)) // 2
    gather(scan, &levels)
    shrink(&levels)
    if order >> ORDERING_SHIFT == 0:
        for k in range(levels.n):
            levels.sides[k] = ((order ^ order >> 1) >> k & 1) == scan.cut.reverse
    else:
        order_levels(scan, &levels, order >> ORDERING_SHIFT)
        for k in range(levels.n):
            levels.sides[levels.order[k]] = (to_fill > 0) == scan.cut.reverse
            to_fill -= size_of(&levels, levels.order[k])
    if scan.stats.family == MEDIANS:
        split.gain /= levels.scan.discount
    elif scan.shrunk:
        sum_lighter_side(&levels)
        split.gain = gain_of(scan, scan.near) / cost
    return write_levels(&levels, split)
