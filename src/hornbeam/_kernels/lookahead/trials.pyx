"""What one thread of a search can do to a branch: copy it, split it, or try a split on a copy."""

from collections import namedtuple

import numpy as np

from cpython.pyport cimport PY_SSIZE_T_MAX
from libc.math cimport INFINITY
from libc.stdlib cimport free

from hornbeam._kernels.common.memory cimport Arena, Buffer, extend, release, reserve
from hornbeam._kernels.common.workspace cimport Workspace
from hornbeam._kernels.grow.builder cimport Builder
from hornbeam._kernels.grow.frontier cimport Frontier
from hornbeam._kernels.grow.nodes cimport split_node
from hornbeam._kernels.lookahead.branch cimport Branch, branch_of, candidate_of, split_of, toll_of
from hornbeam._kernels.lookahead.fork cimport ForkedBuilder
from hornbeam._kernels.prune.budget cimport Budget, Priced, allot, cheapest_entry, find_curves
from hornbeam._kernels.search.primary cimport choose_split, impose_split
from hornbeam._kernels.state cimport Fit, NodeRecord, OpenNode, SplitRecord

cpdef enum:
    N_LISTED = 7  # The splits of three levels.

cdef enum:
    WORK_PER_TRIAL = 25000  # What a trial costs beside its entries, most of it in Python.

# How a branch can grow. Pruned to the least `cost` of the whole tree that keeps its first split, it
# has `n_splits`, of which `splits` are the top ones, and its two sides cost `left` and `right`.
# `below` has the plans of those sides, or none if they grow greedily.
BranchPlan = namedtuple("BranchPlan", "cost curve n_splits splits left right below")

cdef object empty = np.empty


