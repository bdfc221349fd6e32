"""Path-dependent Shapley values, as the integral of a gradient.

A row follows the splits on the features that are known, and at any other it divides as the
training weight did. Let each feature j be known with probability p_j, and let F(p) be the mean
prediction. The Shapley value of j is the integral of dF/dp_j along p = (t, ..., t) from 0 to 1
(Owen's multilinear extension). The integrand is a polynomial, so Gauss's rule gives it exactly.

Take a gate on feature j. Let s be its first branch's share, and z its `cover`. If the row itself
fails a gate on j above, it can be here only with j unknown, and takes the first branch with
probability s. Otherwise, by Bayes' rule, j is known with probability u = t / (t + (1 - t) z). So

    chance = s + pull u,   with pull = 1 - s or -s as the row goes, or 0 if it failed above.

Only u depends on p_j, and du/dt = z / (t + (1 - t) z)^2. So the gate adds to dF/dp_j

    reach * pull * du/dt * (mean of the first branch - mean of the second),

where `reach` is the product of the chances above. One walk finds the reaches on its way down and
the means on its way up. All of these are probabilities or averages, and nothing is divided out
again, so rounding errors only add up. The innermost loops run over a tile of rows.
"""

import numpy as np

from libc.stdint cimport uint8_t
from libc.string cimport memset

from hornbeam._kernels.common.workspace cimport Workspace, Workspaces, spend
from hornbeam._kernels.predict.descent cimport Tile, mark_ways
from hornbeam._kernels.predict.gates cimport Gate, Gates
from hornbeam._kernels.predict.pack cimport PackedTree, Routes
from hornbeam._kernels.predict.rows cimport BoundRows
from hornbeam._kernels.presort.source cimport FLOAT64


cpdef enum:
    TILE = 64
    POINTS_PER_PASS = 16  # More take several passes, so that memory does not grow with them.

cdef enum:
    MOST_DOUBLES = 4194304  # In one thread's stacks, unless a single row needs more.


cdef struct Level:
    # A gate on the current path. Above the root is a level that passes every row on.
    const Gate* gate
    double known[POINTS_PER_PASS]  # u
    double slope[POINTS_PER_PASS]  # du/dt, times the point's weight.


cdef struct Walk:
    # One thread's tile, at the points of one pass. The last axis of each array is the rows.
    Py_ssize_t n_points
    const double* points
    const double* weights
    Tile tile
    Level* levels
    double* cells   # [slot]
    double* passes  # [edge]: 1 if the row takes it, and every edge of its feature above; else 0.
    double* pulls   # [depth]
    double* reach   # [depth, point]
    double* means   # [n_seconds, output, point]: of the branches whose gate is not yet left.
    double* totals  # [slot, output]


cdef inline void enter(
    Walk* walk, Py_ssize_t n, const Routes* routes, const Gate* gate
) noexcept nogil:
    """Send the rows through a gate, and find the chance that each reaches it."""
    cdef Py_ssize_t i, point, depth = gate.depth
    cdef Level* level = walk.levels + depth
    cdef const Level* parent = level - 1
    cdef const double* is_on = walk.passes + gate.earlier * n
    cdef double* first = walk.passes + 2 * depth * n
    cdef double* pulls = walk.pulls + depth * n
    cdef double* reach = walk.reach + depth * walk.n_points * n
    cdef const double* reach_above = reach - walk.n_points * n
    cdef double t, scale, known, share = gate.shares[0]
    mark_ways(routes, &walk.tile, n, gate.node, gate.lowest, gate.span, first)
    for i in range(n):
        first[i] *= is_on[i]
        first[n + i] = is_on[i] - first[i]
        pulls[i] = first[i] - share * is_on[i]
    level.gate, share = gate, parent.gate.shares[gate.edge % 2] if depth > 1 else 1
    for point in range(walk.n_points):
        t = walk.points[point]
        scale = 1 / (t + (1 - t) * gate.cover)
        level.known[point] = t * scale
        level.slope[point] = walk.weights[point] * gate.cover * scale * scale
        known = -parent.known[point] if gate.edge % 2 else parent.known[point]
        for i in range(n):
            reach[i] = reach_above[i] * (share + pulls[i - n] * known)
        reach += n
        reach_above += n


