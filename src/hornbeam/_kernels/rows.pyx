"""Walk a stretch of a list row by row, and offer the cuts that pass a quick screen.

A screen never understates a gain, and needs no division or logarithm of its own where the
criterion allows. Only `offer` computes the gain that counts.
"""

from libc.math cimport fabs, log
from libc.stdint cimport int32_t

from hornbeam._kernels.criteria cimport MARGIN, offer
from hornbeam._kernels.lists cimport same_value
from hornbeam._kernels.structs cimport AGREEMENT, SQUARES, Tally, Worker


cdef int consider(Scan* scan, const Run* run, Py_ssize_t i) except -1 nogil:
    """Offer the cut after entry `i`, whose sums are in `scan.near`."""
    if i + 1 < run.n and same_value(&scan.column, run.entries[i], run.entries[i + 1]):
        return 0
    if scan.near[0] > run.max_mass:
        return 0
    cdef Py_ssize_t n_below = i + 1 if run.ascending else scan.n_present - i - 1
    cdef bint missing_left = scan.n_rows > scan.n_present and run.ascending == (run.n_joined > 0)
    offer(scan, scan.near, run.n_joined + i + 1, run.ascending, 2 * n_below + missing_left)


cdef inline int walk_one_channel(
    Scan* scan, const Run* run, Py_ssize_t start, Py_ssize_t stop, bint weighted, bint agreement
) except -1 nogil:
    cdef const uint32_t* entries = run.entries
    cdef const double* values = scan.tally.values
    cdef const double* row
    cdef uint32_t mask = scan.column.mask
    cdef double deviation, mass = scan.near[0], total = scan.near[1], all_mass = scan.total[0]
    cdef double mean = scan.mean[0], screen = scan.screen[0] * MARGIN, floor = scan.floor
    cdef Py_ssize_t i, first = run.start, last = run.n - 1
    cdef bint promising, inexact = not scan.column.feature.exact
    for i in range(start, stop):
        row = values + <Py_ssize_t>(entries[i] & mask) * (1 + weighted)
        mass += row[0] if weighted else 1.0
        total += row[weighted]
        if agreement:
            promising = (all_mass / 2 + fabs(total - scan.total[1] / 2)) >= floor
        else:
            deviation = total - mean * mass
            promising = screen * deviation * deviation >= floor * mass * (all_mass - mass)
        if promising & (i >= first):
            if inexact or i == last or (entries[i] ^ entries[i + 1]) > mask:
                scan.near[0], scan.near[1] = mass, total
                consider(scan, run, i)
                floor = scan.floor


cdef int walk_channels(
    Scan* scan, const Run* run, Py_ssize_t start, Py_ssize_t stop
) except -1 nogil:
    cdef const Tally* tally = scan.tally
    cdef const double* row
    cdef double* near = scan.near
    cdef double deviation, ceiling
    cdef Py_ssize_t i, c
    for i in range(start, stop):
        row = tally.values + (run.entries[i] & scan.column.mask) * tally.stride
        near[0] += row[0] if tally.weighted else 1.0
        ceiling = 0
        for c in range(tally.n_channels):
            near[1 + c] += row[tally.weighted + c]
            deviation = near[1 + c] - scan.mean[c] * near[0]
            ceiling += scan.screen[c] * deviation * deviation
        if ceiling * MARGIN >= scan.floor * near[0] * (scan.total[0] - near[0]):
            consider(scan, run, i)


