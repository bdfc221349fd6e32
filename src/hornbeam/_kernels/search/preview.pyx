"""Bound each feature's gain cheaply, so that usually only the winner needs a real scan.

At a small node, blocks are too coarse and a scan spends its time on wrong guesses of which cuts
improve on the last; there the preview is a loop without branches. At a large node a scan waits
for targets that have left the cache; there the preview reads them rounded to one byte.
"""

from libc.math cimport INFINITY, fabs
from libc.stdint cimport int8_t, int64_t, uint32_t, uint64_t
from libc.string cimport memcpy

from hornbeam._kernels.common.memory cimport reserve
from hornbeam._kernels.common.simd cimport prefetch
from hornbeam._kernels.common.tolerances cimport BOUND_MARGIN, NOISE_SHARE, TINY
from hornbeam._kernels.common.workspace cimport Workspace, share
from hornbeam._kernels.criteria.criterion cimport is_quadratic, largest_gain
from hornbeam._kernels.criteria.statistics cimport MEDIANS
from hornbeam._kernels.presort.lists cimport SortedList
from hornbeam._kernels.state cimport OpenNode

cpdef enum:
    MAX_SMALL = 256
    MIN_LARGE = 32768  # Its values no longer fit the second cache.
    MIN_LARGE_FEATURES = 4  # Fewer do not repay the rounding.
    STRETCH = 256


cdef struct RoundedValues:
    # A value is `step` times its entry in `steps`, give or take half a step. `mean` is in steps.
    const Scan* scan
    const int32_t* drawn
    double* upper_bounds
    Py_ssize_t n_drawn
    int8_t* steps
    double step, mean


cdef inline bint is_plain(const Scan* scan, const SortedList* own) noexcept nogil:
    """Whether a list is of numbers, and has every row in one run."""
    return own.n_low == scan.stats.n_counted and not scan.fit.features[own.feature].n_levels


cdef inline double largest_bound(
    const Scan* scan, const uint32_t* entries, const double* factors, bint weighted, bint* has_ties
) noexcept nogil:
    """Return the largest bound of a cut between different codes.

    `factors` has, for each cut, 0 and then what turns its squared deviation into that bound.
    """
    cdef const double* values = scan.stats.values
    cdef const double* row
    cdef uint32_t following, entry = entries[0], mask = scan.fit.row_mask
    cdef double deviation = 0, mass = 0, largest = 0, mean = scan.parent.mean[0]
    cdef double all_mass = scan.parent.total[0]
    cdef Py_ssize_t i, differs, n_differing = 0, n_cuts = scan.stats.n_counted - scan.min_leaf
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
                deviation * deviation * factors[2 * i + differs] / (mass * (all_mass - mass)),
            )
        else:
            deviation += row[0] - mean
            largest = max(largest, deviation * deviation * factors[2 * i + differs])
    has_ties[0] = n_differing < n_cuts
    return largest


cdef double preview_small(
    const Scan* scan, const int32_t* drawn, Py_ssize_t n_drawn, double* upper_bounds
) noexcept nogil:
    """Bound the features of a small node. The bound misses cuts that inexact codes hide."""
    cdef double[2 * MAX_SMALL] factors
    cdef Py_ssize_t i, k, n = scan.stats.n_counted
    cdef const SortedList* own
    cdef double gain, reached = 0, rounding = NOISE_SHARE * scan.stats.impurity
    cdef bint has_ties
    for i in range(n):
        gain = scan.parent.curvature[0]
        gain /= 1 if scan.stats.weighted else max((i + 1) * (n - i - 1), 1)
        factors[2 * i], factors[2 * i + 1] = 0, gain if i + 1 >= scan.min_leaf else 0
    for k in range(n_drawn):
        own, upper_bounds[k] = scan.node.lists + drawn[k], INFINITY
        if not is_plain(scan, own):
            continue
        if scan.stats.weighted:
            gain = largest_bound(scan, own.entries, factors, True, &has_ties)
        else:
            gain = largest_bound(scan, own.entries, factors, False, &has_ties)
        reached = max(reached, gain)
        if not has_ties or scan.fit.features[own.feature].exact:
            upper_bounds[k] = gain * BOUND_MARGIN + rounding
    return reached / BOUND_MARGIN - rounding if is_quadratic(scan.stats) else -INFINITY


