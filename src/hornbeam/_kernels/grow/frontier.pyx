"""The nodes that wait to be split, and the order in which they are: depth first, or best first."""

import numpy as np

from libc.stdint cimport int64_t, uint8_t
from libc.stdlib cimport free

from hornbeam._kernels.common.memory cimport extend
from hornbeam._kernels.common.shape cimport check_links
from hornbeam._kernels.common.tolerances cimport tie_limit
from hornbeam._kernels.common.workspace cimport spend
from hornbeam._kernels.grow.nodes cimport free_node, split_node
from hornbeam._kernels.screen.tallies cimport n_planes_of
from hornbeam._kernels.screen.totals cimport drop_totals
from hornbeam._kernels.search.primary cimport choose_split
from hornbeam._kernels.state cimport Fit

cdef enum:
    MIN_ROWS_TO_KEEP_TOTALS = 4096  # Those of the nodes in a queue then take a byte a cell.


cdef struct Queued:
    # A split that best-first growth may make. `item` says of which node.
    double gain
    int64_t serial
    void* item


cdef inline bint goes_before(Queued a, Queued b) noexcept nogil:
    """Whether a split gains more than another, or on a tie is of a node that was opened first."""
    if min(a.gain, b.gain) >= tie_limit(max(a.gain, b.gain), 0):
        return a.serial < b.serial
    return a.gain > b.gain


