# The mass that a cut stops misclassifying, by which lookahead chooses a split that has none below.

from libc.math cimport INFINITY

from hornbeam._kernels.criteria.statistics cimport NodeStats, Parent


cdef inline double class_mass(
    const NodeStats* stats, const double* sums, Py_ssize_t c
) noexcept nogil:
    """Return the mass of one class in some rows. A pair has its second class first."""
    if not stats.paired:
        return sums[1 + c]
    cdef double second = sums[1] + stats.centre[0] * sums[0]
    return sums[0] - second if c else second


cdef inline double errors_saved(
    const Parent* parent, const double* least, const double* most
) noexcept nogil:
    """Bound the saving of each cut whose near side lies between two sets. It is exact for one set.

    Sides of one label save nothing. With two labels, the near side gets at most as much right as
    the larger set has of its own, and the far side as much as the smaller set leaves of the other.
    """
    cdef const NodeStats* stats = parent.stats
    cdef double total, near, far, before = 0, after = -INFINITY
    cdef double best_near = -INFINITY, best_far = -INFINITY
    cdef Py_ssize_t c
    for c in range(stats.n_channels + stats.paired):
        total = class_mass(stats, parent.total, c)
        near, far = class_mass(stats, most, c), total - class_mass(stats, least, c)
        before, after = max(before, total), max(after, near + best_far, far + best_near)
        best_near, best_far = max(best_near, near), max(best_far, far)
    return max(after - before, 0)
