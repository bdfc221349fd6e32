"""Find the best subset of a category's levels. Missing rows, if searched, are one more level.

A cut's `order` is the number of an ordering of the levels, from 1, above twice the rows in the
prefix that goes left. Ordering 0 stands for the search of all subsets.
"""

from libc.math cimport INFINITY, fabs, nearbyint
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t

from hornbeam._kernels.criteria cimport add, clear, cut_gain, keep, offer
from hornbeam._kernels.level_sums cimport Levels, gather, scored_sums, size_of, sort_levels
from hornbeam._kernels.lists cimport value_of
from hornbeam._kernels.median cimport scan_medians
from hornbeam._kernels.memory cimport carve, reserve
from hornbeam._kernels.structs cimport (
    ABSOLUTE_ERROR,
    AGREEMENT,
    KEYS,
    LEFT,
    MEDIANS,
    REORDERED,
    RIGHT,
    SQUARED_ERROR,
    Feature,
    Tally,
    mix,
    spend,
    uniform,
)
from hornbeam._kernels.subsets cimport ALWAYS_EXACT, offer_subsets

cdef enum:
    MAX_EXHAUSTIVE = 20
    FEW_CHANNELS = 5  # Up to here, the bounds of a search of all subsets rule out most of them.
    STEPS_PER_ROW = 256
    MAX_SINGLE_CHANNELS = 8
    ORDERING_SHIFT = 33


cdef inline double excess(
    const Scan* scan, const Levels* levels, Py_ssize_t k, Py_ssize_t c
) noexcept nogil:
    """Return by how much a level's mean in one channel exceeds the node's."""
    cdef const double* sums = scored_sums(levels, k)
    return sums[1 + c] / sums[0] - scan.mean[c] if sums[0] > 0 else 0


cdef void key_by_channel(Scan* scan, Levels* levels, Py_ssize_t c) noexcept nogil:
    # Rounding the keys keeps levels that are equal but for noise in their declared order.
    # R sorts means upward, and rates and the second class's share downward.
    cdef const Tally* tally = scan.tally
    cdef double spread = 1 if tally.n_labels else (
        tally.total[1 + tally.n_channels + c] / tally.total[0]
    )
    cdef bint upward = scan.fit.criterion == SQUARED_ERROR or scan.fit.criterion == ABSOLUTE_ERROR
    cdef double scale = (1 if upward else -1) * 2.0**40 / spread
    cdef Py_ssize_t k
    for k in range(levels.n):
        levels.keys[k] = nearbyint(excess(scan, levels, k, c) * scale) if spread > 1e-290 else 0


cdef void key_by_principal_axis(Scan* scan, Levels* levels) noexcept nogil:
    """Project the levels' means on the direction in which they differ most, by power iteration."""
    cdef Py_ssize_t k, c, n_channels = scan.tally.n_scored
    cdef double* axis = scan.near
    cdef const double* sums
    cdef double longest, shift
    for c in range(n_channels):
        axis[c] = uniform(0, c) - 0.5
    for _ in range(6):
        shift = longest = 0
        for c in range(n_channels):
            shift += axis[c] * scan.mean[c]
        for k in range(levels.n):
            sums, levels.keys[k] = scored_sums(levels, k), 0
            if sums[0] > 0:
                for c in range(n_channels):
                    levels.keys[k] += axis[c] * sums[1 + c]
                levels.keys[k] = levels.keys[k] / sums[0] - shift
            longest = max(longest, fabs(levels.keys[k]))
        if longest < 1e-290:
            return
        clear(axis, n_channels)
        for k in range(levels.n):
            sums = scored_sums(levels, k)
            levels.keys[k] = nearbyint(levels.keys[k] / longest * 2.0**30) / 2.0**30
            for c in range(n_channels):
                axis[c] += levels.keys[k] * (sums[1 + c] - scan.mean[c] * sums[0])


cdef int key_by_median(Scan* scan, Levels* levels) except -1 nogil:
    """Key each level by its weighted median in the first output."""
    cdef Py_ssize_t i, k, n = scan.node.n_rows
    cdef const double* y = scan.tally.values
    cdef int32_t* level_of = <int32_t*>reserve(&scan.worker.scratch[<int>KEYS], 12 * n + 4)
    cdef double* to_half = <double*>(level_of + n + n % 2)
    cdef int32_t rank
    for i in range(n):
        level_of[i] = -1
    for k in range(levels.n):
        to_half[k] = levels.keys[k] = 0
        for i in range(levels.starts[k], levels.starts[k + 1]):
            rank = scan.tally.channels[levels.segment.entries[i] & scan.column.mask] - 1
            level_of[rank] = k
            to_half[k] += y[n + rank] * (0.5 - 5e-13)
    for i in range(n):
        k = level_of[i]
        if k >= 0 and to_half[k] > 0:
            to_half[k] -= y[n + i]
            levels.keys[k] = y[i]
    return 0


