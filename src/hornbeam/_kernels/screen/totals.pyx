"""The totals of a node: their units, and how they are handed down the tree.

A child's tallies are exactly its parent's less its sibling's, so subtraction costs no digits. Only
the units can: each row is off by less than one, which is about 2**-60 root (M Q) if the node that
was totalled afresh had n rows of mass M and squares Q. The errors of k rows add up to about root k
units, which moves a gain g by 2**-60 root (g n Q). At a node whose squares are q, a tie is at least
3e-12 root (g q) wide, the geometric mean of its two tolerances. That is ten times as much while q
is above 1e-11 n Q; below that the node is totalled afresh.
"""

from libc.math cimport frexp, ldexp, remainder, sqrt
from libc.stdint cimport int64_t, uint32_t
from libc.string cimport memcpy

from hornbeam._kernels.common.memory cimport allocate, reserve
from hornbeam._kernels.common.routing cimport LEFT, RIGHT, STAY
from hornbeam._kernels.criteria.statistics cimport CLASSES
from hornbeam._kernels.screen.buckets cimport BucketedFeature
from hornbeam._kernels.screen.bytes cimport FIND_SLACK, ByteSet, add_byte, find_bytes, no_bytes
from hornbeam._kernels.screen.tallies cimport (
    TotalsJob, combine, n_planes_of, nth_drawn, rows_between, sum_of, total_rows, word_between
)
from hornbeam._kernels.state cimport Tally

cpdef enum:
    MIN_SQUARE_UNITS = 64  # With fewer for the average row, rounding would widen the bounds.
    MAX_DECLINE = 4096     # Of a node's mass, before its unit is too coarse.


cdef void settle(
    Totals* totals, const NodeStats* stats, const BucketedFeature* any_totalled
) noexcept nogil:
    """Make whole tallies those of a node: all their rows then read as its own sums."""
    cdef Py_ssize_t c, a = any_totalled.first_slot, b = a + any_totalled.n_buckets + 1
    cdef int64_t n_units = 0
    totals.stats = stats
    if stats.weighted and stats.family == CLASSES:
        for c in range(stats.criterion.class_start[1]):
            n_units += word_between(totals, c, a, b, 0)
    elif stats.weighted:
        n_units = word_between(totals, stats.n_scored, a, b, 0)
    totals.mass_scale = stats.total[0] / n_units if n_units else 0
    if stats.family == CLASSES:
        totals.shifts[0] = -stats.centre[0]
    for c in range(0 if stats.family == CLASSES else stats.n_scored):
        totals.shifts[c] = (
            stats.total[1 + c] - <int64_t>word_between(totals, c, a, b, 0) * totals.sum_unit
        ) / stats.total[0]


cdef inline size_t size_of_totals(const Fit* fit, const NodeStats* stats) noexcept nogil:
    """Return the bytes that totals need, with a cache line to spare."""
    return sizeof(Totals) + 2 * fit.criterion.n_outputs * sizeof(double) + sizeof(Tally) * (
        n_planes_of(stats) * fit.n_slots + 4
    )


cdef Totals* lay_out(void* room, const Totals* units, const NodeStats* stats) noexcept nogil:
    """Make some room into totals of these statistics, in the given units."""
    cdef Totals* totals = <Totals*>room
    cdef Py_ssize_t n_outputs = stats.criterion.n_outputs
    totals[0], totals.stats = units[0], stats
    totals.origins = <double*>memcpy(totals + 1, units.origins, n_outputs * sizeof(double))
    totals.shifts = totals.origins + n_outputs
    totals.tallies = <Tally*>((<size_t>(totals.shifts + n_outputs) + 63) & ~<size_t>63)
    return totals


cdef inline double unit_for(double largest) noexcept nogil:
    """Return a power of two of which this is under 2**62, so that whole numbers stay exact."""
    cdef int exponent
    frexp(largest, &exponent)
    return ldexp(1, exponent - 62)


