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


cdef enum:
    STRIP = 32  # Rows that are summed side by side, so that no addition waits for the one before.


cdef struct Moments:
    # Sums over some rows: of mass times distance, of its size, and of mass times squared distance.
    double total, magnitude, squares


cdef struct OutputRows:
    # One output of a node's rows. Their distances are taken from `origin + offset`.
    const double* y
    double* values  # The rows' masses, with room for this output's value at `slot`.
    Py_ssize_t n_outputs, slot
    bint weighted
    double origin, offset


cdef inline Moments moments_of(OutputRows rows, Py_ssize_t i, bint is_centred) noexcept nogil:
    """Return what one row adds. Once the rows are centred, write its value as well."""
    cdef Py_ssize_t stride = rows.weighted + rows.n_outputs
    cdef double distance = rows.y[i * rows.n_outputs] - rows.origin
    cdef double mass = rows.values[i * stride] if rows.weighted else 1
    if not is_centred:
        return Moments(mass * distance, fabs(distance) if mass > 0 else 0, 0)
    distance -= rows.offset if rows.weighted else 0
    rows.values[i * stride + rows.slot] = mass * distance
    return Moments(mass * distance, fabs(mass * distance), mass * distance * distance)


cdef inline Moments both(Moments a, Moments b) noexcept nogil:
    """Return the sums of two sets of rows."""
    return Moments(a.total + b.total, a.magnitude + b.magnitude, a.squares + b.squares)


cdef inline Moments sum_distances(OutputRows rows, Py_ssize_t n, bint is_centred) noexcept nogil:
    """Return the sums of all rows."""
    cdef double[STRIP] totals, magnitudes, squares
    cdef Moments row, sums = Moments(0, 0, 0)
    cdef Py_ssize_t i, lane, n_strips = n // STRIP if n >= 4 * STRIP else 0
    for lane in range(STRIP if n_strips else 0):
        totals[lane] = magnitudes[lane] = squares[lane] = 0
    for i in range(n_strips):
        for lane in range(STRIP):
            row = moments_of(rows, STRIP * i + lane, is_centred)
            totals[lane] += row.total
            magnitudes[lane] += row.magnitude
            squares[lane] += row.squares
    for lane in range(STRIP if n_strips else 0):
        sums = both(sums, Moments(totals[lane], magnitudes[lane], squares[lane]))
    for i in range(STRIP * n_strips, n):
        sums = both(sums, moments_of(rows, i, is_centred))
    return sums


cdef inline bint centre_output(
    NodeStats* stats, Py_ssize_t output, Py_ssize_t n_outputs, bint weighted
) noexcept nogil:
    """Centre one output on its mean. Return whether it varies."""
    cdef const double* y = stats.sample.y + output
    # Sums are taken about one of the values, so that the origin of y costs no digits.
    cdef double origin = y[reference_row(stats) * n_outputs]
    cdef OutputRows rows = OutputRows(
        y, stats.values, n_outputs, weighted + output, weighted, origin, 0
    )
    cdef Moments sums = sum_distances(rows, stats.sample.n_rows, False)
    cdef bint varies = sums.magnitude > 0
    rows.offset = sums.total / stats.total[0]
    stats.centre[output] = rows.origin + rows.offset
    # Rounding the centre would give a heavy row a deviation that it does not have.
    rows.origin = rows.origin if weighted else stats.centre[output]
    sums = sum_distances(rows, stats.sample.n_rows, True)
    cdef double total = sums.total
    stats.total[1 + output], stats.total[1 + n_outputs + output] = total, sums.magnitude
    stats.impurity += max(sums.squares - total * total / stats.total[0], 0)
    stats.squares += sums.squares
    stats.outcome[output] = stats.centre[output] + (0 if weighted else total / stats.total[0])
    return varies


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