cdef inline void merge(
    const Walk* walk, Py_ssize_t n, const Level* level, double* means,
    const double* second_means, double* totals, bint first_varies, bint second_varies,
    double first, double second,
) noexcept nogil:
    """Add a gate's term for one output, and put its means in place of its first branch's.

    A branch that does not vary has no means in memory, but one constant: `first` or `second`.
    """
    cdef Py_ssize_t i, point, depth = level.gate.depth
    cdef const double* pulls = walk.pulls + depth * n
    cdef const double* reach = walk.reach + depth * walk.n_points * n
    cdef double base, gap, pulled, known, slope, share = level.gate.shares[0]
    cdef double total = totals[0]
    cdef double* sums = &total if n == 1 else totals  # A lone row's sum stays in a register.
    for point in range(walk.n_points):
        known, slope = level.known[point], level.slope[point]
        for i in range(n):
            base = second_means[i] if second_varies else second
            gap = (means[i] if first_varies else first) - base
            pulled = pulls[i] * gap
            sums[i] += slope * reach[i] * pulled
            means[i] = base + share * gap + known * pulled
        reach += n
        means += n
        second_means += n
    totals[0] = sums[0]


cdef inline Py_ssize_t leave(
    const Walk* walk, Py_ssize_t n, Gates gates, const Level* level
) noexcept nogil:
    """Merge a gate's branches, for each output that varies in it. Return how many do."""
    cdef const Gate* gate = level.gate
    cdef Py_ssize_t k, n_merged = 0, n_outputs = gates.n_outputs, size = walk.n_points * n
    cdef Py_ssize_t a = gate.branches[0] * n_outputs, b = gate.branches[1] * n_outputs
    cdef const uint8_t* varies = &gates.varies[0, 0]
    cdef const double* constants = &gates.means[0, 0]
    cdef double* means
    cdef double* others
    cdef double* totals
    cdef double first, second
    for k in range(n_outputs):
        if not varies[(gate - gates.gates) * n_outputs + k]:  # Most branches lack most classes.
            continue
        means = walk.means + (gate.n_seconds * n_outputs + k) * size
        others = means + n_outputs * size
        totals = walk.totals + (gate.slot * n_outputs + k) * n
        first, second = constants[a + k], constants[b + k]
        if varies[a + k] and varies[b + k]:
            merge(walk, n, level, means, others, totals, True, True, first, second)
        elif varies[a + k]:
            merge(walk, n, level, means, others, totals, True, False, first, second)
        elif varies[b + k]:
            merge(walk, n, level, means, others, totals, False, True, first, second)
        else:
            merge(walk, n, level, means, others, totals, False, False, first, second)
        n_merged += 1
    return n_merged


cdef inline int make_pass(
    Walk* walk, Py_ssize_t n, Gates gates, Workspace* workspace
) except -1 nogil:
    """Add the terms of some points to the totals of `n` rows."""
    cdef Py_ssize_t i, index, depth = 0, size = walk.n_points * n
    for i in range(size):
        walk.reach[i] = 1
    for i in range(n):
        walk.passes[i], walk.pulls[i] = 1, 0
    for index in range(gates.n_gates):
        enter(walk, n, &gates.tree.routes, gates.gates + index)
        depth += 1
        while depth >= (gates.gates[index + 1].depth if index + 1 < gates.n_gates else 1):
            spend(workspace, size * (1 + leave(walk, n, gates, walk.levels + depth)))
            depth -= 1
    return 0


