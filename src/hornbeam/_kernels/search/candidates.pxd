# The scan of one feature at one node. Every search offers its candidates here, and only the gain
# that `offer` computes chooses among them.

from libc.math cimport fabs
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t

from hornbeam._kernels.common.tolerances cimport NOISE_SHARE, SUM_SHARE, TIE_SHARE, tie_limit
from hornbeam._kernels.common.workspace cimport Workspace, spend
from hornbeam._kernels.criteria.criterion cimport criterion_admits, cut_gain, weight_of
from hornbeam._kernels.criteria.errors cimport errors_saved
from hornbeam._kernels.criteria.statistics cimport MEDIANS, NodeStats, Parent
from hornbeam._kernels.presort.lists cimport ListReader, SortedFeature, SortedList
from hornbeam._kernels.screen.buckets cimport MAX_BUCKETS, BucketedFeature
from hornbeam._kernels.state cimport Cut, Fit, NodeRecord, OpenNode, SplitRecord, Totals


cdef enum Stage:
    # How far a scan of buckets goes.
    GUESS            # It offers a few cuts between buckets.
    COUNT_OPEN_ROWS  # It offers all of those that can win.
    SEARCH           # It sorts the open buckets too.


cdef struct Grouping:
    # A screened node's rows by their buckets in one feature. It heads a buffer of its workspace,
    # which also holds all that it points at.
    const NodeRecord* record  # These three say whose it is.
    const BucketedFeature* buckets
    const double* values
    double score              # Of its best cut. That of the lowest is the first to be replaced.
    uint8_t* bytes            # Each row's bucket.
    uint32_t* entries         # The sorted buckets, in the order in which they were asked for.
    SortedFeature feature     # It describes those.
    int32_t places[MAX_BUCKETS + 1]  # Where each starts, or -1 if it is not sorted.
    uint32_t n_entries, n_codes


cdef struct Scan:
    # Set once for a thread's turn at a node.
    const Fit* fit
    const OpenNode* node
    const NodeStats* stats
    Workspace* workspace
    Py_ssize_t min_leaf
    double min_weight
    double* near           # Room for the sums of one side, and their shrunk copy.
    double* missing        # The sums of the rows that miss the feature.
    double* present        # Room for the sums of the others.
    double* before         # The sums of the rows before a sweep.
    bint settling          # The best gain is known, and the first candidate that ties is wanted.
    bint by_error          # A cut's gain is the errors that it saves.
    const SplitRecord* given  # If set, the only candidate is the cut that this rule makes.
    # Set for each feature.
    SortedList sorted      # Its list, without the rows that take no part.
    ListReader reader
    int monotonic
    Parent parent
    Py_ssize_t n_rows, n_present  # The parent's rows, and those of them that have the feature.
    Cut* cut               # Its best candidate. Until the scan ends, the scores in it are gains.
    double cost            # A score is a gain over this.
    double needed_gain     # A candidate that gains less can neither win nor tie.
    double noise           # Gains that differ by less are tied, however small they are.
    Py_ssize_t shrunk      # If not 0, sums are scored by a shrunk copy so many places after them.
    double discount        # A factor on the gains of absolute error, which has no sums to shrink.
    # At a screened node the list has its sizes, but no entries. Elsewhere `buckets` is NULL.
    const Totals* totals
    const BucketedFeature* buckets
    Grouping* grouping     # NULL until the rows themselves are needed.
    Stage stage
    Py_ssize_t n_unsorted  # The work of the open buckets, in rows.
    double highest_bound


cdef inline bint keep_gain(Scan* scan, double gain, int64_t order) noexcept nogil:
    """Enter a candidate. Return whether it now leads."""
    cdef Cut* cut = scan.cut
    if gain < scan.needed_gain:
        return False
    if scan.settling:
        if order >= cut.order:
            return False
    elif gain > cut.score:
        cut.runner_up = cut.score
        scan.needed_gain = max(scan.needed_gain, tie_limit(gain, scan.noise))
    else:
        cut.runner_up = max(cut.runner_up, gain)
        return False
    cut.score, cut.order = gain, order
    return True