cdef Totals units_for(const Fit* fit, const NodeStats* stats, double* origins) noexcept nogil:
    """Return units in which no sum of a node's rows can overflow.

    By Cauchy-Schwarz the magnitudes add up to at most the root of the mass times the squares. Those
    are about the mean; its rounding is no farther from it than any target, so at most doubles them.
    """
    cdef double mass = stats.total[0], squares = 2 * stats.squares
    return Totals(
        stats, NULL, fit.n_slots, origins, NULL, unit_for(sqrt(mass) * sqrt(squares)),
        squares / 2.0**31, unit_for(mass), 0, 1e-11 * stats.sample.n_rows * stats.squares, False,
    )


cdef int total_afresh(
    const Fit* fit, OpenNode* node, const int32_t* drawn, Py_ssize_t n_drawn, Workspace* workspace
) except -1 nogil:
    """Total some features of a node, in units that suit it."""
    cdef Totals units = units_for(fit, &node.stats, node.stats.centre)
    units.is_whole = n_drawn == node.n_lists
    node.totals = lay_out(allocate(size_of_totals(fit, &node.stats)), &units, &node.stats)
    cdef double* origins = node.totals.origins
    cdef Py_ssize_t c
    for c in range(0 if node.stats.family == CLASSES else node.stats.n_scored):
        origins[c] -= remainder(origins[c], units.sum_unit)  # Whole targets are then exact.
    cdef TotalsJob job = TotalsJob(
        fit, node.totals, fit.rows.ids + node.start, NULL, node.n_rows, 0, node, drawn, n_drawn,
        NULL,
    )
    total_rows(&job, workspace)
    settle(node.totals, &node.stats, nth_drawn(&job, 0))
    return 0


cdef inline bint suits(const Totals* totals, const OpenNode* node) noexcept nogil:
    """Whether a node is to be screened, and the units of an ancestor's totals are fine enough."""
    cdef const NodeStats* stats = &node.stats
    if not node.is_screened or (
        stats.weighted and stats.total[0] * MAX_DECLINE < 2.0**61 * totals.mass_unit
    ):
        return False
    return stats.family == CLASSES or stats.squares >= max(
        totals.least_squares, MIN_SQUARE_UNITS * node.n_rows * totals.square_unit
    )


cdef int take_away(
    const Fit* fit, const OpenNode* node, Totals* totals, const NodeStats* stats, Py_ssize_t start,
    Totals** taken, Workspace* workspace,
) except -1 nogil:
    """Total the rows of some statistics, from `start` on, and take them out of a node's totals."""
    taken[0] = lay_out(allocate(size_of_totals(fit, stats)), totals, stats)
    cdef TotalsJob job = TotalsJob(
        fit, taken[0], fit.rows.ids + start, NULL, stats.sample.n_rows, 0, node, NULL, node.n_lists,
        NULL,
    )
    total_rows(&job, workspace)
    combine(&job, totals.tallies, taken[0].tallies, True)
    return 0


cdef int hand_totals_down(const Fit* fit, OpenNode* node, Workspace* workspace) except -1 nogil:
    """Total a node's smaller child, and give what is left of the node's totals to the larger.

    A child that gets none is totalled afresh, if it is screened.
    """
    cdef int side = node.children[0].n_rows < node.children[1].n_rows
    cdef OpenNode* larger = node.children[side]
    cdef OpenNode* smaller = node.children[1 - side]
    if node.totals == NULL or not (node.totals.is_whole and suits(node.totals, larger)):
        return 0
    take_away(fit, node, node.totals, &smaller.stats, smaller.start, &smaller.totals, workspace)
    larger.totals, node.totals = node.totals, NULL
    settle(larger.totals, &larger.stats, fit.bucketed + node.lists.feature)
    if suits(larger.totals, smaller):
        settle(smaller.totals, &smaller.stats, fit.bucketed + node.lists.feature)
    else:
        drop_totals(smaller)
    return 0


