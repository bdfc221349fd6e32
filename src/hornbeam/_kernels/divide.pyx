"""Carry out a split: give each row its side, then deal the node's lists to its children."""

from libc.math cimport fabs
from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memcpy, memmove, memset

from hornbeam._kernels.lists cimport (
    Column,
    RowMap,
    can_split,
    column_of,
    deal_segment,
    length,
    map_rows,
    run_stop,
)
from hornbeam._kernels.memory cimport reserve
from hornbeam._kernels.search cimport find_surrogates
from hornbeam._kernels.source cimport value_at
from hornbeam._kernels.structs cimport (
    AGREEMENT,
    LEFT,
    MOVED,
    RIGHT,
    STAY,
    SURROGATE,
    Record,
    Split,
    Tally,
    seed_of_child,
    side_of_level,
)
from hornbeam._kernels.summary cimport new_node, summarise
from hornbeam._kernels.team cimport share


cdef inline void mark(
    uint8_t* sides, const uint32_t* entries, Py_ssize_t n, uint32_t mask, uint8_t side, uint8_t fill
) noexcept nogil:
    cdef Py_ssize_t i
    if side != fill:
        for i in range(n):
            sides[entries[i] & mask] = side


cdef inline uint8_t side_by(const Fit* fit, const Split* split, uint32_t row) noexcept nogil:
    cdef double value = value_at(&fit.features[split.feature].source, row)
    if value != value:
        return STAY
    if split.levels != NULL:
        return side_of_level(split.levels, split.n_levels, value)
    return (value > split.threshold) != (split.reverse != 0 and split.role == SURROGATE)


cdef Py_ssize_t mark_by_primary(const Fit* fit, const Node* node) noexcept nogil:
    """Give each row the side that the primary split sends it to. Return how many it cannot."""
    cdef const Split* split = node.record.splits
    cdef const Segment* segment = node.segments + node.chosen
    cdef const uint32_t* entries = segment.entries
    cdef Column column = column_of(fit, node, split.feature)
    cdef uint8_t* sides = fit.sides + node.start
    cdef Py_ssize_t i, n_left, n_right, start = 0, n_low = segment.n_low, n_high = segment.n_high
    cdef Py_ssize_t n_present = node.n_rows - segment.n_missing, n_below = node.cut.order // 2
    cdef uint8_t fill = LEFT
    if node.tally.n_rows < node.n_rows:
        # The cut was found without the weightless rows, so its position means nothing here.
        n_left = 0
        for i in range(node.n_rows):
            sides[i] = side_by(fit, split, column.ids[i])
            n_left += sides[i] == STAY
        return n_left
    if split.levels != NULL:
        memset(sides, fill, node.n_rows)
        for i in range(split.n_levels):
            n_left = run_stop(&column, entries, start, n_low) - start
            mark(sides, entries + start, n_left, column.mask, split.levels[i] & 1, fill)
            start += n_left
    else:
        fill = n_below <= n_low if n_low + n_high < n_present else 2 * n_below < n_present
        n_left, n_right = min(n_below, n_low), min(n_present - n_below, n_high)
        memset(sides, fill, node.n_rows)
        mark(sides, entries, n_left, column.mask, LEFT, fill)
        mark(sides, entries + n_left, n_low - n_left + n_right, column.mask, RIGHT, fill)
        mark(sides, entries + n_low + n_right, n_high - n_right, column.mask, LEFT, fill)
    mark(sides, entries + n_low + n_high, segment.n_missing, column.mask, STAY, fill)
    return segment.n_missing


cdef inline uint8_t heavier(double left, double right) noexcept nogil:
    if fabs(left - right) <= 1e-12 * (left + right):
        return STAY
    return LEFT if left > right else RIGHT


cdef uint8_t consult_surrogates(
    const Fit* fit, Node* node, Worker* worker, bint wanted
) except 255 nogil:
    """Find the surrogates if they are wanted. Return where most of the directed weight goes."""
    cdef const uint8_t* sides = fit.sides + node.start
    cdef Tally tally = node.tally
    cdef double[3] signs = [1, -1, 0]
    cdef double[3] total
    cdef double value, mass = 0, balance = 0
    cdef Py_ssize_t i, n_rows = 0
    tally.family, tally.weighted, tally.total = AGREEMENT, fit.weight != NULL, total
    tally.n_labels, tally.n_channels, tally.n_scored, tally.width = 0, 1, 1, 3
    tally.stride, tally.paired, tally.wide = 1 + tally.weighted, False, False
    for i in range(node.n_rows):
        value = signs[sides[i]]
        if tally.weighted:
            value *= fit.weight[node.start + i]
            tally.values[2 * i] = fabs(value)
        tally.values[i * tally.stride + tally.weighted] = value
        n_rows += value != 0
        mass += fabs(value)
        balance += value
    total[0], total[1], total[2], tally.n_rows = mass, balance, mass, n_rows
    if wanted:
        find_surrogates(fit, node, worker, &tally)
    return heavier(mass + balance, mass - balance)


