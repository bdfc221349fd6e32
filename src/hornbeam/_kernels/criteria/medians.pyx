"""Absolute error, which is no sum over rows and has no bound: every candidate is costed.

A quantile q is the median under an error that is tilted, to a slope of 2 q for targets above the
prediction and 2 (1 - q) for those below. So "median" stands for any quantile here. Raising a
prediction costs 2 (weight below it - q * all weight) per unit, and the rest follows from that.

A node's targets are ranked once, and its outcome is its median in each output. In a linked list
of the ranks a row comes or goes in O(1) and the median moves by a step or so, which gives the cost
of every prefix of a sequence. Unions of a few groups are costed from a table instead.
"""

from libc.math cimport INFINITY, fabs
from libc.string cimport memcpy, memset

from hornbeam._kernels.common.memory cimport reserve
from hornbeam._kernels.common.tolerances cimport SUM_SHARE
from hornbeam._kernels.common.workspace cimport spend
from hornbeam._kernels.criteria.statistics cimport clip, open_channels, weight_at
from hornbeam._kernels.presort.radix cimport argsort, bit_length, reserve_keys

cpdef enum:
    SPACING = 16  # Ranks between checkpoints.
    MOVES_PER_ROW = 16  # After so many steps of the median, a search is quicker.

cdef enum:
    NO_GROUP = 31
    PLAIN_TERMS = 64  # A plain sum of so many drifts by under a tenth of `NOISE_SHARE`.


cdef struct Total:
    # A sum, and what rounding has lost of it. Plain sums of equal terms drift past `NOISE_SHARE`.
    double value, lost


cdef struct Link:
    # A rank's neighbours among those in the list. One that has left keeps them, to come back.
    uint32_t below, above


cdef inline double accumulate(Total* total, double term) noexcept nogil:
    """Add a term (Knuth's two-sum), and return the sum so far."""
    cdef double value = total.value + term, absorbed = value - total.value
    total.lost += (total.value - (value - absorbed)) + (term - absorbed)
    total.value = value
    return value + total.lost


# A node's statistics.


cdef double loss_at(Ranked ranked, double prediction) noexcept nogil:
    """Return the weighted error of one prediction for all the ranks."""
    cdef Total error = Total(0, 0)
    cdef Py_ssize_t rank
    for rank in range(1, ranked.n + 1):
        accumulate(
            &error, ranked.weights[rank] * tilted_loss(ranked.quantile, ranked.y[rank] - prediction)
        )
    return error.value + error.lost


cdef int rank_output(NodeStats* stats, Py_ssize_t output, Workspace* workspace) except -1 nogil:
    """Store one output as `Ranked`, with weightless rows last, and each row's rank."""
    cdef Py_ssize_t i, n = stats.sample.n_rows
    cdef double* keys = reserve_keys(workspace, n)
    cdef double* y = stats.values + 3 * n * output
    cdef double below = 0
    for i in range(n):
        keys[i] = stats.sample.y[i * stats.n_scored + output]
        if weight_at(&stats.sample, i) == 0:
            keys[i] = INFINITY
    cdef const uint32_t* order = argsort(keys, n, workspace)
    for i in range(n):
        stats.channels[n * output + order[i]] = i + 1
        below += weight_at(&stats.sample, order[i])
        y[i], y[n + i], y[2 * n + i] = keys[order[i]], weight_at(&stats.sample, order[i]), below
    return spend(workspace, 16 * n)


cdef double median_of(Ranked ranked) noexcept nogil:
    """Return the weighted median, or the middle of the medians if there are many."""
    cdef double goal = ranked.cumulative[max(ranked.n, 1)] * ranked.quantile
    cdef Py_ssize_t rank = 1
    while rank < ranked.n and ranked.cumulative[rank] < goal * (1 - SUM_SHARE):
        rank += 1
    if rank < ranked.n and ranked.cumulative[rank] <= goal * (1 + SUM_SHARE):
        return ranked.y[rank] / 2 + ranked.y[rank + 1] / 2
    return ranked.y[rank]


