"""Sum the rows of each level of a category, and shrink the sums of a category of many levels.

Among k levels of pure noise, some subset always seems to gain about k variances, so an identifier
wins every split. Bühlmann's credibility removes that: each level's mean is drawn toward the others
by the share of its spread that noise accounts for.
"""

from libc.math cimport fabs, sqrt
from libc.stdint cimport int32_t
from libc.string cimport memcpy, memset

from hornbeam._kernels.common.memory cimport carve, reserve
from hornbeam._kernels.common.routing cimport LEFT, RIGHT
from hornbeam._kernels.common.tolerances cimport TIE_SHARE
from hornbeam._kernels.common.workspace cimport Scratch, spend
from hornbeam._kernels.criteria.criterion cimport set_total
from hornbeam._kernels.criteria.medians cimport Ranked, rank_of, ranked_output
from hornbeam._kernels.criteria.statistics cimport MEDIANS, SQUARES, add, add_rows, clear, weight_at
from hornbeam._kernels.presort.lists cimport end_of_value, value_of
from hornbeam._kernels.screen.buckets cimport MAX_BUCKETS, has_one_value
from hornbeam._kernels.search.bucket_rows cimport (
    buckets_of_rows, list_all_rows, rows_in, sum_buckets
)


cdef int read_signs(Scan* scan, Levels* levels) except -1 nogil:
    """Stand in for absolute error by its gradient: each row's side of the node's median."""
    cdef NodeStats* stats = &levels.sign_stats
    cdef Py_ssize_t i, c, row, rank
    cdef Ranked ranked
    cdef double q = scan.stats.criterion.quantile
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
                2 * q * (ranked.y[rank] > stats.centre[c])
                - 2 * (1 - q) * (ranked.y[rank] < stats.centre[c])
            )
    clear(stats.total, stats.width)
    add_rows(stats, scan.sorted.entries, scan.n_rows, scan.reader.mask, stats.total)
    set_total(&levels.signs.parent, stats.total)
    return 0


cdef struct Noise:
    # Sums over the observations of a level, of which a row with a count holds several.
    double squares   # Of their squared deviations.
    double exposure  # Of weight times mass, to which the variance of a deviation is proportional.


cdef inline void add_noise(
    Noise* noise, const Scan* scan, Py_ssize_t row, double mean_squares, bint is_plain
) noexcept nogil:
    """Add one row's observations. `mean_squares` is the sum of the channels' squared means."""
    cdef const NodeStats* stats = scan.stats
    cdef double deviation, square = 0
    if is_plain:
        deviation = stats.values[row] - scan.parent.mean[0]
        noise[0] = Noise(noise.squares + deviation * deviation, noise.exposure + 1)
        return
    cdef const double* values = stats.values + row * stats.stride
    cdef double mass = values[0] if stats.weighted else 1, weight = weight_at(&stats.sample, row)
    cdef Py_ssize_t c
    if stats.n_labels:
        square = stats.n_labels + mean_squares
        for c in range(stats.n_labels):
            square -= 2 * scan.parent.mean[stats.channels[row * stats.n_labels + c]]
        square *= mass * mass
    for c in range(0 if stats.n_labels else stats.n_scored):
        deviation = values[stats.weighted + c] - scan.parent.mean[c] * mass
        square += deviation * deviation
    cdef double share = scan.fit.options.one_count / weight if scan.fit.options.one_count else 1
    noise.squares += share * square
    noise.exposure += share * mass * (weight if stats.criterion.class_factor == NULL else mass)


cdef inline int add_noise_of_rows(
    const Levels* levels, Noise* noises, double mean_squares, bint is_plain
) except -1 nogil:
    """Sum the observations of each level, in the order of its rows."""
    cdef Scan* scan = levels.scan
    cdef Noise[MAX_BUCKETS + 2] by_bucket
    cdef Noise noise
    cdef Py_ssize_t i, k
    if levels.buckets == NULL:
        for k in range(levels.n):
            noise = Noise(0, 0)
            for i in range(levels.starts[k], levels.starts[k + 1]):
                add_noise(
                    &noise, scan, scan.sorted.entries[i] & scan.reader.mask, mean_squares, is_plain
                )
            noises[k] = noise
        return 0
    cdef const uint8_t* row_buckets = buckets_of_rows(scan)
    memset(by_bucket, 0, sizeof(by_bucket))
    for i in range(scan.node.n_rows):
        add_noise(by_bucket + row_buckets[i], scan, i, mean_squares, is_plain)
    for k in range(levels.n):
        noises[k] = by_bucket[levels.buckets[k]]
    return 0


