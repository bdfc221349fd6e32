# The form that all criteria share.
#
# A row has a mass and a value in each channel (an output, or a class). A set of rows is described
# by its *sums*: the mass, the sum in each channel, and then, unless the channels are labels, the
# sum of magnitudes in each. Its *deviation* in a channel is its sum less what its mass would lead
# one to expect. A side gains by its deviations and its mass alone.

from libc.math cimport INFINITY, fabs
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t

from hornbeam._kernels.common.simd cimport add_block_sse2
from hornbeam._kernels.common.tolerances cimport WIDE_OF_ALL, WIDE_OF_HEAVIEST


cdef enum Family:
    SQUARES, DEVIANCE, CLASSES, MEDIANS

cdef enum:
    BLOCK = 32       # The entries that `add_block` sums.
    MAX_CARRIED = 2  # Channels that have no gain, and serve a limit.


cdef struct CriterionSpec:
    # One criterion, as the kernels need it. It does not change during a fit.
    Family family
    double power  # A target's variance goes as its mean to this power: 0 for Gini, 1 for entropy.
    double unit   # Turns the kernels' gains and risks into reported ones.
    Py_ssize_t n_targets, n_outputs  # Columns of y, and predictions. A rate has 2 and 1.
    # Medians:
    double quantile      # The share of the weight below a prediction. A half is absolute error.
    # Deviance:
    bint has_exposure    # The targets are (exposure, events).
    bint needs_events    # A side must not predict 0.
    bint carries_weight  # The mass is exposure, so a limit on weight needs a channel of its own.
    bint carries_events  # So does a limit on events, if it counts them without their weights.
    double min_events, one_event  # What each side must have, and what one event adds to that.
    double prior_events, prior_exposure
    # Classes:
    Py_ssize_t n_classes  # Those of all outputs together.
    const int64_t* class_start
    const double* class_scale   # If set, multiplies weights in predictions and risks.
    const double* class_factor  # If set, multiplies weights in the impurity.
    const double* loss          # If set, the truth is in rows; `class_scale` is then set too.
    bint prune_by_error


cdef struct Layout:
    # The room that a criterion needs: in `values` and `channels` per row, and `outcome` per node.
    Py_ssize_t n_values, n_channels, n_outcomes


cdef struct Sample:
    # The targets of a node's rows, in order. `labels` serves classes, and `y` the rest.
    const double* y
    const int32_t* labels
    const double* weight  # NULL if all are 1.
    Py_ssize_t n_rows


cdef struct NodeStats:
    # A node's rows as a criterion sees them. `total` is always the sums of all of them.
    const CriterionSpec* criterion
    Family family
    Sample sample
    double* values       # Per row, `stride` apart: its mass if `weighted`, then its centred values.
    int32_t* channels    # Or, per row, the `n_labels` channels to which it adds its mass.
    Py_ssize_t n_labels, n_channels, stride
    Py_ssize_t n_scored  # The leading channels, which have a gain.
    Py_ssize_t width     # Numbers in a set of sums.
    Py_ssize_t n_counted  # Rows of positive weight.
    bint weighted
    bint paired          # The one channel stands for two classes, of -centre[0] and of centre[1].
    bint wide            # Masses differ so much that light rows vanish in a subtraction.
    bint simd
    double* total
    double* centre       # Per channel, what was taken off its values.
    double* least        # Per channel, a number that the uncentred sum of any side exceeds.
    int32_t* classes     # The class behind each channel.
    double lowest        # No target is lower, under a deviance whose power is not 1.
    double squares       # Of all outputs, the sum of mass times squared distance from the centre.
    double impurity      # Times the mass, in the kernels' unit.
    # What the tree keeps, in reported units.
    double* outcome      # The predictions and totals, as the family lays them out.
    double weight, mean_impurity, risk


cdef struct Parent:
    # The rows that a candidate divides: all of a node's, or those that have a feature.
    const NodeStats* stats
    double* total
    double* mean       # Per channel, the sum per unit of mass.
    double* curvature  # Per channel: gain <= sum(curvature * deviation**2) / (mass * other mass).


cdef struct Interval:
    # Monotonic constraints keep a node's prediction within these.
    double lower, upper


cdef inline double clip(double prediction, Interval bounds) noexcept nogil:
    """Return the nearest prediction that is allowed."""
    return min(max(prediction, bounds.lower), bounds.upper)


cdef inline double weight_at(const Sample* sample, Py_ssize_t row) noexcept nogil:
    """Return a row's weight."""
    return 1 if sample.weight == NULL else sample.weight[row]


cdef inline void weigh_rows(NodeStats* stats) noexcept nogil:
    """Write each row's mass: its weight, times its class's factor or its exposure."""
    cdef const CriterionSpec* criterion = stats.criterion
    cdef Sample sample = stats.sample
    cdef double weight, mass, weights = 0, masses = 0, lightest = INFINITY, heaviest = 0
    cdef Py_ssize_t i, n_counted = 0
    for i in range(sample.n_rows):
        weight = mass = weight_at(&sample, i)
        if criterion.class_factor != NULL:
            mass *= criterion.class_factor[sample.labels[i]]
        elif criterion.has_exposure:
            mass *= sample.y[2 * i]
        stats.values[i * stats.stride] = mass
        weights += weight
        masses += mass
        n_counted += weight > 0
        lightest, heaviest = min(lightest, mass if mass > 0 else INFINITY), max(heaviest, mass)
    stats.weight, stats.total[0], stats.n_counted = weights, masses, n_counted
    stats.wide = lightest < WIDE_OF_HEAVIEST * heaviest and lightest < WIDE_OF_ALL * masses


