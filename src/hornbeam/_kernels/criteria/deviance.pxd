# Half the Poisson deviance, of counts or of events over an exposure. A node's outcome is its rate
# in each output and then, if it has an exposure, its events and that exposure.

from libc.math cimport INFINITY, fabs, log

from hornbeam._kernels.criteria.statistics cimport (
    CriterionSpec, Interval, Layout, NodeStats, Parent, clip, open_channels, reference_row,
    weight_at,
)


cdef inline double divergence(double deviation, double expected) noexcept nogil:
    """Return x log(x / e) - (x - e) for x = e + deviation, without cancellation near x = e.

    Only a bound asks about x < 0. It gets the value at x = 0 for the least e that is possible.
    """
    if expected + deviation <= 0:
        return max(expected, -deviation)
    if expected <= 0:
        return 0
    cdef double u = deviation / expected
    if fabs(u) < 0.01:  # The series; its next term is below 1e-13 of the first.
        return deviation * u * (
            1 / 2. - u * (1 / 6. - u * (1 / 12. - u * (1 / 20. - u * (1 / 30. - u * (1 / 42.)))))
        )
    return (expected + deviation) * log((expected + deviation) / expected) - deviation


cdef inline double deviance_loss(
    const CriterionSpec* criterion, double truth, double expected
) noexcept nogil:
    """Return the loss of one prediction."""
    return INFINITY if expected <= 0 < truth else divergence(truth - expected, expected)


cdef inline double deviance_gain(
    const Parent* parent, Py_ssize_t c, double deviation, double mass
) noexcept nogil:
    """Return what a side saves by predicting its own rate in place of its parent's."""
    return divergence(deviation, (parent.stats.centre[c] + parent.mean[c]) * mass)


cdef inline double deviance_curvature(const Parent* parent, Py_ssize_t c) noexcept nogil:
    """Return the factor by which squared error bounds the gain.

    As log(x / e) <= x / e - 1, a divergence is at most deviation**2 / e, and e is rate times mass.
    """
    cdef double rate = parent.stats.centre[c] + parent.mean[c]
    return parent.total[0] / rate if rate > 0 else 0


cdef inline bint both_sides_have_events(const Parent* parent, const double* near) noexcept nogil:
    """Whether `near` and the rest both have a positive count in every output."""
    cdef const NodeStats* stats = parent.stats
    cdef double events, all_events
    cdef Py_ssize_t c
    for c in range(stats.n_channels):
        events = near[1 + c] + stats.centre[c] * near[0]
        all_events = parent.total[1 + c] + stats.centre[c] * parent.total[0]
        if min(events, all_events - events) <= stats.least[c]:
            return False
    return True


cdef inline Layout deviance_layout(const CriterionSpec* criterion, bint weighted) noexcept nogil:
    """Return the room that this family needs."""
    cdef Py_ssize_t n = criterion.n_outputs
    return Layout(weighted + n + criterion.carries_weight, 0, n + 2 * criterion.has_exposure)


cdef inline bint centre_counts(NodeStats* stats, Py_ssize_t output) noexcept nogil:
    """Centre one column of counts on the node's rate. Return whether the rows' rates vary."""
    cdef bint timed = stats.criterion.has_exposure, varies = False, has_zero = False
    cdef Py_ssize_t i, stride = stats.stride, width = stats.criterion.n_targets
    cdef const double* exposures = stats.sample.y
    cdef const double* counts = stats.sample.y + (1 if timed else output)
    cdef double* out = stats.values + stats.weighted + output
    cdef double value, mass, events = 0, offset = 0, total = 0, magnitude = 0, least = INFINITY
    i = reference_row(stats)
    cdef double origin = counts[i * width] / exposures[i * width] if timed else counts[i * width]
    for i in range(stats.sample.n_rows):
        value, mass = counts[i * width], stats.values[i * stride] if stats.weighted else 1
        out[i * stride] = (value / exposures[i * width] if timed else value) - origin
        offset += mass * out[i * stride]
        if weight_at(&stats.sample, i) > 0:
            varies |= out[i * stride] != 0
            has_zero |= value == 0
        value *= weight_at(&stats.sample, i)
        events += value
        least = min(least, value if value > 0 else INFINITY)
    cdef double rate = events / stats.total[0] if varies else origin
    # Rounding the rate would give a heavy row a deviation that it does not have. Going by the
    # heaviest row's rate avoids that, and loses no digits unless the node's is much smaller.
    cdef bint by_origin = stats.wide and 0.5 * origin < rate
    offset /= stats.total[0]
    for i in range(stats.sample.n_rows):
        mass = stats.values[i * stride] if stats.weighted else 1
        if by_origin:
            value = mass * (out[i * stride] - offset)
        else:
            value = weight_at(&stats.sample, i) * counts[i * width] - rate * mass if varies else 0
        out[i * stride] = value
        total += value
        magnitude += fabs(value)
        stats.largest = max(stats.largest, fabs(value))
        stats.impurity += divergence(value, rate * mass)
    stats.centre[output], stats.outcome[output], stats.total[1 + output] = rate, rate, total
    stats.total[1 + stats.n_channels + output] = magnitude
    # Half the least count tells one event from none, unless the rounding of all is larger.
    stats.least[output] = max(least / 2, 1e-14 * events) if has_zero and varies else -INFINITY
    if timed:
        stats.outcome[1], stats.outcome[2] = events, stats.total[0]
    return varies


cdef inline double risk_at_rate(const NodeStats* stats, double rate) noexcept nogil:
    """Return the risk of a rate that a prior or a constraint may have moved from the best."""
    cdef double mass = stats.total[0], excess = (stats.centre[0] - rate) * mass
    return (stats.impurity + divergence(excess, rate * mass)) * stats.criterion.unit


cdef inline bint summarize_deviance(NodeStats* stats, Interval bounds) noexcept nogil:
    """Fill in a node's statistics. Return whether its targets vary."""
    cdef const CriterionSpec* criterion = stats.criterion
    cdef double* outcome = stats.outcome
    cdef bint varies = False
    cdef Py_ssize_t i
    open_channels(stats, criterion.carries_weight)
    for i in range(stats.n_scored):
        varies |= centre_counts(stats, i)
    if criterion.carries_weight:
        stats.total[2] = stats.total[4] = stats.weight
        for i in range(stats.sample.n_rows):
            stats.values[3 * i + 2] = weight_at(&stats.sample, i)
    if criterion.prior_events > 0:
        outcome[0] = (outcome[1] + criterion.prior_events) / (outcome[2] + criterion.prior_exposure)
    stats.mean_impurity = risk_at_rate(stats, outcome[0]) / stats.weight
    outcome[0] = clip(outcome[0], bounds)
    stats.risk = risk_at_rate(stats, outcome[0])
    return varies
