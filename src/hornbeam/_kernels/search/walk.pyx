"""Walk a stretch of a list row by row, and offer the cuts whose upper bound is high enough.

That bound needs no division or logarithm of its own, where the criterion allows.
"""

from libc.stdint cimport int32_t

from hornbeam._kernels.common.tolerances cimport BOUND_MARGIN
from hornbeam._kernels.criteria.classes cimport RunningGain, add_label, may_gain, start_running
from hornbeam._kernels.criteria.criterion cimport is_quadratic
from hornbeam._kernels.criteria.errors cimport errors_saved
from hornbeam._kernels.criteria.statistics cimport NodeStats, add_rows
from hornbeam._kernels.presort.lists cimport end_of_value, prefetch_value, same_value
from hornbeam._kernels.search.candidates cimport offer


cdef int consider(Scan* scan, const Sweep* sweep, Py_ssize_t i) except -1 nogil:
    """Offer the cut after entry `i`, whose sums are in `scan.near`, unless it is within a value."""
    if i + 1 < sweep.n and same_value(&scan.reader, sweep.entries[i], sweep.entries[i + 1]):
        return 0
    if scan.near[0] > sweep.max_mass:
        return 0
    cdef double best = scan.cut.score
    cdef Py_ssize_t n_near = sweep.n_before + sweep.n_joined + i + 1
    offer(scan, scan.near, n_near, sweep.ascending, order_of(scan, sweep, i))
    if scan.cut.score > best and i + 1 < sweep.n:
        # If this cut wins, its threshold needs two values that are not in the cache.
        prefetch_value(&scan.reader, sweep.entries[i])
        prefetch_value(&scan.reader, sweep.entries[i + 1])
    return 0


cdef inline int walk_one_channel(
    Scan* scan, const Sweep* sweep, Py_ssize_t start, Py_ssize_t stop, bint weighted
) except -1 nogil:
    """Walk with the sums in registers."""
    cdef const uint32_t* entries = sweep.entries
    cdef const double* values = scan.stats.values
    cdef const double* row
    cdef uint32_t mask = scan.reader.mask
    cdef double deviation, mass = scan.near[0], total = scan.near[1]
    cdef double mean = scan.parent.mean[0], all_mass = scan.parent.total[0]
    cdef double curvature = scan.parent.curvature[0] * BOUND_MARGIN, needed = scan.needed_gain
    cdef Py_ssize_t i, first = sweep.start, last = sweep.n - 1
    cdef bint inexact = not scan.reader.feature.exact
    for i in range(start, stop):
        row = values + <Py_ssize_t>(entries[i] & mask) * (1 + weighted)
        mass += row[0] if weighted else 1.0
        total += row[weighted]
        deviation = total - mean * mass
        if (curvature * deviation * deviation >= needed * mass * (all_mass - mass)) & (i >= first):
            if inexact or i == last or (entries[i] ^ entries[i + 1]) > mask:
                scan.near[0], scan.near[1] = mass, total
                consider(scan, sweep, i)
                needed = scan.needed_gain
    return 0


cdef int walk_channels(
    Scan* scan, const Sweep* sweep, Py_ssize_t start, Py_ssize_t stop
) except -1 nogil:
    """Walk rows that have a value in each of several channels."""
    cdef const NodeStats* stats = scan.stats
    cdef const double* row
    cdef double* near = scan.near
    cdef double deviation, bound
    cdef Py_ssize_t i, c
    for i in range(start, stop):
        row = stats.values + (sweep.entries[i] & scan.reader.mask) * stats.stride
        near[0] += row[0] if stats.weighted else 1.0
        bound = 0
        for c in range(stats.n_channels):
            near[1 + c] += row[stats.weighted + c]
            deviation = near[1 + c] - scan.parent.mean[c] * near[0]
            bound += scan.parent.curvature[c] * deviation * deviation
        if bound * BOUND_MARGIN >= scan.needed_gain * near[0] * (scan.parent.total[0] - near[0]):
            consider(scan, sweep, i)
    return 0


cdef inline int walk_labels(
    Scan* scan, const Sweep* sweep, Py_ssize_t start, Py_ssize_t stop, bint gini, bint weighted,
    Py_ssize_t n_labels,
) except -1 nogil:
    """Walk rows that each add their mass to a few of many classes."""
    cdef const int32_t* channels = scan.stats.channels
    cdef double step = 1, mass = scan.near[0], all_mass = scan.parent.total[0]
    cdef Py_ssize_t i, k, row
    cdef RunningGain running = start_running(
        &scan.parent, scan.near, gini, weighted, scan.workspace
    )
    for i in range(start, stop):
        row = sweep.entries[i] & scan.reader.mask
        if weighted:
            step = scan.stats.values[row]
        mass += step
        for k in range(n_labels):
            add_label(&running, channels[row * n_labels + k], step, gini)
        if may_gain(&running, mass, all_mass, scan.needed_gain, n_labels, gini):
            scan.near[0] = mass
            consider(scan, sweep, i)
    return 0


cdef int walk_errors(
    Scan* scan, const Sweep* sweep, Py_ssize_t start, Py_ssize_t stop
) except -1 nogil:
    """Walk a value at a time, and judge its cut by the errors that it saves."""
    cdef Py_ssize_t end
    while start < stop:
        end = end_of_value(&scan.reader, sweep.entries, start, stop)
        add_rows(scan.stats, sweep.entries + start, end - start, scan.reader.mask, scan.near)
        if errors_saved(&scan.parent, scan.near, scan.near) >= scan.needed_gain:
            consider(scan, sweep, end - 1)
        start = end
    return 0


cdef int walk(Scan* scan, const Sweep* sweep, Py_ssize_t start, Py_ssize_t stop) except -1 nogil:
    """Try the cuts after entries `start:stop`. `scan.near` holds the sums before them."""
    # The constant arguments give each common case a loop of its own.
    cdef const NodeStats* stats = scan.stats
    if not sweep.n:
        return consider(scan, sweep, -1)
    if scan.by_error:
        return walk_errors(scan, sweep, start, stop)
    if not stats.n_labels:
        if stats.n_channels > 1:
            return walk_channels(scan, sweep, start, stop)
        if stats.weighted:
            return walk_one_channel(scan, sweep, start, stop, True)
        return walk_one_channel(scan, sweep, start, stop, False)
    if stats.n_labels > 1 or stats.weighted:
        if is_quadratic(stats):
            return walk_labels(scan, sweep, start, stop, True, stats.weighted, stats.n_labels)
        return walk_labels(scan, sweep, start, stop, False, stats.weighted, stats.n_labels)
    if is_quadratic(stats):
        return walk_labels(scan, sweep, start, stop, True, False, 1)
    return walk_labels(scan, sweep, start, stop, False, False, 1)
