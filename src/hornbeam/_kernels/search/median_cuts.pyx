"""Find the best threshold of one feature for a median or quantile, from all prefixes' costs."""

from libc.stdint cimport int32_t, uint32_t
from libc.string cimport memcpy, memset

from hornbeam._kernels.common.memory cimport reserve
from hornbeam._kernels.common.tolerances cimport WINDOW_SHARE
from hornbeam._kernels.common.workspace cimport Scratch
from hornbeam._kernels.criteria.medians cimport (
    Prefix, Ranked, add_prefix_costs, rank_of, ranked_output, ranks_of
)
from hornbeam._kernels.presort.lists cimport length, same_value
from hornbeam._kernels.presort.radix cimport argsort, reserve_keys
from hornbeam._kernels.search.candidates cimport is_monotonic, keep


cdef struct Lineup:
    # Entries in the order in which they join a side. The one at `gap`, unless that is negative,
    # stands for all the rows of the common value.
    const uint32_t* entries
    Py_ssize_t n, step, gap


cdef inline Lineup backward(Lineup lineup) noexcept nogil:
    """Return the same entries, last first."""
    cdef Py_ssize_t last = lineup.n - 1
    return Lineup(lineup.entries + last, lineup.n, -1, -1 if lineup.gap < 0 else last - lineup.gap)


cdef inline Py_ssize_t first_reaching(Ranked ranked, double weight) noexcept nogil:
    """Return the first rank at which the cumulative weight is so much, or else the last."""
    cdef Py_ssize_t middle, start = 1, stop = ranked.n
    while start < stop:
        middle = (start + stop) // 2
        if ranked.cumulative[middle] < weight:
            start = middle + 1
        else:
            stop = middle
    return start


cdef int add_costs_around_gap(
    Scan* scan, Lineup lineup, Py_ssize_t output, Prefix* out
) except -1 nogil:
    """Cost the prefixes in time that grows with the listed rows alone.

    A side that has the common rows lacks at most the listed weight, so its median is within that
    weight of the node's. Moving the common rows outside that window to its two ends lowers every
    such side's cost by one constant, which cancels in a gain.
    """
    cdef Scratch* scratch = &scan.workspace.scratch
    cdef Ranked whole = ranked_output(scan.stats, output)
    cdef Py_ssize_t i, rank, n_listed = lineup.n - 1, gap = lineup.gap, n_under = 0, n_over = 0
    cdef double* ranks = reserve_keys(scan.workspace, n_listed)
    cdef double listed = 0, total = whole.cumulative[whole.n], goal = total * whole.quantile
    for i in range(n_listed):
        rank = rank_of(
            scan.stats, output, lineup.entries[(i + (i >= gap)) * lineup.step] & scan.reader.mask
        )
        ranks[i] = rank
        listed += whole.weights[rank]
    cdef const uint32_t* order = argsort(ranks, n_listed, scan.workspace)
    listed += WINDOW_SHARE * total
    cdef Py_ssize_t low = first_reaching(whole, goal - listed)
    cdef Py_ssize_t high = first_reaching(whole, goal + listed)
    cdef double under = whole.cumulative[low] - whole.weights[low]
    cdef double over = total - whole.cumulative[high]
    for i in range(n_listed):
        rank = <Py_ssize_t>ranks[i]
        n_under, under = n_under + (rank < low), under - whole.weights[rank] * (rank < low)
        n_over, over = n_over + (rank > high), over - whole.weights[rank] * (rank > high)

    # The new ranks: listed rows, the rows moved up, the window, the rows moved down, listed rows.
    cdef Py_ssize_t n = n_under + high - low + 3 + n_over, n_common = n - n_listed
    cdef Py_ssize_t k = 0, n_placed = 2
    cdef double* y = <double*>reserve(&scratch.stand_ins, 2 * (n + 1), sizeof(double))
    cdef double* weights = y + n + 1
    cdef uint32_t* sequence = <uint32_t*>reserve(&scratch.sequence, n, sizeof(uint32_t))
    cdef Prefix* costs = <Prefix*>reserve(&scratch.stand_in_costs, n + 1, sizeof(Prefix))
    y[n_under + 1], weights[n_under + 1], sequence[gap] = whole.y[low], max(under, 0), n_under + 1
    y[n - n_over], weights[n - n_over], sequence[gap + 1] = whole.y[high], max(over, 0), n - n_over
    for i in range(1, n + 1):
        if i == n_under + 1 or i == n - n_over:
            continue
        rank = low + i - n_under - 2 if n_under < i <= n - n_over else <Py_ssize_t>ranks[order[k]]
        y[i], weights[i] = whole.y[rank], whole.weights[rank]
        if k < n_listed and ranks[order[k]] == rank:
            sequence[order[k] + n_common * (order[k] >= gap)] = i
            k += 1
        else:
            sequence[gap + n_placed] = i
            n_placed += 1
    memset(costs, 0, sizeof(Prefix) * (n + 1))
    cdef Ranked stand_ins = Ranked(y, weights, NULL, n, whole.quantile)
    add_prefix_costs(stand_ins, sequence, True, True, costs, scan.workspace)
    for i in range(1, lineup.n + 1):
        k = i + (n_common - 1) * (i > gap)
        out[i] = Prefix(out[i].cost + costs[k].cost, costs[k].median, costs[k].weight)
    return 0


