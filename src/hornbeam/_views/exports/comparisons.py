"""A tree as nothing but comparisons ``x <= cut``, for engines that know no levels or surrogates.

Each split that is asked divides its feature's values into intervals, with NaN as the highest value
of all. An interval leads to a child, or else to whatever is asked next, and a binary search finds
it. Several comparisons may lead to one child, so no branch is ever copied.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam._kernels.predict.pack import asked_splits
from hornbeam._tree.splits import SURROGATE, Splits
from hornbeam._tree.tree import Tree

Ids = NDArray[np.int64]


class Comparisons(NamedTuple):
    """Of n comparisons, each leads on to another, or at ``n + k`` to the node ``ends[k]``.

    NaN goes to the low side where ``missing_is_low``, and otherwise to the high side.
    """

    feature: Ids
    cut: NDArray[np.float64]
    missing_is_low: NDArray[np.bool_]
    low: Ids
    high: Ids
    ends: Ids


def comparisons(tree: Tree) -> tuple[Comparisons, Ids, Ids]:
    """Return comparisons that send every row where the tree does.

    With them come, for each inner node, its first comparison and the most that a row makes there.
    """
    asked = asked_splits(tree)
    splits = tree.splits.take(asked, tree.splits.node[asked])
    primary = np.searchsorted(splits.node, tree.inner)
    owner, upper, place, missing_is_low = _intervals(splits, _places(tree, splits, primary))
    # A comparison follows each interval but a split's last.
    n_cuts = np.bincount(owner) - 1
    first, split = np.cumsum(n_cuts) - n_cuts, np.repeat(np.arange(len(splits)), n_cuts)
    own = np.arange(len(split))
    below = own + split
    # Counted from 1, a split's comparison i heads those nearer to it than its lowest set bit.
    i = own - first[split] + 1
    down = (i & -i) // 2
    up = np.minimum(down, _highest_bit(n_cuts[split] - i))
    head, is_end = first + _highest_bit(n_cuts) - 1, place >= len(splits)
    ends, end_of = np.unique(place[is_end] - len(splits), return_inverse=True)
    target = np.empty_like(place)
    target[is_end], target[~is_end] = len(own) + end_of, head[place[~is_end]]
    low, high = np.where(down, own - down, target[below]), np.where(up, own + up, target[below + 1])
    found = Comparisons(splits.feature[split], upper[below], missing_is_low[split], low, high, ends)
    return found, head[primary], np.add.reduceat(np.frexp(n_cuts)[1], primary)


def _places(tree: Tree, splits: Splits, primary: Ids) -> Ids:
    """Return where each split sends a row that goes left, goes right, or is not directed.

    A place is the index of a split, or ``len(splits)`` plus the node at which the row ends.
    """
    node, own = splits.node, np.arange(len(splits))
    entry = len(splits) + np.arange(tree.node_count)
    entry[tree.inner] = primary
    places = np.stack((entry[node + 1], entry[tree.children_right[node]], len(splits) + node))
    is_last = np.diff(node, append=-1) != 0
    places[2] = np.where(is_last, places[tree.missing_route[node], own], own + 1)
    return places


def _intervals(splits: Splits, places: Ids) -> tuple[NDArray[Any], ...]:
    """Return each interval's split, upper end and place, and the splits at which NaN is low."""
    left, right, undirected = places
    is_reversed = splits.reverse & (splits.role == SURROGATE)
    low, high = np.where(is_reversed, (right, left), (left, right))
    n_levels, codes = np.diff(splits.level_start), splits.level_code
    missing_is_low = (n_levels == 0) & (low == undirected)
    cut, rest = np.flatnonzero(n_levels == 0), np.flatnonzero(~missing_is_low)
    of = np.repeat(np.arange(len(splits)), n_levels)
    previous = np.where(np.diff(of, prepend=-1), -1, np.roll(codes, 1))
    gap = np.flatnonzero(codes > previous + 1)  # Of levels that the split never met.
    parts: tuple[tuple[NDArray[Any], ...], ...] = (
        (cut, splits.threshold[cut], low[cut]),
        (cut, np.full(len(cut), np.inf), high[cut]),
        (of, codes, np.where(splits.level_left, left[of], right[of])),
        (of[gap], codes[gap] - 1, undirected[of[gap]]),
        (rest, np.full(len(rest), np.nan), undirected[rest]),
    )
    owner, upper, place = (np.concatenate(part) for part in zip(*parts, strict=True))
    order = np.lexsort((upper, owner))
    owner, upper, place = owner[order], upper[order], place[order]
    # Neighbours with one place merge, but every split keeps a comparison.
    is_kept = (np.diff(owner, append=-1) != 0) | (np.diff(place, append=-1) != 0)
    is_kept[np.searchsorted(owner, np.flatnonzero(np.bincount(owner[is_kept]) == 1))] = True
    return owner[is_kept], upper[is_kept], place[is_kept], missing_is_low


def _highest_bit(numbers: Ids) -> Ids:
    return (1 << np.frexp(numbers)[1].astype(np.int64)) // 2
