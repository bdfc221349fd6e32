"""Score the features of a screened node as far as their totals go, and see what is left to sort."""

from libc.math cimport INFINITY

from hornbeam._kernels.common.memory cimport reserve
from hornbeam._kernels.common.tolerances cimport tie_limit
from hornbeam._kernels.screen.costs cimport screen_pays
from hornbeam._kernels.search.candidates cimport COUNT_OPEN_ROWS, GUESS, SEARCH, Scan
from hornbeam._kernels.search.level_sums cimport has_totalled_levels
from hornbeam._kernels.search.splitter cimport (
    enter_score, open_bounds, open_scan, score_feature, turn_to_feature
)
from hornbeam._kernels.state cimport Cut


cdef inline bint is_category(const Splitter* splitter, Py_ssize_t k) noexcept nogil:
    """Whether a drawn feature splits by subsets."""
    return splitter.fit.features[splitter.node.lists[splitter.drawn[k]].feature].n_levels > 0


cdef inline double take_back(Cut* cut) noexcept nogil:
    """Return the score of a cut that may not be its feature's best, and forget the cut."""
    cdef double score = cut.score
    cut.score = cut.runner_up = -INFINITY
    return score


cdef int screen_features(Splitter* splitter, Workspace* workspace) except -1 nogil:
    """Bound the features that need more sorting. Return whether that is cheaper than lists.

    Some cuts between buckets show what the leaders reach. Against that, most features have no open
    bucket, or only ones of a single value; their scores are then final, as are a category's.
    """
    cdef Py_ssize_t k, n_open = 0, n_unsorted = 0, n = splitter.n_drawn
    cdef bint is_primary = splitter.stats == &splitter.node.stats
    cdef bint is_random = splitter.fit.options.random_cuts and is_primary
    # A random cut gains less than the best, so that more features stay in the running.
    cdef Py_ssize_t n_leaders = max(splitter.n_wanted, (n + 3) // 4 * is_random)
    cdef double* bounds = open_bounds(splitter, workspace)
    cdef double* reached = <double*>reserve(
        &workspace.scratch.reached, n + n_leaders, sizeof(double)
    )
    cdef double* leaders = reached + n
    cdef double needed = splitter.needed_score, noise = splitter.noise
    cdef Scan scan
    open_scan(&scan, splitter, workspace)
    for k in range(n_leaders):
        leaders[k] = needed
    for k in range(n):
        bounds[k], reached[k], scan.stage = -INFINITY, -INFINITY, GUESS
        if not is_category(splitter, k):
            turn_to_feature(&scan, splitter, k)
            score_feature(&scan, splitter, min(needed, needed * 0.75))
            reached[k] = take_back(scan.cut)
            needed = tie_limit(enter_score(&scan, leaders, n_leaders, reached[k]), noise)
    for k in range(n):
        if not is_category(splitter, k):
            continue
        turn_to_feature(&scan, splitter, k)
        if has_totalled_levels(&scan) and not is_random:
            scan.stage = SEARCH
            score_feature(&scan, splitter, needed)
            needed = tie_limit(enter_score(&scan, leaders, n_leaders, scan.cut.score), noise)
        else:
            bounds[k], n_open = INFINITY, n_open + 1
            n_unsorted += 0 if has_totalled_levels(&scan) else splitter.node.n_rows
    for k in range(n):
        if is_category(splitter, k):
            continue
        turn_to_feature(&scan, splitter, k)
        scan.stage, scan.n_unsorted, scan.highest_bound = COUNT_OPEN_ROWS, 0, -INFINITY
        score_feature(&scan, splitter, max(needed, tie_limit(reached[k], noise)))
        if n_leaders == 1:
            needed = max(needed, tie_limit(scan.cut.score, noise))
        if scan.n_unsorted or is_random:
            bounds[k] = INFINITY if scan.n_rows > scan.n_present else scan.highest_bound / scan.cost
            reached[k] = max(reached[k], take_back(scan.cut))
            n_open += scan.highest_bound >= needed * scan.cost
            n_unsorted += 0 if is_random else scan.n_unsorted
            splitter.first = k if reached[k] > reached[splitter.first] else splitter.first
    if not is_random:
        splitter.needed_score, splitter.reached = needed, reached
    splitter.n_open = n_open
    return screen_pays(splitter.fit, splitter.node, n_open, n_unsorted)