cdef int cost_prefixes(Scan* scan, Lineup lineup, Prefix* out) except -1 nogil:
    """Describe the first 0, 1, 2, ... entries of a lineup of the whole node."""
    cdef Py_ssize_t i, output, n = lineup.n, step = lineup.step
    cdef uint32_t mask = scan.reader.mask
    cdef const uint32_t* entries = lineup.entries
    cdef const int32_t* ranks
    cdef uint32_t* sequence
    memset(out, 0, sizeof(Prefix) * (lineup.n + 1))
    for output in range(scan.stats.n_scored):
        if lineup.gap >= 0:
            add_costs_around_gap(scan, lineup, output, out)
            continue
        sequence = <uint32_t*>reserve(&scan.workspace.scratch.sequence, lineup.n, sizeof(uint32_t))
        ranks = ranks_of(scan.stats, output)
        for i in range(n):
            sequence[i] = ranks[entries[i * step] & mask]
        add_prefix_costs(
            ranked_output(scan.stats, output), sequence, scan.stats.weighted, scan.monotonic, out,
            scan.workspace,
        )
    return 0


cdef struct CostedSides:
    # The cut after p entries of `present` has the sides `lefts[p]` and `rights[-p]`.
    Lineup present
    const Prefix* lefts
    const Prefix* rights
    double base
    Py_ssize_t n_common, n_joined


cdef void offer_cuts(
    Scan* scan, const CostedSides* sides, Py_ssize_t only_order, int64_t first_order
) noexcept nogil:
    """Offer the cuts between different values that the limits allow."""
    cdef Py_ssize_t p, n_below, order, n = sides.present.n, gap = sides.present.gap
    cdef const uint32_t* entries = sides.present.entries
    cdef const Prefix* left
    cdef const Prefix* right
    cdef double gain
    for p in range(1, n + 1):
        left, right = sides.lefts + p, sides.rights - p
        gain = (sides.base - left.cost - right.cost) * scan.discount
        if gain < scan.needed_gain:
            continue
        n_below = p + (sides.n_common - 1 if 0 <= gap < p else 0)
        order = 2 * n_below + (sides.n_joined > 0)
        if not scan.min_leaf <= n_below + sides.n_joined <= scan.n_rows - scan.min_leaf:
            continue
        if only_order >= 0 and order != only_order:
            continue
        if p < n and p != gap and p - 1 != gap:
            if same_value(&scan.reader, entries[p - 1], entries[p]):
                continue
        if min(left.weight, right.weight) < scan.min_weight:
            continue
        if scan.monotonic and not is_monotonic(scan, left.median, right.median):
            continue
        if keep(scan, max(gain, 0), min(left.weight, right.weight), first_order + order):
            scan.cut.middle, scan.cut.reverse = left.median / 2 + right.median / 2, False


cdef int scan_medians(
    Scan* scan, const SortedList* own, Py_ssize_t only_order, int64_t first_order
) except -1 nogil:
    """Offer every cut of a list, or just that of a given order. Orders start at `first_order`."""
    cdef Py_ssize_t i, n_low = own.n_low, n_missing = own.n_missing
    cdef Py_ssize_t n_common = scan.stats.n_counted - length(own)
    cdef Py_ssize_t n_present = n_low + own.n_high + (n_common > 0), n = n_present + n_missing
    cdef Lineup whole = Lineup(own.entries, n, 1, -1)
    cdef Scratch* scratch = &scan.workspace.scratch
    cdef uint32_t* entries
    if n_common:
        entries = <uint32_t*>reserve(&scratch.ascending, n, sizeof(uint32_t))
        whole = Lineup(
            <uint32_t*>memcpy(entries, own.entries, sizeof(uint32_t) * n_low), n, 1, n_low
        )
        entries[n_low] = 0
        for i in range(own.n_high):
            entries[n_present - 1 - i] = own.entries[n_low + i]
        memcpy(entries + n_present, own.entries + n_present - 1, sizeof(uint32_t) * n_missing)
    cdef Prefix* lefts = <Prefix*>reserve(&scratch.lefts, n + 1, sizeof(Prefix))
    cdef Prefix* rights = <Prefix*>reserve(&scratch.rights, n + 1, sizeof(Prefix))
    cdef bint joins = scan.n_rows == scan.stats.n_counted
    cost_prefixes(scan, whole, lefts)
    cdef CostedSides sides = CostedSides(
        Lineup(whole.entries, n_present, 1, whole.gap), lefts, rights + n,
        lefts[n if joins else n_present].cost, n_common, 0,
    )
    if joins:
        cost_prefixes(scan, backward(whole), rights)
        offer_cuts(scan, &sides, only_order, first_order)
    if not n_missing:
        return 0
    entries = <uint32_t*>reserve(&scratch.missing_first, n, sizeof(uint32_t))
    memcpy(entries, whole.entries + n_present, sizeof(uint32_t) * n_missing)
    memcpy(entries + n_missing, whole.entries, sizeof(uint32_t) * n_present)
    whole = Lineup(entries, n, 1, whole.gap + n_missing if n_common else -1)
    cost_prefixes(scan, backward(whole), rights)
    sides.rights = rights + n_present
    if joins:
        cost_prefixes(scan, whole, lefts)
        sides.lefts, sides.n_joined = lefts + n_missing, n_missing
    offer_cuts(scan, &sides, only_order, first_order)
    return 0
