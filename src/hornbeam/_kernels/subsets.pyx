"""Search all subsets of a category's levels, by branch and bound.

A group gains what its own best prediction saves over the node's. Two groups that must share a
prediction save no more than they do apart, so the levels that are not yet placed add at most the
sum of their own gains. A cut's `order` is its place in the Gray code, in which R tries them.
"""

from libc.stdint cimport uint8_t, uint32_t
from libc.string cimport memcpy, memset

from hornbeam._kernels.criteria cimport (
    MARGIN,
    Scan,
    add,
    clear,
    is_admissible,
    keep,
    leans_high,
    offer,
    side_gain,
)
from hornbeam._kernels.level_sums cimport size_of, sort_levels
from hornbeam._kernels.memory cimport reserve
from hornbeam._kernels.structs cimport CHECKPOINTS, TABLE, spend

cdef enum:
    SPACING = 16  # Ranks between checkpoints.
    NO_LEVEL = 31


cdef struct Below:
    # Of a level's rows below some rank: their weight, and their weighted excess over the median.
    double weight, moment


cdef struct Subsets:
    Levels* levels
    double base         # What all the levels gain as one group.
    # Absolute error only, per output:
    Below* checkpoints  # Per level: below the median, then below every `SPACING`-th rank.
    uint8_t* level_of   # Per rank.
    Py_ssize_t n_blocks


cdef struct Group:
    const double* sums
    double gain
    Py_ssize_t n_rows
    uint32_t members


cdef int tabulate_ranks(Subsets* subsets) except -1 nogil:
    cdef const Levels* levels = subsets.levels
    cdef const Scan* scan = levels.scan
    cdef Py_ssize_t i, k, output, n = scan.node.n_rows, width = levels.n
    cdef Py_ssize_t n_blocks = (n + SPACING - 1) // SPACING, size = (n_blocks + 2) * width
    cdef const double* y
    cdef Below* table
    cdef Below* running
    cdef uint8_t* level_of
    cdef double excess
    subsets.n_blocks, subsets.checkpoints = n_blocks, <Below*>reserve(
        &scan.worker.scratch[<int>CHECKPOINTS], scan.fit.n_outputs * (size * sizeof(Below) + n)
    )
    subsets.level_of = <uint8_t*>(subsets.checkpoints + scan.fit.n_outputs * size)
    for output in range(scan.fit.n_outputs):
        level_of = <uint8_t*>memset(subsets.level_of + n * output, NO_LEVEL, n)
        for k in range(width):
            for i in range(levels.starts[k], levels.starts[k + 1]):
                level_of[scan.tally.channels[
                    n * output + (levels.segment.entries[i] & scan.column.mask)
                ] - 1] = k
        y = scan.node.tally.values + 3 * n * output
        table = <Below*>memset(subsets.checkpoints + size * output, 0, 2 * width * sizeof(Below))
        running = table + width
        for i in range(n):
            if i % SPACING == 0:
                running = <Below*>memcpy(running + width, running, width * sizeof(Below))
            k, excess = level_of[i], y[i] - scan.tally.centre[output]
            if k != NO_LEVEL:
                running[k].weight += y[n + i]
                running[k].moment += y[n + i] * excess
                if excess < 0:
                    table[k] = running[k]
    return 0


cdef inline Below total_of(const Below* checkpoint, uint32_t members) noexcept nogil:
    cdef Below total = Below(0, 0)
    while members:
        total.weight += checkpoint.weight * (members & 1)
        total.moment += checkpoint.moment * (members & 1)
        checkpoint, members = checkpoint + 1, members >> 1
    return total


cdef double median_gain(const Subsets* subsets, uint32_t members, Py_ssize_t output) noexcept nogil:
    """Return the absolute error that some levels save by moving from the node's median to theirs.

    Rows beyond their median come nearer by the whole step and rows behind it lose as much, but
    for those in between, which win back twice their distance from the start.
    """
    cdef const Scan* scan = subsets.levels.scan
    cdef Py_ssize_t n = scan.node.n_rows, width = subsets.levels.n
    cdef const Below* table = subsets.checkpoints + (subsets.n_blocks + 2) * width * output + width
    cdef const uint8_t* level_of = subsets.level_of + n * output
    cdef const double* y = scan.node.tally.values + 3 * n * output
    cdef double half = total_of(table + subsets.n_blocks * width, members).weight / 2
    cdef Py_ssize_t i, middle, block = 0, stop = subsets.n_blocks
    while block + 1 < stop:
        middle = (block + stop) // 2
        if total_of(table + middle * width, members).weight < half:
            block = middle
        else:
            stop = middle
    cdef Below below = total_of(table + block * width, members)
    cdef double step = 0
    for i in range(block * SPACING, min((block + 1) * SPACING, n)):
        if members >> level_of[i] & 1:
            step = y[i] - scan.tally.centre[output]
            if below.weight + y[n + i] >= half:
                break
            below = Below(below.weight + y[n + i], below.moment + y[n + i] * step)
    if step == 0:
        return 0
    below.moment -= total_of(table - width, members).moment
    return 2 * ((half - below.weight) * step + below.moment)


