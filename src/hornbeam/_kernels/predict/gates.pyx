"""A tree as two-way choices with their shares of the training weight, for Shapley values."""

import numpy as np

from libc.stdint cimport int64_t
from libc.stdlib cimport free

from hornbeam._kernels.common.memory cimport allocate
from hornbeam._kernels.common.routing cimport STAY
from hornbeam._kernels.predict.pack cimport Fork


cdef class Gates:
    """The gates of a tree. Each class of each target is an output.

    `most_features` is the largest number of distinct features on one path.
    """

    def __cinit__(self, tree):
        self.tree = tree.router
        cdef Py_ssize_t n_nodes = self.tree.routes.n_nodes
        weights, can_stay = tree.weighted_n_node_samples, tree.missing_route == STAY
        values = tree.value.reshape(len(tree.value), -1)
        if not len(values) == len(weights) == len(can_stay) == n_nodes:
            raise ValueError("The tree is corrupt: its arrays differ in length.")
        self.lay_out(weights, can_stay)
        self.link_features()
        self.n_outputs = values.shape[1]
        means = np.empty((self.n_gates + n_nodes, self.n_outputs))
        means[self.n_gates:] = values
        self.means, self.varies = means, np.zeros(means.shape, np.uint8)
        self.average()

    def __dealloc__(self):
        free(self.gates)

    @property
    def mean(self):
        """The mean of each output over the training rows."""
        return np.array(self.means[0])

    cdef int lay_out(self, const double[::1] weights, const uint8_t[::1] can_stay) except -1:
        """Write the gates in preorder, with the larger branch first."""
        cdef const Fork* forks = self.tree.routes.forks
        cdef Py_ssize_t node, index, first, second, n_nodes = self.tree.routes.n_nodes
        cdef int64_t[::1] n_below = np.zeros(n_nodes, np.int64)  # Gates in each node's branch.
        cdef int64_t[::1] row_of = np.zeros(n_nodes, np.int64)
        cdef double going
        cdef Gate* gate
        for node in range(n_nodes - 1, -1, -1):
            if forks[node].ways[0] != node:
                n_below[node] = 1 + can_stay[node] + n_below[node + 1]
                n_below[node] += n_below[forks[node].ways[1]]
        self.n_gates = n_below[0]
        self.gates = <Gate*>allocate((self.n_gates + 1) * sizeof(Gate))
        self.gates.depth, self.gates.edge, self.gates.n_seconds = 1, 0, 0
        for node in range(n_nodes):
            if not n_below[node]:
                continue
            index, first, second = row_of[node], node + 1, forks[node].ways[1]
            if n_below[second] > n_below[first]:
                first, second = second, first
            if can_stay[node]:
                gate, going = self.gates + index, weights[first] + weights[second]
                gate.node, gate.lowest, gate.span = node, node + 1, n_nodes - node - 1
                self.join(index, index + 1, self.n_gates + node, going, weights[node] - going)
                index += 1
            row_of[first] = index + 1 if n_below[first] else self.n_gates + first
            row_of[second] = (
                index + 1 + n_below[first] if n_below[second] else self.n_gates + second
            )
            gate = self.gates + index
            gate.node, gate.lowest, gate.span = node, first, 1
            self.join(index, row_of[first], row_of[second], weights[first], weights[second])
        return 0

    cdef void join(
        self, Py_ssize_t index, Py_ssize_t first, Py_ssize_t second, double first_weight,
        double second_weight,
    ) noexcept:
        """Give a gate its branches, and the gates among those their place below it."""
        cdef Gate* gate = self.gates + index
        cdef Gate* child
        cdef int side
        second_weight = max(second_weight, 0)  # As a difference, it may have been rounded.
        cdef double total = first_weight + second_weight
        gate.slot = self.tree.routes.forks[gate.node].slot
        gate.branches[0], gate.branches[1] = first, second
        if total > 0:
            gate.shares[0], gate.shares[1] = first_weight / total, second_weight / total
        elif second == self.n_gates + gate.node:  # No row came here: all go on, half each way.
            gate.shares[0], gate.shares[1] = 1, 0
        else:
            gate.shares[0] = gate.shares[1] = 0.5
        for side in range(2):
            if gate.branches[side] < self.n_gates:
                child = self.gates + gate.branches[side]
                child.depth, child.edge = gate.depth + 1, 2 * <uint32_t>gate.depth + side
                child.n_seconds = gate.n_seconds + side
        self.depth = max(self.depth, gate.depth)
        self.most_seconds = max(self.most_seconds, gate.n_seconds)

    cdef int link_features(self) except -1:
        """Find each gate's `earlier` and `cover`, by keeping each feature's last edge on a path."""
        cdef uint32_t[::1] last_edge = np.zeros(self.tree.routes.n_slots, np.uint32)
        cdef int64_t[::1] path = np.zeros(self.depth + 1, np.int64)
        cdef Py_ssize_t index, depth = 0, n_features = 0
        cdef Gate* gate
        cdef const Gate* above
        for index in range(self.n_gates):
            gate = self.gates + index
            while depth >= gate.depth:
                above = self.gates + path[depth]
                last_edge[above.slot] = above.earlier
                n_features -= not above.earlier
                depth -= 1
            if depth:
                last_edge[self.gates[path[depth]].slot] = gate.edge
            depth += 1
            path[depth], gate.earlier, gate.cover = index, last_edge[gate.slot], 1
            if gate.earlier:
                above = self.gates + path[gate.earlier // 2]
                gate.cover = above.cover * above.shares[gate.earlier % 2]
            n_features += not gate.earlier
            self.most_features = max(self.most_features, n_features)
        return 0

    cdef void average(self) noexcept:
        """Fill the gates' rows of `means` and `varies`, from the last."""
        cdef Py_ssize_t index, k, first, second
        cdef double a, b
        cdef const Gate* gate
        for index in range(self.n_gates - 1, -1, -1):
            gate = self.gates + index
            first, second = gate.branches[0], gate.branches[1]
            for k in range(self.n_outputs):
                a, b = self.means[first, k], self.means[second, k]
                self.means[index, k] = a if a == b else gate.shares[0] * a + gate.shares[1] * b
                self.varies[index, k] = (a != b) | self.varies[first, k] | self.varies[second, k]
