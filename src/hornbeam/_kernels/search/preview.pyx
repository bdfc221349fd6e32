"""Bound each feature's gain at a small node, so that usually only the winner needs a real scan.

Blocks are too coarse there, and a scan spends its time on wrong guesses of which cuts improve on
the last. The preview is a loop without branches.
"""

from libc.math cimport INFINITY
from libc.stdint cimport uint32_t

from hornbeam._kernels.common.tolerances cimport BOUND_MARGIN, NOISE_SHARE
from hornbeam._kernels.criteria.criterion cimport is_quadratic
from hornbeam._kernels.criteria.statistics cimport MEDIANS
from hornbeam._kernels.presort.lists cimport SortedFeature, SortedList

cpdef enum:
    MAX_ROWS = 256


cdef struct Pair:
    # Two lists that are walked together, so that neither waits for its own additions.
    const uint32_t* entries[2]
    double largest[2]
    bint has_ties[2]


cdef inline void bound_pair(
    const Scan* scan, Pair* pair, const double* factors, bint weighted, bint may_tie
) noexcept nogil:
    """Find the largest bound of a cut between different codes.

    `factors` has, for each cut, 0 and then what turns its squared deviation into that bound.
    """
    cdef const double* values = scan.stats.values
    cdef const uint32_t* entries[2]
    cdef const double* row
    cdef uint32_t mask = scan.fit.row_mask
    cdef double[2] deviation = [0, 0], mass = [0, 0], largest = [0, 0]
    cdef double bound, mean = scan.parent.mean[0], all_mass = scan.parent.total[0]
    cdef Py_ssize_t[2] n_differing = [0, 0]
    cdef Py_ssize_t i, k, differs, n_cuts = scan.stats.n_counted - scan.min_leaf
    entries[0], entries[1] = pair.entries[0], pair.entries[1]
    for i in range(n_cuts):
        for k in range(2):
            row = values + (entries[k][i] & mask) * (1 + weighted)
            differs = (entries[k][i] ^ entries[k][i + 1]) > mask if may_tie else 1
            n_differing[k] += differs
            mass[k] += row[0]
            deviation[k] += row[1] - mean * row[0] if weighted else row[0] - mean
            bound = deviation[k] * deviation[k] * factors[2 * i + differs]
            if weighted:
                bound /= mass[k] * (all_mass - mass[k])
            largest[k] = max(largest[k], bound)
    for k in range(2):
        pair.largest[k], pair.has_ties[k] = largest[k], n_differing[k] < n_cuts


cdef inline double bound_features(
    const Scan* scan, const int32_t* drawn, Py_ssize_t first, Py_ssize_t second,
    const double* factors, double* upper_bounds,
) noexcept nogil:
    """Bound two drawn features, which may be one. Return the larger bound, without its margins."""
    cdef const SortedList* own
    cdef const SortedFeature* features[2]
    cdef Pair pair
    cdef int k
    for k in range(2):
        own = scan.node.lists + drawn[second if k else first]
        pair.entries[k], features[k] = own.entries, scan.node.features + own.feature
    if scan.stats.weighted:
        bound_pair(scan, &pair, factors, True, True)
    elif features[0].is_distinct and features[1].is_distinct:
        bound_pair(scan, &pair, factors, False, False)
    else:
        bound_pair(scan, &pair, factors, False, True)
    for k in range(2):
        if features[k].exact or not pair.has_ties[k]:  # Otherwise the codes may hide a cut.
            upper_bounds[second if k else first] = (
                pair.largest[k] * BOUND_MARGIN + NOISE_SHARE * scan.stats.impurity
            )
    return max(pair.largest[0], pair.largest[1])


cdef double preview(
    const Scan* scan, const int32_t* drawn, Py_ssize_t n_drawn, double* upper_bounds
) noexcept nogil:
    """Write an upper bound for each drawn feature of a node that has no weightless row.

    Return a gain that some cut is known to reach, if no rule but the size of leaves limits cuts.
    """
    cdef double[2 * MAX_ROWS] factors
    cdef Py_ssize_t i, k, waiting = -1, n = scan.stats.n_counted
    cdef const SortedList* own
    cdef double gain, reached = 0, rounding = NOISE_SHARE * scan.stats.impurity
    for i in range(n):
        gain = scan.parent.curvature[0]
        gain /= 1 if scan.stats.weighted else max((i + 1) * (n - i - 1), 1)
        factors[2 * i], factors[2 * i + 1] = 0, gain if i + 1 >= scan.min_leaf else 0
    for k in range(n_drawn):
        own, upper_bounds[k] = scan.node.lists + drawn[k], INFINITY
        if own.n_low < n or scan.node.features[own.feature].n_levels:
            continue
        if waiting >= 0:
            reached = max(reached, bound_features(scan, drawn, waiting, k, factors, upper_bounds))
        waiting = k if waiting < 0 else -1
    if waiting >= 0:
        reached = max(reached, bound_features(scan, drawn, waiting, waiting, factors, upper_bounds))
    return reached / BOUND_MARGIN - rounding if is_quadratic(scan.stats) else -INFINITY


cdef bint has_preview(const NodeStats* stats) noexcept nogil:
    """Whether a preview suits these statistics."""
    if stats.n_labels or stats.n_channels > 1 or stats.wide or stats.family == MEDIANS:
        return False
    return 2 < stats.n_counted <= MAX_ROWS