cdef const Noise* noise_by_level(const Levels* levels) except NULL nogil:
    """Sum each level's observations. For an unweighted pair of values, the level's sums tell."""
    cdef const Scan* scan = levels.scan
    cdef const NodeStats* stats = scan.stats
    cdef Noise* noises = <Noise*>reserve(
        &scan.workspace.scratch.level_noise, levels.n, sizeof(Noise)
    )
    cdef double low, high, n, deviation, mean_squares = 0
    cdef Py_ssize_t k, c
    for c in range(stats.n_scored):
        mean_squares += scan.parent.mean[c] * scan.parent.mean[c]
    if stats.weighted or stats.n_labels or stats.stride > 1:
        add_noise_of_rows(levels, noises, mean_squares, False)
    elif not stats.paired:
        add_noise_of_rows(levels, noises, mean_squares, True)
    else:  # Each deviation d is low or high, so d**2 = (low + high) d - low high.
        low, high = -stats.centre[0] - scan.parent.mean[0], stats.centre[1] - scan.parent.mean[0]
        for k in range(levels.n):
            n = size_of(levels, k)
            deviation = scored_sums(levels, k)[1] - scan.parent.mean[0] * n
            noises[k] = Noise(max((low + high) * deviation - low * high * n, 0), n)
    return noises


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
    """Write any shrunk sums. Return whether the levels differ by more than noise would.

    A level's sum of squares is that of its own observations, plus their products in pairs. Noise
    adds nothing to the products on average, whatever the weights, and an identifier has none.
    Over k levels the noise is like a chi-squared of k - 1 degrees: two of its standard
    deviations are taken off as well.
    """
    cdef Scan* scan = levels.scan
    cdef Py_ssize_t k, c, n = levels.n, width = scan.stats.width
    cdef double mass, centre, of_noise = 0, pairs = 0, passed = 0, doubted = 0
    cdef double* doubt = <double*>reserve(&scan.workspace.scratch.level_doubts, n, sizeof(double))
    cdef double* sums
    cdef Noise noise, pooled = Noise(0, 0)
    if not is_regularized(scan):
        return True
    cdef const Noise* noises = noise_by_level(levels)
    for k in range(n):
        mass, noise = scored_sums(levels, k)[0], noises[k]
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


cdef bint has_totalled_levels(const Scan* scan) noexcept nogil:
    """Whether the node is screened, and each of a category's levels has a bucket to itself."""
    cdef Py_ssize_t b
    for b in range(0 if scan.buckets == NULL else scan.buckets.n_buckets):
        if not has_one_value(scan.buckets, b) and rows_in(scan, b, b + 1):
            return False
    return scan.buckets != NULL


cdef Py_ssize_t find_levels(Scan* scan, Levels* levels, Py_ssize_t most) except -1 nogil:
    """Write where the rows of each level start, and return the number of levels."""
    cdef Py_ssize_t b, n = 0, start = 0
    levels.buckets = NULL
    if has_totalled_levels(scan):
        levels.buckets = <uint8_t*>reserve(&scan.workspace.scratch.level_buckets, most + 1, 1)
        for b in range(scan.buckets.n_buckets):
            levels.starts[n], levels.buckets[n] = start, b
            start += rows_in(scan, b, b + 1)
            n += start > levels.starts[n] and n < most
        levels.buckets[n] = scan.buckets.n_buckets
    elif scan.buckets != NULL:
        list_all_rows(scan)
    while start < scan.n_present and n < most:
        levels.starts[n] = start
        start = end_of_value(&scan.reader, scan.sorted.entries, start, scan.n_present)
        n += 1
    levels.starts[n] = scan.n_present
    if scan.n_rows > scan.n_present:
        n += 1
        levels.starts[n] = scan.n_rows
    return n


cdef int gather(Scan* scan, Levels* levels) except -1 nogil:
    """Find the levels of the scan's feature, and sum each. Return whether they offer any split."""
    cdef Scratch* scratch = &scan.workspace.scratch
    cdef Py_ssize_t k, width = scan.stats.width * (1 + is_regularized(scan))
    cdef Py_ssize_t most = min(scan.reader.feature.n_levels, scan.n_present)
    levels.starts = <Py_ssize_t*>reserve(&scratch.level_starts, most + 2, sizeof(Py_ssize_t))
    cdef Py_ssize_t n = find_levels(scan, levels, most)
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
        if levels.buckets != NULL:
            sum_buckets(scan, levels.buckets[k], levels.buckets[k] + 1, levels.sums + k * width)
            continue
        add_rows(
            levels.scan.stats, scan.sorted.entries + levels.starts[k], size_of(levels, k),
            scan.reader.mask, levels.sums + k * width,
        )
    return True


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
        if levels.buckets != NULL:
            codes[k] = <int32_t>scan.buckets.values[levels.buckets[k]]
        else:
            codes[k] = <int32_t>value_of(&scan.reader, scan.sorted.entries[levels.starts[k]])
        codes[k] = 2 * codes[k] + levels.sides[k]
    split.rule.levels, split.rule.n_levels, split.reverse = codes, n, False
    split.missing_left = n < levels.n and levels.sides[n] == LEFT
    return 0
