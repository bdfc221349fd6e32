"""Sum the rows of each level of a category, and shrink the sums of a category of many levels.

Among k levels of pure noise, some subset always seems to gain about k variances, so an identifier
wins every split. Bühlmann's credibility removes that: each level's mean is drawn toward the others
by the share of its spread that noise accounts for.
"""

from libc.math cimport fabs, sqrt
from libc.stdint cimport uint64_t
from libc.string cimport memcpy

from hornbeam._kernels.criteria cimport add_rows, clear, set_total
from hornbeam._kernels.lists cimport run_stop
from hornbeam._kernels.memory cimport reserve
from hornbeam._kernels.sort cimport argsort
from hornbeam._kernels.structs cimport LEVELS, MEDIANS, SIGNS, SORTING, SQUARES, spend


cdef int read_signs(Scan* scan, Levels* levels) except -1 nogil:
    """Stand in for absolute error by its gradient: each row's side of the node's median."""
    cdef const Tally* ranked = scan.tally
    cdef Tally* tally = &levels.sign_tally
    cdef Py_ssize_t i, c, row, rank, n = scan.node.n_rows
    cdef const double* y
    tally[0], levels.signs, levels.scan = ranked[0], scan[0], &levels.signs
    tally.family, tally.weighted, tally.stride = SQUARES, True, 1 + tally.n_channels
    cdef double* total = <double*>reserve(
        &scan.worker.scratch[<int>SIGNS], sizeof(double) * (tally.width + n * tally.stride)
    )
    tally.values, levels.signs.tally = total + tally.width, tally
    for c in range(tally.n_channels):
        y = ranked.values + 3 * n * c - 1
        for i in range(scan.n_rows):
            row = levels.segment.entries[i] & scan.column.mask
            rank = ranked.channels[n * c + row]
            tally.values[row * tally.stride] = y[n + rank]
            tally.values[row * tally.stride + 1 + c] = y[n + rank] * (
                (y[rank] > tally.centre[c]) - (y[rank] < tally.centre[c])
            )
    clear(total, tally.width)
    add_rows(tally, levels.segment.entries, scan.n_rows, scan.column.mask, total)
    set_total(&levels.signs, total)
    tally.total = total
    return 0


cdef struct Noise:
    # Sums over the observations of a level, of which a row with a count holds several.
    double squares   # Of their squared deviations.
    double exposure  # Of weight times mass, to which the variance of a deviation is proportional.


cdef Noise noise_in(const Levels* levels, Py_ssize_t k, double mean_squares) noexcept nogil:
    cdef const Scan* scan = levels.scan
    cdef const Tally* tally = scan.tally
    cdef const double* values
    cdef Noise noise = Noise(0, 0)
    cdef Py_ssize_t i, c, row
    cdef double mass, weight, square, deviation, share
    for i in range(levels.starts[k], levels.starts[k + 1]):
        row = levels.segment.entries[i] & scan.column.mask
        values = tally.values + row * tally.stride
        mass = values[0] if tally.weighted else 1
        weight = 1 if scan.fit.weight == NULL else scan.fit.weight[scan.node.start + row]
        if tally.n_labels:
            square = tally.n_labels + mean_squares
            for c in range(tally.n_labels):
                square -= 2 * scan.mean[tally.channels[row * tally.n_labels + c]]
            square *= mass * mass
        else:
            square = 0
            for c in range(tally.n_scored):
                deviation = values[tally.weighted + c] - scan.mean[c] * mass
                square += deviation * deviation
        share = scan.fit.one_count / weight if scan.fit.one_count else 1
        noise.squares += share * square
        noise.exposure += share * mass * (weight if scan.fit.class_factor == NULL else mass)
    return noise


cdef double sum_of_squares(const Levels* levels) noexcept nogil:
    """Return the sum of squares between the levels, from the sums that are scored."""
    cdef const double* sums
    cdef double deviation, between = 0
    cdef Py_ssize_t k, c
    for k in range(levels.n):
        sums = scored_sums(levels, k)
        for c in range(levels.scan.tally.n_scored if sums[0] > 0 else 0):
            deviation = sums[1 + c] - levels.scan.mean[c] * sums[0]
            between += deviation * deviation / sums[0]
    return between


