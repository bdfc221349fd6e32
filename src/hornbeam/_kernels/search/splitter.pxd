from libc.stdint cimport int32_t, uint8_t

from hornbeam._kernels.common.simd cimport RowMap
from hornbeam._kernels.common.workspace cimport Workspace
from hornbeam._kernels.criteria.statistics cimport NodeStats
from hornbeam._kernels.search.candidates cimport Scan
from hornbeam._kernels.state cimport Cut, Fit, OpenNode, SplitRecord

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


cdef int open_splitter(
    Splitter* splitter, const Fit* fit, OpenNode* node, const NodeStats* stats,
    FeatureSearch search, const double* weights, Py_ssize_t stride, Workspace* workspace,
) except -1 nogil
cdef int open_scan(Scan* scan, const Splitter* splitter, Workspace* workspace) except -1 nogil
cdef int score_part(void* job, Workspace* own, Py_ssize_t part, Py_ssize_t n_parts) except -1 nogil
cdef int score_features(Splitter* splitter, Workspace* workspace, Py_ssize_t n_open) except -1 nogil
cdef int record_leader(const Splitter* splitter, Scan* scan, uint8_t role) except -1 nogil
cdef void rank_features(Splitter* splitter) noexcept nogil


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
