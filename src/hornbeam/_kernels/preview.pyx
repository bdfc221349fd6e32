"""Bound each feature's gain cheaply, so that usually only the winner needs a real scan.

At a small node, blocks are too coarse and a scan spends its time on wrong guesses of which cuts
improve on the last; there the preview is a loop without branches. At a large node a scan waits
for targets that have left the cache; there the preview reads them rounded to one byte.
"""

from libc.math cimport INFINITY, fabs
from libc.stdint cimport int8_t, int64_t, uint32_t, uint64_t
from libc.string cimport memcpy

from hornbeam._kernels.criteria cimport MARGIN, channel_gain, noise_of
from hornbeam._kernels.lists cimport prefetch
from hornbeam._kernels.structs cimport DEVIANCE, SQUARES, Node, Segment, Worker
from hornbeam._kernels.team cimport share

cdef enum:
    MAX_SMALL = 256
    MIN_LARGE = 32768
    MIN_LARGE_FEATURES = 4
    STRETCH = 256


cdef struct Rounded:
    const Scan* scan
    const int32_t* drawn
    double* ceilings
    Py_ssize_t n_drawn
    int8_t* steps  # Each row's value, in whole steps.
    double step, mean


cdef inline bint is_plain(const Scan* scan, const Segment* segment) noexcept nogil:
    return segment.n_low == scan.tally.n_rows and not scan.fit.features[segment.feature].n_levels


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


cdef double preview_small(
    const Scan* scan, const int32_t* drawn, Py_ssize_t n_drawn, double* ceilings
) noexcept nogil:
    cdef double[2 * MAX_SMALL] factors
    cdef Py_ssize_t i, k, n = scan.tally.n_rows
    cdef const Segment* segment
    cdef double gain, reached = 0, rounding = noise_of(scan.tally.impurity)
    cdef bint has_ties
    for i in range(n):
        gain = scan.screen[0] / (1 if scan.tally.weighted else max((i + 1) * (n - i - 1), 1))
        factors[2 * i], factors[2 * i + 1] = 0, gain if i + 1 >= scan.min_leaf else 0
    for k in range(n_drawn):
        segment, ceilings[k] = scan.node.segments + drawn[k], INFINITY
        if not is_plain(scan, segment):
            continue
        if scan.tally.weighted:
            gain = largest_gain(scan, segment.entries, factors, True, &has_ties)
        else:
            gain = largest_gain(scan, segment.entries, factors, False, &has_ties)
        reached = max(reached, gain)
        if not has_ties or scan.fit.features[segment.feature].exact:
            ceilings[k] = gain * MARGIN + rounding
    return reached / MARGIN - rounding if scan.tally.family == SQUARES else -INFINITY


cdef void round_values(Rounded* rounded) noexcept nogil:
    cdef const Tally* tally = rounded.scan.tally
    cdef const double* values = tally.values
    cdef int8_t* steps = rounded.steps
    cdef Py_ssize_t i, n = tally.n_rows
    cdef double scale = 127 / tally.largest
    cdef int64_t total = 0
    for i in range(n):
        steps[i] = <int8_t>(<int32_t>(values[i] * scale + 128.5) - 128)
    for i in range(n):
        total += steps[i]
    rounded.step, rounded.mean = 1 / scale, <double>total / n


cdef inline double gain_within(
    const Scan* scan, double reach, double near, double far
) noexcept nogil:
    return max(
        channel_gain(scan, 0, reach, near) + channel_gain(scan, 0, -reach, far),
        channel_gain(scan, 0, -reach, near) + channel_gain(scan, 0, reach, far),
    )


cdef double rounded_ceiling(const Rounded* rounded, const uint32_t* entries) noexcept nogil:
    cdef const Scan* scan = rounded.scan
    cdef const int8_t* steps = rounded.steps
    cdef uint32_t mask = scan.fit.row_mask
    cdef Py_ssize_t i, size, done = 0, n = scan.tally.n_rows
    cdef int64_t total = 0, before
    cdef double reach, near, far, ceiling = 0, per_row = 1.001 / n
    while done < n - 1:
        # Stretches shrink toward the ends, where a few rows can matter.
        size, before = min(<Py_ssize_t>STRETCH, min(done, n - done) // 4 + 1), total
        if size == STRETCH:
            total += add_steps(steps, entries + done, mask)
        else:
            for i in range(done, done + size):
                total += steps[entries[i] & mask]
        near, far = done + 1, n - done - size
        reach = fabs((before + total) / 2.0 - rounded.mean * (done + size / 2.0)) + 128 * size
        done += size
        # Rounding errors span one step, so they move a deviation by at most n_left n_right / n.
        reach = (reach + done * (n - near) * per_row) * rounded.step
        if scan.screen[0] * reach * reach > ceiling * near * far:
            ceiling = max(ceiling, gain_within(scan, reach, near, far))
    return ceiling * MARGIN


cdef inline int32_t add_steps(
    const int8_t* steps, const uint32_t* entries, uint32_t mask
) noexcept nogil:
    cdef int32_t total = 0
    cdef uint64_t pair, masks = mask * 0x100000001ULL
    cdef int i, k
    for i in range(STRETCH // 16):
        prefetch(entries + 16 * i + 768)
        for k in range(8):
            memcpy(&pair, entries + 16 * i + 2 * k, 8)
            pair &= masks
            total += steps[<uint32_t>pair] + steps[pair >> 32]
    return total


cdef int preview_part(
    void* job, Worker* worker, Py_ssize_t part, Py_ssize_t n_parts
) except -1 nogil:
    cdef const Rounded* rounded = <const Rounded*>job
    cdef const Segment* segment
    while part < rounded.n_drawn:
        segment = rounded.scan.node.segments + rounded.drawn[part]
        if is_plain(rounded.scan, segment):
            rounded.ceilings[part] = rounded_ceiling(rounded, segment.entries)
        part += n_parts
    return 0


cdef bint has_preview(const Tally* tally, Py_ssize_t n_drawn) noexcept nogil:
    if tally.n_labels or tally.n_channels > 1 or tally.wide:
        return False
    if tally.family != SQUARES and tally.family != DEVIANCE:
        return False
    return 2 < tally.n_rows <= MAX_SMALL or (
        tally.n_rows >= MIN_LARGE and n_drawn >= MIN_LARGE_FEATURES and not tally.weighted
        and tally.largest > 1e-290
    )


cdef double preview(
    const Scan* scan, const int32_t* drawn, Py_ssize_t n_drawn, double* ceilings
) except? -1 nogil:
    """Write a ceiling for each drawn feature of a node that has no weightless row.

    Return a gain that some cut is known to reach, if no rule but the size of leaves limits cuts.
    """
    cdef const Node* node = scan.node
    cdef Py_ssize_t k, n_plain = 0
    if node.n_rows <= MAX_SMALL:
        return preview_small(scan, drawn, n_drawn, ceilings)
    for k in range(n_drawn):
        ceilings[k] = INFINITY
        n_plain += is_plain(scan, node.segments + drawn[k])
    cdef Rounded rounded = Rounded(
        scan, drawn, ceilings, n_drawn, <int8_t*>scan.fit.sides + node.start, 0, 0
    )
    if n_plain >= MIN_LARGE_FEATURES:
        round_values(&rounded)
        share(scan.worker, preview_part, &rounded, n_plain * node.n_rows)
    return -INFINITY
