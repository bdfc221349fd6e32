# Whether a node is cheaper to screen or to sort. Either way it gets the same split.
#
# Costs are rough nanoseconds. They depend on the node alone, so no schedule changes the choice.

from hornbeam._kernels.common.tolerances cimport TINY
from hornbeam._kernels.criteria.statistics cimport CLASSES, MEDIANS
from hornbeam._kernels.presort.radix cimport bit_length
from hornbeam._kernels.screen.buckets cimport MAX_BUCKETS
from hornbeam._kernels.screen.tallies cimport n_planes_of
from hornbeam._kernels.state cimport Fit, OpenNode


cdef extern from *:
    const double READ_CELL "0.8"       # To read a cell from the matrix as a key.
    const double SORT_CELL "4.0"       # These three are for a cell that is listed.
    const double PARTITION_CELL "0.4"
    const double SCAN_CELL "0.5"
    const double SCATTERED_CELL "1.5"  # What it adds to sort a cell with a branch, not the root.
    const double BUCKET_CELL "0.6"
    const double BUCKET_FEATURE "10000.0"  # To choose a feature's buckets.
    const double TOTAL_CELL "0.45"
    const double GROUP_ROW "0.7"       # To look up a row's bucket in an open feature.
    const double SORT_OPEN_ROW "6.0"   # To find a row of an open bucket, sort it and scan it.
    const double SLOT "3.5"            # To clear, accumulate, subtract and bound a bucket's tally.
    const double NODE "2000.0"
    const double CACHED_ROWS "250000.0"  # Past this, a scan for surrogates waits for memory.


cdef inline Py_ssize_t levels_left(const Fit* fit, const OpenNode* node) noexcept nogil:
    """Guess the depth of the branch that a node will grow."""
    cdef double n_leaves = <double>node.n_rows / fit.stopping.min_split
    if fit.stopping.alpha > 0:
        n_leaves = min(n_leaves, node.position.allowance / fit.stopping.alpha)
    return min(fit.stopping.max_depth - node.position.depth, bit_length(<size_t>n_leaves | 1))


cdef inline double open_cost(double n_open, double unsorted_share) noexcept nogil:
    """Return the cost per row of so many open features, given the rows of their open buckets."""
    return n_open * GROUP_ROW + unsorted_share * SORT_OPEN_ROW


cdef inline double usual_surrogate_cost(const Fit* fit) noexcept nogil:
    """Guess that of surrogates, which have the ends of most many-valued features open."""
    cdef Py_ssize_t j, n_wanting = 0
    for j in range(fit.n_features if fit.options.max_surrogates else 0):
        n_wanting += not fit.options.for_scoring or fit.features[j].has_missing
    return open_cost(1, 0.1) * fit.n_slots / <double>MAX_BUCKETS * n_wanting / fit.n_features


cdef inline bint screen_pays(const Fit* fit, const OpenNode* node, double row_cost) noexcept nogil:
    """Whether to screen a node whose open features have this cost per row.

    The levels below are taken to be like it, but for having twice the nodes each. Some of them can
    be screened before the rest are sorted, or else all, which saves the sort. Buckets that are yet
    to be made must pay for themselves too.
    """
    cdef double n = node.n_rows, n_drawn = min(fit.options.max_features, node.n_lists)
    cdef double n_outputs = fit.criterion.n_outputs, n_listed = n * fit.listed_share
    cdef double n_adds = n_drawn * (n_outputs + (fit.weighted and fit.criterion.family != CLASSES))
    cdef double sort = node.n_lists * (n * READ_CELL + n_listed * SORT_CELL), saved = 0
    cdef double n_tallies = n_planes_of(&node.stats) * fit.n_slots * n_drawn / fit.n_features
    cdef double fixed = NODE + SLOT * n_tallies
    cdef double each_level = (
        n_listed * (node.n_lists * PARTITION_CELL + n_drawn * n_outputs * SCAN_CELL)
        - n * n_adds * TOTAL_CELL * (0.4 if n_drawn == node.n_lists else 1)  # The smaller child.
        - n * row_cost
    )
    if node.position.surrogate_cost:  # They are one more scan of the lists, or one more screen.
        n_listed *= 3 if n > CACHED_ROWS else 1
        each_level += node.n_lists * (n_listed * SCAN_CELL - n * 0.4 * TOTAL_CELL)
        each_level, fixed = each_level - n * node.position.surrogate_cost, 3 * fixed
    cdef double late_sort = n * node.n_lists * SCATTERED_CELL * (fit.bucketed == NULL)
    if fit.bucketed == NULL:
        saved -= node.n_lists * (BUCKET_FEATURE + n * BUCKET_CELL)
    for _ in range(levels_left(fit, node)):
        saved, fixed = saved + each_level - fixed, 2 * fixed
        if saved > late_sort:
            return True
    return saved + sort > 0


cdef inline bint may_screen(const Fit* fit, const OpenNode* node) noexcept nogil:
    """Whether a node can be screened, and would repay that if it went well.

    Totals count every row, and their units must hold the lightest. The limits on size are those of
    their words.
    """
    return (
        node.splittable and node.stats.family != MEDIANS and fit.options.profile == NULL
        and node.stats.n_counted == node.n_rows and not node.stats.wide
        and not (fit.criterion.carries_weight or fit.criterion.carries_events)
        and (node.stats.family == CLASSES or TINY < node.stats.squares < 1 / TINY)
        and node.n_rows < 1 << 29 and n_planes_of(&node.stats) * fit.n_slots < 1 << 29
        and screen_pays(fit, node, open_cost(1, 0.15))
    )
