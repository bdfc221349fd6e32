"""Open a node: record its prediction and risk, and lay out what its rows add to a side."""

from libc.math cimport INFINITY, fabs, log, log1p
from libc.stdint cimport int32_t, uint32_t, uint64_t
from libc.stdlib cimport free

from hornbeam._kernels.criteria cimport Total, accumulate, clear, divergence
from hornbeam._kernels.memory cimport allocate, carve, reserve
from hornbeam._kernels.sort cimport argsort
from hornbeam._kernels.structs cimport (
    ABSOLUTE_ERROR,
    DEVIANCE,
    GINI,
    KEYS,
    MARKS,
    MEDIANS,
    RATE,
    RIGHT,
    SORTING,
    SQUARED_ERROR,
    SQUARES,
    Record,
    Segment,
    Tally,
    numbers_of,
    spend,
)


cdef Node* new_node(
    const Fit* fit, Worker* worker, Py_ssize_t start, Py_ssize_t n_rows, Py_ssize_t n_segments
) except NULL nogil:
    cdef Py_ssize_t n_channels = max(fit.n_classes, fit.n_outputs) + 1
    cdef Py_ssize_t n_numbers = 3 if fit.criterion == RATE else n_channels - (fit.n_classes == 0)
    cdef Record* record = <Record*>carve(&worker.arena, sizeof(Record) + 8 * n_numbers)
    cdef Node* node = <Node*>allocate(sizeof(Node) + n_segments * sizeof(Segment) + 44 * n_channels)
    record[0] = Record(NULL, NULL, NULL, 0, 0, 0, n_rows, 0, RIGHT)
    node.record, node.start, node.n_rows = record, start, n_rows
    node.segments, node.n_segments, node.n_cells = <Segment*>(node + 1), 0, 0
    node.children[0] = node.children[1] = NULL
    node.tally.total = <double*>(node.segments + n_segments)
    node.tally.centre = node.tally.total + 2 * n_channels + 1
    node.tally.least = node.tally.centre + n_channels
    node.tally.classes = <int32_t*>(node.tally.least + n_channels)
    return node


cdef void free_node(Node* node) noexcept nogil:
    if node != NULL:
        free(node.children[0])
        free(node.children[1])
        free(node)


cdef inline double weight_at(const Fit* fit, const Node* node, Py_ssize_t i) noexcept nogil:
    return 1 if fit.weight == NULL else fit.weight[node.start + i]


cdef void weigh_rows(const Fit* fit, Node* node) noexcept nogil:
    """Write each row's mass."""
    cdef Tally* tally = &node.tally
    cdef double weight, mass, weights = 0, masses = 0, lightest = INFINITY, heaviest = 0
    cdef Py_ssize_t i, n_rows = 0
    for i in range(node.n_rows):
        weight = mass = weight_at(fit, node, i)
        if fit.class_factor != NULL:
            mass *= fit.class_factor[fit.labels[node.start + i]]
        elif fit.criterion == RATE:
            mass *= fit.y[2 * (node.start + i)]
        tally.values[i * tally.stride] = mass
        weights += weight
        masses += mass
        n_rows += weight > 0
        lightest, heaviest = min(lightest, mass if mass > 0 else INFINITY), max(heaviest, mass)
    node.record.weight, tally.total[0], tally.n_rows = weights, masses, n_rows
    tally.wide = lightest < 1e-2 * heaviest and lightest < 1e-4 * masses


cdef inline Py_ssize_t reference_row(const Node* node) noexcept nogil:
    """Return the row about whose target the others are summed: the first that counts.

    Where masses are wide it is the heaviest, whose rounding would outweigh all the light rows.
    """
    cdef const double* masses = node.tally.values
    cdef Py_ssize_t i, row = 0, stride = node.tally.stride
    for i in range(1, node.n_rows if node.tally.weighted else 0):
        if masses[row * stride] > 0 and not node.tally.wide:
            break
        row = i if masses[i * stride] > masses[row * stride] else row
    return row


