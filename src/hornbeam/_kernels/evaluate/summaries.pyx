"""A builder's statistics for nodes whose rows are given, so that no split is searched."""

import numpy as np

from libc.math cimport INFINITY
from libc.stdint cimport int64_t
from libc.string cimport memset

from hornbeam._kernels.common.shape cimport check_links
from hornbeam._kernels.common.workspace cimport Workspace, spend
from hornbeam._kernels.criteria.statistics cimport Interval
from hornbeam._kernels.grow.builder cimport Builder
from hornbeam._kernels.grow.nodes cimport free_node, new_node, summarize_node
from hornbeam._kernels.state cimport Fit, NodeRecord, OpenNode, Position, outcome_of


cdef NodeRecord* summarize_range(
    const Fit* fit, Py_ssize_t start, Py_ssize_t stop, Interval bounds, double* impurity,
    Workspace* workspace,
) except NULL nogil:
    """Return the record of some rows, and write their impurity. Of none, it predicts its bound."""
    spend(workspace, (stop - start) * fit.criterion.n_outputs + fit.layout.n_outcomes)
    cdef OpenNode* node = new_node(
        fit, workspace, start, stop - start, 0,
        Position(fit.stopping.max_depth, 0, bounds, INFINITY, 0, -1),
    )
    cdef NodeRecord* record = node.record
    try:
        if stop > start:
            summarize_node(fit, node, workspace)
            impurity[0] = node.stats.impurity * fit.criterion.unit
        else:
            memset(outcome_of(record), 0, fit.layout.n_outcomes * sizeof(double))
            outcome_of(record)[fit.criterion.n_classes], impurity[0] = bounds.lower, 0
    finally:
        free_node(node)
    return record


def summarize_nodes(
    Builder builder not None, const int64_t[::1] left, const int64_t[::1] right,
    const int64_t[::1] starts, const int64_t[::1] stops, const double[:, ::1] bounds,
):
    """Make a builder's tree one of these links, whose nodes have these ranges of its rows.

    Return each node's gain. Rows that stay at a node lie before its children's, and gain nothing.
    """
    check_links(left, right)
    cdef Py_ssize_t node, n_nodes = len(left)
    if not len(starts) == len(stops) == len(bounds) == n_nodes or bounds.shape[1] != 2:
        raise ValueError("The arrays of nodes differ in length.")
    for node in range(n_nodes):
        if not 0 <= starts[node] <= stops[node] <= builder.matrix.n_rows:
            raise ValueError("A node's rows are out of range.")
    result = np.zeros(n_nodes)
    cdef double[::1] gain = result, impurity = np.empty(n_nodes)
    cdef int64_t[::1] storage = np.empty(n_nodes, np.int64)
    cdef NodeRecord** records = <NodeRecord**>&storage[0]
    cdef Workspace* workspace = builder.workspaces.first
    cdef const Fit* fit = &builder.fit
    cdef Interval own
    with nogil:
        for node in range(n_nodes - 1, -1, -1):
            own = Interval(bounds[node, 0], bounds[node, 1])
            records[node] = summarize_range(
                fit, starts[node], stops[node], own, &impurity[node], workspace
            )
            if left[node] == -1:
                continue
            records[node].left, records[node].right = records[left[node]], records[right[node]]
            gain[node] = impurity[node]
            if starts[node] < starts[left[node]]:
                summarize_range(fit, starts[left[node]], stops[node], own, &gain[node], workspace)
            gain[node] = max(gain[node] - impurity[left[node]] - impurity[right[node]], 0)
    builder.root = records[0]
    return result