cdef class Attribution(BoundRows):
    """The Shapley values of a matrix's rows. `out` has them by row, feature and output.

    `points` and `weights` are a rule of quadrature on (0, 1).
    """

    cdef readonly object out
    cdef double[:, :, ::1] results
    cdef Gates gates
    cdef const double[::1] points, weights
    cdef Workspaces workspaces

    def __cinit__(self, PackedTree tree, matrix, Gates gates not None, points, weights, pool):
        if gates.tree is not tree or len(points) != len(weights):
            raise ValueError("The gates must be those of the tree, and each point needs a weight.")
        self.gates, self.points, self.weights = gates, points, weights
        self.workspaces = Workspaces(pool)
        self.results = self.out = np.zeros((self.n_rows, tree.n_features, gates.n_outputs))

    cdef int explain(
        self, Walk* walk, Py_ssize_t start, Py_ssize_t n, Workspace* workspace
    ) except -1 nogil:
        """Write the values of one tile."""
        cdef const Routes* routes = &self.tree.routes
        cdef Py_ssize_t i, slot, k, first = 0, n_outputs = self.gates.n_outputs
        if self.slot_of == NULL:
            self.convert(start, n, walk.cells, n)
        else:
            memset(walk.cells, 0, routes.n_slots * n * sizeof(double))
            self.scatter(start, n, walk.cells, 1, n, False)
        for slot in range(routes.n_slots):
            walk.tile.columns[slot] = <const char*>(walk.cells + slot * n)
        memset(walk.totals, 0, routes.n_slots * n_outputs * n * sizeof(double))
        while first < self.points.shape[0]:
            walk.points, walk.weights = &self.points[first], &self.weights[first]
            walk.n_points = min(self.points.shape[0] - first, <Py_ssize_t>POINTS_PER_PASS)
            # Constant arguments give each case its own loops.
            if n == 1:
                make_pass(walk, 1, self.gates, workspace)
            else:
                make_pass(walk, n, self.gates, workspace)
            first += POINTS_PER_PASS
        for slot in range(routes.n_slots):
            for k in range(n_outputs):
                for i in range(n):
                    self.results[start + i, routes.features[slot], k] = (
                        walk.totals[(slot * n_outputs + k) * n + i]
                    )
        return 0

    def cover(self, Py_ssize_t thread, Py_ssize_t start, Py_ssize_t stop):
        """Explain a range of rows, on one of the pool's threads."""
        if not 0 <= thread < self.workspaces.n:
            raise ValueError(f"The pool has no thread {thread}.")
        start, stop = max(start, 0), min(stop, self.n_rows)
        cdef Py_ssize_t n_slots = self.tree.routes.n_slots, n_levels = self.gates.depth + 1
        cdef Py_ssize_t n_points = min(self.points.shape[0], <Py_ssize_t>POINTS_PER_PASS)
        cdef Py_ssize_t n_means = (self.gates.most_seconds + 2) * self.gates.n_outputs * n_points
        cdef Py_ssize_t per_row = (
            n_slots + 1 + n_levels * (3 + n_points) + n_means + n_slots * self.gates.n_outputs
        )
        cdef Py_ssize_t height = max(min(stop - start, MOST_DOUBLES // per_row, TILE), 1)
        cdef double[::1] doubles = np.empty(per_row * height)
        cdef double[::1] levels = np.zeros(n_levels * sizeof(Level) // sizeof(double) + 1)
        cdef Py_ssize_t[::1] columns = np.empty(n_slots + 1, np.intp)
        cdef Walk walk
        walk.tile = Tile(<const char**>&columns[0], sizeof(double), FLOAT64, 0)
        walk.levels, walk.cells = <Level*>&levels[0], &doubles[0]
        walk.passes = walk.cells + (n_slots + 1) * height
        walk.pulls = walk.passes + 2 * n_levels * height
        walk.reach = walk.pulls + n_levels * height
        walk.means = walk.reach + n_levels * n_points * height
        walk.totals = walk.means + n_means * height
        cdef Workspace* workspace = self.workspaces.first + thread
        with nogil:
            while start < stop:
                self.explain(&walk, start, min(height, stop - start), workspace)
                start += height
