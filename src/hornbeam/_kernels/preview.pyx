"""Bound each feature's gain at a small node, in a loop without branches.

Blocks are too coarse there, and a full scan spends its time on wrong guesses of which cuts
improve on the last. After a preview, usually only the winning feature is scanned.
"""

from libc.math cimport INFINITY
from libc.stdint cimport uint32_t

from hornbeam._kernels.structs cimport SQUARES, Segment


cdef inline double largest_gain(
    const Scan* scan, const uint32_t* entries, const double* factors, bint weighted, bint* has_ties
) noexcept nogil:
    """Return the largest screen of a cut between different codes."""
    cdef const double* values = scan.tally.values
    cdef const double* row
    cdef uint32_t following, entry = entries[0], mask = scan.fit.row_mask
    cdef double deviation = 0, mass = 0, largest = 0, mean = scan.mean[0]
    cdef Py_ssize_t i, differs, n_differing = 0, n_cuts = scan.tally.n_rows - scan.min_leaf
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
                deviation * deviation * factors[2 * i + differs] / (mass * (scan.total[0] - mass)),
            )
        else:
            deviation += row[0] - mean
            largest = max(largest, deviation * deviation * factors[2 * i + differs])
    has_ties[0] = n_differing < n_cuts
    return largest


cdef double preview(
    const Scan* scan, const int32_t* drawn, Py_ssize_t n_drawn, double* ceilings
) noexcept nogil:
    """Write a ceiling for each drawn feature of a node with one channel and no weightless row.

    Return a gain that some cut is known to reach, if no rule but the size of leaves limits cuts.
    """
    cdef double[2 * MAX_PREVIEWED_ROWS] factors
    cdef Py_ssize_t i, k, n = scan.tally.n_rows
    cdef const Segment* segment
    cdef double gain, reached = 0, rounding = 1e-13 * scan.tally.impurity
    cdef bint has_ties
    for i in range(n):
        gain = scan.screen[0] / (1 if scan.tally.weighted else max((i + 1) * (n - i - 1), 1))
        factors[2 * i], factors[2 * i + 1] = 0, gain if i + 1 >= scan.min_leaf else 0
    for k in range(n_drawn):
        segment, ceilings[k] = scan.node.segments + drawn[k], INFINITY
        if segment.n_low < n or scan.fit.features[segment.feature].n_levels:
            continue
        if scan.tally.weighted:
            gain = largest_gain(scan, segment.entries, factors, True, &has_ties)
        else:
            gain = largest_gain(scan, segment.entries, factors, False, &has_ties)
        reached = max(reached, gain)
        if not has_ties or scan.fit.features[segment.feature].exact:
            ceilings[k] = gain * (1 + 1e-7) + rounding
    return reached * (1 - 1e-7) - rounding if scan.tally.family == SQUARES else -INFINITY
