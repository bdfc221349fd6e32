"""Bound each feature's gain at a small node, so that usually only the winner needs a real scan.

Blocks are too coarse there, and a scan spends its time on wrong guesses of which cuts improve on
the last. The preview is a loop without branches.
"""

from libc.math cimport INFINITY
from libc.stdint cimport uint32_t

from hornbeam._kernels.common.tolerances cimport BOUND_MARGIN, NOISE_SHARE
from hornbeam._kernels.criteria.criterion cimport is_quadratic
from hornbeam._kernels.criteria.statistics cimport MEDIANS
from hornbeam._kernels.presort.lists cimport SortedList

cpdef enum:
    MAX_ROWS = 256


cdef inline double largest_bound(
    const Scan* scan, const uint32_t* entries, const double* factors, bint weighted, bint* has_ties
) noexcept nogil:
    """Return the largest bound of a cut between different codes.

    `factors` has, for each cut, 0 and then what turns its squared deviation into that bound.
    """
    cdef const double* values = scan.stats.values
    cdef const double* row
    cdef uint32_t following, entry = entries[0], mask = scan.fit.row_mask
    cdef double deviation = 0, mass = 0, largest = 0, mean = scan.parent.mean[0]
    cdef double all_mass = scan.parent.total[0]
    cdef Py_ssize_t i, differs, n_differing = 0, n_cuts = scan.stats.n_counted - scan.min_leaf
    for i in range(n_cuts):
        row, following = values + (entry & mask) * (1 + weighted), entries[i + 1]
        differs = (entry ^ following) > mask
        n_differing += differs
        entry = following
        if weighted:
            mass += row[0]
            deviation += row[1] - mean * row[0]
            largest = max(
                largest,
                deviation * deviation * factors[2 * i + differs] / (mass * (all_mass - mass)),
            )
        else:
            deviation += row[0] - mean
            largest = max(largest, deviation * deviation * factors[2 * i + differs])
    has_ties[0] = n_differing < n_cuts
    return largest


cdef double preview(
    const Scan* scan, const int32_t* drawn, Py_ssize_t n_drawn, double* upper_bounds
) noexcept nogil:
    """Write an upper bound for each drawn feature of a node that has no weightless row.

    Return a gain that some cut is known to reach, if no rule but the size of leaves limits cuts.
    """
    cdef double[2 * MAX_ROWS] factors
    cdef Py_ssize_t i, k, n = scan.stats.n_counted
    cdef const SortedList* own
    cdef double gain, reached = 0, rounding = NOISE_SHARE * scan.stats.impurity
    cdef bint has_ties
    for i in range(n):
        gain = scan.parent.curvature[0]
        gain /= 1 if scan.stats.weighted else max((i + 1) * (n - i - 1), 1)
        factors[2 * i], factors[2 * i + 1] = 0, gain if i + 1 >= scan.min_leaf else 0
    for k in range(n_drawn):
        own, upper_bounds[k] = scan.node.lists + drawn[k], INFINITY
        if own.n_low < n or scan.node.features[own.feature].n_levels:
            continue
        if scan.stats.weighted:
            gain = largest_bound(scan, own.entries, factors, True, &has_ties)
        else:
            gain = largest_bound(scan, own.entries, factors, False, &has_ties)
        reached = max(reached, gain)
        if not has_ties or scan.node.features[own.feature].exact:  # Or codes may hide a cut.
            upper_bounds[k] = gain * BOUND_MARGIN + rounding
    return reached / BOUND_MARGIN - rounding if is_quadratic(scan.stats) else -INFINITY


cdef bint has_preview(const NodeStats* stats) noexcept nogil:
    """Whether a preview suits these statistics."""
    if stats.n_labels or stats.n_channels > 1 or stats.wide or stats.family == MEDIANS:
        return False
    return 2 < stats.n_counted <= MAX_ROWS
