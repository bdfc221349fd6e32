"""The life of a node: open it, summarize its rows, and carry out its chosen split."""

from libc.stdint cimport int32_t, uint8_t
from libc.stdlib cimport free
from libc.string cimport memcpy

from hornbeam._kernels.common.memory cimport allocate, carve
from hornbeam._kernels.common.routing cimport LEFT, RIGHT, STAY
from hornbeam._kernels.common.seeds cimport seed_of_child
from hornbeam._kernels.criteria.criterion cimport summarize
from hornbeam._kernels.criteria.statistics cimport MAX_CARRIED, NodeStats, Sample, clip
from hornbeam._kernels.partition.divide cimport drop_staying_rows, partition_lists, partition_rows
from hornbeam._kernels.partition.sides cimport heavier, mark_by_primary, mark_the_rest
from hornbeam._kernels.presort.lists cimport SortedList, let_go
from hornbeam._kernels.screen.costs cimport may_screen
from hornbeam._kernels.screen.totals cimport drop_totals, hand_totals_down
from hornbeam._kernels.search.surrogates cimport find_surrogates
from hornbeam._kernels.state cimport NodeRecord, SplitRecord, outcome_of

cdef enum:
    UNDECIDED = 3  # A route that the children's weights are to decide.


cdef OpenNode* new_node(
    const Fit* fit, Workspace* workspace, Py_ssize_t start, Py_ssize_t n_rows, Py_ssize_t n_lists,
    Position position,
) except NULL nogil:
    """Return a node with room for so many lists, whose record is that of a leaf."""
    cdef Py_ssize_t n_channels = max(fit.criterion.n_classes, fit.criterion.n_outputs) + MAX_CARRIED
    cdef NodeRecord* record = <NodeRecord*>carve(
        &workspace.arena, sizeof(NodeRecord) + sizeof(double) * fit.layout.n_outcomes
    )
    cdef OpenNode* node = <OpenNode*>allocate(
        sizeof(OpenNode) + sizeof(SortedList) * n_lists
        + sizeof(double) * (4 * n_channels + 1) + sizeof(int32_t) * n_channels
    )
    record[0] = NodeRecord(NULL, NULL, NULL, 0, 0, 0, n_rows, 0, UNDECIDED)
    node.record, node.start, node.n_rows, node.position = record, start, n_rows, position
    node.lists, node.n_lists, node.n_cells = <SortedList*>(node + 1), 0, 0
    node.features, node.sorted_rows, node.totals, node.is_screened = NULL, NULL, NULL, False
    node.children[0] = node.children[1] = NULL
    node.stats.total = <double*>(node.lists + n_lists)
    node.stats.centre = node.stats.total + 2 * n_channels + 1
    node.stats.least = node.stats.centre + n_channels
    node.stats.classes = <int32_t*>(node.stats.least + n_channels)
    return node


cdef void free_node(OpenNode* node) noexcept nogil:
    """Free a node, with any children that it still has. Their records stay."""
    if node != NULL:
        free_node(node.children[0])
        free_node(node.children[1])
        let_go(node.sorted_rows)
        drop_totals(node)
        free(node)


cdef int summarize_node(const Fit* fit, OpenNode* node, Workspace* workspace) except -1 nogil:
    """Fill in the statistics and the record of a node whose rows are in place, and `splittable`."""
    cdef NodeStats* stats = &node.stats
    cdef NodeRecord* record = node.record
    cdef Py_ssize_t start = node.start, first_target = node.start * fit.criterion.n_targets
    stats.criterion, stats.weighted, stats.simd = &fit.criterion, fit.weighted, fit.simd
    stats.sample = Sample(fit.rows.y, fit.rows.labels, fit.rows.weight, node.n_rows)
    if fit.rows.y != NULL:
        stats.sample.y += first_target
    else:
        stats.sample.labels += first_target
    if fit.rows.weight != NULL:
        stats.sample.weight += start
    stats.values = fit.rows.values + start * fit.layout.n_values
    stats.channels = fit.rows.channels + start * fit.layout.n_channels
    stats.outcome = outcome_of(record)
    cdef bint in_limits = (
        node.position.depth < fit.stopping.max_depth and node.n_rows >= fit.stopping.min_split
    )
    cdef bint varies = summarize(stats, node.position.bounds, in_limits, workspace)
    record.weight, record.impurity, record.risk = stats.weight, stats.mean_impurity, stats.risk
    record.n_rows, node.position.allowance = node.n_rows, min(node.position.allowance, stats.risk)
    node.splittable = in_limits and varies and may_pay(fit, node)
    return 0


