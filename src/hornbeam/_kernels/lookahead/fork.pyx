"""A builder whose root is a copy of another's node, so that growing it leaves that node alone."""

from libc.math cimport ceil, fabs
from libc.stdint cimport int32_t, uint32_t, uintptr_t
from libc.stdlib cimport free
from libc.string cimport memcpy, memset

from hornbeam._kernels.common.memory cimport reserve
from hornbeam._kernels.common.seeds cimport seed_of_sampling, uniform
from hornbeam._kernels.common.workspace cimport spend
from hornbeam._kernels.criteria.criterion cimport layout_of
from hornbeam._kernels.criteria.statistics cimport Sample, weight_at
from hornbeam._kernels.grow.builder cimport lay_out_rows
from hornbeam._kernels.grow.nodes cimport free_node, new_node, summarize_node
from hornbeam._kernels.partition.divide cimport (
    drop_constant_features, keep_left_entries, partition_rows
)
from hornbeam._kernels.presort.lists cimport length
from hornbeam._kernels.state cimport RowArrays, Stopping

# A row is boosted once it has so many times the mean influence. A sample grows by at most 1 / this.
cdef double OUTSTANDING = 4
# Weights slow trials down, so boosts must stand for this share of the influence. The tail of an
# exponential distribution has 1 / 38.
cdef double LEAST_BOOSTED = 1.0 / 16


cdef void copy_rows(const Fit* fit, Py_ssize_t start, Py_ssize_t n, RowArrays* out) noexcept nogil:
    """Copy the arrays that move with their rows."""
    cdef Py_ssize_t width = fit.criterion.n_targets
    memcpy(out.ids, fit.rows.ids + start, n * sizeof(uint32_t))
    if fit.rows.y != NULL:
        memcpy(out.y, fit.rows.y + start * width, n * width * sizeof(double))
    else:
        memcpy(out.labels, fit.rows.labels + start * width, n * width * sizeof(int32_t))
    if fit.rows.weight != NULL:
        memcpy(out.weight, fit.rows.weight + start, n * sizeof(double))


cdef double add_influence(
    const Fit* fit, const Sample* rows, Py_ssize_t column, double* masses, double* out
) noexcept nogil:
    """Add each row's share of its class, or of the distance from the mean. Return their sum."""
    cdef Py_ssize_t i, n = rows.n_rows, width = fit.criterion.n_targets
    cdef double mean = 0, weight = 0, total = 0
    if rows.y == NULL:
        memset(masses, 0, fit.criterion.n_classes * sizeof(double))
        for i in range(n):
            masses[rows.labels[i * width + column]] += weight_at(rows, i)
        for i in range(n):
            out[i] += weight_at(rows, i) / (masses[rows.labels[i * width + column]] or 1)
        for i in range(fit.criterion.n_classes):
            total += masses[i] > 0
        return total
    for i in range(n):
        weight += weight_at(rows, i)
        mean += weight_at(rows, i) * (rows.y[i * width + column] - rows.y[column])
    mean = rows.y[column] + mean / weight
    for i in range(n):
        total += weight_at(rows, i) * fabs(rows.y[i * width + column] - mean)
    for i in range(n if total > 0 else 0):
        out[i] += weight_at(rows, i) * fabs(rows.y[i * width + column] - mean) / total
    return total > 0


cdef bint find_boosts(const Fit* fit, const Sample* rows, double* out) noexcept nogil:
    """Write how many times likelier each row is to be sampled. Return whether that matters.

    An even sample would miss a rare class, rare events or a few heavy rows. `out` has room for a
    number for each class after those of the rows.
    """
    cdef Py_ssize_t i, n = rows.n_rows
    cdef double total = 0, excess = 0
    memset(out, 0, n * sizeof(double))
    for i in range(fit.criterion.n_targets):
        total += add_influence(fit, rows, i, out + n, out)
    cdef double scale = n / (OUTSTANDING * (total or 1))
    for i in range(n):
        out[i] = max(out[i] * scale, 1)
        excess += out[i] - 1
    return excess * OUTSTANDING > LEAST_BOOSTED * n