cdef class Trials:
    """If they are `by_error`, the last split on a path is the one that saves most errors."""

    cdef ForkedBuilder fork
    cdef Workspace* workspace
    cdef bint counts_splits
    cdef readonly bint by_error
    cdef readonly Py_ssize_t work  # The entries that its trials have handled.
    cdef Buffer records, priced, curves  # Of the fork's nodes, level by level.

    def __cinit__(self, Builder builder not None, Py_ssize_t thread, bint by_error):
        if not 0 <= thread < builder.workspaces.n:
            raise ValueError(f"The builder has no thread {thread}.")
        self.fork, self.workspace = ForkedBuilder(builder), builder.workspaces.first + thread
        self.counts_splits, self.by_error = builder.best_first, by_error
        self.workspace.n_helpers = 0

    def __dealloc__(self):
        free(self.records.data)
        free(self.priced.data)
        free(self.curves.data)

    cdef OpenNode* node_of(self, Branch branch) except NULL:
        """Return a branch's node, whose records must live as long as this workspace."""
        if branch.builder.workspaces is not self.fork.workspaces:
            raise ValueError("The branch is of another search.")
        return branch.open_node()

    def copy(self, Branch branch not None, double share=1):
        """Return a branch like this one, of all its rows or a share of them."""
        cdef const OpenNode* node = self.node_of(branch)
        cdef const Fit* fit = &branch.builder.fit
        cdef ForkedBuilder fork = ForkedBuilder(branch.builder)
        try:
            with nogil:
                if share < 1:  # By way of the room for trials, since fresh memory is slow.
                    self.fork.sample(fit, node, share, self.workspace)
                    fit, node = &self.fork.fit, self.fork.open_root
                fork.copy(fit, node, self.workspace)
        finally:
            self.fork.drop_root()
        return branch_of(fork, &fork.open_root)

    def split(self, Branch branch not None, candidate):
        """Return a split as it was made, its sides and its toll; None if the limits rule it out."""
        cdef OpenNode* node = self.node_of(branch)
        cdef const Fit* fit = &branch.builder.fit
        cdef SplitRecord given = split_of(candidate)
        cdef int side
        with nogil:
            if impose_split(fit, node, &given, self.workspace):
                branch.can_split = False
                split_node(fit, node, self.workspace)
        if node.children[1] == NULL:
            return None
        sides = [branch_of(branch.builder, &node.children[side]) for side in range(2)]
        return candidate_of(node.record.splits), sides, toll_of(fit, node.record)

    def best_cuts(self, Branch branch not None, Py_ssize_t n_features, bint by_error):
        """Return the best cuts of so many features, the best first."""
        cdef OpenNode* node = self.node_of(branch)
        cdef Fit fit = branch.builder.fit
        cdef Arena lasting = self.workspace.arena
        cdef Py_ssize_t k
        fit.options.max_competitors, fit.stopping.alpha = max(n_features - 1, 0), 0
        fit.conventions.needs_gain = False
        if by_error and self.by_error:
            fit.options.error_depth = 0
        self.workspace.arena = Arena(NULL, 0, 0)
        try:
            with nogil:
                choose_split(&fit, node, self.workspace)
            return [candidate_of(node.record.splits + k) for k in range(node.record.n_splits)]
        finally:
            node.record.splits, node.record.n_splits = NULL, 0
            release(&self.workspace.arena)
            self.workspace.arena = lasting

    def complete(
        self, Branch branch not None, candidate, Py_ssize_t max_splits, double price,
        const double[::1] outside not None,
    ):
        """Make a split, or without one the greedy split, and grow a copy of the branch from there.

        Return its `BranchPlan`, or None if the limits rule the split out.
        """
        cdef const OpenNode* node = self.node_of(branch)
        cdef SplitRecord given
        cdef ForkedBuilder fork = self.fork
        cdef Frontier frontier = Frontier(fork)
        cdef Arena lasting = self.workspace.arena
        cdef bint is_given = candidate is not None
        if is_given:
            given = split_of(candidate)
        if len(outside) <= self.counts_splits:
            return None
        self.workspace.arena = Arena(NULL, 0, 0)
        try:
            with nogil:
                fork.copy(&branch.builder.fit, node, self.workspace)
                self.grow(frontier, &given if is_given else NULL, max_splits, price)
            return None if fork.root.left == NULL else self.prune(price, outside)
        finally:
            fork.drop_root()
            release(&self.workspace.arena)
            self.workspace.arena = lasting

    cdef int grow(
        self, Frontier frontier, const SplitRecord* given, Py_ssize_t max_splits, double price
    ) except -1 nogil:
        """Grow the fork's root."""
        cdef Fit* fit = &self.fork.fit
        cdef OpenNode* root = self.fork.open_root
        fit.stopping.alpha, self.fork.n_splits_left = price, max_splits - (given != NULL)
        if self.by_error:
            fit.options.error_depth = fit.stopping.max_depth - 1
        self.work += WORK_PER_TRIAL + 2 * root.n_cells
        frontier.adopt(&self.fork.open_root)
        if given != NULL:
            if not impose_split(fit, root, given, self.workspace):
                return 0
            frontier.split_top(self.workspace)
        self.work += frontier.advance(self.workspace, PY_SSIZE_T_MAX)
        return 0

    cdef Py_ssize_t list_nodes(self, double price) except -1:
        """List the fork's nodes with their costs, and return their number."""
        cdef const NodeRecord** records = <const NodeRecord**>reserve(
            &self.records, 1, sizeof(void*)
        )
        cdef const NodeRecord* record
        cdef Priced* node
        cdef Py_ssize_t i = 0, n = 1
        records[0] = self.fork.root
        while i < n:
            records = <const NodeRecord**>extend(&self.records, n + 2, sizeof(void*))
            record, node = records[i], <Priced*>extend(&self.priced, n, sizeof(Priced)) + i
            node.left, node.as_leaf, i = -1, record.risk + price, i + 1
            if record.left != NULL:
                node.left, node.right, node.toll = n, n + 1, toll_of(&self.fork.fit, record)
                records[n], records[n + 1] = record.left, record.right
                n += 2
        return n

    cdef object prune(self, double price, const double[::1] outside):
        """Describe the fork's tree."""
        cdef Py_ssize_t i, n = self.list_nodes(price)
        cdef Priced* nodes = <Priced*>self.priced.data
        cdef Budget budget = Budget(len(outside), self.counts_splits)
        cdef double as_leaf = nodes.as_leaf
        nodes.as_leaf = INFINITY  # Splits that do not pay must still be told apart.
        cdef const double* curves = find_curves(nodes, n, budget, &self.curves)
        cdef const double* own = curves + nodes.start
        cdef Py_ssize_t entry = cheapest_entry(own, nodes.size, &outside[0], budget.width)
        cdef Py_ssize_t n_splits = allot(nodes, n, budget, curves, entry)
        if not n_splits:
            return None
        result = empty(nodes.size)
        cdef double[::1] curve = result
        for i in range(nodes.size):
            curve[i] = min(own[i], as_leaf)
        splits = []
        for i in range(n):
            if nodes[i].is_kept and len(splits) < N_LISTED:
                splits.append(candidate_of((<const NodeRecord**>self.records.data)[i].splits))
        return BranchPlan(
            own[entry] + outside[entry], result, n_splits, splits,
            curves[nodes[1].start + nodes[1].allotted], curves[nodes[2].start + nodes[2].allotted],
            (),
        )