cdef int summarize_medians(NodeStats* stats, Interval bounds, Workspace* workspace) except -1 nogil:
    """Fill in a node's statistics. Return whether its targets vary."""
    cdef bint varies = False
    cdef Py_ssize_t output
    cdef Ranked ranked
    open_channels(stats, 0)
    for output in range(stats.n_scored):
        rank_output(stats, output, workspace)
        ranked = ranked_output(stats, output)
        stats.outcome[output] = stats.centre[output] = median_of(ranked)
        stats.impurity += loss_at(ranked, stats.centre[output])
        varies |= ranked.n > 0 and ranked.y[1] != ranked.y[ranked.n]
    stats.outcome[0] = clip(stats.centre[0], bounds)
    stats.risk = stats.impurity * stats.criterion.unit
    stats.mean_impurity = stats.risk / stats.weight
    if stats.outcome[0] != stats.centre[0]:
        stats.risk = loss_at(ranked_output(stats, 0), stats.outcome[0]) * stats.criterion.unit
    return varies


# The cost of every prefix.


cdef inline void unlink(Link* links, uint32_t rank) noexcept nogil:
    """Take a rank out of the list."""
    cdef Link link = links[rank]
    links[link.below].above = link.above
    links[link.above].below = link.below


cdef inline void relink(Link* links, uint32_t rank) noexcept nogil:
    """Put back the rank that left last."""
    links[links[rank].below].above = rank
    links[links[rank].above].below = rank


cdef inline void count_prefixes(
    Ranked ranked, const uint32_t* sequence, Link* links, bint is_middle, bint wants_medians,
    Prefix* out, double* steps,
) noexcept nogil:
    """Take unweighted rows out, last first, and find the step in cost that each one makes.

    The median of i rows is at the place ceil(q i), so it moves by at most one row. A step is the
    row's loss at the higher of the two medians, and the cost of the move for the set whose median
    is the lower. At the middle that set is even and has both medians, so the move is free.
    """
    cdef const double* y = ranked.y
    cdef double q = ranked.quantile, share = share_to_reach(q), earlier, recent = 0
    cdef Py_ssize_t i, start = 1, place = <Py_ssize_t>(share * ranked.n) + 1
    cdef uint32_t rank, high, low, median = place
    cdef Link link
    cdef Total cost = Total(0, 0)
    cdef bint falls
    for i in range(ranked.n, 1, -1):
        rank, link = sequence[i - 1], links[median]
        if wants_medians:
            out[i].median = middle_median(ranked, links, median, place, q * i)
        falls = i % 2 if is_middle else share * (i - 1) < place - 1
        if falls:
            high = median
            low = median = median ^ (median ^ link.below) & -<uint32_t>(rank >= median)
            place -= 1
        else:
            low = median
            high = median = median ^ (median ^ link.above) & -<uint32_t>(rank <= median)
        if is_middle:
            steps[i] = fabs(y[rank] - y[high])
        else:
            steps[i] = tilted_loss(q, y[rank] - y[high]) + (y[high] - y[low]) * (
                2 * (place - q * (i - 1)) if falls else 2 * (q * i - place)
            )
        unlink(links, rank)
    if ranked.n:
        steps[1], out[1].median = 0, y[median]
    while start <= ranked.n:
        earlier, recent = accumulate(&cost, recent), 0
        for i in range(start, min(start + PLAIN_TERMS, ranked.n + 1)):
            recent += steps[i]
            out[i].cost += earlier + recent
            out[i].weight = i
        start += PLAIN_TERMS


cdef inline double middle_median(
    Ranked ranked, const Link* links, uint32_t rank, double below, double goal
) noexcept nogil:
    """Return the middle of the medians, given the lowest, its cumulative weight and the goal."""
    cdef uint32_t above = links[rank].above
    if above <= ranked.n and below <= goal * (1 + SUM_SHARE):
        return ranked.y[rank] / 2 + ranked.y[above] / 2
    return ranked.y[rank]