cdef inline bint centre_numbers(
    const Fit* fit, Node* node, Py_ssize_t output, Py_ssize_t n_outputs, bint weighted
) noexcept nogil:
    """Centre one output on its mean. Return whether it varies."""
    cdef Tally* tally = &node.tally
    cdef const double* y = fit.y + node.start * n_outputs + output
    cdef double* rows = tally.values
    cdef Py_ssize_t i, stride = weighted + n_outputs, slot = weighted + output
    # Sums are taken about one of the values, so that the origin of y costs no digits.
    cdef double value, origin = y[reference_row(node) * n_outputs]
    cdef double mass = 1, total = 0, magnitude = 0, squares = 0
    cdef double lowest = origin, highest = origin
    for i in range(node.n_rows):
        value = y[i * n_outputs]
        if weighted:
            mass = rows[i * stride]
        total += mass * (value - origin)
        if mass > 0:
            lowest, highest = min(lowest, value), max(highest, value)
    cdef double offset = total / tally.total[0], centre = origin + offset
    total = 0
    for i in range(node.n_rows):
        value = y[i * n_outputs] - origin - offset if weighted else y[i * n_outputs] - centre
        if weighted:
            mass = rows[i * stride]
        rows[i * stride + slot] = mass * value
        total += mass * value
        magnitude += fabs(mass * value)
        squares += mass * value * value
    tally.centre[output], tally.total[1 + output] = centre, total
    tally.total[1 + n_outputs + output] = magnitude
    tally.impurity += max(squares - total * total / tally.total[0], 0)
    numbers_of(node.record)[output] = centre if weighted else centre + total / tally.total[0]
    tally.largest = max(highest - centre, centre - lowest)
    return lowest != highest


cdef bint centre_counts(const Fit* fit, Node* node, Py_ssize_t output) noexcept nogil:
    """Centre one column of counts on the node's rate. Return whether the rows' rates vary."""
    cdef Tally* tally = &node.tally
    cdef bint timed = fit.criterion == RATE, varies = False, has_zero = False
    cdef Py_ssize_t i, row, width = fit.n_targets
    cdef const double* counts = fit.y + (1 if timed else output)
    cdef double* out = tally.values + tally.weighted + output
    cdef double value, mass, events = 0, offset = 0, total = 0, magnitude = 0, least = INFINITY
    row = (node.start + reference_row(node)) * width
    cdef double origin = counts[row] / fit.y[row] if timed else counts[row]
    for i in range(node.n_rows):
        row = (node.start + i) * width
        value, mass = counts[row], tally.values[i * tally.stride] if tally.weighted else 1
        out[i * tally.stride] = (value / fit.y[row] if timed else value) - origin
        offset += mass * out[i * tally.stride]
        if weight_at(fit, node, i) > 0:
            varies |= out[i * tally.stride] != 0
            has_zero |= value == 0
        value *= weight_at(fit, node, i)
        events += value
        least = min(least, value if value > 0 else INFINITY)
    cdef double rate = events / tally.total[0] if varies else origin
    offset /= tally.total[0]
    for i in range(node.n_rows):
        mass = tally.values[i * tally.stride] if tally.weighted else 1
        if tally.wide and 0.5 * origin < rate:  # Near the heaviest row's rate, nothing is lost.
            value = mass * (out[i * tally.stride] - offset)
        elif varies:
            value = weight_at(fit, node, i) * counts[(node.start + i) * width] - rate * mass
        else:
            value = 0
        out[i * tally.stride] = value
        total += value
        magnitude += fabs(value)
        tally.largest = max(tally.largest, fabs(value))
        tally.impurity += divergence(value, rate * mass)
    tally.centre[output], tally.total[1 + output] = rate, total
    tally.total[1 + tally.n_channels + output] = magnitude
    tally.least[output] = max(least / 2, 1e-14 * events) if has_zero and varies else -INFINITY
    numbers_of(node.record)[output] = rate
    if timed:
        numbers_of(node.record)[1], numbers_of(node.record)[2] = events, tally.total[0]
    return varies


cdef void shrink_rate(const Fit* fit, Node* node) noexcept nogil:
    cdef Tally* tally = &node.tally
    cdef double* numbers = numbers_of(node.record)
    cdef double events = numbers[1], exposure = numbers[2]
    cdef Py_ssize_t i
    if fit.prior_events > 0:
        numbers[0] = (events + fit.prior_events) / (exposure + fit.prior_exposure)
    if tally.n_channels == 2:
        tally.total[2] = tally.total[4] = node.record.weight
        for i in range(node.n_rows):
            tally.values[3 * i + 2] = weight_at(fit, node, i)


