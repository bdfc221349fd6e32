# What the rest of the kernels ask of a criterion, passed on to its family.

from libc.math cimport NAN
from libc.string cimport memset

from hornbeam._kernels.common.workspace cimport Workspace
from hornbeam._kernels.criteria.classes cimport (
    classes_curvature, classes_gain, classes_layout, summarize_classes, unscaled_weight
)
from hornbeam._kernels.criteria.deviance cimport (
    both_sides_have_events, both_sides_reach_min_events, deviance_curvature, deviance_gain,
    deviance_layout, deviance_loss, summarize_deviance,
)
from hornbeam._kernels.criteria.medians cimport summarize_medians, tilted_loss
from hornbeam._kernels.criteria.squares cimport (
    squares_gain, squares_layout, squares_loss, summarize_squares
)
from hornbeam._kernels.criteria.statistics cimport (
    CLASSES, DEVIANCE, MEDIANS, SQUARES, CriterionSpec, Family, Interval, Layout, NodeStats, Parent
)


cdef inline CriterionSpec spec_of(criterion) except *:
    """Return what a Python `Criterion` says by itself. A fit adds what depends on its data."""
    cdef CriterionSpec spec
    memset(&spec, 0, sizeof(spec))
    spec.family = <Family><int>("squares", "deviance", "classes", "medians").index(criterion.family)
    spec.power, spec.has_exposure = criterion.power, criterion.has_exposure
    spec.needs_events, spec.quantile = criterion.needs_events, criterion.quantile
    return spec


cdef inline Layout layout_of(const CriterionSpec* criterion, bint weighted) noexcept nogil:
    """Return the room that a criterion needs."""
    if criterion.family == SQUARES:
        return squares_layout(criterion, weighted)
    if criterion.family == DEVIANCE:
        return deviance_layout(criterion, weighted)
    if criterion.family == CLASSES:
        return classes_layout(criterion, weighted)
    return Layout(3 * criterion.n_outputs, criterion.n_outputs, criterion.n_outputs)


cdef inline int summarize(
    NodeStats* stats, Interval bounds, bint will_search, Workspace* workspace
) except -1 nogil:
    """Fill in the statistics of a sample, given its buffers. Return whether its targets vary."""
    stats.family, stats.paired, stats.wide, stats.n_labels = stats.criterion.family, False, False, 0
    stats.n_counted = stats.sample.n_rows
    stats.total[0] = stats.weight = stats.sample.n_rows
    stats.impurity = stats.squares = 0
    if stats.family == SQUARES:
        return summarize_squares(stats, bounds)
    if stats.family == DEVIANCE:
        return summarize_deviance(stats, bounds)
    if stats.family == CLASSES:
        return summarize_classes(stats, bounds, will_search, workspace)
    return summarize_medians(stats, bounds, workspace)


cdef inline double loss_of_number(
    const CriterionSpec* criterion, double truth, double prediction
) noexcept nogil:
    """Return what one target of a regression adds to the risk, per unit of weight."""
    if criterion.family == DEVIANCE:
        return deviance_loss(criterion, truth, prediction)
    if criterion.family == MEDIANS:
        return tilted_loss(criterion.quantile, truth - prediction)
    return squares_loss(truth, prediction)


# The rest is for the families whose gains follow from sums, which medians' do not.


cdef inline double channel_gain(
    const Parent* parent, Py_ssize_t c, double deviation, double mass
) noexcept nogil:
    """Return what one channel of one side gains.

    Every bound rests on this: it grows with the size of the deviation, and falls as the mass grows.
    """
    if parent.stats.family == SQUARES:
        return squares_gain(deviation, mass)
    if parent.stats.family == CLASSES:
        return classes_gain(parent, c, deviation, mass)
    return deviance_gain(parent, c, deviation, mass) if parent.stats.family == DEVIANCE else NAN


cdef inline double both_gains(
    const Parent* parent, Py_ssize_t c, double deviation, double near, double far
) noexcept nogil:
    """Return what one channel gains on two sides of these masses."""
    if parent.stats.family == CLASSES:  # Many classes would feel a call for each.
        return classes_gain(parent, c, deviation, near) + classes_gain(parent, c, -deviation, far)
    return channel_gain(parent, c, deviation, near) + channel_gain(parent, c, -deviation, far)


cdef inline void set_total(Parent* parent, double* total) noexcept nogil:
    """Make the rows of these sums the parent."""
    cdef const NodeStats* stats = parent.stats
    cdef Py_ssize_t c
    parent.total = total
    for c in range(stats.n_channels):
        parent.mean[c] = total[1 + c] / total[0] if total[0] > 0 else 0
        if c >= stats.n_scored:
            parent.curvature[c] = 0
        elif stats.family == SQUARES:
            parent.curvature[c] = total[0]
        elif stats.family == CLASSES:
            parent.curvature[c] = classes_curvature(parent, c)
        else:
            parent.curvature[c] = deviance_curvature(parent, c) if stats.family == DEVIANCE else NAN


cdef inline bint is_quadratic(const NodeStats* stats) noexcept nogil:
    """Whether the bound by the curvature is the gain itself."""
    return stats.family == SQUARES or stats.criterion.power == 0


cdef inline double side_gain(const Parent* parent, const double* side) noexcept nogil:
    """Return what some rows save by having a prediction of their own."""
    cdef double gain = 0
    cdef Py_ssize_t c
    for c in range(parent.stats.n_scored if side[0] > 0 else 0):
        gain += channel_gain(parent, c, side[1 + c] - parent.mean[c] * side[0], side[0])
    return gain


cdef inline double cut_gain(const Parent* parent, const double* near) noexcept nogil:
    """Return the gain of dividing the parent into `near` and the rest."""
    cdef double deviation, gain = 0, far_mass = parent.total[0] - near[0]
    cdef Py_ssize_t c
    for c in range(parent.stats.n_scored):
        deviation = near[1 + c] - parent.mean[c] * near[0]
        gain += channel_gain(parent, c, deviation, near[0])
        gain += channel_gain(parent, c, -deviation, far_mass)
    return gain


cdef inline double largest_gain(
    const Parent* parent, Py_ssize_t c, double low, double high, double near, double far
) noexcept nogil:
    """Bound one channel's gain, given the range of its deviation and the sides' least masses."""
    if low >= 0 or high <= 0:
        return both_gains(parent, c, high if low >= 0 else low, near, far)
    return max(both_gains(parent, c, low, near, far), both_gains(parent, c, high, near, far))


cdef inline double weight_of(const NodeStats* stats, const double* side) noexcept nogil:
    """Return a side's weight, which priors and exposures set apart from its mass."""
    if stats.n_scored < stats.n_channels and stats.criterion.carries_weight:
        return side[stats.n_channels]
    if stats.family == CLASSES and stats.criterion.class_factor != NULL:
        return unscaled_weight(stats, side)
    return side[0]


cdef inline bint criterion_admits(const Parent* parent, const double* near) noexcept nogil:
    """Whether both `near` and the rest have the events that a prediction needs."""
    if parent.stats.family != DEVIANCE:
        return True
    if parent.stats.criterion.needs_events:
        return both_sides_have_events(parent, near)
    return parent.stats.criterion.min_events == 0 or both_sides_reach_min_events(parent, near)
