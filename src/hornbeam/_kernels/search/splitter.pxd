from libc.stdint cimport int32_t, uint8_t

from hornbeam._kernels.common.memory cimport reserve
from hornbeam._kernels.common.simd cimport RowMap
from hornbeam._kernels.common.workspace cimport Workspace
from hornbeam._kernels.criteria.statistics cimport NodeStats
from hornbeam._kernels.presort.lists cimport SortedFeature
from hornbeam._kernels.search.candidates cimport Scan
from hornbeam._kernels.state cimport Cut, Fit, OpenNode, SplitRecord, Totals

# Sets the scan's cost and what it needs to beat this score, and offers the feature's candidates.
ctypedef int (*FeatureSearch)(Scan* scan, double needed_score) except -1 nogil


cdef struct Splitter:
    # Ranks some features of a node by their best cuts, as primaries or as surrogates. Whatever is
    # skipped on the way cannot be among the first `n_wanted`, so threads do not change the ranking.
    const Fit* fit
    OpenNode* node
    const NodeStats* stats
    FeatureSearch search
    Py_ssize_t min_leaf
    double min_weight
    double noise             # In the unit of the scores.
    RowMap idle              # If it has `words`, the rows that it sends right take no part.
    int32_t* drawn           # The lists to try, ascending, and the best cut of each.
    Cut* cuts
    Py_ssize_t n_drawn, n_wanted
    Py_ssize_t first         # The drawn feature that is likeliest to win, which is tried first.
    double* upper_bounds     # If set, no cut of a drawn feature scores more.
    double needed_score      # Known beforehand to be no higher than the leaders' tie limit.
    double perfect_score     # No score can beat this one by more than a tie.
    Py_ssize_t n_open        # About how many features those leave in the running.
    const Totals* totals     # Those of `stats`, if the node is screened.
    double* reached          # If set, some cut of a drawn feature scores so much.


cdef int open_splitter(
    Splitter* splitter, const Fit* fit, OpenNode* node, const NodeStats* stats,
    FeatureSearch search, const double* weights, Py_ssize_t stride, Workspace* workspace,
) except -1 nogil
cdef int open_scan(Scan* scan, const Splitter* splitter, Workspace* workspace) except -1 nogil
cdef int turn_to_feature(Scan* scan, const Splitter* splitter, Py_ssize_t k) except -1 nogil
cdef int score_part(void* job, Workspace* own, Py_ssize_t part, Py_ssize_t n_parts) except -1 nogil
cdef int score_features(Splitter* splitter, Workspace* workspace) except -1 nogil
cdef int record_leader(const Splitter* splitter, Scan* scan, uint8_t role) except -1 nogil
cdef void rank_features(Splitter* splitter) noexcept nogil


cdef inline bint is_by_error(const Splitter* splitter) noexcept nogil:
    """Whether cuts compete by the errors that they save, which surrogates never do."""
    cdef const OpenNode* node = splitter.node
    return node.position.depth >= splitter.fit.options.error_depth and splitter.stats == &node.stats


cdef inline double times_cost(double score, double cost) noexcept nogil:
    """Turn a score into a gain. A negative one measures evenness, on which costs have no say."""
    return score * cost if score > 0 else score


cdef inline SplitRecord* last_split(const Scan* scan) noexcept nogil:
    """Return the split that was recorded last."""
    return scan.node.record.splits + scan.node.record.n_splits - 1


cdef inline void draw_feature(Splitter* splitter, Py_ssize_t index) noexcept nogil:
    """Add one of the node's lists to those that are tried."""
    splitter.drawn[splitter.n_drawn] = index
    splitter.n_drawn += 1


cdef inline double* open_bounds(Splitter* splitter, Workspace* workspace) except NULL nogil:
    """Give a splitter room for its upper bounds."""
    splitter.upper_bounds = <double*>reserve(
        &workspace.scratch.upper_bounds, splitter.n_drawn, sizeof(double)
    )
    return splitter.upper_bounds


cdef inline int score_feature(Scan* scan, const Splitter* splitter, double needed) except -1 nogil:
    """Search the feature that a scan is at, and turn its gains into scores."""
    cdef Cut* cut = scan.cut
    splitter.search(scan, needed)
    if scan.cost != 1:
        cut.score /= scan.cost if cut.score > 0 else 1
        cut.runner_up /= scan.cost if cut.runner_up > 0 else 1
    return 0


cdef inline bint ends_the_list(const Scan* scan) noexcept nogil:
    """Whether the scan is of a surrogate that directs every row that the tree will meet."""
    cdef const SortedFeature* feature = scan.fit.features + scan.sorted.feature
    cdef bint is_surrogate = scan.stats != &scan.node.stats
    return is_surrogate and scan.fit.options.for_scoring and not (
        feature.has_missing or feature.n_levels
    )


cdef inline double enter_score(
    const Scan* scan, double* leaders, Py_ssize_t n, double score
) noexcept nogil:
    """Keep the `n` best scores in descending order, and return the last that is of any use."""
    cdef Py_ssize_t j
    for _ in range(n if n > 1 and ends_the_list(scan) else 1):
        j = n - 1
        if score > leaders[j]:
            while j > 0 and leaders[j - 1] < score:
                leaders[j] = leaders[j - 1]
                j -= 1
            leaders[j] = score
    return leaders[n - 1]