cdef Py_ssize_t route_by_learned_side(
    const Fit* fit, OpenNode* node, Workspace* workspace
) noexcept nogil:
    """Mark the rows, with the missing ones where the search put them. Return how many stay."""
    cdef uint8_t route = LEFT if node.record.splits.missing_left else RIGHT
    cdef bint has_undirected = mark_by_primary(fit, node, route, workspace)
    if has_undirected or node.record.splits.n_rows < node.stats.n_counted:
        node.record.route = route
    return mark_the_rest(fit, node, route) if has_undirected else 0


cdef Py_ssize_t route_by_surrogates(
    const Fit* fit, OpenNode* node, Workspace* workspace
) except -1 nogil:
    """Mark the rows by the primary, the surrogates and the majority. Return how many stay."""
    cdef const SplitRecord* split = node.record.splits
    cdef bint has_undirected = mark_by_primary(fit, node, STAY, workspace)
    cdef bint wanted = fit.options.max_surrogates and (
        not fit.options.for_scoring or fit.features[split.feature].has_missing
        or split.rule.n_levels < fit.features[split.feature].n_levels
    )
    if not (has_undirected or wanted):
        return 0
    node.record.route = settle_tie(fit, find_surrogates(fit, node, workspace, wanted))
    if not has_undirected:
        return 0
    return mark_the_rest(fit, node, node.record.route if fit.conventions.follows_majority else STAY)


cdef inline uint8_t settle_tie(const Fit* fit, uint8_t majority) noexcept nogil:
    """Return the route of a majority that may be tied."""
    return RIGHT if majority == STAY and not fit.conventions.tied_majority_stays else majority


cdef Position position_of_child(const Fit* fit, const OpenNode* node, int side) noexcept nogil:
    """Return a child's position. A constrained split parts the node's bounds at its middle."""
    cdef Position own = node.position
    cdef int32_t feature = node.record.splits.feature
    cdef int sign = 0 if fit.options.monotonic == NULL else fit.options.monotonic[feature]
    if sign and (sign > 0) == (side == LEFT):
        own.bounds.upper = clip(node.cut.middle, own.bounds)
    elif sign:
        own.bounds.lower = clip(node.cut.middle, own.bounds)
    own.depth, own.seed, own.hint = own.depth + 1, seed_of_child(own.seed, side), feature
    own.allowance -= fit.stopping.alpha
    return own


cdef void go_on_unsorted(const Fit* fit, OpenNode* child, const OpenNode* node) noexcept nogil:
    """Give a child the features of its screened parent."""
    memcpy(child.lists, node.lists, node.n_lists * sizeof(SortedList))
    child.n_lists, child.n_cells = node.n_lists, node.n_lists * child.n_rows
    child.is_screened = may_screen(fit, child)


cdef int split_node(const Fit* fit, OpenNode* node, Workspace* workspace) except -1 nogil:
    """Make the chosen split. The children are left in `node.children`."""
    cdef NodeRecord* record = node.record
    cdef int side
    if (
        route_by_surrogates(fit, node, workspace) if fit.options.surrogate_mode
        else route_by_learned_side(fit, node, workspace)
    ):
        drop_staying_rows(fit, node, workspace)
    cdef Py_ssize_t n_left = partition_rows(fit, node, workspace)
    if not 0 < n_left < node.n_rows:
        return 0  # Only if the caller's matrix changes during the fit.
    for side in range(2):
        node.children[side] = new_node(
            fit, workspace, node.start + side * n_left, node.n_rows - n_left if side else n_left,
            node.n_lists, position_of_child(fit, node, side),
        )
        summarize_node(fit, node.children[side], workspace)
    record.left, record.right = node.children[0].record, node.children[1].record
    if record.route == UNDECIDED:
        record.route = settle_tie(fit, heavier(record.left.weight, record.right.weight))
    if not node.is_screened:
        return partition_lists(fit, node, workspace)
    for side in range(2):
        go_on_unsorted(fit, node.children[side], node)
    return hand_totals_down(fit, node, workspace)
