# Bound the gain of every cut between two sets of sums.

from libc.math cimport INFINITY, fabs

from hornbeam._kernels.common.tolerances cimport BOUND_MARGIN, NOISE_SHARE, SUM_SHARE
from hornbeam._kernels.criteria.criterion cimport largest_gain
from hornbeam._kernels.criteria.errors cimport errors_saved
from hornbeam._kernels.criteria.statistics cimport Interval, add
from hornbeam._kernels.search.candidates cimport Scan, rounding_of_means
from hornbeam._kernels.search.walk cimport Sweep


cdef inline Interval monotonic_deviations(
    const Scan* scan, bint near_is_left, double near_mass, double span
) noexcept nogil:
    """Return the deviations that a constraint allows, while the near side gains some `span`.

    But for the slack, which is wider than that of `is_monotonic`, they have one sign and take
    neither side's mean out of the node's bounds.
    """
    cdef Interval bounds = scan.node.position.bounds
    cdef double mean = scan.stats.centre[0] + scan.parent.mean[0]
    cdef double slack = 10 * (NOISE_SHARE * fabs(mean) + rounding_of_means(scan.stats))
    cdef double fall = (mean - bounds.lower) * BOUND_MARGIN + slack
    cdef double rise = (bounds.upper - mean) * BOUND_MARGIN + slack
    cdef double near = near_mass + span, far = scan.parent.total[0] - near_mass
    if (scan.monotonic > 0) == near_is_left:
        return Interval(-max(min(fall * near, rise * far), 0), slack * min(near, far))
    return Interval(-slack * min(near, far), max(min(rise * near, fall * far), 0))


cdef inline Interval deviation_range(
    const Scan* scan, const Sweep* sweep, Py_ssize_t c, const double* first, const double* last,
    double near_mass,
) noexcept nogil:
    """Bound one channel's deviation at every cut between two rows of the table.

    On the way it rises by some P in all and falls by some N, so it stays within (P + N) / 2 of the
    mean of its two ends. For values, P + N is at most their magnitudes plus |mean| times the mass.
    For a label, its own rows add 1 - mean per unit of mass, and all others take away the mean.
    """
    cdef Py_ssize_t magnitude = 1 + scan.stats.n_channels + c
    cdef double mean = scan.parent.mean[c], span = last[0] - first[0]
    cdef double radius, step = last[1 + c] - first[1 + c]
    cdef double centre = first[1 + c] + (scan.missing[1 + c] if sweep.n_joined else 0) + step / 2
    if scan.stats.n_labels:
        radius = (step * (1 - mean) + (span - step) * mean) / 2 + SUM_SHARE * last[1 + c]
    else:
        radius = (last[magnitude] - first[magnitude] + fabs(mean) * span) / 2
        radius += SUM_SHARE * last[magnitude]
    centre -= mean * (near_mass + span / 2)
    if not scan.monotonic:
        return Interval(centre - radius, centre + radius)
    cdef Interval allowed = monotonic_deviations(scan, sweep.ascending, near_mass, span)
    return Interval(max(centre - radius, allowed.lower), min(centre + radius, allowed.upper))


cdef inline double errors_upper_bound(
    const Scan* scan, const Sweep* sweep, const double* first, const double* last
) noexcept nogil:
    """Bound the errors saved by every cut between two rows of the table. It uses `scan.near`."""
    cdef Py_ssize_t width = scan.stats.width
    if sweep.n_joined:
        add(scan.near, first, scan.missing, width)
        add(scan.near + width, last, scan.missing, width)
        first, last = scan.near, scan.near + width
    return BOUND_MARGIN * errors_saved(&scan.parent, first, last)


cdef inline double gain_upper_bound(
    const Scan* scan, const Sweep* sweep, const double* first, const double* last, bint tight
) noexcept nogil:
    """Bound the gain of every cut between two rows of the table.

    A gain grows with the deviation and falls with each side's mass. The near side is lightest at
    the first row and the far side at the last. Unless `tight`, the curvature serves for the gain.
    """
    cdef double joined = scan.missing[0] if sweep.n_joined else 0, all_mass = scan.parent.total[0]
    cdef double near = first[0] + joined, far = all_mass - last[0] - joined, gain = 0
    cdef Interval deviation
    cdef Py_ssize_t c
    if near > sweep.max_mass:
        return -INFINITY
    if near <= 0 or far <= 0:
        return INFINITY
    for c in range(scan.stats.n_scored):
        deviation = deviation_range(scan, sweep, c, first, last, near)
        if deviation.lower > deviation.upper:
            return -INFINITY
        if tight:
            gain += largest_gain(&scan.parent, c, deviation.lower, deviation.upper, near, far)
        else:
            gain += scan.parent.curvature[c] * max(
                deviation.lower * deviation.lower, deviation.upper * deviation.upper
            )
    # At a real cut, 1 / (mass * other mass) is (1 / mass + 1 / other mass) / all mass.
    return BOUND_MARGIN * (gain if tight else gain * (near + far) / (near * far * all_mass))
