from libc.stdint cimport int32_t, uint8_t, uint32_t

from hornbeam._kernels.predict.pack cimport PackedTree


cdef struct Gate:
    # A choice of two branches by one feature. A split is one gate, or two if rows can stay at its
    # node: whether they go on, and then to which child.
    double shares[2]  # Of the training weight, for each branch.
    double cover  # Product of the shares of the branches above that were chosen by this feature.
    Py_ssize_t branches[2]  # Rows of `means`. The first has at least as many gates as the second.
    uint32_t node, lowest, span  # The first branch takes the rows that `node` sends to these ids.
    int32_t slot
    # The root is at depth 1. The branch on side s of the gate at depth d of a path is edge 2 d + s.
    int32_t depth
    uint32_t edge  # The one that leads here; 0 at the root.
    uint32_t earlier  # The last edge above that was chosen by this feature; 0 if none was.
    int32_t n_seconds  # How many edges above are second branches: at most log2 of the gates.


cdef class Gates:
    cdef PackedTree tree
    cdef Gate* gates  # In preorder.
    cdef readonly Py_ssize_t n_gates, n_outputs, most_features
    cdef Py_ssize_t depth, most_seconds
    # A row for each gate, and then for each node as the end of a path: the mean of each output
    # over the training rows, and whether its values differ between the ends below.
    cdef double[:, ::1] means
    cdef uint8_t[:, ::1] varies

    cdef int lay_out(self, const double[::1] weights, const uint8_t[::1] can_stay) except -1
    cdef void join(
        self, Py_ssize_t index, Py_ssize_t first, Py_ssize_t second, double first_weight,
        double second_weight,
    ) noexcept
    cdef int link_features(self) except -1
    cdef void average(self) noexcept
