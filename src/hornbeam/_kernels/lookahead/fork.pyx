"""A builder whose root is a copy of another's node, so that growing it leaves that node alone."""

from libc.math cimport ceil
from libc.stdint cimport int32_t, uint32_t, uintptr_t
from libc.stdlib cimport free
from libc.string cimport memcpy

from hornbeam._kernels.common.memory cimport reserve
from hornbeam._kernels.common.seeds cimport seed_of_sampling, uniform
from hornbeam._kernels.common.workspace cimport spend
from hornbeam._kernels.grow.builder cimport lay_out_rows
from hornbeam._kernels.grow.nodes cimport free_node, new_node, summarize_node
from hornbeam._kernels.partition.divide cimport (
    drop_constant_features, keep_left_entries, partition_rows
)
from hornbeam._kernels.presort.lists cimport length
from hornbeam._kernels.state cimport RowArrays, Stopping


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


cdef class ForkedBuilder(Builder):
    """It records only the splits that its rows need, and grows best first."""

    def __init__(self, Builder origin not None):
        self.matrix, self.workspaces, self.ordering = origin.matrix, origin.workspaces, origin
        self.best_first = True

    def __dealloc__(self):
        free(self.storage.data)

    cdef int copy(self, const Fit* fit, const OpenNode* node, Workspace* workspace) except -1 nogil:
        """Open a root like a node that has lists. Any earlier root is taken or dropped."""
        cdef bint has_weight = fit.rows.weight != NULL
        cdef Py_ssize_t k, n = node.n_rows
        spend(workspace, node.n_cells + n)
        self.fit = fit[0]
        self.fit.options.for_scoring, self.fit.options.max_competitors = True, 0
        cdef size_t n_words = lay_out_rows(&self.fit, n, has_weight, 0) // sizeof(uint32_t) + 1
        cdef uint32_t* entries = <uint32_t*>reserve(
            &self.storage, n_words + node.n_cells + 1, sizeof(uint32_t)
        )
        lay_out_rows(&self.fit, n, has_weight, <uintptr_t>entries)
        copy_rows(fit, node.start, n, &self.fit.rows)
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

    cdef int thin_out(self, double share, Workspace* workspace) except -1 nogil:
        """Keep about this share of the root's rows, and scale the limits to match."""
        cdef OpenNode* root = self.open_root
        cdef Fit* fit = &self.fit
        cdef Stopping* limits = &fit.stopping
        cdef Py_ssize_t i, n = root.n_rows
        cdef bint has_weight = False
        for i in range(n):
            fit.rows.sides[i] = has_weight and not (
                uniform(seed_of_sampling(root.position.seed), fit.rows.ids[i]) < share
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
