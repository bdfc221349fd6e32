"""Absolute error, which is no sum over rows: the cost of every prefix, by a moving median.

The node's targets are ranked once. In a linked list of the ranks, a row leaves in O(1), and
the median moves by a step or so.
"""

from libc.math cimport fabs
from libc.stdint cimport int32_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from hornbeam._kernels.criteria cimport Total, accumulate, is_monotonic, keep
from hornbeam._kernels.lists cimport length, same_value
from hornbeam._kernels.memory cimport reserve
from hornbeam._kernels.sort cimport argsort, bit_length
from hornbeam._kernels.structs cimport COSTS, EXPANDED, KEYS, LINKS, STAND_INS, TABLE, spend


cdef struct Link:
    uint32_t below, above


cdef struct Prefix:
    double cost, median, weight


cdef struct Ranks:
    # Ranks run from 1 to n, so that both ends have a neighbour.
    const double* y
    const double* weights
    uint32_t* sequence
    Link* links
    Py_ssize_t n
    bint wants_medians


cdef inline void unlink(Link* links, uint32_t rank) noexcept nogil:
    cdef Link link = links[rank]
    links[link.below].above = link.above
    links[link.above].below = link.below


cdef void count_prefixes(const Ranks* ranks, Prefix* out, double* steps) noexcept nogil:
    """Without weights, a row adds its distance to the median of the odd-sized set beside it."""
    cdef const double* y = ranks.y
    cdef Link* links = ranks.links
    cdef Link link
    cdef uint32_t rank, median = (ranks.n + 1) // 2
    cdef Py_ssize_t i
    cdef Total cost = Total(0, 0)
    for i in range(ranks.n, 0, -1):
        rank, link = ranks.sequence[i - 1], links[median]
        if ranks.wants_medians:
            out[i].median = y[median] if i % 2 else y[median] / 2 + y[link.above] / 2
        if i % 2:
            steps[i] = fabs(y[rank] - y[median])
            median ^= (median ^ link.below) & -<uint32_t>(rank >= median)
        else:
            median ^= (median ^ link.above) & -<uint32_t>(rank <= median)
            steps[i] = fabs(y[rank] - y[median])
        unlink(links, rank)
    for i in range(1, ranks.n + 1):
        out[i].cost += accumulate(&cost, steps[i])
        out[i].weight = i


cdef inline double median_at(
    const Ranks* ranks, uint32_t rank, double below, double total
) noexcept nogil:
    cdef uint32_t above = ranks.links[rank].above
    if above <= ranks.n and 2 * below <= total * (1 + 1e-12):
        return ranks.y[rank] / 2 + ranks.y[above] / 2
    return ranks.y[rank]


cdef inline void relink(Link* links, uint32_t rank) noexcept nogil:
    links[links[rank].below].above = rank
    links[links[rank].above].below = rank


cdef Py_ssize_t weigh_prefixes(const Ranks* ranks, Prefix* out) noexcept nogil:
    """Put unlinked rows back in, so that costs only add up. Return how many were done.

    Heavy rows on both sides can drag the median through many light ones. This gives up then.
    """
    cdef const double* y = ranks.y
    cdef const double* weights = ranks.weights
    cdef const Link* links = ranks.links
    cdef uint32_t rank, other, median = ranks.sequence[0]
    cdef double weight, half, below = 0, total = 0  # `below` leaves the new row out.
    cdef Total cost = Total(0, 0)
    cdef Py_ssize_t i, budget = 16 * ranks.n
    for i in range(ranks.n):
        rank = ranks.sequence[i]
        weight = weights[rank]
        half = (total + weight) * (0.5 - 5e-13)
        relink(ranks.links, rank)
        while below + weight * (rank <= median) < half and links[median].above <= ranks.n:
            other = links[median].above
            accumulate(&cost, (2 * below - total) * (y[other] - y[median]))
            below += weights[other] * (other != rank)
            median = other
            budget -= 1
        while below + weight * (rank <= median) - weights[median] >= half and links[median].below:
            other = links[median].below
            below -= weights[median] * (median != rank)
            accumulate(&cost, (total - 2 * below) * (y[median] - y[other]))
            median = other
            budget -= 1
        out[i + 1].cost += accumulate(&cost, weight * fabs(y[rank] - y[median]))
        below += weight * (rank <= median)
        total += weight
        out[i + 1].median, out[i + 1].weight = median_at(ranks, median, below, total), total
        if budget < 0:
            return i + 1
    return ranks.n


