# Gini impurity and entropy: the squared error and the Poisson deviance of the classes' indicators.
# A node's outcome is its weight of each class, and then the second class's clipped share.

from libc.math cimport INFINITY, fabs, log, log1p
from libc.stdint cimport int32_t

from hornbeam._kernels.common.memory cimport reserve
from hornbeam._kernels.common.tolerances cimport SUM_SHARE, TIE_SHARE
from hornbeam._kernels.common.workspace cimport Workspace
from hornbeam._kernels.criteria.deviance cimport deviance_curvature, divergence
from hornbeam._kernels.criteria.statistics cimport (
    CriterionSpec, Interval, Layout, NodeStats, Parent, clear, clip, weigh_rows, weight_at
)


cdef inline double classes_gain(
    const Parent* parent, Py_ssize_t c, double deviation, double mass
) noexcept nogil:
    """Return what a side saves in one class or, if they are paired, in both."""
    cdef const NodeStats* stats = parent.stats
    if stats.criterion.power == 0:
        return (1 + stats.paired) * deviation * deviation / mass
    cdef double gain = divergence(deviation, (stats.centre[c] + parent.mean[c]) * mass)
    if stats.paired:
        gain += divergence(-deviation, (stats.centre[1] - parent.mean[0]) * mass)
    return gain


cdef inline double classes_curvature(const Parent* parent, Py_ssize_t c) noexcept nogil:
    """Return the curvature of squared error or of the deviance, for one class or a pair."""
    cdef const NodeStats* stats = parent.stats
    if stats.criterion.power == 0:
        return parent.total[0] * (1 + stats.paired)
    cdef double other = stats.centre[1] - parent.mean[0] if stats.paired else 0
    return deviance_curvature(parent, c) + (parent.total[0] / other if other > 0 else 0)


cdef inline double unscaled_weight(const NodeStats* stats, const double* side) noexcept nogil:
    """Return a side's weight, by taking each class's factor out of its mass."""
    cdef const double* factor = stats.criterion.class_factor
    cdef double second, weight = 0
    cdef Py_ssize_t c
    if stats.paired:
        second = side[1] + stats.centre[0] * side[0]
        return second / factor[stats.classes[1]] + (side[0] - second) / factor[stats.classes[0]]
    for c in range(stats.n_channels):
        weight += side[1 + c] / factor[stats.classes[c]]
    return weight


# An upper bound on the gain of many classes that follows a walk in O(1) a row.


cdef struct RunningGain:
    # Describes the near side `counts`, of mass m, in which class c has n_c where p_c m is expected.
    double* counts
    const double* totals
    const double* shares
    # Gini: the squared deviations are sum(n_c**2) - 2 m sum(n_c p_c) + m**2 sum(p_c**2).
    double squares, cross, share_squares
    # Entropy: the gain is a sum of x log x over classes and sides, less that over the sides.
    double* terms
    const double* x_log_x  # Of whole numbers, or NULL if the masses are not whole.
    double gain


cdef inline double x_log_x(const double* table, double x) noexcept nogil:
    """Return x log x, from the table if there is one."""
    if table != NULL:
        return table[<Py_ssize_t>x]
    return x * log(x) if x > 0 else 0


cdef inline double both_sides(const double* table, double near, double total) noexcept nogil:
    """Return x log x of a part and of the rest."""
    return x_log_x(table, near) + x_log_x(table, total - near)


cdef inline int prepare_running(const NodeStats* stats, Workspace* workspace) except -1 nogil:
    """Give a thread the scratch that a running entropy needs at a node."""
    cdef Py_ssize_t i, n = stats.sample.n_rows + 1
    reserve(&workspace.scratch.entropy_terms, stats.width, sizeof(double))
    if workspace.n_logs < n and not stats.weighted:
        workspace.n_logs = 0
        reserve(&workspace.scratch.x_log_x, n, sizeof(double))
        for i in range(n):
            (<double*>workspace.scratch.x_log_x.data)[i] = i * log(max(i, 1))
        workspace.n_logs = n
    return 0


