"""Write the records of a grown tree out as flat arrays, in preorder."""

import numpy as np

from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.stdlib cimport free
from libc.string cimport memcpy

from hornbeam._kernels.arrays cimport address
from hornbeam._kernels.grow cimport Growth
from hornbeam._kernels.memory cimport Buffer, allocate
from hornbeam._kernels.structs cimport RATE, RIGHT, STAY, Fit, Record, Split, numbers_of
from hornbeam._kernels.summary cimport cheapest_class, constrained_class

cdef object empty = np.empty
cdef object BOOL = np.dtype("?"), UINT8 = np.dtype("u1"), INT32 = np.dtype("i4")
cdef object INT64 = np.dtype("i8"), FLOAT64 = np.dtype("f8")


cdef struct Visit:
    const Record* record
    int64_t parent  # Set for a right child.


cdef struct Flat:
    Py_ssize_t n_nodes, n_splits, n_levels, n_totals, max_classes
    bint writing
    int64_t* left
    int64_t* right
    int64_t* n_rows
    uint8_t* route
    int32_t* label
    double* value
    double* totals
    double* impurity
    double* risk
    double* weight
    int64_t* node
    int64_t* feature
    int64_t* split_rows
    int64_t* level_start
    uint8_t* role
    uint8_t* reverse
    uint8_t* missing_left
    uint8_t* level_left
    int32_t* level_code
    double* threshold
    double* below
    double* above
    double* gain
    double* adjusted


cdef void write_classes(const Fit* fit, const double* totals, Flat* flat) noexcept nogil:
    cdef Py_ssize_t output, c, n, cell = flat.n_nodes * fit.n_outputs
    cdef double* shares
    cdef double total
    for output in range(fit.n_outputs):
        n, total = fit.class_start[output + 1] - fit.class_start[output], 0
        shares = flat.value + (cell + output) * flat.max_classes
        for c in range(n):
            shares[c] = totals[c] * (1 if fit.class_scale == NULL else fit.class_scale[c])
            total += shares[c]
        for c in range(flat.max_classes):
            shares[c] = 0 if c >= n else shares[c] / total if total > 0 else 1.0 / n
        flat.label[cell + output] = cheapest_class(fit, totals, n)
        totals += n
    if fit.monotonic != NULL and fit.n_classes == 2:
        flat.label[cell] = constrained_class(fit, totals[0], flat.value + 2 * cell)


cdef void write_node(const Fit* fit, const Record* record, Flat* flat) noexcept nogil:
    cdef Py_ssize_t k, i = flat.n_nodes
    cdef const double* numbers = numbers_of(record)
    flat.left[i], flat.right[i] = -1 if record.left == NULL else i + 1, -1
    # A tied majority stays in the record as STAY, which only R's conventions keep.
    flat.route[i] = record.route
    if record.left == NULL or record.route == STAY and not fit.compat:
        flat.route[i] = RIGHT
    flat.n_rows[i], flat.weight[i] = record.n_rows, record.weight
    flat.impurity[i], flat.risk[i] = record.impurity, record.risk
    if fit.n_classes:
        write_classes(fit, numbers, flat)
    else:
        for k in range(fit.n_outputs):
            flat.value[i * fit.n_outputs + k] = numbers[k]
        numbers += fit.n_outputs
    for k in range(flat.n_totals):
        flat.totals[i * flat.n_totals + k] = numbers[k]


cdef void write_split(const Split* split, Flat* flat) noexcept nogil:
    cdef Py_ssize_t k, i = flat.n_splits
    flat.node[i], flat.role[i], flat.feature[i] = flat.n_nodes, split.role, split.feature
    flat.threshold[i], flat.below[i], flat.above[i] = split.threshold, split.below, split.above
    flat.reverse[i], flat.missing_left[i] = split.reverse, split.missing_left
    flat.gain[i], flat.adjusted[i], flat.split_rows[i] = split.gain, split.adjusted, split.n_rows
    flat.level_start[i + 1] = flat.n_levels + split.n_levels
    for k in range(split.n_levels):
        flat.level_code[flat.n_levels + k] = split.levels[k] >> 1
        flat.level_left[flat.n_levels + k] = not split.levels[k] & 1


