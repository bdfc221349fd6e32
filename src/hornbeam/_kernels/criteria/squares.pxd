# Squared error. A node's outcome is its mean in each output.

from libc.math cimport fabs

from hornbeam._kernels.criteria.statistics cimport (
    CriterionSpec, Interval, Layout, NodeStats, clip, open_channels, reference_row
)


cdef inline double squares_loss(double truth, double prediction) noexcept nogil:
    """Return the loss of one prediction."""
    return (truth - prediction) * (truth - prediction)


cdef inline double squares_gain(double deviation, double mass) noexcept nogil:
    """Return what a side saves by predicting its own mean, which is deviation / mass away.

    The two sides' deviations are opposite, so together they gain deviation**2 times
    1 / mass + 1 / other mass. The curvature is thus the parent's mass, and the bound is exact.
    """
    return deviation * deviation / mass


cdef inline Layout squares_layout(const CriterionSpec* criterion, bint weighted) noexcept nogil:
    """Return the room that this family needs."""
    return Layout(weighted + criterion.n_outputs, 0, criterion.n_outputs)


cdef inline bint centre_output(
    NodeStats* stats, Py_ssize_t output, Py_ssize_t n_outputs, bint weighted
) noexcept nogil:
    """Centre one output on its mean. Return whether it varies."""
    cdef const double* y = stats.sample.y + output
    cdef double* rows = stats.values
    cdef Py_ssize_t i, stride = weighted + n_outputs, slot = weighted + output
    # Sums are taken about one of the values, so that the origin of y costs no digits.
    cdef double value, origin = y[reference_row(stats) * n_outputs]
    cdef double mass = 1, total = 0, magnitude = 0, squares = 0
    cdef double lowest = origin, highest = origin
    for i in range(stats.sample.n_rows):
        value = y[i * n_outputs]
        if weighted:
            mass = rows[i * stride]
        total += mass * (value - origin)
        if mass > 0:
            lowest, highest = min(lowest, value), max(highest, value)
    cdef double offset = total / stats.total[0], centre = origin + offset
    total = 0
    for i in range(stats.sample.n_rows):
        # Rounding the centre would give a heavy row a deviation that it does not have.
        value = y[i * n_outputs] - origin - offset if weighted else y[i * n_outputs] - centre
        if weighted:
            mass = rows[i * stride]
        rows[i * stride + slot] = mass * value
        total += mass * value
        magnitude += fabs(mass * value)
        squares += mass * value * value
    stats.centre[output], stats.total[1 + output] = centre, total
    stats.total[1 + n_outputs + output] = magnitude
    stats.impurity += max(squares - total * total / stats.total[0], 0)
    stats.outcome[output] = centre if weighted else centre + total / stats.total[0]
    stats.largest = max(highest - centre, centre - lowest)
    return lowest != highest


cdef inline bint summarize_squares(NodeStats* stats, Interval bounds) noexcept nogil:
    """Fill in a node's statistics. Return whether its targets vary."""
    cdef bint varies = False
    cdef Py_ssize_t output
    open_channels(stats, 0)
    if stats.stride == 1:  # The constant arguments give the common case a loop of its own.
        varies = centre_output(stats, 0, 1, False)
    else:
        for output in range(stats.n_scored):
            varies |= centre_output(stats, output, stats.n_scored, stats.weighted)
    cdef double shift = stats.outcome[0] - clip(stats.outcome[0], bounds)
    stats.outcome[0] = clip(stats.outcome[0], bounds)
    stats.mean_impurity = stats.impurity * stats.criterion.unit / stats.weight
    stats.risk = (stats.impurity + stats.total[0] * shift * shift) * stats.criterion.unit
    return varies