cdef Py_ssize_t nth_heaviest(const Scan* scan, Py_ssize_t n) noexcept nogil:
    cdef const double* totals = scan.total + 1
    cdef Py_ssize_t c, best = -1, previous
    if not scan.tally.n_labels:
        return n
    for _ in range(n + 1):
        previous, best = best, -1
        for c in range(scan.tally.n_scored):
            if previous < 0 or totals[c] < totals[previous] or (
                totals[c] == totals[previous] and c > previous
            ):
                best = c if best < 0 or totals[c] > totals[best] else best
    return max(best, 0)


cdef int order_levels(Scan* scan, Levels* levels, Py_ssize_t ordering) except -1 nogil:
    cdef Py_ssize_t k
    spend(scan.worker, 12 * levels.n * levels.width)
    if scan.fit.random_cuts:
        for k in range(levels.n):
            levels.keys[k] = uniform(mix(scan.node.seed, scan.feature), k + 2)
    elif scan.tally.family == MEDIANS and not levels.scan.shrunk:
        key_by_median(scan, levels)
    elif scan.tally.n_scored == 1:
        key_by_channel(levels.scan, levels, 0)
    elif ordering == 1:
        key_by_principal_axis(levels.scan, levels)
    else:
        key_by_channel(scan, levels, nth_heaviest(scan, ordering - 2))
    return sort_levels(levels)


cdef int offer_prefixes(
    Scan* scan, const Levels* levels, int64_t ordering, Py_ssize_t only_size
) except -1 nogil:
    """Offer each prefix, summing from whichever end is lighter."""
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
            if side == 0 and 2 * (scan.near[0] + sums[0]) > scan.total[0]:
                break
            add(scan.near, scan.near, sums, levels.width)
            n_near += size_of(levels, k)
            n_left = scan.n_rows - n_near if side else n_near
            order = ordering << ORDERING_SHIFT | 2 * n_left
            if only_size < 0 or n_left == only_size:
                if not offer(scan, scan.near, n_near, side == 0, order) and scan.near[0] > 0:
                    scan.blocked = max(scan.blocked, cut_gain(scan, scan.near + scan.shrunk))
            first, last = first + 1 - side, last - side
    return 0


cdef int offer_median_prefixes(Scan* scan, const Levels* levels, Py_ssize_t only) except -1 nogil:
    """Line the rows up by level, under codes that alternate, and scan them like a number."""
    cdef const Segment* segment = levels.segment
    cdef Py_ssize_t i, k, n = 0, n_rows = scan.tally.n_rows
    cdef uint32_t* entries = <uint32_t*>reserve(&scan.worker.scratch[<int>REORDERED], 4 * n_rows)
    cdef Segment lined_up = Segment(entries, scan.feature, scan.n_rows, 0, n_rows - scan.n_rows)
    cdef const Feature* feature = scan.column.feature
    cdef Feature by_code = feature[0]
    for k in range(levels.n):
        for i in range(levels.starts[levels.order[k]], levels.starts[levels.order[k] + 1]):
            entries[n] = segment.entries[i] & scan.column.mask | <uint32_t>(k % 2) << 31
            n += 1
    for i in range(n, n_rows):
        entries[i] = segment.entries[i]
    by_code.exact, scan.column.feature = True, &by_code
    scan.discount = levels.scan.discount
    scan_medians(scan, &lined_up, 2 * only, <int64_t>1 << ORDERING_SHIFT)
    scan.column.feature = feature
    return 0


cdef double real_gain(const Levels* levels) noexcept nogil:
    """Return what the levels' sides gain, or how much weight agrees with them, unshrunk."""
    cdef const Scan* scan = levels.scan
    cdef double[2] masses = [0, 0]
    cdef Py_ssize_t k
    for k in range(levels.n):
        masses[levels.sides[k]] += scored_sums(levels, k)[0]
    cdef uint8_t lighter = masses[RIGHT] < masses[LEFT]
    clear(scan.near, levels.width)
    for k in range(levels.n):
        if levels.sides[k] == lighter:
            add(scan.near, scan.near, levels.sums + k * levels.width, levels.width)
    if scan.tally.family == AGREEMENT:
        return scan.total[0] / 2 + (1 - 2 * lighter) * (scan.near[1] - scan.total[1] / 2)
    return cut_gain(scan, scan.near)