cdef double group_gain(const Subsets* subsets, const double* sums, uint32_t members) noexcept nogil:
    cdef const Scan* scan = subsets.levels.scan
    cdef double gain = 0
    cdef Py_ssize_t output
    if subsets.checkpoints == NULL:
        return side_gain(scan, sums + scan.shrunk)
    for output in range(scan.fit.n_outputs):
        gain += median_gain(subsets, members, output)
    return gain * scan.discount


cdef int offer_groups(const Subsets* subsets, Group a, Group b) except -1 nogil:
    # The group without the last level counts as the left one, and the lighter one is summed.
    cdef Scan* scan = subsets.levels.scan
    if a.members >> (subsets.levels.n - 1):
        a, b = b, a
    cdef uint32_t order = 0, code = a.members
    while code:
        order ^= code
        code >>= 1
    cdef bint is_left = a.sums[0] <= b.sums[0]
    cdef Group near = a if is_left else b
    if subsets.checkpoints == NULL:
        return offer(scan, near.sums, near.n_rows, is_left, order)
    if is_admissible(scan, near.sums, near.n_rows):
        if keep(scan, a.gain + b.gain - subsets.base, near.sums[0], order):
            scan.cut.reverse = leans_high(scan, near.sums, 1 if is_left else -1)
    return 0


cdef int assign_levels(
    const Subsets* subsets, Py_ssize_t depth, Group a, Group b, double* stack
) except -1 nogil:
    """Put the level of this depth in each group, first in that where it gains more."""
    cdef const Levels* levels = subsets.levels
    if depth == levels.n:
        return offer_groups(subsets, a, b)
    if (a.gain + b.gain + levels.keys[depth]) * MARGIN - subsets.base < levels.scan.floor:
        return 0
    cdef Py_ssize_t k = levels.order[depth], width = levels.width
    cdef Group[2] grown = [a, b]
    cdef int side
    spend(levels.scan.worker, 8 * width)
    for side in range(2):
        add(stack + side * width, grown[side].sums, levels.sums + k * width, width)
        grown[side].sums = stack + side * width
        grown[side].n_rows += size_of(levels, k)
        grown[side].members |= <uint32_t>1 << k
        grown[side].gain = group_gain(subsets, grown[side].sums, grown[side].members)
    side = depth > 0 and grown[1].gain + a.gain > grown[0].gain + b.gain
    assign_levels(subsets, depth + 1, grown[side], a if side else b, stack + 2 * width)
    if depth > 0:
        assign_levels(subsets, depth + 1, grown[1 - side], b if side else a, stack + 2 * width)
    return 0


cdef int offer_subsets(Levels* levels) except -1 nogil:
    """Offer every subset that can win. The levels that gain most are placed first."""
    cdef Py_ssize_t k, level, width = levels.width
    cdef Subsets subsets = Subsets(levels, 0, NULL, NULL, 0)
    cdef double* empty = <double*>reserve(
        &levels.scan.worker.scratch[<int>TABLE], 2 * sizeof(double) * width * (levels.n + 1)
    )
    cdef double apart = 0
    if levels.scan == &levels.signs:
        tabulate_ranks(&subsets)
        subsets.base = group_gain(&subsets, NULL, (<uint32_t>1 << levels.n) - 1)
    for k in range(levels.n):
        levels.keys[k] = -group_gain(&subsets, levels.sums + k * width, <uint32_t>1 << k)
    sort_levels(levels)
    for k in range(levels.n - 1, -1, -1):
        level = levels.order[k]
        apart += group_gain(&subsets, levels.sums + level * width, <uint32_t>1 << level)
        levels.keys[k] = apart
    clear(empty, width)
    return assign_levels(&subsets, 0, Group(empty, 0, 0, 0), Group(empty, 0, 0, 0), empty + width)