cdef inline void open_channels(NodeStats* stats, Py_ssize_t n_unscored) noexcept nogil:
    """Lay out one channel of values for each output, and some more, and write the masses."""
    stats.n_scored = stats.criterion.n_outputs
    stats.n_channels = stats.n_scored + n_unscored
    stats.stride, stats.width = stats.weighted + stats.n_channels, 1 + 2 * stats.n_channels
    if stats.weighted:
        weigh_rows(stats)


cdef inline Py_ssize_t reference_row(const NodeStats* stats) noexcept nogil:
    """Return the row about whose target the others are summed: the first that counts.

    Where masses are wide it is the heaviest, whose rounding would outweigh all the light rows.
    """
    cdef Py_ssize_t i, row = 0, stride = stats.stride
    for i in range(1, stats.sample.n_rows if stats.weighted else 0):
        if stats.values[row * stride] > 0 and not stats.wide:
            break
        row = i if stats.values[i * stride] > stats.values[row * stride] else row
    return row


cdef inline void clear(double* sums, Py_ssize_t width) noexcept nogil:
    """Make the sums those of no rows."""
    cdef Py_ssize_t i
    for i in range(width):
        sums[i] = 0


cdef inline void add(
    double* out, const double* a, const double* b, Py_ssize_t width
) noexcept nogil:
    """Write the sums of two sets together. `out` may be either."""
    cdef Py_ssize_t i
    for i in range(width):
        out[i] = a[i] + b[i]


cdef inline void add_block(
    const double* values, const uint32_t* entries, uint32_t mask, bint simd, double* sums
) noexcept nogil:
    """Add the values of `BLOCK` entries to `sums[0]`, and their magnitudes to `sums[1]`."""
    cdef double[2] total = [0, 0], size = [0, 0]
    cdef double a, b
    cdef int i, lane
    if simd:
        add_block_sse2(values, entries, mask, sums)
        return
    for i in range(0, BLOCK, 4):
        for lane in range(2):
            a, b = values[entries[i + lane] & mask], values[entries[i + lane + 2] & mask]
            total[lane] += a + b
            size[lane] += fabs(a) + fabs(b)
    sums[0] += total[0] + total[1]
    sums[1] += size[0] + size[1]


cdef inline void add_weighted(
    const double* values, const uint32_t* entries, Py_ssize_t n, uint32_t mask, double* sums
) noexcept nogil:
    """Add rows that have a mass and one channel."""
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


cdef inline void add_channel(
    const double* values, Py_ssize_t stride, const uint32_t* entries, Py_ssize_t n, uint32_t mask,
    double* total, double* magnitude,
) noexcept nogil:
    """Add one column of some rows' values."""
    cdef double value, signed_sum = 0, size = 0
    cdef Py_ssize_t i
    for i in range(n):
        value = values[(entries[i] & mask) * stride]
        signed_sum += value
        size += fabs(value)
    total[0] += signed_sum
    magnitude[0] += size


cdef inline void add_labels(
    const NodeStats* stats, const uint32_t* entries, Py_ssize_t n, uint32_t mask, double* sums
) noexcept nogil:
    """Add rows whose channels are labels."""
    cdef Py_ssize_t i, c, row, n_labels = stats.n_labels
    cdef const int32_t* channels = stats.channels
    cdef double mass, masses = 0
    cdef uint64_t counts = 0
    if n_labels == 1 and not stats.weighted:
        if n == BLOCK and stats.n_channels <= 8:  # A byte a class, in a register, never stalls.
            for i in range(BLOCK):
                counts += <uint64_t>1 << 8 * channels[entries[i] & mask]
            for c in range(stats.n_channels):
                sums[1 + c] += <int32_t>(counts >> 8 * c & 255)
        else:
            for i in range(n):
                sums[1 + channels[entries[i] & mask]] += 1
        sums[0] += n
        return
    for i in range(n):
        row = entries[i] & mask
        mass = stats.values[row] if stats.weighted else 1
        masses += mass
        for c in range(n_labels):
            sums[1 + channels[row * n_labels + c]] += mass
    sums[0] += masses


cdef inline void add_rows(
    const NodeStats* stats, const uint32_t* entries, Py_ssize_t n, uint32_t mask, double* sums
) noexcept nogil:
    """Add the rows of some entries to a set of sums. `mask` takes the row out of an entry."""
    cdef Py_ssize_t c, done = 0
    cdef double unused = 0
    if stats.n_labels:
        add_labels(stats, entries, n, mask, sums)
        return
    if stats.weighted and stats.stride == 2:
        add_weighted(stats.values, entries, n, mask, sums)
        return
    if stats.weighted:
        add_channel(stats.values, stats.stride, entries, n, mask, sums, &unused)
    else:
        sums[0] += n
    while stats.stride == 1 and done + BLOCK <= n:
        add_block(stats.values, entries + done, mask, stats.simd, sums + 1)
        done += BLOCK
    for c in range(stats.n_channels):
        add_channel(
            stats.values + stats.weighted + c, stats.stride, entries + done, n - done, mask,
            sums + 1 + c, sums + 1 + stats.n_channels + c,
        )
