"""Search all subsets of a category's levels, by branch and bound.

A group gains what its own best prediction saves over the node's. Two groups that must share a
prediction save no more than they do apart, so the levels that are not yet placed add at most the
sum of their own gains. A cut's `order` is its place in the Gray code, in which R tries them.
"""

from libc.stdint cimport uint32_t

from hornbeam._kernels.common.memory cimport reserve
from hornbeam._kernels.common.tolerances cimport BOUND_MARGIN
from hornbeam._kernels.common.workspace cimport spend
from hornbeam._kernels.criteria.criterion cimport side_gain
from hornbeam._kernels.criteria.medians cimport GroupTable, tabulate_groups, union_gain
from hornbeam._kernels.criteria.statistics cimport add, clear
from hornbeam._kernels.presort.radix cimport argsort
from hornbeam._kernels.search.candidates cimport Scan, is_admissible, keep, left_is_higher, offer
from hornbeam._kernels.search.level_sums cimport size_of


cdef struct Subsets:
    # The levels are placed in their `order`; `keys[d]` is what those from d on gain apart.
    Levels* levels
    GroupTable medians  # It has `checkpoints` only for absolute error.
    double base         # What all the levels gain as one group.


cdef struct LevelGroup:
    # The levels whose bits are set in `members`.
    const double* sums
    double gain
    Py_ssize_t n_rows
    uint32_t members


cdef inline double group_gain(
    const Subsets* subsets, const double* sums, uint32_t members
) noexcept nogil:
    """Return what some levels save by having a prediction of their own."""
    cdef const Scan* scan = subsets.levels.scan
    if subsets.medians.checkpoints == NULL:
        return side_gain(&scan.parent, sums + scan.shrunk)
    return union_gain(&subsets.medians, members) * scan.discount


cdef int offer_groups(const Subsets* subsets, LevelGroup a, LevelGroup b) except -1 nogil:
    """Offer a whole division, by its lighter group. That without the last level is the left."""
    cdef Scan* scan = subsets.levels.scan
    if a.members >> (subsets.levels.n - 1):
        a, b = b, a
    cdef uint32_t order = 0, code = a.members
    while code:
        order ^= code
        code >>= 1
    cdef bint is_left = a.sums[0] <= b.sums[0]
    cdef LevelGroup near = a if is_left else b
    if subsets.medians.checkpoints == NULL:
        return offer(scan, near.sums, near.n_rows, is_left, order)
    if is_admissible(scan, near.sums, near.n_rows):
        if keep(scan, a.gain + b.gain - subsets.base, near.sums[0], order):
            scan.cut.reverse = left_is_higher(scan, near.sums, is_left)
    return 0


cdef int assign_levels(
    const Subsets* subsets, Py_ssize_t depth, LevelGroup a, LevelGroup b, double* stack
) except -1 nogil:
    """Put the level of this depth in each group, first in that where it gains more."""
    cdef const Levels* levels = subsets.levels
    if depth == levels.n:
        return offer_groups(subsets, a, b)
    cdef double upper_bound = (a.gain + b.gain + levels.keys[depth]) * BOUND_MARGIN - subsets.base
    if upper_bound < levels.scan.needed_gain:
        return 0
    cdef Py_ssize_t k = levels.order[depth], width = levels.width
    cdef LevelGroup[2] grown = [a, b]
    cdef int side
    spend(levels.scan.workspace, 8 * width)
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
    cdef Scan* scan = levels.scan
    cdef Subsets subsets = Subsets(levels, GroupTable(&scan.node.stats, NULL, NULL, levels.n, 0), 0)
    cdef double* empty = <double*>reserve(
        &scan.workspace.scratch.group_sums, 2 * width * (levels.n + 1), sizeof(double)
    )
    cdef double apart = 0
    if scan == &levels.signs:
        tabulate_groups(
            &subsets.medians, scan.sorted.entries, levels.starts, scan.reader.mask, scan.workspace
        )
        subsets.base = group_gain(&subsets, NULL, (<uint32_t>1 << levels.n) - 1)
    for k in range(levels.n):
        levels.keys[k] = -group_gain(&subsets, levels.sums + k * width, <uint32_t>1 << k)
    levels.order = argsort(levels.keys, levels.n, scan.workspace)
    for k in range(levels.n - 1, -1, -1):
        level = levels.order[k]
        apart += group_gain(&subsets, levels.sums + level * width, <uint32_t>1 << level)
        levels.keys[k] = apart
    clear(empty, width)
    return assign_levels(
        &subsets, 0, LevelGroup(empty, 0, 0, 0), LevelGroup(empty, 0, 0, 0), empty + width
    )
