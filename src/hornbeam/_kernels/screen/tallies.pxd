# A tally is some rows' totals in integers, which add up to the same in any order and on any
# thread. A bucket has one in each *plane*, whose two words hold:
#
#     an output            the sum about its origin | the sum of squares, above the count
#     a mass               its sum | the count
#     unweighted classes   the counts of four classes
#
# Weighted numbers have a mass after their outputs, and each weighted class is a mass. A row's
# square is rounded up by at least a unit, and so serves only in bounds.

from libc.math cimport fabs
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t

from hornbeam._kernels.common.workspace cimport Workspace
from hornbeam._kernels.criteria.statistics cimport CLASSES, NodeStats
from hornbeam._kernels.screen.buckets cimport BucketedFeature
from hornbeam._kernels.state cimport Fit, OpenNode, Tally, Totals


cdef struct TotalsJob:
    # Some rows are added to `totals`, for some of a node's lists.
    const Fit* fit
    Totals* totals
    const uint32_t* ids     # Those of the rows of `totals.stats`.
    const uint32_t* rows    # Which of them, or NULL for all.
    Py_ssize_t n_rows
    double usual            # The direction in which the totals have every row already, or 0.
    const OpenNode* node
    const int32_t* drawn    # Its lists, or NULL for all.
    Py_ssize_t n_drawn
    Tally* others           # The tallies of every part but the first.


cdef int total_rows(TotalsJob* job, Workspace* workspace) except -1 nogil
cdef void combine(
    const TotalsJob* job, Tally* tallies, const Tally* others, bint subtracts
) noexcept nogil


cdef inline const BucketedFeature* nth_drawn(const TotalsJob* job, Py_ssize_t k) noexcept nogil:
    """Return one of the features to total."""
    return job.fit.bucketed + job.node.lists[k if job.drawn == NULL else job.drawn[k]].feature


cdef inline Tally sum_of(Tally a, Tally b) noexcept nogil:
    """Return the tally of two sets of rows."""
    return Tally([a.words[0] + b.words[0], a.words[1] + b.words[1]])


cdef inline Py_ssize_t n_planes_of(const NodeStats* stats) noexcept nogil:
    """Return the tallies that a bucket needs."""
    if stats.family != CLASSES:
        return stats.n_scored + stats.weighted
    return stats.criterion.n_classes if stats.weighted else (stats.criterion.n_classes + 3) // 4


cdef inline uint64_t word_between(
    const Totals* totals, Py_ssize_t plane, Py_ssize_t a, Py_ssize_t b, int word
) noexcept nogil:
    """Return one word of the tally of the rows between two slots."""
    cdef const Tally* tallies = totals.tallies + plane * totals.n_slots
    return tallies[b].words[word] - tallies[a].words[word]


cdef inline uint32_t count_of_class(
    const Totals* totals, Py_ssize_t c, Py_ssize_t a, Py_ssize_t b
) noexcept nogil:
    """Return the rows of one class between two slots."""
    if totals.stats.weighted:
        return word_between(totals, c, a, b, 1)
    return word_between(totals, c >> 2, a, b, c >> 1 & 1) >> 32 * (c & 1)


cdef inline double mass_of_class(
    const Totals* totals, Py_ssize_t c, Py_ssize_t a, Py_ssize_t b
) noexcept nogil:
    """Return their mass."""
    if totals.stats.weighted:
        return <int64_t>word_between(totals, c, a, b, 0) * totals.mass_scale
    return count_of_class(totals, c, a, b)


cdef inline Py_ssize_t rows_between(
    const Totals* totals, Py_ssize_t a, Py_ssize_t b
) noexcept nogil:
    """Return the number of rows between two slots."""
    cdef Py_ssize_t c, n_rows = 0
    if totals.stats.family != CLASSES:
        return <uint32_t>word_between(totals, 0, a, b, 1)
    for c in range(totals.stats.criterion.class_start[1]):
        n_rows += count_of_class(totals, c, a, b)
    return n_rows


cdef inline Py_ssize_t sum_between(
    const Totals* totals, Py_ssize_t a, Py_ssize_t b, double* sums
) noexcept nogil:
    """Write the sums of the rows between two slots, and return their number.

    The size of a sum stands in for its magnitudes, which only its margin for rounding needs.
    """
    cdef const NodeStats* stats = totals.stats
    cdef Py_ssize_t c, n_rows = rows_between(totals, a, b), n = stats.n_scored
    cdef double total, mass = 0 if stats.weighted else n_rows
    if stats.weighted and stats.family != CLASSES:
        mass = <int64_t>word_between(totals, n, a, b, 0) * totals.mass_scale
    elif stats.weighted:
        for c in range(stats.criterion.class_start[1]):
            mass += mass_of_class(totals, c, a, b)
    sums[0] = mass
    for c in range(n):
        if stats.family == CLASSES:
            total = mass_of_class(totals, stats.classes[c + stats.paired], a, b)
        else:
            total = <int64_t>word_between(totals, c, a, b, 0) * totals.sum_unit
        sums[1 + c] = total
        if not stats.n_labels:
            sums[1 + c] += totals.shifts[c] * mass
            sums[1 + n + c] = fabs(sums[1 + c])
    return n_rows


cdef inline double squares_between(
    const Totals* totals, Py_ssize_t c, Py_ssize_t a, Py_ssize_t b, double mass, double mean
) noexcept nogil:
    """Return at least the squared deviations from a `mean` of some rows of this mass."""
    cdef double total = <int64_t>word_between(totals, c, a, b, 0) * totals.sum_unit
    cdef double squares = <int64_t>(word_between(totals, c, a, b, 1) >> 32) * totals.square_unit
    mean -= totals.shifts[c]
    return max(squares - mean * (2 * total - mean * mass), 0)