cdef void round_values(RoundedValues* rounded) noexcept nogil:
    """Round the values to whole steps from -127 to 127."""
    cdef const NodeStats* stats = rounded.scan.stats
    cdef const double* values = stats.values
    cdef int8_t* steps = rounded.steps
    cdef Py_ssize_t i, n = stats.n_counted
    cdef double scale = 127 / stats.largest
    cdef int64_t total = 0
    for i in range(n):
        steps[i] = <int8_t>(<int32_t>(values[i] * scale + 128.5) - 128)
    for i in range(n):
        total += steps[i]
    rounded.step, rounded.mean = 1 / scale, <double>total / n


cdef double rounded_bound(const RoundedValues* rounded, const uint32_t* entries) noexcept nogil:
    """Bound a feature's gain from the sums of stretches of its rounded values.

    A row moves the deviation by at most 255 steps, so in a stretch it stays within 128 steps a row
    of the mean of its ends. The rounding errors span one step, so less their mean, any k of the n
    add up to at most k (n - k) / n.
    """
    cdef const Scan* scan = rounded.scan
    cdef const int8_t* steps = rounded.steps
    cdef uint32_t mask = scan.fit.row_mask
    cdef Py_ssize_t i, size, done = 0, n = scan.stats.n_counted
    cdef int64_t total = 0, before
    cdef double reach, near, far, bound = 0, per_row = 1.001 / n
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
        reach = (reach + done * (n - near) * per_row) * rounded.step
        if scan.parent.curvature[0] * reach * reach > bound * near * far:
            bound = max(bound, largest_gain(&scan.parent, 0, -reach, reach, near, far))
    return bound * BOUND_MARGIN


cdef inline int32_t add_steps(
    const int8_t* steps, const uint32_t* entries, uint32_t mask
) noexcept nogil:
    """Sum a whole stretch."""
    cdef int32_t total = 0
    cdef uint64_t pair, masks = mask * 0x100000001ULL
    cdef int i, k
    for i in range(STRETCH // 16):
        prefetch(entries + 16 * i + 768)
        for k in range(8):
            memcpy(&pair, entries + 16 * i + 2 * k, sizeof(pair))
            pair &= masks
            total += steps[<uint32_t>pair] + steps[pair >> 32]
    return total


cdef int preview_part(
    void* job, Workspace* workspace, Py_ssize_t part, Py_ssize_t n_parts
) except -1 nogil:
    """Bound every n-th feature of a large node."""
    cdef const RoundedValues* rounded = <const RoundedValues*>job
    cdef const SortedList* own
    while part < rounded.n_drawn:
        own = rounded.scan.node.lists + rounded.drawn[part]
        if is_plain(rounded.scan, own):
            rounded.upper_bounds[part] = rounded_bound(rounded, own.entries)
        part += n_parts
    return 0


cdef bint has_preview(const NodeStats* stats, Py_ssize_t n_drawn) noexcept nogil:
    """Whether a preview of so many features suits these statistics."""
    if stats.n_labels or stats.n_channels > 1 or stats.wide or stats.family == MEDIANS:
        return False
    return 2 < stats.n_counted <= MAX_SMALL or (
        stats.n_counted >= MIN_LARGE and n_drawn >= MIN_LARGE_FEATURES and not stats.weighted
        and stats.largest > TINY
    )


cdef double preview(
    const Scan* scan, const int32_t* drawn, Py_ssize_t n_drawn, double* upper_bounds
) except? -1 nogil:
    """Write an upper bound for each drawn feature of a node that has no weightless row.

    Return a gain that some cut is known to reach, if no rule but the size of leaves limits cuts.
    """
    cdef const OpenNode* node = scan.node
    cdef Py_ssize_t k, n_plain = 0
    if node.n_rows <= MAX_SMALL:
        return preview_small(scan, drawn, n_drawn, upper_bounds)
    for k in range(n_drawn):
        upper_bounds[k] = INFINITY
        n_plain += is_plain(scan, node.lists + drawn[k])
    cdef RoundedValues rounded = RoundedValues(scan, drawn, upper_bounds, n_drawn, NULL, 0, 0)
    if n_plain >= MIN_LARGE_FEATURES:
        rounded.steps = <int8_t*>reserve(
            &scan.workspace.scratch.rounded, node.n_rows, sizeof(int8_t)
        )
        round_values(&rounded)
        share(scan.workspace, preview_part, &rounded, n_plain * node.n_rows)
    return -INFINITY