cdef double absolute_error(
    const double* y, const double* weights, Py_ssize_t n, double prediction
) noexcept nogil:
    cdef Total error = Total(0, 0)
    cdef Py_ssize_t i
    for i in range(n):
        accumulate(&error, weights[i] * fabs(y[i] - prediction))
    return error.value + error.lost


cdef int rank_numbers(
    const Fit* fit, Node* node, Worker* worker, Py_ssize_t output
) except -1 nogil:
    """Store one output and its weights in order, and each row's rank. Return whether it varies."""
    cdef Tally* tally = &node.tally
    cdef Py_ssize_t i, n = node.n_rows
    cdef double* keys = <double*>reserve(&worker.scratch[<int>KEYS], 12 * n)
    cdef uint32_t* order = <uint32_t*>(keys + n)
    cdef double* y = tally.values + 3 * n * output
    cdef double* weights = y + n
    cdef double* cumulative = weights + n
    cdef double below = 0
    for i in range(n):
        keys[i] = fit.y[(node.start + i) * fit.n_outputs + output]
        if weight_at(fit, node, i) == 0:
            keys[i] = INFINITY
    argsort(keys, n, order, <uint64_t*>reserve(&worker.scratch[<int>SORTING], 16 * n))
    for i in range(n):
        tally.channels[n * output + order[i]] = i + 1
        y[i], weights[i] = keys[order[i]], weight_at(fit, node, order[i])
        below += weights[i]
        cumulative[i] = below
    n = tally.n_rows
    cdef double half = below / 2
    i = 0
    while i + 1 < n and cumulative[i] < half * (1 - 1e-12):
        i += 1
    cdef double median = y[i]
    if i + 1 < n and cumulative[i] <= half * (1 + 1e-12):
        median = y[i] / 2 + y[i + 1] / 2
    tally.impurity += absolute_error(y, weights, n, median)
    numbers_of(node.record)[output] = tally.centre[output] = median
    spend(worker, 16 * n)
    return n > 0 and y[0] != y[n - 1]


cdef double risk_of(const Node* node, double best, double prediction) noexcept nogil:
    """Return the risk of a prediction that a prior or a constraint may have moved from the best."""
    cdef const Tally* tally = &node.tally
    cdef double mass = tally.total[0]
    if prediction == best:
        return tally.impurity
    if tally.family == MEDIANS:
        return absolute_error(tally.values, tally.values + node.n_rows, tally.n_rows, prediction)
    if tally.family == SQUARES:
        return tally.impurity + mass * (best - prediction) * (best - prediction)
    return tally.impurity + divergence((best - prediction) * mass, prediction * mass)


cdef int summarise_numbers(const Fit* fit, Node* node, Worker* worker) except -1 nogil:
    cdef Tally* tally = &node.tally
    cdef double* numbers = numbers_of(node.record)
    cdef bint varies = False
    cdef Py_ssize_t output
    tally.n_scored = fit.n_outputs
    # A limit on weight needs a channel of its own where the mass is exposure.
    tally.n_channels = fit.n_outputs + (fit.criterion == RATE and fit.limits_weight)
    tally.stride, tally.width = tally.weighted + tally.n_channels, 1 + 2 * tally.n_channels
    if tally.weighted:
        weigh_rows(fit, node)
    for output in range(fit.n_outputs):
        if fit.criterion == ABSOLUTE_ERROR:
            tally.family = MEDIANS
            varies |= rank_numbers(fit, node, worker, output)
        elif fit.criterion != SQUARED_ERROR:
            tally.family = DEVIANCE
            varies |= centre_counts(fit, node, output)
        elif tally.stride == 1:
            varies = centre_numbers(fit, node, 0, 1, False)
        else:
            varies |= centre_numbers(fit, node, output, fit.n_outputs, tally.weighted)
    cdef double best = numbers[0]
    if fit.criterion == RATE:
        shrink_rate(fit, node)
    node.record.impurity = risk_of(node, best, numbers[0]) * fit.unit / node.record.weight
    numbers[0] = min(max(numbers[0], node.lower), node.upper)
    node.record.risk = risk_of(node, best, numbers[0]) * fit.unit
    return varies


