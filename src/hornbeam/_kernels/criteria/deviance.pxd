# Half the Tweedie deviance, of a target whose variance goes as its mean to some power: 1 for counts
# (Poisson), which may be events over an exposure, and 2 for gamma. A node's outcome is its mean or
# rate in each output and then, if it has an exposure, its events and that exposure.

from libc.math cimport INFINITY, expm1, fabs, log, pow

from hornbeam._kernels.common.tolerances cimport NOISE_SHARE, TIE_SHARE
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


cdef inline double tweedie(double power, double u, double ratio) noexcept nogil:
    """Return the loss of predicting 1 for a target of `ratio`, which is 1 + u.

    It is the function h with h(0) = h'(0) = 0 and h''(u) = (1 + u)**-power. Predicting m for m
    times that target loses m**(2 - power) times as much.
    """
    cdef double term = u * u / 2, total = term, a = 1 - power, b = 2 - power
    cdef int k
    if fabs(u) < 0.01:  # The series; up to a power of 5, its next term is below 1e-13 of the first.
        for k in range(2, 9):
            term *= (b - k) * u / (k + 1)
            total += term
        return total
    if ratio <= 0:
        return 1 / b if b > 0 else INFINITY
    # Two forms of one function, of which each keeps its digits where the other's divisor nears 0.
    if power < 1.5:
        return (ratio * expm1(a * log(ratio)) / a - u) / b
    return ((expm1(b * log(ratio)) / b if b != 0 else log(ratio)) - u) / a


cdef inline double deviance_loss(
    const CriterionSpec* criterion, double truth, double expected
) noexcept nogil:
    """Return the loss of one prediction."""
    if expected <= 0:
        return INFINITY if truth > 0 else 0
    if criterion.power == 1:
        return divergence(truth - expected, expected)
    return pow(expected, 2 - criterion.power) * tweedie(
        criterion.power, (truth - expected) / expected, truth / expected
    )


cdef inline double least_ratio(const NodeStats* stats, double mean) noexcept nogil:
    """Return a share of the parent's mean that no side's is below, and that is clear of 1."""
    return min(stats.lowest / mean, 0.5)


cdef inline double tweedie_gain(
    const NodeStats* stats, double mean, double deviation, double mass
) noexcept nogil:
    """Return a side's mass times the loss of its parent's mean for its own.

    Only a bound asks about a mean below the least. It gets the value there, for the least mass
    that can have such a deviation.
    """
    if mean <= 0:
        return 0
    cdef double power = stats.criterion.power
    cdef double ratio = least_ratio(stats, mean), u = deviation / (mean * mass)
    if 1 + u > ratio:
        ratio = 1 + u
    else:
        u, mass = ratio - 1, deviation / (mean * (ratio - 1))
    return mass * pow(mean, 2 - power) * tweedie(power, u, ratio)


cdef inline double deviance_gain(
    const Parent* parent, Py_ssize_t c, double deviation, double mass
) noexcept nogil:
    """Return what a side saves by predicting its own mean in place of its parent's."""
    cdef double mean = parent.stats.centre[c] + parent.mean[c]
    if parent.stats.criterion.power == 1:
        return divergence(deviation, mean * mass)
    return tweedie_gain(parent.stats, mean, deviation, mass)


cdef inline double deviance_curvature(const Parent* parent, Py_ssize_t c) noexcept nogil:
    """Return the factor by which squared error bounds the gain.

    h(u) / u**2 is an average of h'' between 0 and u, and so is largest at the least u; for Poisson
    it is 1 there. A side thus gains at most that times deviation**2 / (mass * mean**power).
    """
    cdef double power = parent.stats.criterion.power, mean = parent.stats.centre[c] + parent.mean[c]
    if power == 1 or mean <= 0:
        return parent.total[0] / mean if mean > 0 else 0
    cdef double ratio = least_ratio(parent.stats, mean), u = ratio - 1
    return parent.total[0] / pow(mean, power) * tweedie(power, u, ratio) / (u * u)


cdef inline bint both_sides_have_events(const Parent* parent, const double* near) noexcept nogil:
    """Whether `near` and the rest both have a positive count in every output.

    Half the least count tells one event from none, unless the rounding of the sums is larger.
    """
    cdef const NodeStats* stats = parent.stats
    cdef double events, all_events, noise
    cdef Py_ssize_t c
    for c in range(stats.n_channels):
        events = near[1 + c] + stats.centre[c] * near[0]
        all_events = parent.total[1 + c] + stats.centre[c] * parent.total[0]
        noise = NOISE_SHARE / 10 * (stats.centre[c] * near[0] if stats.wide else all_events)
        if stats.least[c] >= 0 and (
            events <= max(stats.least[c], noise)
            or all_events - events <= max(stats.least[c], NOISE_SHARE / 10 * all_events)
        ):
            return False
    return True


