# The criteria. Each gives a row a mass and a value per channel, and scores a side by how far its
# sums lie from what its mass would lead one to expect. Every search offers its candidates here.

from libc.float cimport DBL_MAX
from libc.math cimport fabs, log
from libc.stdint cimport int32_t, int64_t, uint32_t

from hornbeam._kernels.lists cimport Column, add_block
from hornbeam._kernels.structs cimport (
    AGREEMENT,
    DEVIANCE,
    POISSON,
    SQUARES,
    Cut,
    Fit,
    Node,
    Tally,
    Worker,
    spend,
)


cdef enum:
    BLOCK = 32  # The entries that `add_block` sums.


cdef extern from *:
    # Covers the rounding of a bound or a screen, so that neither ever hides a real candidate.
    const double MARGIN "(1 + 1e-7)"


cdef struct Scan:
    # The search of one feature at one node.
    const Fit* fit
    const Node* node
    const Tally* tally
    Worker* worker
    Column column
    int32_t feature
    int monotonic
    Py_ssize_t min_leaf
    double min_weight
    # The rows that a candidate divides: all of them, or those that have the feature.
    Py_ssize_t n_rows, n_present
    double* total
    double* mean     # Per channel, the sum per unit of mass.
    double* screen   # Per channel: gain <= sum(screen * deviation**2) / (mass * other mass).
    double* missing  # The sums of the rows that miss the feature.
    double* near     # Scratch for the sums of one side.
    Py_ssize_t shrunk  # If not 0, sums are scored by a shrunk copy so many places after them.
    double discount  # A factor on the gains of absolute error, which has no sums to shrink.
    double blocked   # The largest gain of a candidate that a limit ruled out.
    double floor     # A candidate that gains less can neither win nor tie.
    double noise
    bint settling    # The floor is final, and the first candidate above it is wanted.
    Cut* cut


cdef inline double noise_of(double impurity) noexcept nogil:
    """Return the difference below which gains are tied, however small they are."""
    return 1e-13 * impurity


cdef inline double tie_limit(double gain, double noise) noexcept nogil:
    """Return the least gain that is tied with this one."""
    return gain - max(1e-10 * min(fabs(gain), DBL_MAX), noise)


cdef struct Total:
    # A sum, and what rounding has lost of it (Neumaier). Plain sums of equal terms drift.
    double value, lost


cdef inline double accumulate(Total* total, double term) noexcept nogil:
    """Add a term, and return the sum so far."""
    cdef double value = total.value + term, absorbed = value - total.value
    total.lost += (total.value - (value - absorbed)) + (term - absorbed)
    total.value = value
    return value + total.lost


cdef inline void clear(double* sums, Py_ssize_t width) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(width):
        sums[i] = 0