cdef double loss_of(
    const Fit* fit, const double* totals, Py_ssize_t n_classes, Py_ssize_t guess
) noexcept nogil:
    cdef const double* scale = fit.class_scale
    cdef double loss = 0
    cdef Py_ssize_t truth
    for truth in range(n_classes):
        if fit.loss != NULL:
            loss += totals[truth] * scale[truth] * fit.loss[truth * n_classes + guess]
        elif truth != guess:
            loss += totals[truth] * (1 if scale == NULL else scale[truth])
    return loss


cdef Py_ssize_t cheapest_class(
    const Fit* fit, const double* totals, Py_ssize_t n_classes
) noexcept nogil:
    """Return the class of least expected loss, the first on a tie."""
    cdef Py_ssize_t guess, best = 0
    cdef double cost, least = INFINITY
    for guess in range(n_classes):
        if fit.loss == NULL:
            cost = -totals[guess] * (1 if fit.class_scale == NULL else fit.class_scale[guess])
        else:
            cost = loss_of(fit, totals, n_classes, guess)
        if cost + 1e-12 * fabs(cost) < least:
            least, best = cost, guess
    return best


cdef Py_ssize_t constrained_class(const Fit* fit, double second, double* shares) noexcept nogil:
    """Turn the second class's clipped share of the mass back into probabilities and a label."""
    second = min(max(second, 0), 1)
    cdef double[2] totals = [1 - second, second]
    cdef int c
    shares[0], shares[1] = totals[0], totals[1]
    if fit.class_factor != NULL and min(fit.class_factor[0], fit.class_factor[1]) > 0:
        for c in range(2):
            totals[c] /= fit.class_factor[c]
            shares[c] = totals[c] * fit.class_scale[c]
        shares[1] /= shares[0] + shares[1]
        shares[0] = 1 - shares[1]
    return cheapest_class(fit, totals, 2)


cdef double clipped_risk(const Fit* fit, const Node* node, double share) noexcept nogil:
    """Return the risk of a node whose second class has this share, but is given another."""
    cdef const double* totals = numbers_of(node.record)
    cdef double mass = node.tally.total[0], given = totals[2], excess = (share - given) * mass
    cdef double[2] shares
    if fit.prune_by_error:
        return loss_of(fit, totals, 2, constrained_class(fit, given, shares))
    if fit.criterion == GINI:
        return node.record.risk + 2 * excess * (share - given)
    return node.record.risk + fit.unit * (
        divergence(excess, given * mass) + divergence(-excess, (1 - given) * mass)
    )


cdef void count_classes(const Fit* fit, Node* node) noexcept nogil:
    cdef const int32_t* labels = fit.labels + node.start * fit.n_outputs
    cdef int32_t* channels = node.tally.channels
    cdef double* totals = numbers_of(node.record)
    cdef Py_ssize_t i, output, label, n_second = 0, n_outputs = fit.n_outputs
    clear(totals, fit.n_classes + 1)
    if fit.n_classes == 2 and n_outputs == 1 and fit.weight == NULL:
        for i in range(node.n_rows):
            channels[i] = labels[i]
            n_second += channels[i]
        totals[0], totals[1] = node.n_rows - n_second, n_second
        return
    for output in range(n_outputs):
        for i in range(node.n_rows):
            label = labels[i * n_outputs + output] + fit.class_start[output]
            channels[i * n_outputs + output] = label
            totals[label] += weight_at(fit, node, i)


cdef double class_impurity(const double* masses, Py_ssize_t n, bint gini) noexcept nogil:
    # The largest class is treated through the mass of the others, which may be tiny beside it.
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


cdef void centre_pair(Node* node) noexcept nogil:
    """Turn two classes into one centred channel, which scans as fast as a regression."""
    cdef Tally* tally = &node.tally
    cdef double first = tally.total[1] / tally.total[0], second = tally.total[2] / tally.total[0]
    cdef double[2] steps = [-second, first]
    cdef int32_t label = tally.classes[1]
    cdef Py_ssize_t i
    if tally.weighted:
        for i in range(node.n_rows - 1, -1, -1):
            tally.values[2 * i] = tally.values[i]
            tally.values[2 * i + 1] = tally.values[i] * steps[tally.channels[i] == label]
    else:
        for i in range(node.n_rows):
            tally.values[i] = steps[tally.channels[i] == label]
    tally.centre[0], tally.centre[1], tally.largest = second, first, max(first, second)
    tally.total[1], tally.total[2] = 0, 2 * first * tally.total[2]
    tally.paired, tally.n_labels, tally.n_channels, tally.n_scored = True, 0, 1, 1
    tally.stride, tally.width = 1 + tally.weighted, 3


