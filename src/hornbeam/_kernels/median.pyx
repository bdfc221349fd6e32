"""Absolute error, which is no sum over rows: the cost of every prefix, by a moving median.

The node's targets are ranked once. In a linked list of the ranks, a row leaves in O(1), and
the median moves by a step or so.
"""

from libc.math cimport fabs
from libc.stdint cimport uint32_t
from libc.string cimport memcpy, memset

from hornbeam._kernels.criteria cimport is_monotonic, keep
from hornbeam._kernels.lists cimport same_value
from hornbeam._kernels.memory cimport reserve
from hornbeam._kernels.sort cimport bit_length
from hornbeam._kernels.structs cimport COSTS, LINKS, TABLE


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
    cdef double cost = 0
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
        cost += steps[i]
        out[i].cost += cost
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
    cdef double weight, half, cost = 0, below = 0, total = 0  # `below` leaves the new row out.
    cdef Py_ssize_t i, budget = 16 * ranks.n
    for i in range(ranks.n):
        rank = ranks.sequence[i]
        weight = weights[rank]
        half = (total + weight) * (0.5 - 5e-13)
        relink(ranks.links, rank)
        while below + weight * (rank <= median) < half and links[median].above <= ranks.n:
            other = links[median].above
            cost += (2 * below - total) * (y[other] - y[median])
            below += weights[other] * (other != rank)
            median = other
            budget -= 1
        while below + weight * (rank <= median) - weights[median] >= half and links[median].below:
            other = links[median].below
            below -= weights[median] * (median != rank)
            cost += (total - 2 * below) * (y[median] - y[other])
            median = other
            budget -= 1
        cost += weight * fabs(y[rank] - y[median])
        below += weight * (rank <= median)
        total += weight
        out[i + 1] = Prefix(out[i + 1].cost + cost, median_at(ranks, median, below, total), total)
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


cdef int cost_prefixes(
    Scan* scan, const uint32_t* entries, Py_ssize_t step, Prefix* out
) except -1 nogil:
    """Describe the first 0, 1, 2, ... rows of a list of the whole node, read with this step."""
    cdef Py_ssize_t i, output, n = scan.tally.n_rows, stride = scan.node.n_rows
    cdef double* spare = <double*>reserve(&scan.worker.scratch[<int>TABLE], 16 * (n + 1))
    cdef Link* links = <Link*>reserve(&scan.worker.scratch[<int>LINKS], 12 * (n + 2))
    cdef Ranks ranks = Ranks(NULL, NULL, <uint32_t*>(links + n + 2), links, n, scan.monotonic != 0)
    memset(out, 0, sizeof(Prefix) * (n + 1))
    for output in range(scan.fit.n_outputs):
        ranks.y = scan.tally.values + 2 * stride * output - 1
        ranks.weights = ranks.y + stride
        for i in range(n):
            ranks.sequence[i] = scan.tally.channels[
                stride * output + (entries[i * step] & scan.column.mask)
            ]
        for i in range(n + 2):
            links[i] = Link(i - 1, i + 1)
        if not scan.tally.weighted:
            count_prefixes(&ranks, out, spare)
            continue
        for i in range(n - 1, -1, -1):
            unlink(links, ranks.sequence[i])
        i = weigh_prefixes(&ranks, out)
        if i < n:
            finish_by_search(&ranks, out, i, spare)
    return 0


cdef void offer_prefixes(
    Scan* scan, const Segment* segment, const Prefix* lefts, const Prefix* rights, double base,
    bint missing_left, Py_ssize_t only_order,
) noexcept nogil:
    """Offer the cuts whose sides are `lefts[n_below]` and `rights[-n_below]`."""
    cdef Py_ssize_t n_below, order, n = segment.n_low, joined = missing_left * segment.n_missing
    cdef const Prefix* left
    cdef const Prefix* right
    cdef double gain
    for n_below in range(
        max(scan.min_leaf - joined, 1), min(n, scan.n_rows - scan.min_leaf - joined) + 1
    ):
        left, right, order = lefts + n_below, rights - n_below, 2 * n_below + missing_left
        gain = base - left.cost - right.cost
        if gain < scan.floor or only_order >= 0 and order != only_order:
            continue
        if n_below < n and same_value(
            &scan.column, segment.entries[n_below - 1], segment.entries[n_below]
        ):
            continue
        if min(left.weight, right.weight) < scan.min_weight:
            continue
        if scan.monotonic and not is_monotonic(scan, left.median, right.median):
            continue
        if keep(scan, max(gain, 0), order):
            scan.cut.middle, scan.cut.reverse = left.median / 2 + right.median / 2, False


cdef int scan_medians(Scan* scan, const Segment* segment, Py_ssize_t only_order) except -1 nogil:
    """Offer every cut of an expanded list, or just the one of a given order."""
    cdef Py_ssize_t n_present = segment.n_low, n_missing = segment.n_missing
    cdef Py_ssize_t n = n_present + n_missing
    cdef Prefix* lefts = <Prefix*>reserve(
        &scan.worker.scratch[<int>COSTS], (n + 1) * (2 * sizeof(Prefix) + 4)
    )
    cdef Prefix* rights = lefts + n + 1
    cdef uint32_t* missing_first = <uint32_t*>(rights + n + 1)
    cost_prefixes(scan, segment.entries, 1, lefts)
    cdef double base = lefts[scan.n_rows].cost
    if scan.n_rows == n:
        cost_prefixes(scan, segment.entries + n - 1, -1, rights)
        offer_prefixes(scan, segment, lefts, rights + n, base, False, only_order)
    if not n_missing:
        return 0
    memcpy(missing_first, segment.entries + n_present, 4 * n_missing)
    memcpy(missing_first + n_missing, segment.entries, 4 * n_present)
    cost_prefixes(scan, missing_first + n - 1, -1, rights)
    if scan.n_rows == n:
        cost_prefixes(scan, missing_first, 1, lefts)
        lefts += n_missing
    offer_prefixes(scan, segment, lefts, rights + n_present, base, scan.n_rows == n, only_order)
    return 0
