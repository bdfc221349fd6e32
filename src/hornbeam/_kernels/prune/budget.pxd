from libc.stdint cimport int32_t

from hornbeam._kernels.common.memory cimport Buffer


cdef struct Priced:
    # A node of a tree that is to be pruned. Its children come after it; a leaf's `left` is -1.
    int32_t left, right
    double as_leaf     # Its risk, and the price of a leaf.
    double toll        # What its split costs beyond its branches.
    Py_ssize_t start   # Where its curve is, of `size` costs.
    int32_t size
    int32_t allotted   # The entry of its curve that the pruned tree takes; -1 if it is cut off.
    bint is_kept       # Whether its split stays.


cdef struct Budget:
    # A curve has at most `width` costs. A split takes `step` of them: 0 if splits are not counted.
    Py_ssize_t width, step


cdef const double* find_curves(
    Priced* nodes, Py_ssize_t n, Budget budget, Buffer* room
) except NULL nogil
cdef Py_ssize_t allot(
    Priced* nodes, Py_ssize_t n, Budget budget, const double* curves, Py_ssize_t entry
) noexcept nogil
cdef Py_ssize_t cheapest_entry(
    const double* curve, Py_ssize_t size, const double* outside, Py_ssize_t width
) noexcept nogil