cdef inline double events_of(const NodeStats* stats, const double* side) noexcept nogil:
    """Return the events of some rows of a rate, as `min_events` counts them."""
    return side[2] if stats.criterion.carries_events else side[1] + stats.centre[0] * side[0]


cdef inline double events_needed(const NodeStats* stats) noexcept nogil:
    """Return `min_events` less a slack for rounding, which never admits a whole event too few."""
    cdef double slack = TIE_SHARE * events_of(stats, stats.total)
    return stats.criterion.min_events - min(slack, stats.criterion.one_event / 2)


cdef inline bint both_sides_reach_min_events(
    const Parent* parent, const double* near
) noexcept nogil:
    """Whether `near` and the rest both have `min_events`."""
    cdef const NodeStats* stats = parent.stats
    cdef double events = events_of(stats, near)
    return min(events, events_of(stats, parent.total) - events) >= events_needed(stats)


cdef inline Layout deviance_layout(const CriterionSpec* criterion, bint weighted) noexcept nogil:
    """Return the room that this family needs."""
    cdef Py_ssize_t n = criterion.n_outputs
    cdef Py_ssize_t n_carried = criterion.carries_events + criterion.carries_weight
    return Layout(weighted + n + n_carried, 0, n + 2 * criterion.has_exposure)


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
    cdef double power = stats.criterion.power, scale = 1 if power == 1 else pow(rate, 2 - power)
    offset /= stats.total[0]
    for i in range(stats.sample.n_rows):
        mass = stats.values[i * stride] if stats.weighted else 1
        if by_origin:
            value = mass * (out[i * stride] - offset)
        else:  # Subtracting first keeps the digits of rates that lie close together.
            value = counts[i * width] / exposures[i * width] if timed else counts[i * width]
            value = mass * (value - rate) if varies else 0
        out[i * stride] = value
        total += value
        magnitude += fabs(value)
        stats.squares += value * (value / mass) if mass > 0 else 0
        if power == 1:
            stats.impurity += divergence(value, rate * mass)
            continue
        stats.lowest = min(stats.lowest, counts[i * width])
        if value != 0:
            stats.impurity += scale * mass * tweedie(
                power, value / (rate * mass), counts[i * width] / rate
            )
    stats.centre[output], stats.outcome[output], stats.total[1 + output] = rate, rate, total
    stats.total[1 + stats.n_channels + output] = magnitude
    stats.least[output] = least / 2 if has_zero and varies else -INFINITY
    if timed:
        stats.outcome[1], stats.outcome[2] = events, stats.total[0]
    return varies


cdef inline void carry(NodeStats* stats, Py_ssize_t c, bint of_events) noexcept nogil:
    """Fill a channel that only a limit reads with each row's weight, or its unweighted events."""
    cdef double value, total = 0
    cdef Py_ssize_t i
    for i in range(stats.sample.n_rows):
        value = weight_at(&stats.sample, i)
        if of_events:
            value = stats.sample.y[2 * i + 1] * (value > 0)
        stats.values[i * stats.stride + 1 + c] = value
        total += value
    stats.total[1 + c] = stats.total[1 + stats.n_channels + c] = total


cdef inline double risk_at_rate(const NodeStats* stats, double rate) noexcept nogil:
    """Return the risk of a rate that a prior or a constraint may have moved from the best."""
    cdef double best = stats.centre[0]
    cdef double loss = deviance_loss(stats.criterion, best, rate) if rate != best else 0
    return (stats.impurity + stats.total[0] * loss) * stats.criterion.unit


cdef inline bint summarize_deviance(NodeStats* stats, Interval bounds) noexcept nogil:
    """Fill in a node's statistics. Return whether its targets vary, with events for two sides."""
    cdef const CriterionSpec* criterion = stats.criterion
    cdef double* outcome = stats.outcome
    cdef bint varies = False
    cdef Py_ssize_t i
    open_channels(stats, criterion.carries_events + criterion.carries_weight)
    stats.lowest = INFINITY
    for i in range(stats.n_scored):
        varies |= centre_counts(stats, i)
    if criterion.carries_events:
        carry(stats, 1, True)
    if criterion.carries_weight:
        carry(stats, stats.n_channels - 1, False)
    if criterion.min_events:
        varies &= events_of(stats, stats.total) >= 2 * events_needed(stats)
    if criterion.prior_events > 0:
        outcome[0] = (outcome[1] + criterion.prior_events) / (outcome[2] + criterion.prior_exposure)
    stats.mean_impurity = risk_at_rate(stats, outcome[0]) / stats.weight
    outcome[0] = clip(outcome[0], bounds)
    stats.risk = risk_at_rate(stats, outcome[0])
    return varies
