"""Search the features of a node, rank their best cuts, and record the leaders as splits."""

from libc.math cimport INFINITY, NAN
from libc.stdint cimport UINT64_MAX, int32_t, uint8_t, uint64_t

from hornbeam._kernels.criteria cimport noise_of, set_total, tie_limit
from hornbeam._kernels.level_sums cimport is_regularized
from hornbeam._kernels.levels cimport describe_levels
from hornbeam._kernels.lists cimport RowMap, map_rows
from hornbeam._kernels.memory cimport carve, reserve
from hornbeam._kernels.preview cimport has_preview, preview
from hornbeam._kernels.probe cimport (
    Probe,
    Search,
    aim_probe,
    describe_threshold,
    least_gain,
    run_probe,
    start_probe,
)
from hornbeam._kernels.structs cimport (
    AGREEMENT,
    COMPETITOR,
    CUTS,
    DRAWN,
    LEADERS,
    MARKS,
    PRIMARY,
    SURROGATE,
    Cut,
    Split,
    mix,
    seed_of_child,
    tie_rank,
    uniform,
)
from hornbeam._kernels.team cimport share

cdef enum:
    MIN_HINTED_ROWS = 128


cdef inline double times_cost(double score, double cost) noexcept nogil:
    """Turn a score into a gain. A negative one measures evenness, on which costs have no say."""
    return score * cost if score > 0 else score


cdef Py_ssize_t start_with_preview(Search* search, Worker* worker) except -1 nogil:
    """Set the ceilings and a floor. Return how many features are still in the running."""
    cdef const Fit* fit = search.fit
    cdef Probe probe
    cdef Py_ssize_t k, n_left = 0
    cdef double highest = 0
    start_probe(&probe, search, worker)
    set_total(&probe.scan, search.tally.total)
    search.ceilings = <double*>(search.cuts + search.n_drawn)
    cdef double reached = preview(&probe.scan, search.drawn, search.n_drawn, search.ceilings)
    if search.n_wanted == 1 and not (fit.monotonic or fit.min_weight or fit.profile):
        search.floor = tie_limit(reached, search.noise) if reached > search.noise else -INFINITY
    if search.floor > -INFINITY:
        return search.n_drawn
    for k in range(search.n_drawn):
        if highest < search.ceilings[k] < INFINITY:
            highest, search.hinted = search.ceilings[k], k
    if search.n_wanted > 1 or highest == 0:
        return search.n_drawn
    search_part(search, worker, 0, search.n_drawn)
    search.floor = tie_limit(search.cuts[search.hinted].gain, search.noise)
    search.ceilings[search.hinted] = -INFINITY
    for k in range(search.n_drawn):
        n_left += search.ceilings[k] > search.floor
    return n_left


cdef int search_part(
    void* job, Worker* worker, Py_ssize_t part, Py_ssize_t n_parts
) except -1 nogil:
    """Score every n-th drawn feature. One that cannot be among the leaders may score nothing."""
    cdef const Search* search = <const Search*>job
    cdef Py_ssize_t i, j, k, last = search.n_wanted - 1
    cdef double* leaders = <double*>reserve(&worker.scratch[<int>LEADERS], 8 * search.n_wanted)
    cdef double floor = search.floor, perfect = INFINITY
    cdef Probe probe
    cdef Cut* cut
    cdef uint64_t perfect_rank = UINT64_MAX  # Only a lower rank can beat a cut that leaves no risk.
    start_probe(&probe, search, worker)
    for i in range(search.n_wanted):
        leaders[i] = -INFINITY
    if last == 0 and search.fit.costs == NULL and search.tally.family != AGREEMENT:
        perfect = search.tally.impurity * (1 - 1e-14)
    i = part
    while i < search.n_drawn:
        k = i + search.hinted - (search.n_drawn if i + search.hinted >= search.n_drawn else 0)
        i += n_parts
        cut = search.cuts + k
        if cut.rank > perfect_rank or search.ceilings != NULL and search.ceilings[k] <= floor:
            continue
        aim_probe(&probe, search, k)
        probe.scan.floor = max(times_cost(floor, probe.cost), least_gain(&probe))
        run_probe(&probe)
        if cut.gain == -INFINITY:
            continue
        if cut.gain >= perfect:
            perfect_rank = cut.rank
        if probe.cost != 1:
            cut.gain /= probe.cost if cut.gain > 0 else 1
            cut.runner_up /= probe.cost if cut.runner_up > 0 else 1
        if cut.gain > leaders[last]:
            j = last
            while j > 0 and leaders[j - 1] < cut.gain:
                leaders[j] = leaders[j - 1]
                j -= 1
            leaders[j] = cut.gain
            floor = max(floor, tie_limit(leaders[last], search.noise))
    return 0


