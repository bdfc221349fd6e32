"""Score the features of a screened node as far as their totals go, and see what is left to sort."""

from libc.math cimport INFINITY, fabs

from hornbeam._kernels.common.memory cimport reserve
from hornbeam._kernels.common.tolerances cimport WINDOW_SHARE, tie_limit
from hornbeam._kernels.screen.costs cimport open_cost
from hornbeam._kernels.search.candidates cimport COUNT_OPEN_ROWS, GUESS, SEARCH, Scan
from hornbeam._kernels.search.level_sums cimport has_totalled_levels
from hornbeam._kernels.search.splitter cimport (
    enter_score, open_bounds, open_scan, score_feature, turn_to_feature
)
from hornbeam._kernels.state cimport Cut


cdef struct Standings:
    # What the screen has learned of a splitter's features so far.
    Splitter* splitter
    Scan scan
    bint is_random
    double* reached      # Per feature, the score of some cut of it.
    double* leaders      # The best of those.
    Py_ssize_t n_leaders
    double needed        # A lower score is out of the running.
    Py_ssize_t n_open, n_unsorted  # Features that need their rows, and rows that need sorting.


cdef inline bint is_category(const Splitter* splitter, Py_ssize_t k) noexcept nogil:
    """Whether a drawn feature splits by subsets."""
    return splitter.fit.features[splitter.node.lists[splitter.drawn[k]].feature].n_levels > 0


cdef inline double take_back(Cut* cut) noexcept nogil:
    """Return the score of a cut that may not be its feature's best, and forget the cut.

    It is lowered by far more than the totals and the rows can differ, so that a search reaches it.
    """
    cdef double score = cut.score - WINDOW_SHARE * fabs(cut.score)
    cut.score = cut.runner_up = -INFINITY
    return score


cdef inline void enter(Standings* own, double score) noexcept nogil:
    """Enter a score that the scan's feature reaches."""
    own.needed = tie_limit(
        enter_score(&own.scan, own.leaders, own.n_leaders, score), own.splitter.noise
    )


cdef int guess_thresholds(Standings* own, Py_ssize_t k) except -1 nogil:
    """Try a few cuts of a number. One that comes near the leaders may pass them between those."""
    turn_to_feature(&own.scan, own.splitter, k)
    own.scan.stage = GUESS
    score_feature(&own.scan, own.splitter, min(own.needed, 0.75 * own.needed))
    own.reached[k] = take_back(own.scan.cut)
    enter(own, own.reached[k])
    return 0


cdef int score_levels(Standings* own, Py_ssize_t k) except -1 nogil:
    """Score a category for good, unless its levels share buckets or its cut is random."""
    turn_to_feature(&own.scan, own.splitter, k)
    cdef bint is_totalled = has_totalled_levels(&own.scan)
    if is_totalled and not own.is_random:
        own.scan.stage = SEARCH
        score_feature(&own.scan, own.splitter, own.needed)
        enter(own, own.scan.cut.score)
    else:
        own.splitter.upper_bounds[k], own.n_open = INFINITY, own.n_open + 1
        own.n_unsorted += 0 if is_totalled else own.splitter.node.n_rows
    return 0


cdef int count_open_rows(Standings* own, Py_ssize_t k) except -1 nogil:
    """Score a number for good if none of its buckets needs sorting, and otherwise bound it."""
    cdef Splitter* splitter = own.splitter
    cdef Scan* scan = &own.scan
    turn_to_feature(scan, splitter, k)
    scan.stage, scan.n_unsorted, scan.highest_bound = COUNT_OPEN_ROWS, 0, -INFINITY
    score_feature(scan, splitter, max(own.needed, tie_limit(own.reached[k], splitter.noise)))
    cdef bint is_final = not (scan.n_unsorted or own.is_random)
    own.reached[k] = max(own.reached[k], scan.cut.score if is_final else take_back(scan.cut))
    if own.n_leaders == 1:  # Among more, it would be entered twice.
        enter(own, own.reached[k])
    if is_final:
        return 0
    # The bounds of the buckets leave out the cut "is missing".
    cdef double bound = INFINITY if scan.n_rows > scan.n_present else scan.highest_bound
    splitter.upper_bounds[k] = bound / scan.cost
    own.n_open += scan.highest_bound >= own.needed * scan.cost
    own.n_unsorted += 0 if own.is_random else scan.n_unsorted
    if own.reached[k] > own.reached[splitter.first]:
        splitter.first = k
    return 0


cdef double screen_features(Splitter* splitter, Workspace* workspace) except -1 nogil:
    """Leave a splitter only the features that need sorting. Return what they will cost, per row.

    A feature whose score is final keeps its cut, and gets a bound that no search passes.
    """
    cdef Standings own
    cdef Py_ssize_t k, n = splitter.n_drawn
    own.splitter, own.needed, own.n_open, own.n_unsorted = splitter, splitter.needed_score, 0, 0
    own.is_random = splitter.fit.options.random_cuts and splitter.stats == &splitter.node.stats
    # A random cut gains less than the best, so that more features stay in the running.
    own.n_leaders = max(splitter.n_wanted, (n + 3) // 4 * own.is_random)
    own.reached = <double*>reserve(&workspace.scratch.reached, n + own.n_leaders, sizeof(double))
    own.leaders = own.reached + n
    open_bounds(splitter, workspace)
    open_scan(&own.scan, splitter, workspace)
    for k in range(own.n_leaders):
        own.leaders[k] = own.needed
    for k in range(n):
        splitter.upper_bounds[k] = own.reached[k] = -INFINITY
        if not is_category(splitter, k):
            guess_thresholds(&own, k)
    for k in range(n):
        if is_category(splitter, k):
            score_levels(&own, k)
    for k in range(n):
        if not is_category(splitter, k):
            count_open_rows(&own, k)
    if not own.is_random:
        splitter.needed_score, splitter.reached = own.needed, own.reached
    splitter.n_open = own.n_open
    # A random cut also has to find the least value and the greatest.
    cdef double n_passes = own.n_open * (1 + 2 * own.is_random)
    return open_cost(n_passes, <double>own.n_unsorted / splitter.node.n_rows)