cdef Totals* copy_of(
    const Fit* fit, const Totals* totals, const NodeStats* stats
) except NULL nogil:
    """Return totals with the same tallies, for other statistics of the same kind."""
    cdef Totals* copy = lay_out(allocate(size_of_totals(fit, stats)), totals, stats)
    memcpy(copy.tallies, totals.tallies, n_planes_of(stats) * fit.n_slots * sizeof(Tally))
    return copy


cdef class RootTotals:
    """The totals of all rows, if unweighted. A fold's are these less its held-out rows'."""

    def __dealloc__(self):
        free(self.totals)

    cdef int keep(self, const Fit* fit, const OpenNode* root, buckets) except -1:
        """Copy those of a root."""
        if self.totals == NULL and root.totals and root.totals.is_whole and not fit.weighted:
            self.totals = copy_of(fit, root.totals, &root.stats)
            self.totals.stats, self.buckets = NULL, buckets
        return 0


cdef int total_by_difference(
    const Fit* fit, OpenNode* root, const Totals* whole, Py_ssize_t n_left_out, Workspace* workspace
) except -1 nogil:
    """Give a root the totals of all rows, less those of the rows that follow its own."""
    cdef NodeStats left_out = root.stats
    cdef Py_ssize_t n_targets = root.n_rows * fit.criterion.n_targets
    cdef Totals* taken = NULL
    if fit.weighted or not suits(whole, root):
        return 0
    left_out.sample.n_rows = n_left_out
    if fit.rows.y != NULL:
        left_out.sample.y += n_targets
    else:
        left_out.sample.labels += n_targets
    root.totals = copy_of(fit, whole, &root.stats)
    try:
        take_away(fit, root, root.totals, &left_out, root.n_rows, &taken, workspace)
    finally:
        free(taken)
    settle(root.totals, &root.stats, fit.bucketed + root.lists.feature)
    return 0


cdef Totals* total_directions(
    const Fit* fit, const OpenNode* node, const NodeStats* directions, Workspace* workspace
) except NULL nogil:
    """Total the directions of a node's rows. The result lasts until the thread's next.

    Without weights, the node's own counts serve for the rows that go the usual way.
    """
    cdef Totals units = units_for(fit, directions, node.stats.centre)
    cdef Totals* totals = lay_out(
        reserve(&workspace.scratch.direction_totals, size_of_totals(fit, directions), 1), &units,
        directions,
    )
    cdef TotalsJob job = TotalsJob(
        fit, totals, fit.rows.ids + node.start, NULL, node.n_rows, 0, node, NULL, node.n_lists, NULL
    )
    cdef Py_ssize_t k, b, first, n_rows
    cdef ByteSet unusual = no_bytes()
    cdef uint32_t* rows
    if not directions.weighted and node.totals != NULL and node.totals.is_whole:
        job.usual, totals.sum_unit = 1 if directions.total[1] > 0 else -1, 1
        add_byte(&unusual, RIGHT if job.usual > 0 else LEFT)
        add_byte(&unusual, STAY)
        job.rows = rows = <uint32_t*>reserve(
            &workspace.scratch.found_rows, node.n_rows + FIND_SLACK, sizeof(uint32_t)
        )
        job.n_rows = find_bytes(fit.rows.sides + node.start, node.n_rows, &unusual, rows, fit.simd)
    total_rows(&job, workspace)
    for k in range(job.n_drawn if job.usual else 0):
        first = nth_drawn(&job, k).first_slot
        for b in range(first, first + nth_drawn(&job, k).n_buckets + 2):
            n_rows = rows_between(node.totals, first, b)
            totals.tallies[b] = sum_of(
                totals.tallies[b], Tally([<int64_t>job.usual * n_rows, n_rows])
            )
    settle(totals, directions, nth_drawn(&job, 0))
    return totals
