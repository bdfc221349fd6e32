# Send a tile of rows down a packed tree.
#
# Sixteen rows step down together without branching, so that the processor overlaps their loads
# instead of guessing at each row's way. Where the tree is so lopsided that its guesses are good,
# each row goes on alone.

from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memcpy

from hornbeam._kernels.common.routing cimport STAY, side_of
from hornbeam._kernels.common.simd cimport prefetch
from hornbeam._kernels.predict.pack cimport LANES, Fork, PackedRule, Routes, SideTable, Step
from hornbeam._kernels.presort.source cimport BOOL, FLOAT32, FLOAT64, Dtype, read


cdef extern from "<math.h>" nogil:
    int isgreater(double, double)
    int islessgreater(double, double)
    int isunordered(double, double)
    # Adding 2**52 leaves a whole number in the low bits. Unlike a cast, it is defined for NaN.
    const double WHOLE "0x1p52"
    const uint64_t WHOLE_BITS "0x4330000000000000ULL"

cdef enum:
    CACHE_LINE = 64
    ROWS_AHEAD = 64


cdef struct Tile:
    # Some rows of the features that the tree reads, all of one type and stride.
    const char** columns
    Py_ssize_t stride
    Dtype dtype
    Py_ssize_t n_ahead  # Cache lines of later rows to fetch at each step.


cdef inline size_t side_in(const SideTable* table, double value) noexcept nogil:
    """Return the side that a table gives a value, without branching: STAY if it is no code."""
    cdef double moved = value + WHOLE
    cdef uint64_t code, is_fraction = islessgreater(moved - WHOLE, value) != 0
    memcpy(&code, &moved, sizeof(code))
    return table.sides[min((code - WHOLE_BITS) | -is_fraction, table.size)]


cdef inline size_t side_at(const Fork* fork, double value) noexcept nogil:
    """Return the side to which a fork's threshold sends a value, or else STAY."""
    cdef size_t above = isgreater(value, fork.threshold) != 0
    return above + STAY * <size_t>(isunordered(value, fork.threshold) != 0)


cdef inline uint32_t way_by_rules(
    const Routes* routes, const Tile* tile, Py_ssize_t offset, uint32_t node
) noexcept nogil:
    """Return the node to which a fork's splits, or else its last resort, send a row."""
    cdef const PackedRule* rule
    cdef Py_ssize_t k
    cdef double value
    cdef int side
    for k in range(routes.rule_start[node], routes.rule_start[node + 1]):
        rule = routes.rules + k
        value = read(tile.columns[rule.slot] + offset, tile.dtype)
        side = side_in(&rule.table, value) if rule.table.size else side_of(&rule.rule, value)
        if side != STAY:
            return routes.forks[node].ways[side]
    return routes.last_resort[node]


cdef inline uint32_t way_from(
    const Routes* routes, const Tile* tile, Py_ssize_t offset, uint32_t node, double value
) noexcept nogil:
    """Return the node to which a fork sends a row, given the value of the fork's own feature."""
    cdef size_t side = side_at(routes.forks + node, value)
    if routes.rules != NULL and side == STAY:
        side = side_in(routes.tables + node, value)
        if side == STAY:
            return way_by_rules(routes, tile, offset, node)
    return routes.forks[node].ways[side]


cdef inline void mark_ways(
    const Routes* routes, const Tile* tile, Py_ssize_t n_rows, uint32_t node, uint32_t lowest,
    uint32_t span, double* marks,
) noexcept nogil:
    """Write 1 for each row that a fork sends to one of `span` ids from `lowest`, and else 0.

    The tile holds contiguous doubles, so that the first loop is vectorised.
    """
    cdef const Fork* fork = routes.forks + node
    cdef const double* values = <const double*>tile.columns[fork.slot]
    cdef double threshold = fork.threshold
    cdef double left = fork.ways[0] - lowest < span, right = fork.ways[1] - lowest < span
    cdef double neither = fork.ways[2] - lowest < span if routes.rules == NULL else -1
    cdef Py_ssize_t i
    for i in range(n_rows):
        marks[i] = right if values[i] > threshold else left if values[i] <= threshold else neither
    for i in range(n_rows if routes.rules != NULL else 0):
        if marks[i] < 0:
            marks[i] = way_from(routes, tile, i * tile.stride, node, values[i]) - lowest < span


cdef inline uint32_t walk_alone(
    const Routes* routes, const Tile* tile, Py_ssize_t offset, Dtype dtype, uint32_t node
) noexcept nogil:
    """Finish a path. Steps to the larger child do not wait for each other's loads."""
    cdef const char** columns = tile.columns
    cdef const Step* step = routes.steps + routes.step_of[node]
    cdef size_t n
    cdef double value
    while True:
        value = step.sign * read(columns[step.slot] + offset, dtype)
        if value < step.bound:
            n = step.run
            while n > 1:
                step += n // 2 * (value < step[n // 2].bound)
                n -= n // 2
            step += 1
        elif value > step.bound:
            step = routes.steps + step.smaller
        elif not step.smaller:
            return step.node
        else:
            node = way_from(routes, tile, offset, step.node, step.sign * value)
            if node == step.node:
                return node
            step = routes.steps + routes.step_of[node]