cdef inline RunningGain start_running(
    const Parent* parent, double* near, bint gini, bint weighted, Workspace* workspace
) noexcept nogil:
    """Start from the sums `near`. Both forms cancel, so each starts with a margin for that."""
    cdef const NodeStats* stats = parent.stats
    cdef const double* totals = parent.total + 1
    cdef double* counts = near + 1
    cdef Py_ssize_t c
    cdef RunningGain running = RunningGain(
        counts, totals, parent.mean, 0, 0, 10 * TIE_SHARE, NULL, NULL, 0
    )
    if gini:
        for c in range(stats.n_channels):
            running.squares += counts[c] * counts[c]
            running.cross += counts[c] * parent.mean[c]
            running.share_squares += parent.mean[c] * parent.mean[c]
        return running
    if not weighted:
        running.x_log_x = <const double*>workspace.scratch.x_log_x.data
    running.terms = <double*>workspace.scratch.entropy_terms.data
    running.gain = stats.n_labels * x_log_x(running.x_log_x, parent.total[0])
    running.gain += TIE_SHARE * (fabs(running.gain) + parent.total[0])
    for c in range(stats.n_channels):
        running.terms[c] = both_sides(running.x_log_x, counts[c], totals[c])
        running.gain += running.terms[c] - x_log_x(running.x_log_x, totals[c])
    return running


cdef inline void add_label(
    RunningGain* running, Py_ssize_t c, double mass, bint gini
) noexcept nogil:
    """Move so much of one class to the near side."""
    cdef double term, count = running.counts[c]
    running.counts[c] = count + mass
    if gini:
        running.squares += mass * (2 * count + mass)
        running.cross += mass * running.shares[c]
    else:
        term = both_sides(running.x_log_x, count + mass, running.totals[c])
        running.gain += term - running.terms[c]
        running.terms[c] = term


cdef inline bint may_gain(
    const RunningGain* running, double mass, double all_mass, double gain, Py_ssize_t n_labels,
    bint gini,
) noexcept nogil:
    """Whether the near side, of this mass, may gain so much."""
    if gini:
        return all_mass * (
            running.squares + mass * (mass * running.share_squares - 2 * running.cross)
        ) >= gain * mass * (all_mass - mass)
    return running.gain - n_labels * both_sides(running.x_log_x, mass, all_mass) >= gain


# Labels and losses.


cdef inline double loss_of(
    const CriterionSpec* criterion, const double* totals, Py_ssize_t n_classes, Py_ssize_t guess
) noexcept nogil:
    """Return the loss of predicting one class for rows of these weights."""
    cdef const double* scale = criterion.class_scale
    cdef double loss = 0
    cdef Py_ssize_t truth
    for truth in range(n_classes):
        if criterion.loss != NULL:
            loss += totals[truth] * scale[truth] * criterion.loss[truth * n_classes + guess]
        elif truth != guess:
            loss += totals[truth] * (1 if scale == NULL else scale[truth])
    return loss


cdef inline Py_ssize_t cheapest_class(
    const CriterionSpec* criterion, const double* totals, Py_ssize_t n_classes
) noexcept nogil:
    """Return the class of least expected loss, the first on a tie."""
    cdef const double* scale = criterion.class_scale
    cdef Py_ssize_t guess, best = 0
    cdef double cost, least = INFINITY
    for guess in range(n_classes):
        if criterion.loss == NULL:
            cost = -totals[guess] * (1 if scale == NULL else scale[guess])
        else:
            cost = loss_of(criterion, totals, n_classes, guess)
        if cost + SUM_SHARE * fabs(cost) < least:
            least, best = cost, guess
    return best


