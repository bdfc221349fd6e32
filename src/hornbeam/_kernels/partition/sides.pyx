"""Write down the side to which a node's splits send each of its rows."""

from libc.stdint cimport uint32_t
from libc.string cimport memset

from hornbeam._kernels.common.routing cimport SURROGATE, side_of
from hornbeam._kernels.presort.lists cimport ListReader, SortedList, end_of_value
from hornbeam._kernels.presort.source cimport value_at
from hornbeam._kernels.state cimport SplitRecord, reader_of


cdef inline double value_for(const Fit* fit, const SplitRecord* split, uint32_t row) noexcept nogil:
    """Return a row's value of a split's feature, from the caller's matrix."""
    return value_at(&fit.features[split.feature].source, row)


cdef inline void mark(
    uint8_t* sides, const uint32_t* entries, Py_ssize_t n, uint32_t mask, uint8_t side, uint8_t fill
) noexcept nogil:
    """Give some entries' rows a side, unless all rows were filled with that."""
    cdef Py_ssize_t i
    for i in range(n if side != fill else 0):
        sides[entries[i] & mask] = side


cdef Py_ssize_t mark_by_primary(
    const Fit* fit, const OpenNode* node, uint8_t if_missing
) noexcept nogil:
    """Give each row its side of the primary split. Return how many are left with STAY.

    This is `side_of`, read off the rows' places in the sorted list without a look at their values.
    """
    cdef const SplitRecord* split = node.record.splits
    cdef const SortedList* chosen = node.lists + node.chosen
    cdef const uint32_t* entries = chosen.entries
    cdef ListReader reader = reader_of(fit, node, split.feature)
    cdef uint8_t* sides = fit.rows.sides + node.start
    cdef Py_ssize_t i, n_left, n_right, start = 0, n_low = chosen.n_low, n_high = chosen.n_high
    cdef Py_ssize_t n_present = node.n_rows - chosen.n_missing, n_below = node.cut.order // 2
    cdef Py_ssize_t n_undirected = 0
    cdef uint8_t fill = LEFT
    if node.stats.n_counted < node.n_rows:
        # The cut was found without the weightless rows, so its place means nothing here.
        for i in range(node.n_rows):
            sides[i] = side_of(&split.rule, value_for(fit, split, reader.ids[i]))
            n_undirected += sides[i] == STAY
        return n_undirected
    if split.rule.n_levels:
        memset(sides, fill, node.n_rows)
        for i in range(split.rule.n_levels):
            n_left = end_of_value(&reader, entries, start, n_low) - start
            mark(sides, entries + start, n_left, reader.mask, split.rule.levels[i] & 1, fill)
            start += n_left
    else:
        # The fill is the side of the common rows, which are not listed, or else the larger side.
        fill = n_below <= n_low if n_low + n_high < n_present else 2 * n_below < n_present
        n_left, n_right = min(n_below, n_low), min(n_present - n_below, n_high)
        memset(sides, fill, node.n_rows)
        mark(sides, entries, n_left, reader.mask, LEFT, fill)
        mark(sides, entries + n_left, n_low - n_left + n_right, reader.mask, RIGHT, fill)
        mark(sides, entries + n_low + n_right, n_high - n_right, reader.mask, LEFT, fill)
    mark(sides, entries + n_low + n_high, chosen.n_missing, reader.mask, if_missing, fill)
    return chosen.n_missing if if_missing == STAY else 0


cdef Py_ssize_t mark_the_rest(const Fit* fit, OpenNode* node, uint8_t last_resort) noexcept nogil:
    """Direct the rows that the primary could not, by the surrogates. Return how many stay."""
    cdef uint8_t* sides = fit.rows.sides + node.start
    cdef SplitRecord* splits = node.record.splits
    cdef Py_ssize_t i, k, n_staying = 0
    cdef uint32_t row
    cdef double value
    for i in range(node.n_rows):
        if sides[i] != STAY:
            continue
        row = fit.rows.ids[node.start + i]
        if fit.conventions.absent_level_stays and splits.rule.n_levels:
            value = value_for(fit, splits, row)
            if value == value:
                n_staying += 1
                continue
        for k in range(node.record.n_splits if fit.conventions.asks_surrogates else 0):
            if splits[k].role == SURROGATE:
                sides[i] = side_of(&splits[k].rule, value_for(fit, splits + k, row))
                if sides[i] != STAY:
                    splits[k].n_rows += 1
                    break
        else:
            sides[i] = last_resort
            n_staying += last_resort == STAY
    return n_staying
