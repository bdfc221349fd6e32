"""Sum the rows of each level of a category, and shrink the sums of a category of many levels.

Among k levels of pure noise, some subset always seems to gain about k variances, so an identifier
wins every split. Bühlmann's credibility removes that: each level's mean is drawn toward the others
by the share of its spread that noise accounts for.
"""

from libc.math cimport fabs, sqrt
from libc.stdint cimport int32_t
from libc.string cimport memcpy

from hornbeam._kernels.common.memory cimport carve, reserve
from hornbeam._kernels.common.routing cimport LEFT, RIGHT
from hornbeam._kernels.common.tolerances cimport TIE_SHARE
from hornbeam._kernels.common.workspace cimport Scratch, spend
from hornbeam._kernels.criteria.criterion cimport set_total
from hornbeam._kernels.criteria.medians cimport Ranked, rank_of, ranked_output
from hornbeam._kernels.criteria.statistics cimport MEDIANS, SQUARES, add, add_rows, clear, weight_at
from hornbeam._kernels.presort.lists cimport end_of_value, value_of


cdef int read_signs(Scan* scan, Levels* levels) except -1 nogil:
    """Stand in for absolute error by its gradient: each row's side of the node's median."""
    cdef NodeStats* stats = &levels.sign_stats
    cdef Py_ssize_t i, c, row, rank
    cdef Ranked ranked
    stats[0], levels.signs, levels.scan = scan.stats[0], scan[0], &levels.signs
    stats.family, stats.weighted, stats.stride = SQUARES, True, 1 + stats.n_channels
    stats.values = <double*>reserve(
        &scan.workspace.scratch.signs, scan.node.n_rows * stats.stride, sizeof(double)
    )
    stats.total, levels.signs.stats, levels.signs.parent.stats = scan.present, stats, stats
    for c in range(stats.n_channels):
        ranked = ranked_output(scan.stats, c)
        for i in range(scan.n_rows):
            row = scan.sorted.entries[i] & scan.reader.mask
            rank = rank_of(scan.stats, c, row)
            stats.values[row * stats.stride] = ranked.weights[rank]
            stats.values[row * stats.stride + 1 + c] = ranked.weights[rank] * (
                (ranked.y[rank] > stats.centre[c]) - (ranked.y[rank] < stats.centre[c])
            )
    clear(stats.total, stats.width)
    add_rows(stats, scan.sorted.entries, scan.n_rows, scan.reader.mask, stats.total)
    set_total(&levels.signs.parent, stats.total)
    return 0


cdef struct Noise:
    # Sums over the observations of a level, of which a row with a count holds several.
    double squares   # Of their squared deviations.
    double exposure  # Of weight times mass, to which the variance of a deviation is proportional.


cdef Noise noise_in(const Levels* levels, Py_ssize_t k, double mean_squares) noexcept nogil:
    """Sum a level's observations. `mean_squares` is the sum of the channels' squared means."""
    cdef const Scan* scan = levels.scan
    cdef const NodeStats* stats = scan.stats
    cdef const double* values
    cdef Noise noise = Noise(0, 0)
    cdef Py_ssize_t i, c, row
    cdef double mass, weight, square, deviation, share
    if stats.stride == 1 and not (stats.weighted or stats.n_labels):  # The common case, faster.
        for i in range(levels.starts[k], levels.starts[k + 1]):
            row = scan.sorted.entries[i] & scan.reader.mask
            deviation = stats.values[row] - scan.parent.mean[0]
            noise.squares += deviation * deviation
        return Noise(noise.squares, size_of(levels, k))
    for i in range(levels.starts[k], levels.starts[k + 1]):
        row = scan.sorted.entries[i] & scan.reader.mask
        values = stats.values + row * stats.stride
        mass = values[0] if stats.weighted else 1
        weight = weight_at(&stats.sample, row)
        if stats.n_labels:
            square = stats.n_labels + mean_squares
            for c in range(stats.n_labels):
                square -= 2 * scan.parent.mean[stats.channels[row * stats.n_labels + c]]
            square *= mass * mass
        else:
            square = 0
            for c in range(stats.n_scored):
                deviation = values[stats.weighted + c] - scan.parent.mean[c] * mass
                square += deviation * deviation
        share = scan.fit.options.one_count / weight if scan.fit.options.one_count else 1
        noise.squares += share * square
        noise.exposure += share * mass * (weight if stats.criterion.class_factor == NULL else mass)
    return noise


cdef double sum_of_squares(const Levels* levels) noexcept nogil:
    """Return the sum of squares between the levels, from the sums that are scored."""
    cdef const double* sums
    cdef double deviation, between = 0
    cdef Py_ssize_t k, c
    for k in range(levels.n):
        sums = scored_sums(levels, k)
        for c in range(levels.scan.stats.n_scored if sums[0] > 0 else 0):
            deviation = sums[1 + c] - levels.scan.parent.mean[c] * sums[0]
            between += deviation * deviation / sums[0]
    return between


