"""Partition a node's rows and lists by their sides, in place and stably.

Rows are renumbered within each child, so a subtree's data is contiguous and soon fits the cache.
"""

from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memcpy, memmove

from hornbeam._kernels.common.memory cimport reserve
from hornbeam._kernels.common.routing cimport LEFT, STAY
from hornbeam._kernels.common.simd cimport RowMap, move_avx2
from hornbeam._kernels.common.workspace cimport share, spend
from hornbeam._kernels.partition.row_map cimport map_rows, open_row_map, partition_list
from hornbeam._kernels.presort.lists cimport ListReader, length, same_value, use
from hornbeam._kernels.presort.source cimport StoredLine, value_at
from hornbeam._kernels.presort.table cimport RowsToSort, sort_rows
from hornbeam._kernels.screen.buckets cimport BucketedFeature, has_one_value
from hornbeam._kernels.screen.totals cimport drop_totals
from hornbeam._kernels.state cimport reader_of


cdef struct RowJob:
    # The node whose rows are to move.
    const Fit* fit
    const OpenNode* node
    Py_ssize_t n_left


cdef struct ListJob:
    # Each of `lists` becomes one for each side, in the room that it had.
    const RowMap* rows
    const SortedList* lists
    Py_ssize_t n_lists
    SortedList* out[2]  # NULL for a side that needs none, which is not the staying one.
    int staying         # The side that is written in place; the other is moved in after it.
    uint32_t* storage   # If set, the lists are written to the same offsets in here instead.