cdef void finish_by_search(
    const Ranks* ranks, Prefix* out, Py_ssize_t n_done, double* tree
) noexcept nogil:
    """Find each median in a Fenwick tree of weights and weighted targets, in O(log n)."""
    cdef Py_ssize_t i, j, step, rank, n = ranks.n
    cdef double below, moment, origin = ranks.y[(n + 1) // 2], total = 0, all_moment = 0
    memset(tree, 0, 16 * (n + 1))
    for i in range(n):
        j = rank = ranks.sequence[i]
        moment = ranks.weights[rank] * (ranks.y[rank] - origin)
        total += ranks.weights[rank]
        all_moment += moment
        while j <= n:
            tree[2 * j] += ranks.weights[rank]
            tree[2 * j + 1] += moment
            j += j & -j
        if i < n_done:
            continue
        relink(ranks.links, rank)
        j, below, moment, step = 0, 0, 0, <Py_ssize_t>1 << (bit_length(n) - 1)
        while step:
            if j + step < n and below + tree[2 * (j + step)] < total * (0.5 - 5e-13):
                j += step
                below += tree[2 * j]
                moment += tree[2 * j + 1]
            step //= 2
        out[i + 1] = Prefix(
            out[i + 1].cost + (2 * below - total) * (ranks.y[j + 1] - origin)
            + all_moment - 2 * moment,
            median_at(ranks, j + 1, below + ranks.weights[j + 1], total),
            total,
        )


cdef struct Lineup:
    # Entries in the order in which they join a side. The one at `gap`, unless that is negative,
    # stands for all the rows of the common value.
    const uint32_t* entries
    Py_ssize_t n, step, gap


cdef inline Lineup backward(Lineup lineup) noexcept nogil:
    cdef Py_ssize_t last = lineup.n - 1
    return Lineup(lineup.entries + last, lineup.n, -1, -1 if lineup.gap < 0 else last - lineup.gap)


cdef int measure(Scan* scan, Ranks* ranks, bint weighted, Prefix* out) except -1 nogil:
    """Add the cost of each prefix of the sequence to `out`."""
    cdef Py_ssize_t i, n = ranks.n
    cdef double* spare = <double*>reserve(&scan.worker.scratch[<int>TABLE], 16 * (n + 1))
    spend(scan.worker, 8 * n)
    for i in range(n + 2):
        ranks.links[i] = Link(i - 1, i + 1)
    if not weighted:
        count_prefixes(ranks, out, spare)
        return 0
    for i in range(n - 1, -1, -1):
        unlink(ranks.links, ranks.sequence[i])
    i = weigh_prefixes(ranks, out)
    if i < n:
        finish_by_search(ranks, out, i, spare)
    return 0


cdef int open_ranks(Scan* scan, Ranks* ranks, Py_ssize_t n) except -1 nogil:
    ranks.links = <Link*>reserve(&scan.worker.scratch[<int>LINKS], 12 * (n + 2))
    ranks.sequence, ranks.n = <uint32_t*>(ranks.links + n + 2), n
    ranks.wants_medians = scan.monotonic != 0
    return 0


cdef inline Py_ssize_t first_reaching(
    const double* cumulative, Py_ssize_t n, double weight
) noexcept nogil:
    cdef Py_ssize_t middle, start = 1
    while start < n:
        middle = (start + n) // 2
        if cumulative[middle] < weight:
            start = middle + 1
        else:
            n = middle
    return start


cdef int measure_around_gap(
    Scan* scan, Lineup lineup, const double* y, const int32_t* rank_of, Prefix* out
) except -1 nogil:
    """Cost the prefixes in time that grows with the listed rows alone.

    A side that has the common rows lacks at most the listed weight, so its median is within that
    weight of the node's. Moving the common rows outside that window to its two ends lowers every
    such side's cost by one constant, which cancels in a gain.
    """
    cdef Py_ssize_t i, k, rank, n_listed = lineup.n - 1, n_rows = scan.tally.n_rows
    cdef const double* weights = y + scan.node.n_rows
    cdef const double* cumulative = weights + scan.node.n_rows
    cdef double* keys = <double*>reserve(&scan.worker.scratch[<int>KEYS], 28 * n_listed)
    cdef uint32_t* order = <uint32_t*>(keys + 3 * n_listed)
    cdef double listed = 0
    for i in range(n_listed):
        rank = rank_of[lineup.entries[(i + (i >= lineup.gap)) * lineup.step] & scan.column.mask]
        keys[i] = rank
        listed += weights[rank]
    argsort(keys, n_listed, order, <uint64_t*>(keys + n_listed))
    cdef double half = cumulative[n_rows] / 2, reach = listed + 1e-6 * half
    cdef Py_ssize_t low = first_reaching(cumulative, n_rows, half - reach)
    cdef Py_ssize_t high = first_reaching(cumulative, n_rows, half + reach)
    cdef Py_ssize_t n_under = 0, n_over = 0
    cdef double under = cumulative[low] - weights[low], over = cumulative[n_rows] - cumulative[high]
    for i in range(n_listed):
        n_under, n_over = n_under + (keys[i] < low), n_over + (keys[i] > high)
        under -= weights[<Py_ssize_t>keys[i]] * (keys[i] < low)
        over -= weights[<Py_ssize_t>keys[i]] * (keys[i] > high)

    # In order: listed rows, the rows moved up, the window, the rows moved down, listed rows.
    cdef Py_ssize_t n = n_under + high - low + 3 + n_over, n_common = n - n_listed, n_placed = 0
    cdef Prefix* costs = <Prefix*>reserve(
        &scan.worker.scratch[<int>STAND_INS], (n + 1) * (sizeof(Prefix) + 2 * sizeof(double))
    )
    cdef double* new_y = <double*>(costs + n + 1)
    cdef double* new_weights = new_y + n + 1
    cdef Ranks ranks
    open_ranks(scan, &ranks, n)
    ranks.y, ranks.weights, k = new_y, new_weights, 0
    for i in range(1, n + 1):
        rank = low + i - n_under - 2 if n_under < i <= n - n_over else <Py_ssize_t>keys[order[k]]
        if i == n_under + 1:
            new_y[i], new_weights[i], ranks.sequence[lineup.gap] = y[low], max(under, 0), i
        elif i == n - n_over:
            new_y[i], new_weights[i], ranks.sequence[lineup.gap + 1] = y[high], max(over, 0), i
        elif k < n_listed and keys[order[k]] == rank:
            new_y[i], new_weights[i] = y[rank], weights[rank]
            ranks.sequence[order[k] + n_common * (order[k] >= lineup.gap)] = i
            k += 1
        else:
            new_y[i], new_weights[i] = y[rank], weights[rank]
            ranks.sequence[lineup.gap + 2 + n_placed] = i
            n_placed += 1
    memset(costs, 0, sizeof(Prefix) * (n + 1))
    measure(scan, &ranks, True, costs)
    for i in range(1, lineup.n + 1):
        k = i + (n_common - 1) * (i > lineup.gap)
        out[i] = Prefix(out[i].cost + costs[k].cost, costs[k].median, costs[k].weight)
    return 0


cdef int cost_prefixes(Scan* scan, Lineup lineup, Prefix* out) except -1 nogil:
    """Describe the first 0, 1, 2, ... entries of a lineup of the whole node."""
    cdef Py_ssize_t i, output, stride = scan.node.n_rows
    cdef const int32_t* rank_of
    cdef Ranks ranks
    memset(out, 0, sizeof(Prefix) * (lineup.n + 1))
    for output in range(scan.fit.n_outputs):
        ranks.y = scan.tally.values + 3 * stride * output - 1
        ranks.weights, rank_of = ranks.y + stride, scan.tally.channels + stride * output
        if lineup.gap >= 0:
            measure_around_gap(scan, lineup, ranks.y, rank_of, out)
            continue
        open_ranks(scan, &ranks, lineup.n)
        for i in range(lineup.n):
            ranks.sequence[i] = rank_of[lineup.entries[i * lineup.step] & scan.column.mask]
        measure(scan, &ranks, scan.tally.weighted, out)
    return 0


cdef struct Sides:
    # The cut after p entries of `present` has the sides `lefts[p]` and `rights[-p]`.
    Lineup present
    const Prefix* lefts
    const Prefix* rights
    double base
    Py_ssize_t n_common, n_joined


cdef void offer_prefixes(
    Scan* scan, const Sides* sides, Py_ssize_t only_order, int64_t first_order
) noexcept nogil:
    cdef Py_ssize_t p, n_below, order, n = sides.present.n, gap = sides.present.gap
    cdef const uint32_t* entries = sides.present.entries
    cdef const Prefix* left
    cdef const Prefix* right
    cdef double gain
    for p in range(1, n + 1):
        left, right = sides.lefts + p, sides.rights - p
        gain = (sides.base - left.cost - right.cost) * scan.discount
        if gain < scan.floor:
            continue
        n_below = p + (sides.n_common - 1 if 0 <= gap < p else 0)
        order = 2 * n_below + (sides.n_joined > 0)
        if not scan.min_leaf <= n_below + sides.n_joined <= scan.n_rows - scan.min_leaf:
            continue
        if only_order >= 0 and order != only_order:
            continue
        if p < n and p != gap and p - 1 != gap:
            if same_value(&scan.column, entries[p - 1], entries[p]):
                continue
        if min(left.weight, right.weight) < scan.min_weight:
            continue
        if scan.monotonic and not is_monotonic(scan, left.median, right.median):
            continue
        if keep(scan, max(gain, 0), min(left.weight, right.weight), first_order + order):
            scan.cut.middle, scan.cut.reverse = left.median / 2 + right.median / 2, False


cdef int scan_medians(
    Scan* scan, const Segment* segment, Py_ssize_t only_order, int64_t first_order
) except -1 nogil:
    """Offer every cut of a list, or just that of a given order. Orders start at `first_order`."""
    cdef Py_ssize_t i, n_low = segment.n_low, n_missing = segment.n_missing
    cdef Py_ssize_t n_common = scan.tally.n_rows - length(segment)
    cdef Py_ssize_t n_present = n_low + segment.n_high + (n_common > 0), n = n_present + n_missing
    cdef Lineup whole = Lineup(segment.entries, n, 1, -1)
    cdef uint32_t* entries
    if n_common:
        entries = <uint32_t*>reserve(&scan.worker.scratch[<int>EXPANDED], 4 * n)
        whole = Lineup(<uint32_t*>memcpy(entries, segment.entries, 4 * n_low), n, 1, n_low)
        entries[n_low] = 0
        for i in range(segment.n_high):
            entries[n_present - 1 - i] = segment.entries[n_low + i]
        memcpy(entries + n_present, segment.entries + n_present - 1, 4 * n_missing)
    cdef Prefix* lefts = <Prefix*>reserve(
        &scan.worker.scratch[<int>COSTS], (n + 1) * (2 * sizeof(Prefix) + 4)
    )
    cdef Prefix* rights = lefts + n + 1
    cdef bint joins = scan.n_rows == scan.tally.n_rows
    cost_prefixes(scan, whole, lefts)
    cdef Sides sides = Sides(
        Lineup(whole.entries, n_present, 1, whole.gap), lefts, rights + n,
        lefts[n if joins else n_present].cost, n_common, 0,
    )
    if joins:
        cost_prefixes(scan, backward(whole), rights)
        offer_prefixes(scan, &sides, only_order, first_order)
    if not n_missing:
        return 0
    entries = <uint32_t*>memcpy(rights + n + 1, whole.entries + n_present, 4 * n_missing)
    memcpy(entries + n_missing, whole.entries, 4 * n_present)
    whole = Lineup(entries, n, 1, whole.gap + n_missing if n_common else -1)
    cost_prefixes(scan, backward(whole), rights)
    sides.rights = rights + n_present
    if joins:
        cost_prefixes(scan, whole, lefts)
        sides.lefts, sides.n_joined = lefts + n_missing, n_missing
    offer_prefixes(scan, &sides, only_order, first_order)
    return 0
