"""Find the best subset of a category's levels. Missing rows, if searched, are one more level.

A cut's `order` is its place in the Gray code where all subsets are tried. Otherwise it is the
number of an ordering of the levels, above twice the rows in the prefix that goes left.
"""

from libc.math cimport fabs, nearbyint
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t

from hornbeam._kernels.criteria cimport MARGIN, add, add_rows, clear, keep, offer, side_gain
from hornbeam._kernels.lists cimport run_stop, value_of
from hornbeam._kernels.median cimport scan_medians
from hornbeam._kernels.memory cimport carve, reserve
from hornbeam._kernels.sort cimport argsort
from hornbeam._kernels.structs cimport (
    AGREEMENT,
    KEYS,
    LEFT,
    LEVELS,
    MEDIANS,
    REORDERED,
    RIGHT,
    SORTING,
    SQUARED_ERROR,
    TABLE,
    Feature,
    Tally,
    mix,
    uniform,
)

cdef enum:
    MAX_EXHAUSTIVE = 20
    MAX_SINGLE_CHANNELS = 8
    ORDERING_SHIFT = 33


cdef struct Levels:
    const Segment* segment
    Py_ssize_t n, width
    Py_ssize_t* starts  # Into the segment's entries.
    double* sums
    double* keys
    uint32_t* order
    uint8_t* sides
    bint exhaustive


cdef int gather(Scan* scan, const Segment* segment, Levels* levels) except -1 nogil:
    """Find the levels in the list, and sum each."""
    cdef const Tally* tally = scan.tally
    cdef Py_ssize_t k, start = 0, n = 0, width = tally.width
    cdef Py_ssize_t room = min(scan.column.feature.n_levels, segment.n_low) + 2
    levels.segment, levels.width = segment, width
    levels.sums = <double*>reserve(&scan.worker.scratch[<int>LEVELS], room * (8 * width + 21))
    levels.keys = levels.sums + room * width
    levels.starts = <Py_ssize_t*>(levels.keys + room)
    levels.order = <uint32_t*>(levels.starts + room)
    levels.sides = <uint8_t*>(levels.order + room)
    while start < segment.n_low and n < room - 2:
        levels.starts[n] = start
        start = run_stop(&scan.column, segment.entries, start, segment.n_low)
        n += 1
    levels.exhaustive = (
        n <= MAX_EXHAUSTIVE
        and (scan.fit.n_classes > 2 or scan.fit.n_outputs > 1)
        and not (scan.fit.random_cuts or tally.family == MEDIANS)
    )
    levels.starts[n] = segment.n_low
    if scan.n_rows > segment.n_low:
        n += 1
        levels.starts[n] = scan.n_rows
    levels.n = n
    if tally.family != MEDIANS:
        clear(levels.sums, n * width)
        for k in range(n):
            add_rows(
                tally, segment.entries + levels.starts[k], size_of(levels, k), scan.column.mask,
                levels.sums + k * width,
            )
    return 0


cdef inline Py_ssize_t size_of(const Levels* levels, Py_ssize_t k) noexcept nogil:
    return levels.starts[k + 1] - levels.starts[k]


cdef inline double excess(
    const Scan* scan, const Levels* levels, Py_ssize_t k, Py_ssize_t c
) noexcept nogil:
    """Return by how much a level's mean in one channel exceeds the node's."""
    cdef const double* sums = levels.sums + k * levels.width
    return sums[1 + c] / sums[0] - scan.mean[c] if sums[0] > 0 else 0


