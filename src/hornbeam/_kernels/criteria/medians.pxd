from libc.stdint cimport int32_t, uint8_t, uint32_t

from hornbeam._kernels.common.tolerances cimport SUM_SHARE
from hornbeam._kernels.common.workspace cimport Workspace
from hornbeam._kernels.criteria.statistics cimport Interval, NodeStats


cdef struct Ranked:
    # One output's targets in ascending order. Ranks run from 1 to n, so each end has a neighbour.
    const double* y
    const double* weights
    const double* cumulative  # The weight up to and with each rank.
    Py_ssize_t n
    double quantile


cdef struct Prefix:
    # The first so many rows of a sequence: their loss about their median, and weight.
    double cost, median, weight


cdef struct Below:
    # Of a group's rows below some rank: their weight, and their weighted excess over the median.
    double weight, moment


cdef struct GroupTable:
    # For each output in turn, `n_blocks + 2` checkpoints of a `Below` per group: below the node's
    # median, below every `SPACING`-th rank, and of all rows.
    const NodeStats* stats
    Below* checkpoints
    uint8_t* group_of  # Per output and rank.
    Py_ssize_t n_groups, n_blocks


cdef int summarize_medians(NodeStats* stats, Interval bounds, Workspace* workspace) except -1 nogil
cdef int add_prefix_costs(
    Ranked ranked, const uint32_t* sequence, bint weighted, bint wants_medians, Prefix* out,
    Workspace* workspace,
) except -1 nogil
cdef int tabulate_groups(
    GroupTable* table, const uint32_t* entries, const Py_ssize_t* starts, uint32_t mask,
    Workspace* workspace,
) except -1 nogil
cdef double union_gain(const GroupTable* table, uint32_t members) noexcept nogil


cdef inline double tilted_loss(double quantile, double excess) noexcept nogil:
    """Return twice the pinball loss, so that it is the absolute error at a quantile of a half."""
    return max(2 * quantile * excess, 2 * (quantile - 1) * excess)


cdef inline double share_to_reach(double quantile) noexcept nogil:
    """Return the share of a weight that reaches a quantile of it, but for rounding."""
    return quantile * (1 - SUM_SHARE)


cdef inline Ranked ranked_output(const NodeStats* stats, Py_ssize_t output) noexcept nogil:
    """Return one output's ranked targets, which `values` holds in place of rows."""
    cdef Py_ssize_t n = stats.sample.n_rows
    cdef const double* y = stats.values + 3 * n * output - 1
    return Ranked(y, y + n, y + 2 * n, stats.n_counted, stats.criterion.quantile)


cdef inline const int32_t* ranks_of(const NodeStats* stats, Py_ssize_t output) noexcept nogil:
    """Return each row's rank in one output, which `channels` holds."""
    return stats.channels + stats.sample.n_rows * output


cdef inline uint32_t rank_of(
    const NodeStats* stats, Py_ssize_t output, uint32_t row
) noexcept nogil:
    """Return a row's rank in one output."""
    return ranks_of(stats, output)[row]