cdef inline Py_ssize_t constrained_class(
    const CriterionSpec* criterion, double second, double* shares
) noexcept nogil:
    """Turn the second class's clipped share of the mass back into probabilities and a label."""
    second = min(max(second, 0), 1)
    cdef const double* factor = criterion.class_factor
    cdef double[2] totals = [1 - second, second]
    cdef int c
    shares[0], shares[1] = totals[0], totals[1]
    if factor != NULL and min(factor[0], factor[1]) > 0:
        for c in range(2):
            totals[c] /= factor[c]
            shares[c] = totals[c] * criterion.class_scale[c]
        shares[1] /= shares[0] + shares[1]
        shares[0] = 1 - shares[1]
    return cheapest_class(criterion, totals, 2)


cdef inline void predict_classes(
    const CriterionSpec* criterion, const double* outcome, bint constrained, Py_ssize_t width,
    double* shares, int32_t* labels,
) noexcept nogil:
    """Write each output's label, and its probabilities padded to `width`."""
    cdef const double* scale = criterion.class_scale
    cdef Py_ssize_t output, c, n
    cdef double total
    if constrained and criterion.n_classes == 2:
        labels[0] = constrained_class(criterion, outcome[2], shares)
        return
    for output in range(criterion.n_outputs):
        n, total = criterion.class_start[output + 1] - criterion.class_start[output], 0
        for c in range(n):
            shares[c] = outcome[c] * (1 if scale == NULL else scale[c])
            total += shares[c]
        for c in range(width):
            shares[c] = 0 if c >= n else shares[c] / total if total > 0 else 1.0 / n
        labels[output] = cheapest_class(criterion, outcome, n)
        outcome, shares = outcome + n, shares + width


# A node's statistics.


cdef inline Layout classes_layout(const CriterionSpec* criterion, bint weighted) noexcept nogil:
    """Return the room that this family needs."""
    return Layout(weighted + 1, criterion.n_outputs, criterion.n_classes + 1)


cdef inline void count_classes(NodeStats* stats) noexcept nogil:
    """Weigh each class, and give each row the channels of its labels."""
    cdef const CriterionSpec* criterion = stats.criterion
    cdef const int32_t* labels = stats.sample.labels
    cdef int32_t* channels = stats.channels
    cdef double* totals = stats.outcome
    cdef Py_ssize_t i, output, label, n_second = 0, n = stats.sample.n_rows
    cdef Py_ssize_t n_outputs = criterion.n_outputs
    clear(totals, criterion.n_classes + 1)
    if criterion.n_classes == 2 and n_outputs == 1 and stats.sample.weight == NULL:
        for i in range(n):
            channels[i] = labels[i]
            n_second += channels[i]
        totals[0], totals[1] = n - n_second, n_second
        return
    for output in range(n_outputs):
        for i in range(n):
            label = labels[i * n_outputs + output] + criterion.class_start[output]
            channels[i * n_outputs + output] = label
            totals[label] += weight_at(&stats.sample, i)


cdef inline double class_impurity(const double* masses, Py_ssize_t n, bint gini) noexcept nogil:
    """Return the impurity times the mass. The largest class goes by the others' tiny mass."""
    cdef Py_ssize_t c, largest = 0
    cdef double others = 0, impurity
    if n < 2:
        return 0
    for c in range(1, n):
        others += min(masses[c], masses[largest])
        if masses[c] > masses[largest]:
            largest = c
    cdef double total = masses[largest] + others
    impurity = masses[largest] * (others / total if gini else log1p(others / masses[largest]))
    for c in range(n):
        if c != largest:
            impurity += masses[c] * (1 - masses[c] / total if gini else log(total / masses[c]))
    return impurity


cdef inline double clipped_risk(const NodeStats* stats, double share, double given) noexcept nogil:
    """Return the risk of a node whose second class has one share but is given another."""
    cdef const CriterionSpec* criterion = stats.criterion
    cdef double mass = stats.total[0], excess = (share - given) * mass
    cdef double[2] shares
    if criterion.prune_by_error:
        return loss_of(criterion, stats.outcome, 2, constrained_class(criterion, given, shares))
    if criterion.power == 0:
        return stats.risk + 2 * excess * (share - given)
    return stats.risk + criterion.unit * (
        divergence(excess, given * mass) + divergence(-excess, (1 - given) * mass)
    )