cdef inline Py_ssize_t weigh_prefixes(
    Ranked ranked, const uint32_t* sequence, Link* links, bint is_middle, Prefix* out
) noexcept nogil:
    """Put unlinked rows back in, so that costs only add up. Return how many were done.

    Heavy rows on both sides can drag the median through many light ones, and this gives up then.
    """
    cdef const double* y = ranked.y
    cdef const double* weights = ranked.weights
    cdef uint32_t rank, other, median = sequence[0]
    cdef double q = 0.5 if is_middle else ranked.quantile, share = share_to_reach(q)
    cdef double weight, goal, below = 0, total = 0  # `below` leaves the new row out.
    cdef Total cost = Total(0, 0)
    cdef Py_ssize_t i, budget = MOVES_PER_ROW * ranked.n
    for i in range(ranked.n):
        rank = sequence[i]
        weight = weights[rank]
        goal = (total + weight) * share
        relink(links, rank)
        while below + weight * (rank <= median) < goal and links[median].above <= ranked.n:
            other = links[median].above
            accumulate(&cost, 2 * (below - q * total) * (y[other] - y[median]))
            below += weights[other] * (other != rank)
            median = other
            budget -= 1
        while below + weight * (rank <= median) - weights[median] >= goal and links[median].below:
            other = links[median].below
            below -= weights[median] * (median != rank)
            accumulate(&cost, 2 * (q * total - below) * (y[median] - y[other]))
            median = other
            budget -= 1
        below += weight * (rank <= median)
        total += weight
        out[i + 1] = Prefix(
            out[i + 1].cost + accumulate(&cost, weight * tilted_loss(q, y[rank] - y[median])),
            middle_median(ranked, links, median, below, q * total),
            total,
        )
        if budget < 0:
            return i + 1
    return ranked.n


cdef void search_prefixes(
    Ranked ranked, const uint32_t* sequence, Link* links, Prefix* out, Py_ssize_t n_done,
    Below* fenwick,
) noexcept nogil:
    """Find each further median in a Fenwick tree of weights and moments, in O(log n)."""
    cdef Py_ssize_t i, j, step, rank, n = ranked.n
    cdef double goal, q = ranked.quantile, origin = ranked.y[1 + <Py_ssize_t>(q * (n - 1))]
    cdef Below row, below, total = Below(0, 0)
    memset(fenwick, 0, sizeof(Below) * (n + 1))
    for i in range(n):
        j = rank = sequence[i]
        row = Below(ranked.weights[rank], ranked.weights[rank] * (ranked.y[rank] - origin))
        total = combined(total, row)
        while j <= n:
            fenwick[j] = combined(fenwick[j], row)
            j += j & -j
        if i < n_done:
            continue
        relink(links, rank)
        j, below, step = 0, Below(0, 0), <Py_ssize_t>1 << (bit_length(n) - 1)
        goal = total.weight * share_to_reach(q)
        while step:
            if j + step < n and below.weight + fenwick[j + step].weight < goal:
                j += step
                below = combined(below, fenwick[j])
            step //= 2
        out[i + 1] = Prefix(
            out[i + 1].cost + 2 * (below.weight - q * total.weight) * (ranked.y[j + 1] - origin)
            + 2 * q * total.moment - 2 * below.moment,
            middle_median(
                ranked, links, j + 1, below.weight + ranked.weights[j + 1], q * total.weight
            ),
            total.weight,
        )


cdef inline Below combined(Below a, Below b) noexcept nogil:
    """Return two sets of rows as one."""
    return Below(a.weight + b.weight, a.moment + b.moment)


cdef int add_prefix_costs(
    Ranked ranked, const uint32_t* sequence, bint weighted, bint wants_medians, Prefix* out,
    Workspace* workspace,
) except -1 nogil:
    """Describe the first i of a sequence of all the ranks in `out[i]`, adding to its cost."""
    cdef Py_ssize_t i, n = ranked.n
    cdef Link* links = <Link*>reserve(&workspace.scratch.links, n + 2, sizeof(Link))
    cdef void* spare
    for i in range(n + 2):
        links[i] = Link(i - 1, i + 1)
    if not weighted:
        spare = reserve(&workspace.scratch.steps, n + 1, sizeof(double))
        if ranked.quantile == 0.5:  # A constant argument gives absolute error a loop of its own.
            count_prefixes(ranked, sequence, links, True, wants_medians, out, <double*>spare)
        else:
            count_prefixes(ranked, sequence, links, False, wants_medians, out, <double*>spare)
        return spend(workspace, 8 * n)
    for i in range(n - 1, -1, -1):
        unlink(links, sequence[i])
    if ranked.quantile == 0.5:
        i = weigh_prefixes(ranked, sequence, links, True, out)
    else:
        i = weigh_prefixes(ranked, sequence, links, False, out)
    if i < n:
        spare = reserve(&workspace.scratch.fenwick, n + 1, sizeof(Below))
        search_prefixes(ranked, sequence, links, out, i, <Below*>spare)
    return spend(workspace, 16 * n)