cdef inline Py_ssize_t move_rows(
    const RowJob* job, void* array, size_t size, char* moved
) noexcept nogil:
    """Put the left rows of one per-row array first. Return how many they are."""
    cdef const uint8_t* sides = job.fit.rows.sides + job.node.start
    cdef char* rows = <char*>array + size * job.node.start
    cdef Py_ssize_t i, done = 0, n_right = 0, n = job.node.n_rows
    if job.fit.simd and (size == 4 or size == 8):
        done = n - n % 8
        n_right = move_avx2(<uint32_t*>rows, size // 4, sides, done, <uint32_t*>moved)
    for i in range(done, n):
        memcpy(moved + size * n_right, rows + size * i, size)
        memmove(rows + size * (i - n_right), rows + size * i, size)
        n_right += sides[i]
    memcpy(rows + size * (n - n_right), moved, size * n_right)
    return n - n_right


cdef int move_part(void* work, Workspace* own, Py_ssize_t part, Py_ssize_t n_parts) except -1 nogil:
    """Move some of the per-row arrays. A constant size turns each copy into one instruction."""
    cdef RowJob* job = <RowJob*>work
    cdef const Fit* fit = job.fit
    cdef bint has_labels = fit.rows.labels != NULL
    cdef void* targets = <void*>fit.rows.labels if has_labels else <void*>fit.rows.y
    cdef size_t size = fit.criterion.n_targets * (sizeof(int32_t) if has_labels else sizeof(double))
    cdef char* moved = <char*>reserve(
        &own.scratch.moved, job.node.n_rows, max(size, sizeof(double))
    )
    if part == 0:
        job.n_left = move_rows(job, fit.rows.ids, sizeof(uint32_t), moved)
    if part == 1 % n_parts:
        if size == sizeof(int32_t):
            move_rows(job, targets, sizeof(int32_t), moved)
        elif size == sizeof(double):
            move_rows(job, targets, sizeof(double), moved)
        else:
            move_rows(job, targets, size, moved)
    if part == 2 % n_parts and fit.rows.weight != NULL:
        move_rows(job, fit.rows.weight, sizeof(double), moved)
    return 0


cdef Py_ssize_t partition_rows(
    const Fit* fit, const OpenNode* node, Workspace* workspace
) except -1 nogil:
    """Put the left rows first, and return how many they are. Their sides stay as they were."""
    cdef RowJob job = RowJob(fit, node, 0)
    share(workspace, move_part, &job, 2 * node.n_rows)
    return job.n_left


cdef inline RowMap map_sides(const Fit* fit, Py_ssize_t start, Py_ssize_t n_rows) noexcept nogil:
    """Map each row of a range to its place in its child."""
    cdef RowMap rows = open_row_map(fit.rows.row_map + start, n_rows, fit.row_mask, fit.simd, True)
    map_rows(&rows, fit.rows.sides + start)
    return rows


cdef int lists_part(
    void* work, Workspace* own, Py_ssize_t part, Py_ssize_t n_parts
) except -1 nogil:
    """Partition every n-th list."""
    cdef const ListJob* job = <const ListJob*>work
    cdef uint32_t* moved = <uint32_t*>reserve(&own.scratch.moved, job.rows.n_rows, sizeof(uint32_t))
    cdef SortedList* kept
    cdef SortedList* other
    cdef const SortedList* whole
    cdef SortedList unwanted
    cdef Py_ssize_t k = part
    while k < job.n_lists:
        whole, kept, other = job.lists + k, job.out[job.staying] + k, &unwanted
        spend(own, length(whole))
        if job.out[1 - job.staying] != NULL:
            other = job.out[1 - job.staying] + k
        kept.entries, other.entries = whole.entries, moved
        if job.storage != NULL:
            kept.entries = job.storage + (whole.entries - job.lists[0].entries)
        if job.staying == LEFT:
            partition_list(job.rows, whole, kept, other)
        else:
            partition_list(job.rows, whole, other, kept)
        if other != &unwanted:
            other.entries = kept.entries + length(kept)
            memcpy(other.entries, moved, sizeof(uint32_t) * length(other))
        k += n_parts
    return 0


cdef int partition_lists(const Fit* fit, OpenNode* node, Workspace* workspace) except -1 nogil:
    """Give their lists to those of a node's children that may split. The larger stays in place."""
    cdef ListJob job
    cdef OpenNode* child
    cdef int side
    for side in range(2):
        job.out[side] = node.children[side].lists if node.children[side].splittable else NULL
    if job.out[0] == job.out[1]:
        return 0
    cdef RowMap rows = map_sides(fit, node.start, node.n_rows)
    job.rows, job.lists, job.n_lists, job.storage = &rows, node.lists, node.n_lists, NULL
    job.staying = not job.out[0] or job.out[1] != NULL and 2 * node.children[0].n_rows < node.n_rows
    share(workspace, lists_part, &job, node.n_cells)
    for side in range(2):
        child = node.children[side]
        if child.splittable:
            child.features, child.sorted_rows = node.features, use(node.sorted_rows)
            drop_constant_features(fit, child, node.n_lists)
    return 0


cdef int keep_left_entries(
    const Fit* fit, OpenNode* node, Py_ssize_t n_rows, const SortedList* lists, uint32_t* storage,
    Workspace* workspace,
) except -1 nogil:
    """Make a node's lists from those of `n_rows` rows, of which its own are marked left."""
    cdef RowMap rows = map_sides(fit, node.start, n_rows)
    cdef ListJob job = ListJob(&rows, lists, node.n_lists, [node.lists, NULL], LEFT, storage)
    return share(workspace, lists_part, &job, node.n_cells)


cdef int drop_staying_rows(const Fit* fit, OpenNode* node, Workspace* workspace) except -1 nogil:
    """Shrink a node to the rows that go on to a child, which keep their sides."""
    cdef uint8_t* sides = fit.rows.sides + node.start
    cdef uint8_t* kept = <uint8_t*>reserve(
        &workspace.scratch.kept_sides, node.n_rows, sizeof(uint8_t)
    )
    cdef Py_ssize_t i, n = 0
    for i in range(node.n_rows):
        kept[n] = sides[i]
        sides[i] = sides[i] == STAY
        n += not sides[i]
    partition_rows(fit, node, workspace)
    if node.is_screened:
        drop_totals(node)
    else:
        keep_left_entries(fit, node, node.n_rows, node.lists, NULL, workspace)
    node.n_rows = n
    memcpy(sides, kept, n)
    return 0


cdef inline bint can_split(
    const Fit* fit, const OpenNode* node, const SortedList* own
) noexcept nogil:
    """Whether the node's rows differ in a feature. If not, no descendant needs its list."""
    cdef Py_ssize_t n_listed = own.n_low + own.n_high
    cdef int n_groups = (own.n_low > 0) + (own.n_high > 0) + (node.n_rows > length(own))
    cdef ListReader reader = reader_of(fit, node, own.feature)
    if n_groups + (own.n_missing > 0 and not fit.options.surrogate_mode) > 1:
        return True
    return n_listed > 1 and not same_value(&reader, own.entries[0], own.entries[n_listed - 1])


cdef bint varies(const Fit* fit, const OpenNode* node, int32_t feature) noexcept nogil:
    """The same, for a node without lists. The first two rows nearly always tell."""
    cdef const BucketedFeature* buckets = fit.bucketed + feature
    cdef const StoredLine* source = &fit.features[feature].source
    cdef const uint32_t* ids = fit.rows.ids + node.start
    cdef Py_ssize_t i, bucket, last = node.n_rows - 1, missing = buckets.n_buckets
    cdef bint skips_missing = fit.options.surrogate_mode
    while skips_missing and last and buckets.bytes[ids[last] * buckets.stride] == missing:
        last -= 1
    cdef Py_ssize_t known = buckets.bytes[ids[last] * buckets.stride]
    for i in range(last):
        bucket = buckets.bytes[ids[i] * buckets.stride]
        if bucket != known and not (skips_missing and bucket == missing):
            return True
    if known == missing or has_one_value(buckets, known):
        return False
    cdef double value, other = value_at(source, ids[last])
    for i in range(last):
        value = value_at(source, ids[i])
        if value < other or value > other:
            return True
    return False


cdef void drop_constant_features(const Fit* fit, OpenNode* node, Py_ssize_t n_lists) noexcept nogil:
    """Keep those of a node's first so many lists that can split it."""
    cdef Py_ssize_t k, n = 0, n_cells = 0
    cdef const SortedList* own
    for k in range(n_lists):
        own = node.lists + k
        if varies(fit, node, own.feature) if node.is_screened else can_split(fit, node, own):
            n_cells += node.n_rows if node.is_screened else length(own)
            node.lists[n] = own[0]
            n += 1
    node.n_lists, node.n_cells = n, n_cells


cdef int sort_node(const Fit* fit, OpenNode* node, Workspace* workspace) except -1 nogil:
    """Give lists to a node that has none. Its whole branch grows from them."""
    drop_totals(node)
    sort_rows(
        RowsToSort(
            fit.features, fit.n_features, node.lists, node.n_lists, fit.rows.ids + node.start,
            node.n_rows, fit.row_bits, fit.known,
        ),
        &node.sorted_rows, workspace,
    )
    node.features, node.is_screened = node.sorted_rows.features, False
    drop_constant_features(fit, node, node.n_lists)
    return 0