cdef double follow_majorities(Scan* scan, Levels* levels) noexcept nogil:
    """Send each level where the primary sends most of it. Return the weight that agrees."""
    cdef const Tally* tally = scan.tally
    cdef const double* sums
    cdef double value, agreement = 0
    cdef Py_ssize_t i, k, n_agree = 0
    cdef uint32_t row
    cdef uint8_t tied = LEFT if scan.fit.compat and scan.node.record.splits.reverse else RIGHT
    for k in range(levels.n):
        sums = scored_sums(levels, k)
        agreement += (sums[0] + fabs(sums[1])) / 2
        if fabs(sums[1]) <= 1e-12 * sums[0]:
            sums = scan.total
        levels.sides[k] = tied if fabs(sums[1]) <= 1e-12 * sums[0] else sums[1] < 0
    if scan.shrunk:
        agreement = min(agreement, real_gain(levels))
    if not scan.fit.compat or agreement < scan.floor:
        return agreement
    # R admits a factor only if two rows agree and two do not.
    for k in range(levels.n):
        for i in range(levels.starts[k], levels.starts[k + 1]):
            row = levels.segment.entries[i] & scan.column.mask
            value = tally.values[row * tally.stride + tally.weighted]
            n_agree += (value > 0) == (levels.sides[k] == LEFT)
        if min(n_agree, levels.starts[k + 1] - n_agree) >= 2:
            return agreement
    return 0


cdef bint tries_all_subsets(const Scan* scan, const Levels* levels) noexcept nogil:
    """Whether no ordering of the levels need have the best subset, and all can be afforded."""
    cdef Py_ssize_t n_present = levels.n - (scan.n_rows > scan.n_present)
    if scan.fit.random_cuts:
        return False
    if scan.tally.family == MEDIANS:
        return levels.n <= ALWAYS_EXACT and not scan.fit.compat
    if scan.fit.n_classes <= 2 and scan.fit.n_outputs == 1 or n_present > MAX_EXHAUSTIVE:
        return False
    if levels.n <= ALWAYS_EXACT or scan.fit.compat or scan.tally.n_scored <= FEW_CHANNELS:
        return True
    return scan.tally.n_scored << (levels.n - 1) <= STEPS_PER_ROW * scan.n_rows


cdef int scan_levels(Scan* scan, const Segment* segment) except -1 nogil:
    """Offer the subsets of the levels: all that can win where that is feasible."""
    cdef Levels levels
    cdef Py_ssize_t k, only_size = -1, n_orderings = 1
    cdef double agreement
    if not gather(scan, segment, &levels):
        return 0
    if scan.tally.family == AGREEMENT:
        agreement = follow_majorities(scan, &levels)
        if keep(scan, agreement, 0, 0):
            scan.cut.reverse = False
        return 0
    if tries_all_subsets(scan, &levels):
        return offer_subsets(&levels)
    order_levels(scan, &levels, 1)
    if scan.fit.random_cuts:
        only_size = 0
        for k in range(1 + <Py_ssize_t>(mix(scan.node.seed, scan.feature) % (levels.n - 1))):
            only_size += size_of(&levels, levels.order[k])
    elif scan.tally.n_scored > 1:
        n_orderings += min(scan.tally.n_scored, <Py_ssize_t>MAX_SINGLE_CHANNELS)
    if scan.tally.family == MEDIANS:
        return offer_median_prefixes(scan, &levels, only_size)
    scan.blocked = -INFINITY
    for k in range(1, n_orderings + 1):
        if k > 1:
            order_levels(scan, &levels, k)
        offer_prefixes(scan, &levels, k, only_size)
    if levels.n > ALWAYS_EXACT or scan.fit.compat or scan.fit.random_cuts:
        return 0
    # The best subset is a prefix (Fisher), unless a limit rules that out or evenness decides.
    if scan.blocked > scan.cut.gain and scan.blocked >= scan.floor or scan.floor < 0:
        offer_subsets(&levels)
    return 0


cdef double describe_levels(
    Scan* scan, const Segment* segment, const Cut* cut, Split* split, double cost
) except? -1 nogil:
    """Write out which levels a cut sends where. The side with the smaller key is the left.

    If the levels were shrunk, return the real gain over the cost.
    """
    cdef Levels levels
    cdef Py_ssize_t k, to_fill = (cut.order & ((<int64_t>1 << ORDERING_SHIFT) - 1)) // 2
    gather(scan, segment, &levels)
    if scan.tally.family == AGREEMENT:
        follow_majorities(scan, &levels)
    elif cut.order >> ORDERING_SHIFT == 0:
        for k in range(levels.n):
            levels.sides[k] = ((cut.order ^ cut.order >> 1) >> k & 1) == cut.reverse
    else:
        order_levels(scan, &levels, cut.order >> ORDERING_SHIFT)
        for k in range(levels.n):
            levels.sides[levels.order[k]] = (to_fill > 0) == cut.reverse
            to_fill -= size_of(&levels, levels.order[k])
    split.n_levels = levels.n - (scan.n_rows > segment.n_low)
    split.missing_left = split.n_levels < levels.n and levels.sides[levels.n - 1] == LEFT
    split.reverse = False
    split.levels = <int32_t*>carve(&scan.worker.arena, 4 * split.n_levels)
    for k in range(split.n_levels):
        split.levels[k] = levels.sides[k] + 2 * <int32_t>value_of(
            &scan.column, segment.entries[levels.starts[k]]
        )
    if scan.tally.family == MEDIANS:
        return split.gain / levels.scan.discount
    return real_gain(&levels) / cost if scan.shrunk else 0