cdef class ForkedBuilder(Builder):
    """It records only the splits that its rows need, and grows best first."""

    def __init__(self, Builder origin not None):
        self.matrix, self.workspaces, self.ordering = origin.matrix, origin.workspaces, origin
        self.best_first = True

    def __dealloc__(self):
        free(self.storage.data)
        free(self.boosts.data)

    cdef int copy(
        self, const Fit* fit, const OpenNode* node, Workspace* workspace, bint adds_weights=False
    ) except -1 nogil:
        """Open a root like a node that has lists. Any earlier root is taken or dropped."""
        cdef bint has_weight = fit.rows.weight != NULL or adds_weights
        cdef Py_ssize_t k, n = node.n_rows
        spend(workspace, node.n_cells + n)
        self.fit = fit[0]
        self.fit.options.for_scoring, self.fit.options.max_competitors = True, 0
        if adds_weights:
            self.fit.weighted, self.fit.layout = True, layout_of(&fit.criterion, True)
        cdef size_t n_words = lay_out_rows(&self.fit, n, has_weight, 0) // sizeof(uint32_t) + 1
        cdef uint32_t* entries = <uint32_t*>reserve(
            &self.storage, n_words + node.n_cells + 1, sizeof(uint32_t)
        )
        lay_out_rows(&self.fit, n, has_weight, <uintptr_t>entries)
        copy_rows(fit, node.start, n, &self.fit.rows)
        for k in range(n if adds_weights and fit.rows.weight == NULL else 0):
            self.fit.rows.weight[k] = 1
        cdef OpenNode* root = new_node(&self.fit, workspace, 0, n, node.n_lists, node.position)
        self.open_root, self.root, entries = root, root.record, entries + n_words
        root.features, root.n_lists, root.n_cells = node.features, node.n_lists, node.n_cells
        for k in range(node.n_lists):
            root.lists[k] = node.lists[k]
            root.lists[k].entries = entries
            memcpy(entries, node.lists[k].entries, length(node.lists + k) * sizeof(uint32_t))
            entries += length(node.lists + k)
        return summarize_node(&self.fit, root, workspace)

    cdef void drop_root(self) noexcept:
        """Free the root, unless it was taken."""
        free_node(self.open_root)
        self.open_root = NULL

    cdef int sample(
        self, const Fit* fit, const OpenNode* node, double share, Workspace* workspace
    ) except -1 nogil:
        """Open a root that has about this share of a node's weight."""
        cdef double* boosts = <double*>reserve(
            &self.boosts, node.stats.sample.n_rows + fit.criterion.n_classes, sizeof(double)
        )
        cdef bint is_uneven = find_boosts(fit, &node.stats.sample, boosts)
        self.copy(fit, node, workspace, is_uneven)
        return self.thin_out(share, boosts if is_uneven else NULL, workspace)

    cdef int thin_out(
        self, double share, const double* boosts, Workspace* workspace
    ) except -1 nogil:
        """Drop rows of the root, and scale the limits to match. A likelier row weighs less."""
        cdef OpenNode* root = self.open_root
        cdef Fit* fit = &self.fit
        cdef Stopping* limits = &fit.stopping
        cdef Py_ssize_t i, n = root.n_rows
        cdef bint has_weight = False
        cdef double chance = share
        for i in range(n):
            if boosts != NULL:
                chance = min(share * boosts[i], 1)
                fit.rows.weight[i] *= share / chance
            fit.rows.sides[i] = has_weight and not (
                uniform(seed_of_sampling(root.position.seed), fit.rows.ids[i]) < chance
            )
            has_weight |= fit.rows.weight == NULL or fit.rows.weight[i] > 0
        root.n_rows = partition_rows(fit, root, workspace)
        keep_left_entries(fit, root, n, root.lists, NULL, workspace)
        drop_constant_features(fit, root, root.n_lists)
        limits.min_leaf = <Py_ssize_t>ceil(limits.min_leaf * share)
        limits.min_split = max(<Py_ssize_t>(limits.min_split * share), 2 * limits.min_leaf)
        limits.min_weight *= share
        limits.min_split_weight *= share
        fit.criterion.min_events *= share
        limits.min_gain *= share
        limits.alpha *= share
        return summarize_node(fit, root, workspace)