cdef void key_by_channel(Scan* scan, Levels* levels, Py_ssize_t c) noexcept nogil:
    # Rounding the keys keeps levels that are equal but for noise in their declared order.
    # R sorts means upward, and rates and the second class's share downward.
    cdef const Tally* tally = scan.tally
    cdef double spread = 1 if tally.n_labels else (
        tally.total[1 + tally.n_channels + c] / tally.total[0]
    )
    cdef double scale = (1 if scan.fit.criterion == SQUARED_ERROR else -1) * 2.0**40 / spread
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
            sums, levels.keys[k] = levels.sums + k * levels.width, 0
            if sums[0] > 0:
                for c in range(n_channels):
                    levels.keys[k] += axis[c] * sums[1 + c]
                levels.keys[k] = levels.keys[k] / sums[0] - shift
            longest = max(longest, fabs(levels.keys[k]))
        if longest < 1e-290:
            return
        clear(axis, n_channels)
        for k in range(levels.n):
            sums = levels.sums + k * levels.width
            levels.keys[k] = nearbyint(levels.keys[k] / longest * 2.0**30) / 2.0**30
            for c in range(n_channels):
                axis[c] += levels.keys[k] * (sums[1 + c] - scan.mean[c] * sums[0])


cdef int key_by_median(Scan* scan, Levels* levels) except -1 nogil:
    """Key each level by its weighted median in the first output."""
    cdef Py_ssize_t i, k, n = scan.node.n_rows
    cdef const double* y = scan.tally.values
    cdef int32_t* level_of = <int32_t*>reserve(&scan.worker.scratch[<int>KEYS], 4 * n)
    cdef double* to_half = levels.sums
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


cdef int sort_levels(Scan* scan, Levels* levels) except -1 nogil:
    cdef void* spare = reserve(&scan.worker.scratch[<int>SORTING], 16 * levels.n)
    argsort(levels.keys, levels.n, levels.order, <uint64_t*>spare)
    return 0


cdef int order_levels(Scan* scan, Levels* levels, Py_ssize_t ordering) except -1 nogil:
    cdef Py_ssize_t k
    if scan.fit.random_cuts:
        for k in range(levels.n):
            levels.keys[k] = uniform(mix(scan.node.seed, scan.feature), k + 2)
    elif scan.tally.family == MEDIANS:
        key_by_median(scan, levels)
    elif scan.tally.n_scored == 1:
        key_by_channel(scan, levels, 0)
    elif ordering == 0:
        key_by_principal_axis(scan, levels)
    else:
        key_by_channel(scan, levels, nth_heaviest(scan, ordering - 1))
    return sort_levels(scan, levels)


cdef void offer_prefixes(
    Scan* scan, const Levels* levels, int64_t ordering, Py_ssize_t only_size
) noexcept nogil:
    """Offer each prefix, summing from whichever end is lighter."""
    cdef Py_ssize_t k, n_near, n_left, first = 0, last = levels.n - 1
    cdef const double* sums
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
            if only_size < 0 or n_left == only_size:
                offer(scan, scan.near, n_near, side == 0, ordering << ORDERING_SHIFT | 2 * n_left)
            first, last = first + 1 - side, last - side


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
    scan_medians(scan, &lined_up, 2 * only)
    scan.column.feature = feature
    return 0


cdef struct Group:
    const double* sums
    double gain
    Py_ssize_t n_rows
    uint32_t members


cdef void offer_groups(Scan* scan, const Levels* levels, Group a, Group b) noexcept nogil:
    # The group without the last level counts as the left one.
    if a.members >> (levels.n - 1):
        a, b = b, a
    cdef uint32_t order = 0, code = a.members
    while code:
        order ^= code
        code >>= 1
    if a.sums[0] <= b.sums[0]:
        offer(scan, a.sums, a.n_rows, True, order)
    else:
        offer(scan, b.sums, b.n_rows, False, order)


cdef void assign_levels(
    Scan* scan, const Levels* levels, Py_ssize_t depth, Group a, Group b, double* stack
) noexcept nogil:
    """Branch and bound. Merging groups never gains, so the rest gain at most what they do apart."""
    if depth == levels.n:
        offer_groups(scan, levels, a, b)
        return
    if (a.gain + b.gain + levels.keys[depth]) * MARGIN < scan.floor:
        return
    cdef Py_ssize_t k = levels.order[depth], width = levels.width
    cdef Group[2] grown = [a, b]
    cdef int side
    for side in range(2):
        add(stack + side * width, grown[side].sums, levels.sums + k * width, width)
        grown[side].sums = stack + side * width
        grown[side].gain = side_gain(scan, grown[side].sums)
        grown[side].n_rows += size_of(levels, k)
        grown[side].members |= <uint32_t>1 << k
    side = depth > 0 and grown[1].gain + a.gain > grown[0].gain + b.gain
    assign_levels(scan, levels, depth + 1, grown[side], a if side else b, stack + 2 * width)
    if depth > 0:
        assign_levels(scan, levels, depth + 1, grown[1 - side], b if side else a, stack + 2 * width)