cdef inline void pair_classes(NodeStats* stats) noexcept nogil:
    """Turn two classes into one centred channel, which scans as fast as a regression."""
    cdef double first = stats.total[1] / stats.total[0], second = stats.total[2] / stats.total[0]
    cdef double[2] steps = [-second, first]
    cdef int32_t label = stats.classes[1]
    cdef const int32_t* channels = stats.channels
    cdef double* values = stats.values
    cdef Py_ssize_t i
    if stats.weighted:
        for i in range(stats.sample.n_rows - 1, -1, -1):
            values[2 * i], values[2 * i + 1] = values[i], values[i] * steps[channels[i] == label]
    else:
        for i in range(stats.sample.n_rows):
            values[i] = first if channels[i] == label else -second
    stats.centre[0], stats.centre[1] = second, first
    stats.total[1], stats.total[2] = 0, 2 * first * stats.total[2]
    stats.paired, stats.n_labels, stats.n_channels, stats.n_scored = True, 0, 1, 1
    stats.stride, stats.width = 1 + stats.weighted, 3


cdef inline int drop_absent_classes(NodeStats* stats, Workspace* workspace) except -1 nogil:
    """Renumber the rows' channels, so that a scan spends nothing on classes that are not here."""
    cdef Py_ssize_t i, n_classes = stats.criterion.n_classes
    cdef int32_t* channel_of = <int32_t*>reserve(
        &workspace.scratch.channel_of_class, n_classes, sizeof(int32_t)
    )
    for i in range(n_classes):
        channel_of[i] = 0
    for i in range(stats.n_channels):
        channel_of[stats.classes[i]] = i
    for i in range(stats.sample.n_rows * stats.n_labels):
        stats.channels[i] = channel_of[stats.channels[i]]
    return 0


cdef inline int summarize_classes(
    NodeStats* stats, Interval bounds, bint will_search, Workspace* workspace
) except -1 nogil:
    """Fill in a node's statistics, with a channel per class here. Return whether to search it."""
    cdef const CriterionSpec* criterion = stats.criterion
    cdef double* totals = stats.outcome
    cdef double mass, share, error = 0
    cdef Py_ssize_t output, c, first, start, stop, n = 0
    stats.stride = 1
    if stats.weighted:
        weigh_rows(stats)
    count_classes(stats)
    for output in range(criterion.n_outputs):
        first, start, stop = n, criterion.class_start[output], criterion.class_start[output + 1]
        for c in range(start, stop):
            mass = totals[c] * (1 if criterion.class_factor == NULL else criterion.class_factor[c])
            stats.total[1 + n], stats.classes[n], stats.centre[n] = mass, c, 0
            n += mass > 0
        stats.impurity += class_impurity(stats.total + 1 + first, n - first, criterion.power == 0)
        if criterion.prune_by_error:
            c = cheapest_class(criterion, totals + start, stop - start)
            error += loss_of(criterion, totals + start, stop - start, c)
    stats.n_labels, stats.n_channels, stats.n_scored, stats.width = criterion.n_outputs, n, n, 1 + n
    stats.risk, stats.mean_impurity = stats.impurity * criterion.unit, 0
    if criterion.prune_by_error:
        stats.risk = error / criterion.n_outputs
    if stats.total[0] > 0:
        stats.mean_impurity = stats.impurity * criterion.unit / stats.total[0]
        share = stats.total[n] / stats.total[0] if stats.classes[max(n, 1) - 1] == 1 else 0
        totals[criterion.n_classes] = clip(share, bounds)
        if clip(share, bounds) != share:
            stats.risk = clipped_risk(stats, share, clip(share, bounds))
    if n <= criterion.n_outputs or not will_search:
        return False
    if n == 2:
        pair_classes(stats)
    elif n < criterion.n_classes:
        drop_absent_classes(stats, workspace)
    return True