cdef bint shrink(Levels* levels) noexcept nogil:
    """Write the shrunk sums, unless the levels differ by no more than noise would. Return if so.

    A level's sum of squares is that of its own observations, plus their products in pairs. Noise
    adds nothing to the products on average, whatever the weights, and an identifier has none.
    Over k levels the noise is like a chi-squared of k - 1 degrees: two of its standard
    deviations are taken off as well.
    """
    cdef Scan* scan = levels.scan
    cdef Py_ssize_t k, c, n = levels.n, width = scan.tally.width
    cdef double mass, centre, mean_squares = 0, of_noise = 0, pairs = 0, passed = 0, doubted = 0
    cdef double* doubt = levels.keys
    cdef double* sums
    cdef Noise noise, pooled = Noise(0, 0)
    for c in range(scan.tally.n_scored):
        mean_squares += scan.mean[c] * scan.mean[c]
    for k in range(n):
        mass, noise = scored_sums(levels, k)[0], noise_in(levels, k, mean_squares)
        of_noise += noise.squares / mass / n if mass > 0 else 0
        pooled = Noise(pooled.squares + noise.squares, pooled.exposure + noise.exposure)
        doubt[k], pairs, passed = noise.exposure, pairs + 2 * mass * passed, passed + mass
    cdef double between = sum_of_squares(levels)
    cdef double excess = between - (n - 1 + 2 * sqrt(2 * (n - 1))) * of_noise
    if not (excess > 1e-10 * between and pairs > 0):
        return False
    cdef double variance = excess * passed / pairs  # Of the levels' true means.
    for k in range(n):
        mass = scored_sums(levels, k)[0]
        doubt[k] *= pooled.squares / pooled.exposure
        doubt[k] = doubt[k] / (doubt[k] + variance * mass * mass) if doubt[k] > 0 else 0
        doubted += doubt[k] * mass
        memcpy(scored_sums(levels, k) + width, scored_sums(levels, k), sizeof(double) * width)
    scan.shrunk = width
    for c in range(scan.tally.n_scored if doubted > 0 else 0):
        centre = 0  # The mean of all that is doubted, so that the total stays as it is.
        for k in range(n):
            centre += doubt[k] * scored_sums(levels, k)[1 + c] / doubted
        for k in range(n):
            sums = scored_sums(levels, k)
            sums[1 + c] += doubt[k] * (centre * sums[0] - sums[1 + c])
    scan.discount = min(fabs(sum_of_squares(levels) / between), 1)
    return True


cdef int gather(Scan* scan, const Segment* segment, Levels* levels) except -1 nogil:
    """Find the levels in the list, and sum each. Return whether they offer any split."""
    cdef Py_ssize_t k, start = 0, n = 0, width = scan.tally.width * (1 + is_regularized(scan))
    cdef Py_ssize_t room = min(scan.column.feature.n_levels, segment.n_low) + 2
    levels.segment, levels.width, levels.scan, scan.shrunk = segment, width, scan, 0
    levels.starts = <Py_ssize_t*>reserve(&scan.worker.scratch[<int>LEVELS], room * (8 * width + 21))
    levels.keys = <double*>(levels.starts + room)
    levels.sums = levels.keys + room
    levels.order = <uint32_t*>(levels.sums + room * width)
    levels.sides = <uint8_t*>(levels.order + room)
    while start < segment.n_low and n < room - 2:
        levels.starts[n] = start
        start = run_stop(&scan.column, segment.entries, start, segment.n_low)
        n += 1
    levels.starts[n] = segment.n_low
    if scan.n_rows > segment.n_low:
        n += 1
        levels.starts[n] = scan.n_rows
    levels.n = n
    if n < 2 or n == scan.n_rows and is_regularized(scan) and not scan.fit.one_count:
        return False
    spend(scan.worker, n * width)
    if scan.tally.family == MEDIANS:
        read_signs(scan, levels)
    clear(levels.sums, n * width)
    for k in range(n):
        add_rows(
            levels.scan.tally, segment.entries + levels.starts[k], size_of(levels, k),
            scan.column.mask, levels.sums + k * width,
        )
    return not is_regularized(scan) or shrink(levels)


cdef int sort_levels(Levels* levels) except -1 nogil:
    """Put the levels in the order of their keys."""
    cdef void* spare = reserve(&levels.scan.worker.scratch[<int>SORTING], 16 * levels.n)
    argsort(levels.keys, levels.n, levels.order, <uint64_t*>spare)
    return 0