cdef Py_ssize_t mark_the_rest(const Fit* fit, Node* node, uint8_t fallback) noexcept nogil:
    """Direct the rows that the primary could not. Return how many stay at the node."""
    cdef uint8_t* sides = fit.sides + node.start
    cdef Record* record = node.record
    cdef const Split* primary = record.splits
    cdef Py_ssize_t i, k, n_staying = 0
    cdef uint32_t row
    cdef double value
    for i in range(node.n_rows):
        if sides[i] != STAY:
            continue
        row = fit.ids[node.start + i]
        if fit.compat and primary.levels != NULL:
            value = value_at(&fit.features[primary.feature].source, row)
            if value == value:  # R leaves a weightless row of an absent level where it is.
                n_staying += 1
                continue
        for k in range(record.n_splits if fit.use_surrogate else 0):
            if record.splits[k].role == SURROGATE:
                sides[i] = side_by(fit, record.splits + k, row)
                if sides[i] != STAY:
                    record.splits[k].n_rows += 1
                    break
        else:
            sides[i] = fallback
            n_staying += fallback == STAY
    return n_staying


cdef Py_ssize_t mark_sides(const Fit* fit, Node* node, Worker* worker) except -1 nogil:
    """Mark every row, set the route if missing rows decide it, and return how many stay."""
    cdef const Split* split = node.record.splits
    cdef const Segment* segment = node.segments + node.chosen
    cdef Py_ssize_t n_open = mark_by_primary(fit, node)
    cdef uint8_t route = STAY
    cdef bint wanted = fit.max_surrogates and (
        fit.may_lack == NULL or fit.may_lack[split.feature]
        or split.n_levels < fit.features[split.feature].n_levels
    )
    node.record.route = 255
    if not fit.surrogate_mode:
        if not n_open:
            return 0
        route = node.record.route = LEFT if split.missing_left else RIGHT
        if node.tally.n_rows == node.n_rows:
            mark(
                fit.sides + node.start, segment.entries + segment.n_low + segment.n_high, n_open,
                fit.row_mask, route, STAY,
            )
            return 0
    elif n_open or wanted:
        route = node.record.route = consult_surrogates(fit, node, worker, wanted)
        if not fit.compat:
            route = min(route, <uint8_t>RIGHT)
        elif fit.use_surrogate < 2 or not fit.max_surrogates:
            route = STAY
    return mark_the_rest(fit, node, route) if n_open else 0


cdef inline void reorder(
    const Fit* fit, const Node* node, void* array, size_t size, char* moved
) noexcept nogil:
    """Put the left rows of one per-row array first, stably."""
    cdef const uint8_t* sides = fit.sides + node.start
    cdef char* rows = <char*>array + size * node.start
    cdef Py_ssize_t i, n_right = 0, n = node.n_rows
    for i in range(n):
        memcpy(moved + size * n_right, rows + size * i, size)
        memmove(rows + size * (i - n_right), rows + size * i, size)
        n_right += sides[i]
    memcpy(rows + size * (n - n_right), moved, size * n_right)


cdef int renumber_part(
    void* job, Worker* worker, Py_ssize_t part, Py_ssize_t n_parts
) except -1 nogil:
    cdef const Fit* fit = (<const Fit**>job)[0]
    cdef const Node* node = (<const Node**>job)[1]
    cdef size_t size = fit.n_targets * (4 if fit.n_classes else 8)
    cdef char* moved = <char*>reserve(&worker.scratch[<int>MOVED], max(size, 8) * node.n_rows)
    cdef void* targets = <void*>fit.labels if fit.n_classes else <void*>fit.y
    if part == 0:
        reorder(fit, node, fit.ids, 4, moved)
    if part == 1 % n_parts:
        # A constant size turns each copy into one move.
        if size == 4:
            reorder(fit, node, targets, 4, moved)
        elif size == 8:
            reorder(fit, node, targets, 8, moved)
        else:
            reorder(fit, node, targets, size, moved)
    if part == 2 % n_parts and fit.weight != NULL:
        reorder(fit, node, fit.weight, 8, moved)
    return 0


cdef Py_ssize_t renumber(
    const Fit* fit, const Node* node, Worker* worker, RowMap* rows
) except -1 nogil:
    """Put the left rows first and map each row to its place in its child. Return the left size."""
    cdef const void* job[2]
    job[0], job[1] = fit, node
    share(worker, renumber_part, job, 2 * node.n_rows)
    return node.n_rows - map_rows(fit, node, fit.sides + node.start, True, rows)


cdef struct Dealing:
    RowMap rows
    const Segment* segments
    Py_ssize_t n_segments
    Segment* out[2]     # NULL for a side that needs no lists.
    int staying         # The side whose lists are written in place; the other is moved after it.
    uint32_t* storage   # If set, the lists are written to the same offsets in here instead.