cdef int shrink(Levels* levels) except -1 nogil:
    """Write the shrunk sums, unless the levels differ by no more than noise would. Return if so.

    A level's sum of squares is that of its own observations, plus their products in pairs. Noise
    adds nothing to the products on average, whatever the weights, and an identifier has none.
    Over k levels the noise is like a chi-squared of k - 1 degrees: two of its standard
    deviations are taken off as well.
    """
    cdef Scan* scan = levels.scan
    cdef Py_ssize_t k, c, n = levels.n, width = scan.stats.width
    cdef double mass, centre, mean_squares = 0, of_noise = 0, pairs = 0, passed = 0, doubted = 0
    cdef double* doubt = <double*>reserve(&scan.workspace.scratch.level_doubts, n, sizeof(double))
    cdef double* sums
    cdef Noise noise, pooled = Noise(0, 0)
    for c in range(scan.stats.n_scored):
        mean_squares += scan.parent.mean[c] * scan.parent.mean[c]
    for k in range(n):
        mass, noise = scored_sums(levels, k)[0], noise_in(levels, k, mean_squares)
        of_noise += noise.squares / mass / n if mass > 0 else 0
        pooled = Noise(pooled.squares + noise.squares, pooled.exposure + noise.exposure)
        doubt[k], pairs, passed = noise.exposure, pairs + 2 * mass * passed, passed + mass
    cdef double between = sum_of_squares(levels)
    cdef double excess = between - (n - 1 + 2 * sqrt(2 * (n - 1))) * of_noise
    if not (excess > TIE_SHARE * between and pairs > 0):
        return False
    cdef double variance = excess * passed / pairs  # Of the levels' true means.
    for k in range(n):
        mass = scored_sums(levels, k)[0]
        doubt[k] *= pooled.squares / pooled.exposure
        doubt[k] = doubt[k] / (doubt[k] + variance * mass * mass) if doubt[k] > 0 else 0
        doubted += doubt[k] * mass
        memcpy(scored_sums(levels, k) + width, scored_sums(levels, k), sizeof(double) * width)
    scan.shrunk = width
    for c in range(scan.stats.n_scored if doubted > 0 else 0):
        centre = 0  # The mean of all that is doubted, so that the total stays as it is.
        for k in range(n):
            centre += doubt[k] * scored_sums(levels, k)[1 + c] / doubted
        for k in range(n):
            sums = scored_sums(levels, k)
            sums[1 + c] += doubt[k] * (centre * sums[0] - sums[1 + c])
    scan.discount = min(fabs(sum_of_squares(levels) / between), 1)
    return True


cdef int gather(Scan* scan, Levels* levels) except -1 nogil:
    """Find the levels in the scan's list, and sum each. Return whether they offer any split."""
    cdef const uint32_t* entries = scan.sorted.entries
    cdef Scratch* scratch = &scan.workspace.scratch
    cdef Py_ssize_t k, start = 0, n = 0, width = scan.stats.width * (1 + is_regularized(scan))
    cdef Py_ssize_t most = min(scan.reader.feature.n_levels, scan.n_present)
    levels.starts = <Py_ssize_t*>reserve(&scratch.level_starts, most + 2, sizeof(Py_ssize_t))
    while start < scan.n_present and n < most:
        levels.starts[n] = start
        start = end_of_value(&scan.reader, entries, start, scan.n_present)
        n += 1
    levels.starts[n] = scan.n_present
    if scan.n_rows > scan.n_present:
        n += 1
        levels.starts[n] = scan.n_rows
    levels.n, levels.width, levels.scan, scan.shrunk = n, width, scan, 0
    if n < 2 or n == scan.n_rows and is_regularized(scan) and not scan.fit.options.one_count:
        return False
    spend(scan.workspace, n * width)
    levels.sums = <double*>reserve(&scratch.level_sums, n * width, sizeof(double))
    levels.keys = <double*>reserve(&scratch.level_keys, n, sizeof(double))
    levels.sides = <uint8_t*>reserve(&scratch.level_sides, n, sizeof(uint8_t))
    if scan.stats.family == MEDIANS:
        read_signs(scan, levels)
    clear(levels.sums, n * width)
    for k in range(n):
        add_rows(
            levels.scan.stats, entries + levels.starts[k], size_of(levels, k), scan.reader.mask,
            levels.sums + k * width,
        )
    return not is_regularized(scan) or shrink(levels)


cdef bint sum_lighter_side(const Levels* levels) noexcept nogil:
    """Put the real sums of the levels on the lighter side in `near`. Return that side."""
    cdef double* near = levels.scan.near
    cdef double[2] masses = [0, 0]
    cdef Py_ssize_t k
    for k in range(levels.n):
        masses[levels.sides[k]] += scored_sums(levels, k)[0]
    cdef uint8_t lighter = masses[RIGHT] < masses[LEFT]
    clear(near, levels.width)
    for k in range(levels.n):
        if levels.sides[k] == lighter:
            add(near, near, levels.sums + k * levels.width, levels.width)
    return lighter


cdef int write_levels(const Levels* levels, SplitRecord* split) except -1 nogil:
    """Make the levels' sides a split's rule."""
    cdef const Scan* scan = levels.scan
    cdef Py_ssize_t k, n = levels.n - (scan.n_rows > scan.n_present)
    cdef int32_t* codes = <int32_t*>carve(&scan.workspace.arena, n * sizeof(int32_t))
    for k in range(n):
        codes[k] = <int32_t>value_of(&scan.reader, scan.sorted.entries[levels.starts[k]])
        codes[k] = 2 * codes[k] + levels.sides[k]
    split.rule.levels, split.rule.n_levels, split.reverse = codes, n, False
    split.missing_left = n < levels.n and levels.sides[n] == LEFT
    return 0