cdef inline bint keep(Scan* scan, double gain, double lighter, int64_t order) noexcept nogil:
    """Enter an admissible candidate whose lighter side has this mass. Return whether it leads.

    Cuts of zero gain score from -1 to -1/2 impurities, the most even highest, so no chain forms.
    """
    cdef const NodeStats* stats = scan.stats
    if scan.fit.options.profile != NULL:
        scan.fit.options.profile[order] = gain * stats.criterion.unit
        return False
    if gain <= NOISE_SHARE * stats.impurity:
        gain = (lighter / stats.total[0] - 1) * stats.impurity
    return keep_gain(scan, gain, order)


cdef inline bint is_admissible(
    const Scan* scan, const double* near, Py_ssize_t n_near
) noexcept nogil:
    """Whether both sides are large enough, and the criterion can predict for both."""
    cdef const double* total = scan.parent.total
    cdef double weight
    if min(n_near, scan.n_rows - n_near) < scan.min_leaf or not 0 < near[0] < total[0]:
        return False
    if scan.min_weight > 0:
        weight = weight_of(scan.stats, near)
        if min(weight, weight_of(scan.stats, total) - weight) < scan.min_weight:
            return False
    return criterion_admits(&scan.parent, near)


cdef inline double rounding_of_means(const NodeStats* stats) noexcept nogil:
    """Return how far summing a node's rows in another order may move a side's mean."""
    if stats.family == MEDIANS:
        return 0
    return TIE_SHARE * stats.total[1 + stats.n_channels] / stats.total[0]


cdef inline bint is_monotonic(const Scan* scan, double left, double right) noexcept nogil:
    """Whether two predictions are in the feature's order, and within the node's bounds."""
    # Predictions are clipped later, so the slack for rounding cannot break the constraint.
    cdef double slack = NOISE_SHARE * (fabs(left) + fabs(right)) + rounding_of_means(scan.stats)
    return (
        (right - left) * scan.monotonic >= -slack
        and min(left, right) >= scan.node.position.bounds.lower - slack
        and max(left, right) <= scan.node.position.bounds.upper + slack
    )


cdef inline bint left_is_higher(
    const Scan* scan, const double* near, bint near_is_left
) noexcept nogil:
    """Whether the left side has the larger mean, or mean class index. A tie counts as so."""
    cdef const NodeStats* stats = scan.stats
    cdef const double* mean = scan.parent.mean
    cdef double key = 0, sign = 1 if near_is_left else -1
    cdef Py_ssize_t c
    if not stats.n_labels:
        key = near[1] - mean[0] * near[0]
        return sign * key >= -SUM_SHARE * stats.total[1 + stats.n_channels]
    for c in range(stats.n_channels):
        key += stats.classes[c] * (near[1 + c] - mean[c] * near[0])
    return sign * key >= -SUM_SHARE * near[0]


cdef inline double gain_of(const Scan* scan, const double* near) noexcept nogil:
    """Return what the candidate that divides the parent into `near` and the rest competes by."""
    return errors_saved(&scan.parent, near, near) if scan.by_error else cut_gain(&scan.parent, near)


cdef inline int offer(
    Scan* scan, const double* near, Py_ssize_t n_near, bint near_is_left, int64_t order
) except -1 nogil:
    """Judge the candidate that divides the parent into `near` and the rest.

    Return whether it is admissible.
    """
    cdef double left = 0, right = 0, far_mass = scan.parent.total[0] - near[0]
    spend(scan.workspace, scan.stats.width)
    if not is_admissible(scan, near, n_near):
        return False
    if scan.monotonic:
        left = scan.stats.centre[0] + near[1] / near[0]
        right = scan.stats.centre[0] + (scan.parent.total[1] - near[1]) / far_mass
        if not near_is_left:
            left, right = right, left
        if not is_monotonic(scan, left, right):
            return False
    cdef double gain = gain_of(scan, near + scan.shrunk)
    if gain >= scan.needed_gain and keep(scan, gain, min(near[0], far_mass), order):
        scan.cut.reverse = left_is_higher(scan, near + scan.shrunk, near_is_left)
        scan.cut.middle = left / 2 + right / 2
    return True
