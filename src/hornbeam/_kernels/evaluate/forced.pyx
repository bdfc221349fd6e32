"""Split a builder's root on a feature that the user chose, by their rule or by its best."""

from libc.math cimport INFINITY, NAN
from libc.stdint cimport int32_t
from libc.string cimport memcpy, memset

from hornbeam._kernels.common.memory cimport carve
from hornbeam._kernels.common.routing cimport Rule, side_of
from hornbeam._kernels.common.tolerances cimport NOISE_SHARE, tie_limit
from hornbeam._kernels.common.workspace cimport Workspace
from hornbeam._kernels.criteria.classes cimport drop_absent_classes
from hornbeam._kernels.criteria.statistics cimport CLASSES, Interval
from hornbeam._kernels.grow.builder cimport Builder
from hornbeam._kernels.grow.nodes cimport split_node, summarize_node
from hornbeam._kernels.search.primary cimport impose_split
from hornbeam._kernels.state cimport Fit, OpenNode, SplitRecord, Stopping, cost_of


cdef int lift_limits(Fit* fit, OpenNode* node, Workspace* workspace) except -1 nogil:
    """Let any cut through that the criterion can predict for."""
    fit.stopping = Stopping(fit.stopping.max_depth, 2, 1, 0, 0, 0, 0)
    fit.criterion.min_events, fit.options.max_competitors, fit.options.regularized = 0, 0, NULL
    return summarize_node(fit, node, workspace)  # It prepares a search only within the limits.


cdef double gain_with(
    const Fit* fit, OpenNode* node, const SplitRecord* given, Workspace* workspace
) except? -1 nogil:
    """Make a rule the node's only split. Return its gain, or minus infinity if it is no split."""
    cdef Interval bounds = node.position.bounds
    # Only the order of the two sides is binding. Their values are clipped to the bounds later.
    node.position.bounds = Interval(-INFINITY, INFINITY)
    node.record.splits, node.record.n_splits = NULL, 0
    cdef bint is_made = impose_split(fit, node, given, workspace)
    node.position.bounds = bounds
    return node.record.splits.gain * cost_of(fit, given.feature) if is_made else -INFINITY


cdef int impose_rule(Fit* fit, OpenNode* node, SplitRecord* given, Workspace* own) except -1 nogil:
    """Record a rule in the place of any primary split. Return whether it is a split.

    Missing rows go left if that gains more.
    """
    cdef SplitRecord* earlier = node.record.splits
    cdef int32_t n_earlier = node.record.n_splits
    if not node.stats.total[0] > 0:
        return False
    lift_limits(fit, node, own)
    cdef bint is_one_class = fit.criterion.family == CLASSES and not node.splittable
    if is_one_class:  # A fit never scans such a node, so its channels are not ready.
        drop_absent_classes(&node.stats, own)
    cdef double noise = NOISE_SHARE * node.stats.impurity * fit.criterion.unit
    cdef double on_left = -INFINITY, on_right = gain_with(fit, node, given, own)
    if fit.features[given.feature].has_missing and not fit.options.surrogate_mode:
        given.missing_left = True
        on_left = gain_with(fit, node, given, own)
        if on_left == -INFINITY or on_right >= tie_limit(on_left, noise):
            given.missing_left = False
            gain_with(fit, node, given, own)
    if max(on_left, on_right) == -INFINITY:
        return False
    if is_one_class:
        node.cut.middle = node.stats.outcome[fit.criterion.n_classes]
    if earlier != NULL:
        earlier[0] = node.record.splits[0]
        node.record.splits, node.record.n_splits = earlier, n_earlier
    restate(node, given)
    return True


cdef void restate(OpenNode* node, const SplitRecord* given) noexcept nogil:
    """Undo what the search tidies: it centres a threshold, and puts the lower levels left."""
    cdef SplitRecord* split = node.record.splits
    cdef int32_t* levels = <int32_t*>split.rule.levels
    cdef Py_ssize_t k
    split.reverse, split.missing_left = node.cut.reverse, given.missing_left
    for k in range(split.rule.n_levels):
        levels[k] = levels[k] & ~1 | side_of(&given.rule, levels[k] >> 1)
    # Rows are marked by a list of just their own levels, unless some of them have no weight.
    if not split.rule.n_levels or node.stats.n_counted < node.n_rows:
        split.rule = given.rule


def force_root(
    Builder builder not None, Py_ssize_t feature, double threshold, const int32_t[::1] levels
):
    """Split the root of a builder that has lists, whose limits this spends. Return whether it did.

    The rule has the `levels` of a `Rule`, or else a threshold. If that is NaN, it is the best.
    """
    cdef Fit* fit = &builder.fit
    cdef OpenNode* node = builder.open_root
    cdef Workspace* workspace = builder.workspaces.first
    if node == NULL or node.features == NULL or node.record.n_splits:
        raise ValueError("The builder has no open root with lists.")
    if not 0 <= feature < fit.n_features:
        raise ValueError("The feature is out of range.")
    cdef SplitRecord given
    cdef size_t size = len(levels) * sizeof(int32_t)
    cdef Rule rule = Rule(threshold, NULL, len(levels), False)
    cdef bint is_made = False, is_given = size or threshold == threshold
    if size:
        rule.levels = <int32_t*>memcpy(carve(&workspace.arena, size), &levels[0], size)
    memset(&given, 0, sizeof(given))
    given.feature, given.rule.threshold = feature, NAN
    with nogil:
        # The feature's best cut brings the competitors, which keep the limits.
        if node.splittable and (fit.options.max_competitors or not is_given):
            is_made = impose_split(fit, node, &given, workspace)
        if is_given:
            given.rule = rule
            is_made = impose_rule(fit, node, &given, workspace)
        if is_made:
            split_node(fit, node, workspace)
            if is_given:
                node.record.splits.rule = rule
    return node.record.left != NULL