cdef inline void add(double* out, const double* a, const double* b, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        out[i] = a[i] + b[i]


cdef inline void add_weighted(
    const double* values, const uint32_t* entries, Py_ssize_t n, uint32_t mask, double* sums
) noexcept nogil:
    cdef double mass = 0, total = 0, magnitude = 0
    cdef const double* row
    cdef Py_ssize_t i
    for i in range(n):
        row = values + 2 * <Py_ssize_t>(entries[i] & mask)
        mass += row[0]
        total += row[1]
        magnitude += fabs(row[1])
    sums[0] += mass
    sums[1] += total
    sums[2] += magnitude


cdef inline void add_column(
    const double* values, Py_ssize_t stride, const uint32_t* entries, Py_ssize_t n, uint32_t mask,
    double* total, double* magnitude,
) noexcept nogil:
    cdef double value, signed_sum = 0, size = 0
    cdef Py_ssize_t i
    for i in range(n):
        value = values[(entries[i] & mask) * stride]
        signed_sum += value
        size += fabs(value)
    total[0] += signed_sum
    magnitude[0] += size


cdef inline void add_labels(
    const Tally* tally, const uint32_t* entries, Py_ssize_t n, uint32_t mask, double* sums
) noexcept nogil:
    cdef Py_ssize_t i, c, row, n_labels = tally.n_labels
    cdef const int32_t* channels = tally.channels
    cdef double mass, masses = 0
    if n_labels == 1 and not tally.weighted:
        for i in range(n):
            sums[1 + channels[entries[i] & mask]] += 1
        sums[0] += n
        return
    for i in range(n):
        row = entries[i] & mask
        mass = tally.values[row] if tally.weighted else 1
        masses += mass
        for c in range(n_labels):
            sums[1 + channels[row * n_labels + c]] += mass
    sums[0] += masses


cdef inline void add_rows(
    const Tally* tally, const uint32_t* entries, Py_ssize_t n, uint32_t mask, double* sums
) noexcept nogil:
    cdef Py_ssize_t c, done = 0
    cdef double unused = 0
    if tally.n_labels:
        add_labels(tally, entries, n, mask, sums)
        return
    if tally.weighted and tally.stride == 2:
        add_weighted(tally.values, entries, n, mask, sums)
        return
    if tally.weighted:
        add_column(tally.values, tally.stride, entries, n, mask, sums, &unused)
    else:
        sums[0] += n
    while tally.stride == 1 and done + BLOCK <= n:
        add_block(tally.values, entries + done, mask, sums + 1)
        done += BLOCK
    for c in range(tally.n_channels):
        add_column(
            tally.values + tally.weighted + c, tally.stride, entries + done, n - done, mask,
            sums + 1 + c, sums + 1 + tally.n_channels + c,
        )


cdef inline void set_total(Scan* scan, double* total) noexcept nogil:
    cdef const Tally* tally = scan.tally
    cdef double rate, other
    cdef Py_ssize_t c
    scan.total = total
    for c in range(tally.n_channels):
        scan.mean[c] = total[1 + c] / total[0] if total[0] > 0 else 0
        scan.screen[c] = total[0] * (1 + tally.paired) * (c < tally.n_scored)
        if tally.family == DEVIANCE and c < tally.n_scored:
            # A deviance never exceeds its chi-squared statistic.
            rate, other = tally.centre[c] + scan.mean[c], tally.centre[1] - scan.mean[c]
            scan.screen[c] = total[0] / rate if rate > 0 else 0
            if tally.paired and other > 0:
                scan.screen[c] += total[0] / other


cdef inline double divergence(double deviation, double expected) noexcept nogil:
    """Return x log(x / e) - (x - e) for x = e + deviation, without cancellation near x = e."""
    if expected + deviation <= 0:
        return max(expected, -deviation)
    if expected <= 0:
        return 0
    cdef double u = deviation / expected
    if fabs(u) < 0.01:
        return deviation * u * (
            1 / 2. - u * (1 / 6. - u * (1 / 12. - u * (1 / 20. - u * (1 / 30. - u * (1 / 42.)))))
        )
    return (expected + deviation) * log((expected + deviation) / expected) - deviation


cdef inline double channel_gain(
    const Scan* scan, Py_ssize_t c, double deviation, double mass
) noexcept nogil:
    """Return what one channel of one side gains. It is convex, and falls as the mass grows."""
    cdef const Tally* tally = scan.tally
    if tally.family == SQUARES:
        return (1 + tally.paired) * deviation * deviation / mass
    cdef double gain = divergence(deviation, (tally.centre[c] + scan.mean[c]) * mass)
    if tally.paired:
        gain += divergence(-deviation, (tally.centre[1] - scan.mean[0]) * mass)
    return gain


cdef inline double side_gain(const Scan* scan, const double* side) noexcept nogil:
    cdef double gain = 0
    cdef Py_ssize_t c
    if side[0] > 0:
        for c in range(scan.tally.n_scored):
            gain += channel_gain(scan, c, side[1 + c] - scan.mean[c] * side[0], side[0])
    return gain


cdef inline double cut_gain(const Scan* scan, const double* near) noexcept nogil:
    """Return the gain of dividing the scan's rows into `near` and the rest."""
    cdef double deviation, gain = 0, far_mass = scan.total[0] - near[0]
    cdef Py_ssize_t c
    if scan.tally.family == AGREEMENT:
        return scan.total[0] / 2 + fabs(near[1] - scan.total[1] / 2)
    for c in range(scan.tally.n_scored):
        deviation = near[1 + c] - scan.mean[c] * near[0]
        gain += channel_gain(scan, c, deviation, near[0])
        gain += channel_gain(scan, c, -deviation, far_mass)
    return gain


cdef inline double weight_of(const Scan* scan, const double* side) noexcept nogil:
    """Return a side's weight, which priors and exposures set apart from its mass."""
    cdef const Tally* tally = scan.tally
    cdef const double* factor = scan.fit.class_factor
    cdef double second, weight = 0
    cdef Py_ssize_t c
    if tally.n_scored < tally.n_channels:
        return side[tally.n_channels]
    if factor == NULL or tally.family == AGREEMENT:
        return side[0]
    if tally.paired:
        second = side[1] + tally.centre[0] * side[0]
        return second / factor[tally.classes[1]] + (side[0] - second) / factor[tally.classes[0]]
    for c in range(tally.n_channels):
        weight += side[1 + c] / factor[tally.classes[c]]
    return weight


cdef inline bint both_sides_have_events(const Scan* scan, const double* near) noexcept nogil:
    cdef const Tally* tally = scan.tally
    cdef double events
    cdef Py_ssize_t c
    for c in range(tally.n_channels):
        events = near[1 + c] + tally.centre[c] * near[0]
        if min(events, scan.total[1 + c] + tally.centre[c] * scan.total[0] - events) <= (
            tally.least[c]
        ):
            return False
    return True


cdef inline bint leans_high(const Scan* scan, const double* near, int sign) noexcept nogil:
    """Whether `near` (or with a negative sign, the rest) has the larger mean or class index."""
    cdef const Tally* tally = scan.tally
    cdef double key = 0
    cdef Py_ssize_t c
    if tally.family == AGREEMENT:
        return sign * (near[1] - scan.total[1] / 2) < 0
    if not tally.n_labels:
        key = near[1] - scan.mean[0] * near[0]
        return sign * key >= -1e-12 * tally.total[1 + tally.n_channels]
    for c in range(tally.n_channels):
        key += tally.classes[c] * (near[1 + c] - scan.mean[c] * near[0])
    return sign * key >= -1e-12 * near[0]


cdef inline bint is_monotonic(const Scan* scan, double left, double right) noexcept nogil:
    # Predictions are clipped later, so the slack for rounding cannot break the constraint.
    cdef double slack = 1e-13 * (fabs(left) + fabs(right))
    return (
        (right - left) * scan.monotonic >= -slack
        and min(left, right) >= scan.node.lower - slack
        and max(left, right) <= scan.node.upper + slack
    )


cdef inline bint keep(Scan* scan, double gain, double lighter, int64_t order) noexcept nogil:
    """Enter an admissible candidate whose lighter side has this mass. Return whether it leads.

    Cuts of zero gain score below zero, the most even highest, so that they form no chain.
    """
    cdef Cut* cut = scan.cut
    if scan.fit.profile != NULL:
        scan.fit.profile[order] = gain * scan.fit.unit
        return False
    if gain <= noise_of(scan.tally.impurity) and scan.tally.family != AGREEMENT:
        gain = (lighter / scan.tally.total[0] - 1) * scan.tally.impurity
    if gain < scan.floor:
        return False
    if scan.settling:
        if order >= cut.order:
            return False
    elif gain > cut.gain:
        cut.runner_up = cut.gain
        scan.floor = max(scan.floor, tie_limit(gain, scan.noise))
    else:
        cut.runner_up = max(cut.runner_up, gain)
        return False
    cut.gain, cut.order = gain, order
    return True


cdef inline bint is_admissible(
    const Scan* scan, const double* near, Py_ssize_t n_near
) noexcept nogil:
    """Whether both sides are large enough, and under the Poisson criterion have events."""
    cdef double weight
    if min(n_near, scan.n_rows - n_near) < scan.min_leaf or not 0 < near[0] < scan.total[0]:
        return False
    if scan.min_weight > 0:
        weight = weight_of(scan, near)
        if min(weight, weight_of(scan, scan.total) - weight) < scan.min_weight:
            return False
    if scan.fit.criterion == POISSON and scan.tally.family != AGREEMENT:
        return both_sides_have_events(scan, near)
    return True


cdef inline int offer(
    Scan* scan, const double* near, Py_ssize_t n_near, bint near_is_left, int64_t order
) except -1 nogil:
    """Judge the candidate that divides the scan's rows into `near` and the rest.

    Return whether it is admissible.
    """
    cdef double left = 0, right = 0, far_mass = scan.total[0] - near[0]
    spend(scan.worker, scan.tally.width)
    if not is_admissible(scan, near, n_near):
        return False
    if scan.monotonic:
        left = scan.tally.centre[0] + near[1] / near[0]
        right = scan.tally.centre[0] + (scan.total[1] - near[1]) / far_mass
        if not near_is_left:
            left, right = right, left
        if not is_monotonic(scan, left, right):
            return False
    cdef double gain = cut_gain(scan, near + scan.shrunk)
    if gain >= scan.floor and keep(scan, gain, min(near[0], far_mass), order):
        scan.cut.reverse = leans_high(scan, near + scan.shrunk, 1 if near_is_left else -1)
        scan.cut.middle = left / 2 + right / 2
    return True