cdef int drop_absent_classes(const Fit* fit, Node* node, Worker* worker) except -1 nogil:
    cdef Tally* tally = &node.tally
    cdef int32_t* channel_of = <int32_t*>reserve(&worker.scratch[<int>MARKS], 4 * fit.n_classes)
    cdef Py_ssize_t i
    for i in range(fit.n_classes):
        channel_of[i] = 0
    for i in range(tally.n_channels):
        channel_of[tally.classes[i]] = i
    for i in range(node.n_rows * fit.n_outputs):
        tally.channels[i] = channel_of[tally.channels[i]]
    return 0


cdef int summarise_classes(const Fit* fit, Node* node, Worker* worker) except -1 nogil:
    cdef Tally* tally = &node.tally
    cdef Record* record = node.record
    cdef double* totals = numbers_of(record)
    cdef double mass, error = 0
    cdef Py_ssize_t output, c, first, start, stop, n = 0
    tally.family, tally.stride = SQUARES if fit.criterion == GINI else DEVIANCE, 1
    if tally.weighted:
        weigh_rows(fit, node)
    count_classes(fit, node)
    for output in range(fit.n_outputs):
        first, start, stop = n, fit.class_start[output], fit.class_start[output + 1]
        for c in range(start, stop):
            mass = totals[c] * (1 if fit.class_factor == NULL else fit.class_factor[c])
            tally.total[1 + n], tally.classes[n], tally.centre[n] = mass, c, 0
            n += mass > 0
        tally.impurity += class_impurity(tally.total + 1 + first, n - first, fit.criterion == GINI)
        if fit.prune_by_error:
            c = cheapest_class(fit, totals + start, stop - start)
            error += loss_of(fit, totals + start, stop - start, c)
    tally.n_labels, tally.n_channels, tally.n_scored, tally.width = fit.n_outputs, n, n, 1 + n
    record.risk = error / fit.n_outputs if fit.prune_by_error else tally.impurity * fit.unit
    if tally.total[0] > 0:
        record.impurity = tally.impurity * fit.unit / tally.total[0]
        mass = tally.total[n] / tally.total[0] if tally.classes[max(n, 1) - 1] == 1 else 0
        totals[fit.n_classes] = min(max(mass, node.lower), node.upper)
        if totals[fit.n_classes] != mass:
            record.risk = clipped_risk(fit, node, mass)
    if n <= fit.n_outputs or not node.splittable:
        return False
    if n == 2:
        centre_pair(node)
    elif n < fit.n_classes:
        drop_absent_classes(fit, node, worker)
    return True


cdef int summarise(const Fit* fit, Node* node, Worker* worker) except -1 nogil:
    """Fill in the record and the tally of a node whose rows are in place, and `splittable`."""
    cdef Tally* tally = &node.tally
    tally.values = fit.values + node.start * fit.values_per_row
    tally.channels = fit.channels + node.start * fit.n_outputs
    tally.weighted = fit.weight != NULL or fit.class_factor != NULL or fit.criterion == RATE
    tally.family, tally.paired, tally.wide, tally.n_labels = SQUARES, False, False, 0
    tally.n_rows = node.n_rows
    tally.total[0] = node.record.weight = node.n_rows
    tally.impurity = tally.largest = 0
    node.splittable = node.depth < fit.max_depth and node.n_rows >= fit.min_split
    if not (
        summarise_classes(fit, node, worker) if fit.n_classes
        else summarise_numbers(fit, node, worker)
    ):
        node.splittable = False
    node.allowance = min(node.allowance, node.record.risk)
    if node.record.weight < max(2 * fit.min_weight, fit.min_split_weight):
        node.splittable = False
    if fit.alpha > 0 and node.allowance <= fit.alpha:
        node.splittable = False
    return 0