cdef int record_leaders(const Search* search, Node* node, Worker* worker) except -1 nogil:
    """Append the best cuts to the node's splits. Ties go by `rank`, then by `order`."""
    cdef bint surrogates = search.tally.family == AGREEMENT
    cdef Cut* cuts = search.cuts
    cdef Split* split
    cdef Probe probe
    cdef Py_ssize_t i, k, rank
    cdef double top, limit, real_gain
    start_probe(&probe, search, worker)
    probe.scan.settling = True
    for rank in range(search.n_wanted):
        top = -INFINITY
        for k in range(search.n_drawn):
            top = max(top, cuts[k].gain)
        if top == -INFINITY:
            break
        limit, k = tie_limit(top, search.noise), -1
        for i in range(search.n_drawn):
            if cuts[i].gain >= limit and (k < 0 or cuts[i].rank < cuts[k].rank):
                k = i
        aim_probe(&probe, search, k)
        if node.record.splits == NULL:
            node.record.splits = <Split*>carve(&worker.arena, sizeof(Split) * (
                search.n_wanted + min(search.fit.max_surrogates, node.n_segments - 1)
            ))
        split = node.record.splits + node.record.n_splits
        split[0] = Split(
            NAN, NAN, NAN, max(cuts[k].gain, 0), 0, cuts[k].gain * search.fit.unit, NULL, 0,
            probe.segment.feature, 0 if surrogates else probe.scan.n_present,
            SURROGATE if surrogates else COMPETITOR if rank else PRIMARY, False, False,
        )
        if cuts[k].runner_up >= limit:
            probe.scan.floor = max(times_cost(limit, probe.cost), least_gain(&probe))
            run_probe(&probe)
        split.reverse = cuts[k].reverse
        if probe.scan.column.feature.n_levels:
            real_gain = describe_levels(&probe.scan, &probe.segment, cuts + k, split, probe.cost)
            if is_regularized(&probe.scan):
                split.gain = real_gain
        else:
            describe_threshold(&probe, node.segments + search.drawn[k], cuts + k, split)
        if surrogates:
            split.adjusted = (
                (split.gain * probe.cost - probe.majority) / (probe.cost - probe.majority)
            )
        else:
            split.gain *= search.fit.unit
        node.record.n_splits += 1
        if split.role == PRIMARY:
            node.chosen, node.cut = search.drawn[k], cuts[k]
        cuts[k].gain = -INFINITY
    return 0