cdef int deal_part(void* job, Worker* worker, Py_ssize_t part, Py_ssize_t n_parts) except -1 nogil:
    cdef const Dealing* dealing = <const Dealing*>job
    cdef uint32_t* moved = <uint32_t*>reserve(&worker.scratch[<int>MOVED], 4 * dealing.rows.n_rows)
    cdef Segment* kept
    cdef Segment* other
    cdef const Segment* whole
    cdef Segment unwanted
    cdef Py_ssize_t k = part
    while k < dealing.n_segments:
        whole, kept, other = dealing.segments + k, dealing.out[dealing.staying] + k, &unwanted
        if dealing.out[1 - dealing.staying] != NULL:
            other = dealing.out[1 - dealing.staying] + k
        kept.entries, other.entries = whole.entries, moved
        if dealing.storage != NULL:
            kept.entries = dealing.storage + (whole.entries - dealing.segments[0].entries)
        if dealing.staying == LEFT:
            deal_segment(&dealing.rows, whole, kept, other)
        else:
            deal_segment(&dealing.rows, whole, other, kept)
        if other != &unwanted:
            other.entries = kept.entries + length(kept)
            memcpy(other.entries, moved, 4 * length(other))
        k += n_parts
    return 0


cdef int keep_rows(
    const Fit* fit, Node* node, Worker* worker, const Segment* segments, uint32_t* storage
) except -1 nogil:
    """Shrink a node to its rows marked left, making its lists from the given ones."""
    cdef Dealing dealing
    dealing.segments, dealing.n_segments = segments, node.n_segments
    dealing.out[0], dealing.out[1] = node.segments, NULL
    dealing.staying, dealing.storage = LEFT, storage
    node.n_rows = renumber(fit, node, worker, &dealing.rows)
    return share(worker, deal_part, &dealing, node.n_cells)


cdef int drop_staying_rows(const Fit* fit, Node* node, Worker* worker) except -1 nogil:
    cdef uint8_t* sides = fit.sides + node.start
    cdef uint8_t* kept_sides = <uint8_t*>node.tally.values
    cdef Py_ssize_t i, n = 0
    for i in range(node.n_rows):
        kept_sides[n] = sides[i]
        sides[i] = sides[i] == STAY
        n += not sides[i]
    keep_rows(fit, node, worker, node.segments, NULL)
    memcpy(sides, kept_sides, n)
    return 0


cdef void drop_constant_features(const Fit* fit, Node* node, Py_ssize_t n_segments) noexcept nogil:
    cdef Py_ssize_t k, n = 0, n_cells = 0
    for k in range(n_segments):
        if can_split(fit, node, node.segments + k):
            n_cells += length(node.segments + k)
            node.segments[n] = node.segments[k]
            n += 1
    node.n_segments, node.n_cells = n, n_cells


cdef int open_child(
    const Fit* fit, Node* node, Worker* worker, int side, Py_ssize_t start, Py_ssize_t n_rows
) except -1 nogil:
    cdef int32_t feature = node.record.splits.feature
    cdef Node* child = new_node(fit, worker, start, n_rows, node.n_segments)
    node.children[side] = child
    child.depth, child.hint, child.seed = node.depth + 1, feature, seed_of_child(node.seed, side)
    child.allowance, child.lower, child.upper = node.allowance - fit.alpha, node.lower, node.upper
    cdef double middle
    if fit.monotonic != NULL and fit.monotonic[feature]:
        middle = min(max(node.cut.middle, node.lower), node.upper)
        if (fit.monotonic[feature] > 0) == (side == LEFT):
            child.upper = middle
        else:
            child.lower = middle
    return summarise(fit, child, worker)


cdef int divide(const Fit* fit, Node* node, Worker* worker) except -1 nogil:
    """Make the chosen split. The children are left in `node.children`."""
    cdef Record* record = node.record
    cdef Dealing dealing
    cdef int side
    if mark_sides(fit, node, worker):
        drop_staying_rows(fit, node, worker)
    cdef Py_ssize_t n_left = renumber(fit, node, worker, &dealing.rows)
    if not 0 < n_left < node.n_rows:
        return 0  # Only if the caller's matrix changes during the fit.
    open_child(fit, node, worker, LEFT, node.start, n_left)
    open_child(fit, node, worker, RIGHT, node.start + n_left, node.n_rows - n_left)
    record.left, record.right = node.children[0].record, node.children[1].record
    if record.route == 255:
        record.route = heavier(record.left.weight, record.right.weight)
    for side in range(2):
        dealing.out[side] = node.children[side].segments if node.children[side].splittable else NULL
    if dealing.out[0] == dealing.out[1]:
        return 0
    dealing.segments, dealing.n_segments, dealing.storage = node.segments, node.n_segments, NULL
    dealing.staying = dealing.out[0] == NULL or dealing.out[1] != NULL and 2 * n_left < node.n_rows
    share(worker, deal_part, &dealing, node.n_cells)
    for side in range(2):
        if dealing.out[side] != NULL:
            drop_constant_features(fit, node.children[side], node.n_segments)
    return 0