cdef inline Py_ssize_t lines_per_step(const Routes* routes, Py_ssize_t stride) noexcept nogil:
    """Return the pace at which fetching keeps up with the rows of a C-ordered matrix.

    A stream of lines comes about four times as fast as single ones, so rows are fetched whole
    unless they are longer than four lines for each step that they take.
    """
    if not <Py_ssize_t>sizeof(double) < stride < 4 * CACHE_LINE * routes.mean_depth:
        return 0
    cdef Py_ssize_t n_steps = routes.joint_depth + LANES
    if routes.mean_depth <= routes.joint_depth:
        n_steps = <Py_ssize_t>routes.mean_depth + 1
    return LANES * stride // CACHE_LINE // n_steps + 1


cdef inline const char* fetch(const char* ahead, Py_ssize_t n_lines) noexcept nogil:
    """Ask for some cache lines, and return the next."""
    for _ in range(n_lines):
        prefetch(ahead)
        ahead += CACHE_LINE
    return ahead


cdef inline void walk_lanes(
    const Routes* shared, const Tile* tile, Py_ssize_t first, Py_ssize_t n_lanes, Dtype dtype,
    bint has_rules, uint32_t* ends,
) noexcept nogil:
    """Step some rows down together, until none moves or they do better alone."""
    cdef size_t[LANES] at, sides, waiting
    cdef double[LANES] values
    cdef const Fork* fork
    cdef double value
    cdef Routes routes = shared[0]  # The compiler then knows that no store changes it.
    cdef const char** columns = tile.columns
    cdef Py_ssize_t k, offset, stuck, n_waiting, total, before = 0, stride = tile.stride
    # The rows of a C-ordered matrix are fetched a little at every step, well before their turn.
    cdef const char* ahead = columns[0] + (first + ROWS_AHEAD) * stride
    for k in range(n_lanes):
        at[k] = 0
    for _ in range(routes.joint_depth):
        total, n_waiting, stuck, offset = 0, 0, 0, first * stride
        ahead = fetch(ahead, tile.n_ahead)
        for k in range(n_lanes):
            fork = routes.forks + at[k]
            value = read(columns[fork.slot] + offset, dtype)
            offset += stride
            if has_rules:
                values[k] = value
            else:
                at[k] = fork.ways[side_at(fork, value)]
                total += at[k]
        # These loops are apart since the processor overlaps short chains of loads better.
        for k in range(n_lanes if has_rules else 0):
            sides[k] = side_in(routes.tables + at[k], values[k])
        for k in range(n_lanes if has_rules else 0):
            sides[k] = min(sides[k], side_at(routes.forks + at[k], values[k]))
            at[k] = routes.forks[at[k]].ways[sides[k]]
            total += at[k]
            stuck |= sides[k]
        for k in range(n_lanes if stuck & STAY else 0):
            waiting[n_waiting] = k
            n_waiting += sides[k] == STAY
        for k in range(n_waiting):
            offset = (first + waiting[k]) * stride
            total -= at[waiting[k]]
            at[waiting[k]] = way_by_rules(shared, tile, offset, at[waiting[k]])
            total += at[waiting[k]]
        if total == before:  # A row that moves goes to a higher id, so none did.
            break
        before = total
    else:
        for k in range(n_lanes if routes.steps != NULL else 0):
            ahead = fetch(ahead, tile.n_ahead)
            at[k] = walk_alone(shared, tile, (first + k) * stride, dtype, at[k])
    for k in range(n_lanes):
        ends[k] = at[k]


cdef inline void walk_tile(
    const Routes* routes, const Tile* tile, Py_ssize_t n_rows, uint32_t* ends
) noexcept nogil:
    """Write the node at which each row ends. Constant arguments give each case its own loop."""
    cdef bint has_rules = routes.rules != NULL
    cdef Py_ssize_t i = 0
    while i < n_rows:
        if i + LANES > n_rows:
            walk_lanes(routes, tile, i, n_rows - i, tile.dtype, has_rules, ends + i)
        elif has_rules and tile.dtype == FLOAT64:
            walk_lanes(routes, tile, i, LANES, FLOAT64, True, ends + i)
        elif has_rules and tile.dtype == FLOAT32:
            walk_lanes(routes, tile, i, LANES, FLOAT32, True, ends + i)
        elif has_rules:
            walk_lanes(routes, tile, i, LANES, tile.dtype, True, ends + i)
        elif tile.dtype == FLOAT32:
            walk_lanes(routes, tile, i, LANES, FLOAT32, False, ends + i)
        elif tile.dtype == FLOAT64:
            walk_lanes(routes, tile, i, LANES, FLOAT64, False, ends + i)
        elif tile.dtype == BOOL:
            walk_lanes(routes, tile, i, LANES, BOOL, False, ends + i)
        else:
            walk_lanes(routes, tile, i, LANES, tile.dtype, False, ends + i)
        i += LANES