cdef int run_search(Search* search, Node* node, Worker* worker, Py_ssize_t n_tried) except -1 nogil:
    """Draw so many of the node's features, score them, and record the leaders."""
    cdef const Fit* fit = search.fit
    cdef Py_ssize_t i, n = 0, n_segments = node.n_segments
    cdef uint64_t seed = mix(node.seed, <uint64_t>1 << 32)
    cdef int32_t feature
    search.drawn = <int32_t*>reserve(&worker.scratch[<int>DRAWN], 4 * n_segments)
    search.cuts = <Cut*>reserve(&worker.scratch[<int>CUTS], (sizeof(Cut) + 8) * n_segments)
    search.hinted, search.ceilings, search.floor = 0, NULL, -INFINITY
    for i in range(n_segments):
        feature = node.segments[i].feature
        if search.tally.family == AGREEMENT:
            # A constrained feature could break its constraint as a surrogate.
            if i == node.chosen or fit.monotonic != NULL and fit.monotonic[feature]:
                continue
        elif n_tried < n_segments and uniform(seed, i) * (n_segments - i) >= n_tried - n:
            continue
        search.drawn[n] = i
        search.cuts[n].rank = i if fit.compat else tie_rank(node.seed, fit.first_feature + feature)
        if node.n_rows < MIN_HINTED_ROWS:
            if search.cuts[n].rank < search.cuts[search.hinted].rank:
                search.hinted = n
        elif feature == node.hint:
            search.hinted = n
        search.cuts[n].gain = search.cuts[n].runner_up = -INFINITY
        n += 1
    search.n_drawn, search.n_wanted = n, min(search.n_wanted, n)
    if not n:
        return 0
    if search.skip == NULL and fit.costs == NULL and not fit.random_cuts:
        if has_preview(search.tally, n):
            n = start_with_preview(search, worker)
    if n:
        share(worker, search_part, search, node.n_cells // n_segments * n if n > 1 else 0)
    return record_leaders(search, node, worker)


cdef int choose_split(const Fit* fit, Node* node, Worker* worker) except -1 nogil:
    """Record the node's best split and its competitors. Return whether it is worth making."""
    cdef Search search
    cdef Py_ssize_t i
    cdef uint8_t* idle = fit.sides + node.start
    cdef RowMap skip
    search.fit, search.node, search.tally, search.skip = fit, node, &node.tally, NULL
    search.noise = noise_of(node.tally.impurity) / fit.max_cost
    if node.tally.n_rows < node.n_rows:
        for i in range(node.n_rows):
            idle[i] = fit.weight[node.start + i] == 0
        map_rows(fit, node, idle, False, &skip)
        search.skip = &skip
    search.n_wanted = 1 + fit.max_competitors
    run_search(&search, node, worker, fit.max_features)
    if not node.record.n_splits and fit.max_features < node.n_segments:
        search.n_wanted = 1 + fit.max_competitors
        run_search(&search, node, worker, node.n_segments)
    if not node.record.n_splits:
        return False
    cdef const Split* split = node.record.splits
    return split.gain * (1 if fit.costs == NULL else fit.costs[split.feature]) >= fit.min_gain


cdef int find_surrogates(const Fit* fit, Node* node, Worker* worker, Tally* sides) except -1 nogil:
    """Record the splits that best mimic `sides`, whose value is 0 for a row that is left out."""
    cdef Search search
    cdef RowMap skip
    cdef Py_ssize_t i
    cdef uint8_t* idle = <uint8_t*>reserve(&worker.scratch[<int>MARKS], node.n_rows)
    search.fit, search.node, search.tally, search.skip = fit, node, sides, NULL
    if sides.n_rows < node.n_rows:
        for i in range(node.n_rows):
            idle[i] = sides.values[i * sides.stride] == 0
        map_rows(fit, node, idle, False, &skip)
        search.skip = &skip
    search.noise, search.n_wanted = noise_of(1), fit.max_surrogates
    return run_search(&search, node, worker, node.n_segments)


def least_tied(double gain, double impurity):
    """Return the least gain that is tied with this one, at a node of this weighted impurity."""
    return tie_limit(gain, noise_of(impurity))


def rank_in_ties(uint64_t seed, Py_ssize_t feature):
    """Return a feature's rank at the node of this seed. The lowest wins a tie."""
    return tie_rank(seed, feature)


def child_seed(uint64_t seed, int side):
    """Return the seed of a node's left (0) or right (1) child."""
    return seed_of_child(seed, side)