cdef int push(Queue* queue, Queued split) except -1 nogil:
    """Add a split."""
    cdef Queued* heap = <Queued*>extend(&queue.heap, queue.n + 1, sizeof(Queued))
    cdef Py_ssize_t i = queue.n
    while i > 0 and goes_before(split, heap[(i - 1) // 2]):
        heap[i], i = heap[(i - 1) // 2], (i - 1) // 2
    heap[i], queue.n = split, queue.n + 1
    return 0


cdef void* pop(Queue* queue) noexcept nogil:
    """Take out the first split, and return its item."""
    cdef Queued* heap = <Queued*>queue.heap.data
    cdef void* first = heap[0].item
    cdef Py_ssize_t child, i = 0
    queue.n -= 1
    while 2 * i + 1 < queue.n:
        child = 2 * i + 1
        child += child + 1 < queue.n and goes_before(heap[child + 1], heap[child])
        if not goes_before(heap[child], heap[queue.n]):
            break
        heap[i], i = heap[child], child
    heap[i] = heap[queue.n]
    return first


def best_first_splits(
    const int64_t[::1] left, const int64_t[::1] right, const double[::1] gain, Py_ssize_t n_splits
):
    """Return which nodes of a larger tree best-first growth would split, given each one's gain."""
    check_links(left, right)
    if len(gain) != len(left):
        raise ValueError("The tree is corrupt: its arrays differ in length.")
    result = np.zeros(len(left), np.bool_)
    cdef uint8_t[::1] is_split = result
    cdef Queue queue = Queue(Buffer(NULL, 0), 0)
    cdef Py_ssize_t step, side, child, node = 0
    try:
        for step in range(n_splits if left[0] != -1 else 0):
            is_split[node] = True
            for side in range(2):
                child = right[node] if side else left[node]
                if left[child] != -1:
                    push(&queue, Queued(gain[child], 2 * step + side, <void*>child))
            if not queue.n:
                break
            node = <Py_ssize_t>pop(&queue)
    finally:
        free(queue.heap.data)
    return result


cdef class Frontier:
    """Some of a builder's open nodes, which it owns. The first frontier takes the root."""

    def __cinit__(self, Builder builder not None):
        self.builder = builder
        if builder.ordering is None:
            raise ValueError("The builder has neither buckets nor lists.")
        if builder.open_root != NULL:
            self.adopt(&builder.open_root)

    def __dealloc__(self):
        while self.n_stacked:
            free_node(self.take())
        while self.queue.n:
            free_node(<OpenNode*>pop(&self.queue))
        free(self.stack.data)
        free(self.queue.heap.data)

    def __len__(self):
        return self.n_stacked + self.queue.n

    @property
    def n_cells(self):
        """Entries in the lists of the nodes that are yet to be searched: the work ahead."""
        cdef Py_ssize_t i, total = 0
        for i in range(self.n_stacked):
            total += (<OpenNode**>self.stack.data)[i].n_cells
        return total

    def scatter(self):
        """Move each node to a frontier of its own, which best-first growth cannot do."""
        cdef Frontier single
        singles = []
        while self.n_stacked and not self.builder.best_first:
            single = Frontier(self.builder)
            single.make_room()
            single.put(self.take())
            singles.append(single)
        return singles

    def grow(self, Py_ssize_t thread, Py_ssize_t budget, bint others_are_idle):
        """Split nodes on one thread, until about `budget` entries have been handled."""
        if not 0 <= thread < self.builder.workspaces.n:
            raise ValueError(f"The builder has no thread {thread}.")
        cdef Workspace* workspace = self.builder.workspaces.first + thread
        workspace.n_helpers = (self.builder.workspaces.n - 1) * (others_are_idle and thread == 0)
        self.n_rows_done = 0
        with nogil:
            self.advance(workspace, budget)

    cdef int adopt(self, OpenNode** owner) except -1 nogil:
        """Take a node from its owner."""
        self.make_room()
        self.put(owner[0])
        owner[0].serial, owner[0] = self.n_opened, NULL
        self.n_opened += 1
        return 0

    cdef Py_ssize_t advance(self, Workspace* workspace, Py_ssize_t budget) except -1 nogil:
        """Split nodes until about `budget` entries have been handled. Return how many were."""
        cdef Py_ssize_t work = 0
        while work < budget and (self.n_stacked or self.queue.n):
            self.make_room()
            work += self.search_top(workspace) if self.n_stacked else self.split_best(workspace)
        return work

    cdef int make_room(self) except -1 nogil:
        """Make sure that the stack can take a node's two children."""
        extend(&self.stack, self.n_stacked + 2, sizeof(OpenNode*))
        return 0

    cdef void put(self, OpenNode* node) noexcept nogil:
        """Put a node on the stack."""
        (<OpenNode**>self.stack.data)[self.n_stacked] = node
        self.n_stacked += 1

    cdef OpenNode* take(self) noexcept nogil:
        """Take the top node off the stack."""
        self.n_stacked -= 1
        return (<OpenNode**>self.stack.data)[self.n_stacked]

    cdef Py_ssize_t search_top(self, Workspace* workspace) except -1 nogil:
        """Search the top node, and close it, split it or queue its split. Return the work done."""
        cdef OpenNode* node = (<OpenNode**>self.stack.data)[self.n_stacked - 1]
        cdef Py_ssize_t work = node.n_cells + node.n_rows + 32 * node.n_lists
        cdef bint is_allowed = node.splittable and self.builder.n_splits_left > 0
        if not (is_allowed and choose_split(&self.builder.fit, node, workspace)):
            self.close_top()
        elif self.builder.best_first:
            push(&self.queue, Queued(node.record.splits.gain, node.serial, node))
            if node.n_rows < MIN_ROWS_TO_KEEP_TOTALS * n_planes_of(&node.stats):
                drop_totals(node)
            self.take()
        else:
            self.split_top(workspace)
        return work

    cdef Py_ssize_t split_best(self, Workspace* workspace) except -1 nogil:
        """Make the best of the queued splits, if another leaf is allowed. Return the work done."""
        cdef OpenNode* node = <OpenNode*>pop(&self.queue)
        cdef Py_ssize_t work = node.n_cells + 1
        self.put(node)
        if self.builder.n_splits_left <= 0:
            self.close_top()
            return 1
        self.builder.n_splits_left -= 1
        self.split_top(workspace)
        return work

    cdef void close_top(self) noexcept nogil:
        """Leave the top node a leaf."""
        cdef OpenNode* node = self.take()
        self.n_rows_done += node.n_rows
        free_node(node)

    cdef int split_top(self, Workspace* workspace) except -1 nogil:
        """Split the top node. Children that may split take its place, the smaller on top."""
        cdef const Fit* fit = &self.builder.fit
        cdef OpenNode* node = (<OpenNode**>self.stack.data)[self.n_stacked - 1]
        cdef OpenNode* child
        cdef Py_ssize_t n_classes = fit.criterion.n_classes
        spend(workspace, node.n_rows * fit.criterion.n_outputs + n_classes * (
            n_classes if fit.criterion.loss != NULL else 1
        ))
        self.n_rows_done += node.n_rows
        split_node(fit, node, workspace)
        self.take()
        cdef int k, first = 0
        if node.children[1] != NULL:
            first = node.children[0].n_rows < node.children[1].n_rows
        for k in range(2 if node.children[1] != NULL else 0):
            child = node.children[k ^ first]
            if child.splittable and child.n_lists:
                child.serial, node.children[k ^ first] = self.n_opened + (k ^ first), NULL
                self.n_rows_done -= child.n_rows
                self.put(child)
        self.n_opened += 2
        free_node(node)
        return 0