cdef int traverse(const Fit* fit, const Record* root, Flat* flat, Buffer* stack) except -1 nogil:
    """Count the nodes, splits and levels, and write them too if `flat.writing`."""
    cdef Visit visit = Visit(root, -1)
    cdef Py_ssize_t k, height = 0
    cdef void* larger
    flat.n_nodes = flat.n_splits = flat.n_levels = 0
    while True:
        if flat.writing:
            write_node(fit, visit.record, flat)
            if visit.parent >= 0:
                flat.right[visit.parent] = flat.n_nodes
        if visit.record.left == NULL:
            flat.n_nodes += 1
            if not height:
                return 0
            height -= 1
            visit = (<Visit*>stack.data)[height]
            continue
        for k in range(visit.record.n_splits):
            if flat.writing:
                write_split(visit.record.splits + k, flat)
            flat.n_splits += 1
            flat.n_levels += visit.record.splits[k].n_levels
        if height * sizeof(Visit) == stack.size:
            larger = memcpy(allocate(2 * stack.size), stack.data, stack.size)
            free(stack.data)
            stack[0] = Buffer(larger, 2 * stack.size)
        (<Visit*>stack.data)[height] = Visit(visit.record.right, flat.n_nodes)
        height += 1
        flat.n_nodes += 1
        visit = Visit(visit.record.left, -1)


cdef void* column(list out, shape, Py_ssize_t n_bytes, dtype) except? NULL:
    out.append(empty(shape, dtype))
    return address(out[len(out) - 1], n_bytes)


cdef list node_columns(const Fit* fit, Flat* flat):
    cdef list out = []
    cdef Py_ssize_t n = flat.n_nodes, k = fit.n_outputs, n_labels = k if fit.n_classes else 0
    cdef Py_ssize_t width = flat.max_classes
    flat.left = <int64_t*>column(out, n, 8 * n, INT64)
    flat.right = <int64_t*>column(out, n, 8 * n, INT64)
    flat.route = <uint8_t*>column(out, n, n, UINT8)
    flat.value = <double*>column(out, (n, k, width), 8 * n * k * width, FLOAT64)
    flat.label = <int32_t*>column(out, (n, n_labels), 4 * n * n_labels, INT32)
    flat.totals = <double*>column(out, (n, flat.n_totals), 8 * n * flat.n_totals, FLOAT64)
    flat.impurity = <double*>column(out, n, 8 * n, FLOAT64)
    flat.risk = <double*>column(out, n, 8 * n, FLOAT64)
    flat.n_rows = <int64_t*>column(out, n, 8 * n, INT64)
    flat.weight = <double*>column(out, n, 8 * n, FLOAT64)
    return out


cdef list split_columns(Flat* flat):
    cdef list out = []
    cdef Py_ssize_t n = flat.n_splits
    flat.node = <int64_t*>column(out, n, 8 * n, INT64)
    flat.role = <uint8_t*>column(out, n, n, UINT8)
    flat.feature = <int64_t*>column(out, n, 8 * n, INT64)
    flat.threshold = <double*>column(out, n, 8 * n, FLOAT64)
    flat.below = <double*>column(out, n, 8 * n, FLOAT64)
    flat.above = <double*>column(out, n, 8 * n, FLOAT64)
    flat.reverse = <uint8_t*>column(out, n, n, BOOL)
    flat.missing_left = <uint8_t*>column(out, n, n, BOOL)
    flat.gain = <double*>column(out, n, 8 * n, FLOAT64)
    flat.adjusted = <double*>column(out, n, 8 * n, FLOAT64)
    flat.split_rows = <int64_t*>column(out, n, 8 * n, INT64)
    flat.level_start = <int64_t*>column(out, n + 1, 8 * n + 8, INT64)
    flat.level_code = <int32_t*>column(out, flat.n_levels, 4 * flat.n_levels, INT32)
    flat.level_left = <uint8_t*>column(out, flat.n_levels, flat.n_levels, BOOL)
    flat.level_start[0] = 0
    return out


def flatten(Growth growth not None):
    """Return the leading fields of a `Tree`, and the fields of its `Splits`."""
    cdef const Fit* fit = &growth.fit
    cdef Flat flat
    cdef Py_ssize_t k
    if growth.root == NULL:
        raise ValueError("Open the root first.")
    cdef Buffer stack = Buffer(allocate(64 * sizeof(Visit)), 64 * sizeof(Visit))
    flat.writing, flat.max_classes = False, 1
    flat.n_totals = 2 if fit.criterion == RATE else fit.n_classes
    for k in range(fit.n_outputs if fit.n_classes else 0):
        flat.max_classes = max(flat.max_classes, fit.class_start[k + 1] - fit.class_start[k])
    try:
        with nogil:
            traverse(fit, growth.root, &flat, &stack)
        nodes, splits = node_columns(fit, &flat), split_columns(&flat)
        flat.writing = True
        with nogil:
            traverse(fit, growth.root, &flat, &stack)
    finally:
        free(stack.data)
    return nodes, splits