cdef int offer_subsets(Scan* scan, Levels* levels) except -1 nogil:
    cdef Py_ssize_t k, width = levels.width
    cdef double* empty = <double*>reserve(
        &scan.worker.scratch[<int>TABLE], 16 * width * (levels.n + 1)
    )
    cdef double apart = 0
    for k in range(levels.n):
        levels.keys[k] = -side_gain(scan, levels.sums + k * width)
    sort_levels(scan, levels)
    for k in range(levels.n - 1, -1, -1):
        apart += side_gain(scan, levels.sums + levels.order[k] * width)
        levels.keys[k] = apart
    clear(empty, width)
    assign_levels(scan, levels, 0, Group(empty, 0, 0, 0), Group(empty, 0, 0, 0), empty + width)
    return 0


cdef double follow_majorities(Scan* scan, Levels* levels) noexcept nogil:
    """Send each level where the primary sends most of it. Return the weight that agrees."""
    cdef const Tally* tally = scan.tally
    cdef const double* sums
    cdef double value, agreement = 0
    cdef Py_ssize_t i, k, n_agree = 0
    cdef uint32_t row
    cdef uint8_t tied = LEFT if scan.fit.compat and scan.node.record.splits.reverse else RIGHT
    for k in range(levels.n):
        sums = levels.sums + k * levels.width
        agreement += (sums[0] + fabs(sums[1])) / 2
        if fabs(sums[1]) <= 1e-12 * sums[0]:
            sums = scan.total
        levels.sides[k] = tied if fabs(sums[1]) <= 1e-12 * sums[0] else sums[1] < 0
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


cdef int scan_levels(Scan* scan, const Segment* segment) except -1 nogil:
    """Offer the subsets of the levels: all that can win where that is feasible."""
    cdef Levels levels
    cdef Py_ssize_t k, only_size = -1, n_orderings = 1
    cdef double agreement
    gather(scan, segment, &levels)
    if levels.n < 2:
        return 0
    if scan.tally.family == AGREEMENT:
        agreement = follow_majorities(scan, &levels)
        if agreement >= scan.floor and keep(scan, agreement, 0):
            scan.cut.reverse = False
        return 0
    if levels.exhaustive:
        return offer_subsets(scan, &levels)
    order_levels(scan, &levels, 0)
    if scan.fit.random_cuts:
        only_size = 0
        for k in range(1 + <Py_ssize_t>(mix(scan.node.seed, scan.feature) % (levels.n - 1))):
            only_size += size_of(&levels, levels.order[k])
    elif scan.tally.n_scored > 1:
        n_orderings += min(scan.tally.n_scored, <Py_ssize_t>MAX_SINGLE_CHANNELS)
    if scan.tally.family == MEDIANS:
        return offer_median_prefixes(scan, &levels, only_size)
    for k in range(n_orderings):
        if k:
            order_levels(scan, &levels, k)
        offer_prefixes(scan, &levels, k, only_size)
    return 0


cdef int describe_levels(
    Scan* scan, const Segment* segment, const Cut* cut, Split* split
) except -1 nogil:
    """Write out which levels a cut sends where. The side with the smaller key is the left."""
    cdef Levels levels
    cdef Py_ssize_t k, to_fill = (cut.order & ((<int64_t>1 << ORDERING_SHIFT) - 1)) // 2
    gather(scan, segment, &levels)
    if scan.tally.family == AGREEMENT:
        follow_majorities(scan, &levels)
    elif levels.exhaustive:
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
    return 0