# The gain of any union of a few groups.


cdef int tabulate_groups(
    GroupTable* table, const uint32_t* entries, const Py_ssize_t* starts, uint32_t mask,
    Workspace* workspace,
) except -1 nogil:
    """Fill in a table whose `stats` and `n_groups` are set. Each group is a range of entries."""
    cdef const NodeStats* stats = table.stats
    cdef Py_ssize_t i, k, output, n = stats.n_counted, width = table.n_groups
    cdef Ranked ranked
    cdef Below* at_median
    cdef Below* running
    cdef uint8_t* group_of
    cdef double excess
    table.n_blocks = (n + SPACING - 1) // SPACING
    table.group_of = <uint8_t*>reserve(&workspace.scratch.group_of_rank, stats.n_scored, n)
    table.checkpoints = <Below*>reserve(
        &workspace.scratch.checkpoints, stats.n_scored * (table.n_blocks + 2) * width, sizeof(Below)
    )
    for output in range(stats.n_scored):
        group_of = <uint8_t*>memset(table.group_of + n * output, NO_GROUP, n)
        for k in range(width):
            for i in range(starts[k], starts[k + 1]):
                group_of[rank_of(stats, output, entries[i] & mask) - 1] = k
        ranked = ranked_output(stats, output)
        at_median = table.checkpoints + (table.n_blocks + 2) * width * output
        running = <Below*>memset(at_median, 0, 2 * width * sizeof(Below)) + width
        for i in range(n):
            if i % SPACING == 0:
                running = <Below*>memcpy(running + width, running, width * sizeof(Below))
            k, excess = group_of[i], ranked.y[i + 1] - stats.centre[output]
            if k != NO_GROUP:
                running[k].weight += ranked.weights[i + 1]
                running[k].moment += ranked.weights[i + 1] * excess
                if excess < 0:
                    at_median[k] = running[k]
    return 0


cdef inline Below union_of(const Below* checkpoint, uint32_t members) noexcept nogil:
    """Add up the groups whose bits are set."""
    cdef Below total = Below(0, 0)
    while members:
        total.weight += checkpoint.weight * (members & 1)
        total.moment += checkpoint.moment * (members & 1)
        checkpoint, members = checkpoint + 1, members >> 1
    return total


cdef double output_gain(
    const GroupTable* table, uint32_t members, Py_ssize_t output
) noexcept nogil:
    """Return the error that a union saves in one output, by moving to its own median.

    The step saves its length times the slope of the loss where it ends. Each row that it passes
    adds twice its distance from the start, over which the slope was steeper by twice its weight.
    """
    cdef Ranked ranked = ranked_output(table.stats, output)
    cdef Py_ssize_t i, middle, block = 0, stop = table.n_blocks, width = table.n_groups
    cdef const Below* at_median = table.checkpoints + (table.n_blocks + 2) * width * output
    cdef const Below* blocks = at_median + width
    cdef double weight, step = 0
    cdef double goal = union_of(blocks + stop * width, members).weight * ranked.quantile
    while block + 1 < stop:
        middle = (block + stop) // 2
        if union_of(blocks + middle * width, members).weight < goal:
            block = middle
        else:
            stop = middle
    cdef Below below = union_of(blocks + block * width, members)
    for i in range(block * SPACING, min((block + 1) * SPACING, ranked.n)):
        if members >> table.group_of[ranked.n * output + i] & 1:
            weight, step = ranked.weights[i + 1], ranked.y[i + 1] - table.stats.centre[output]
            if below.weight + weight >= goal:
                break
            below = combined(below, Below(weight, weight * step))
    if step == 0:
        return 0
    return 2 * ((goal - below.weight) * step + (below.moment - union_of(at_median, members).moment))


cdef double union_gain(const GroupTable* table, uint32_t members) noexcept nogil:
    """Return what the groups whose bits are set save by having medians of their own."""
    cdef double gain = 0
    cdef Py_ssize_t output
    for output in range(table.stats.n_scored):
        gain += output_gain(table, members, output)
    return gain
