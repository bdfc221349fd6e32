from libc.stdint cimport int32_t, uint8_t, uint32_t

from hornbeam._kernels.common.workspace cimport Workspace
from hornbeam._kernels.criteria.statistics cimport Interval, NodeStats


cdef struct Ranked:
    # One output's targets in ascending order. Ranks run from 1 to n, so each end has a neighbour.
    const double* y
    const double* weights
    const double* cumulative  # The weight up to and with each rank.
    Py_ssize_t n


cdef struct Prefix:
    # The first so many rows of a sequence: their absolute error about their median, and weight.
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


cdef inline Ranked ranked_output(const NodeStats* stats, Py_ssize_t output) noexcept nogil:
    """Return one output's ranked targets, which `values` holds in place of rows."""
    cdef Py_ssize_t n = stats.sample.n_rows
    cdef const double* y = stats.values + 3 * n * output - 1
    return Ranked(y, y + n, y + 2 * n, stats.n_counted)


cdef inline const int32_t* ranks_of(const NodeStats* stats, Py_ssize_t output) noexcept nogil:
    """Return each row's rank in one output, which `channels` holds."""
    return stats.channels + stats.sample.n_rows * output


cdef inline uint32_t rank_of(
    const NodeStats* stats, Py_ssize_t output, uint32_t row
) noexcept nogil:
    """Return a row's rank in one output."""
    return ranks_of(stats, output)[row]
