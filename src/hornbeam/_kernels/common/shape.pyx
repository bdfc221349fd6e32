"""Facts that follow from the links of a tree in preorder."""

import numpy as np

from libc.stdint cimport int64_t


cpdef int check_links(const int64_t[::1] left, const int64_t[::1] right) except -1:
    """Raise ValueError unless the links form one binary tree in preorder."""
    cdef Py_ssize_t node, n_waiting = 0, n_nodes = len(left)
    if len(right) != n_nodes or not 0 < n_nodes < 2**31:
        raise ValueError("The tree is corrupt: its arrays are empty or differ in length.")
    cdef int64_t[::1] waiting = np.empty(n_nodes + 1, np.int64)
    waiting[0] = n_nodes
    for node in range(n_nodes):
        # After a split comes its left child; after a leaf, the latest right child still to come.
        if left[node] == node + 1 and node + 1 < right[node] < n_nodes:
            n_waiting += 1
            waiting[n_waiting] = right[node]
        elif left[node] == right[node] == -1 and waiting[n_waiting] == node + 1:
            n_waiting -= 1
        else:
            raise ValueError(f"The tree is corrupt: the links at node {node} are out of order.")
    if n_waiting != -1:
        raise ValueError("The tree is corrupt: a node has two parents.")
    return 0


def node_depths(const int64_t[::1] left, const int64_t[::1] right):
    """Return the depth of each node."""
    check_links(left, right)
    result = np.zeros(len(left), np.int64)
    cdef int64_t[::1] depth = result
    cdef Py_ssize_t node
    for node in range(len(left)):
        if left[node] != -1:
            depth[left[node]] = depth[right[node]] = depth[node] + 1
    return result


def subtree_stops(const int64_t[::1] left, const int64_t[::1] right):
    """Return, for each node, the first node after its branch."""
    check_links(left, right)
    result = np.empty(len(left), np.int64)
    cdef int64_t[::1] stop = result
    cdef Py_ssize_t node
    for node in range(len(left) - 1, -1, -1):
        stop[node] = node + 1 if left[node] == -1 else stop[right[node]]
    return result