cdef inline int walk_gini(
    Scan* scan, const Run* run, Py_ssize_t start, Py_ssize_t stop, bint weighted,
    Py_ssize_t n_labels,
) except -1 nogil:
    """Keep the squared deviations of all classes up to date in O(1) a row, by expanding them."""
    cdef const Tally* tally = scan.tally
    cdef const double* mean = scan.mean
    cdef const int32_t* channels = tally.channels
    cdef double* counts = scan.near + 1
    cdef double squares = 0, cross = 0, mean_squares = 1e-9, step = 1, mass = scan.near[0]
    cdef double all_mass = scan.total[0], floor = scan.floor / all_mass
    cdef Py_ssize_t i, c, k, row
    for c in range(tally.n_channels):
        squares += counts[c] * counts[c]
        cross += counts[c] * mean[c]
        mean_squares += mean[c] * mean[c]
    for i in range(start, stop):
        row = run.entries[i] & scan.column.mask
        if weighted:
            step = tally.values[row]
        mass += step
        for k in range(n_labels):
            c = channels[row * n_labels + k]
            squares += step * (2 * counts[c] + step)
            cross += step * mean[c]
            counts[c] += step
        if squares + mass * (mass * mean_squares - 2 * cross) >= floor * mass * (all_mass - mass):
            scan.near[0] = mass
            consider(scan, run, i)
            floor = scan.floor / all_mass


cdef inline double x_log_x(const Worker* worker, double x, bint weighted) noexcept nogil:
    if not weighted:
        return worker.x_log_x[<Py_ssize_t>x]
    return x * log(x) if x > 0 else 0


cdef inline double both_sides(
    const Worker* worker, double near, double total, bint weighted
) noexcept nogil:
    return x_log_x(worker, near, weighted) + x_log_x(worker, total - near, weighted)


cdef inline int walk_entropy(
    Scan* scan, const Run* run, Py_ssize_t start, Py_ssize_t stop, bint weighted,
    Py_ssize_t n_labels,
) except -1 nogil:
    """Keep the sum of x log x over classes and sides up to date in O(1) a row."""
    cdef const Tally* tally = scan.tally
    cdef const Worker* worker = scan.worker
    cdef const double* totals = scan.total + 1
    cdef double* counts = scan.near + 1
    cdef double* terms = run.table + (run.n_blocks + 1) * tally.width
    cdef double term, step = 1, mass = scan.near[0], all_mass = scan.total[0]
    cdef double gain = n_labels * x_log_x(worker, all_mass, weighted)
    cdef Py_ssize_t i, c, k, row
    gain += 1e-10 * (fabs(gain) + all_mass)
    for c in range(tally.n_channels):
        terms[c] = both_sides(worker, counts[c], totals[c], weighted)
        gain += terms[c] - x_log_x(worker, totals[c], weighted)
    for i in range(start, stop):
        row = run.entries[i] & scan.column.mask
        if weighted:
            step = tally.values[row]
        mass += step
        for k in range(n_labels):
            c = tally.channels[row * n_labels + k]
            counts[c] += step
            term = both_sides(worker, counts[c], totals[c], weighted)
            gain += term - terms[c]
            terms[c] = term
        if gain - n_labels * both_sides(worker, mass, all_mass, weighted) >= scan.floor:
            scan.near[0] = mass
            consider(scan, run, i)


cdef int walk(Scan* scan, const Run* run, Py_ssize_t start, Py_ssize_t stop) except -1 nogil:
    """Try the cuts after entries `start:stop`. `scan.near` holds the sums before them."""
    # The constant arguments give each common case a loop of its own.
    cdef const Tally* tally = scan.tally
    cdef bint plain = tally.n_labels == 1 and not tally.weighted
    if tally.family == AGREEMENT:
        walk_one_channel(scan, run, start, stop, tally.weighted, True)
    elif tally.n_labels == 0:
        if tally.n_channels > 1:
            walk_channels(scan, run, start, stop)
        elif tally.weighted:
            walk_one_channel(scan, run, start, stop, True, False)
        else:
            walk_one_channel(scan, run, start, stop, False, False)
    elif tally.family == SQUARES:
        if plain:
            walk_gini(scan, run, start, stop, False, 1)
        else:
            walk_gini(scan, run, start, stop, tally.weighted, tally.n_labels)
    elif plain:
        walk_entropy(scan, run, start, stop, False, 1)
    else:
        walk_entropy(scan, run, start, stop, tally.weighted, tally.n_labels)
