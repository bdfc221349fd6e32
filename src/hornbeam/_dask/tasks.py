"""The steps of growth that run on workers. Each gives the same result whenever it is repeated."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam._dask.parts import Block, Mask, Outcomes, side_by_side, unpack
from hornbeam._fit.limits import Limits
from hornbeam._fit.problem import Settings
from hornbeam._fit.threads import Pool
from hornbeam._fit.training import GrownTree, Start
from hornbeam._tree.tree import Tree

# Filtering a block's sorted lists takes as long for a small node as for a large one. Sorting the
# smaller nodes anew keeps the cost of a level from growing with its number of nodes.
_LEAST_FILTERED_SHARE = 0.3


def training_rows(outcomes: Outcomes, folds: NDArray[Any] | None, fold: int | None) -> Mask:
    """Return the rows of positive weight that are outside a fold."""
    weight = outcomes.targets.weight
    counted = np.ones(outcomes.n_rows, bool) if weight is None else weight > 0
    return np.packbits(counted if folds is None else counted & (folds != fold))


def search(
    block: Block,
    outcomes: Outcomes,
    settings: Settings,
    limits: Limits,
    masks: list[Mask],
    starts: list[Start],
) -> list[GrownTree]:
    """Grow a stump on each set of rows."""
    # The targets have the prior of the tree's root, and a node must not estimate one of its own.
    stumps, settings = [], replace(settings, shrink=0)
    for mask, start in zip(masks, starts, strict=True):
        own, shallow = unpack(mask, block.n_rows), replace(settings, max_depth=start.depth + 1)
        if np.count_nonzero(own) >= _LEAST_FILTERED_SHARE * block.n_rows:
            data = block.training_set(outcomes, shallow)
            stump = data.grow(Pool(1), own, start=start, limits=limits)
        else:
            rows = np.flatnonzero(own)
            stump = grow_subtree(outcomes.take(rows), [block.take(rows)], shallow, limits, start)
        stumps.append(stump)
    return stumps


def divide(block: Block, stump: Tree, mask: Mask) -> tuple[Mask, Mask]:
    """Return the rows of a set that a stump on this block sends left, and those it sends right."""
    left = np.packbits(stump.router.apply(block.matrix, np.array([False, True, False])))
    return mask & left, mask & ~left


def copy_rows(whole: Block | Outcomes, masks: list[Mask]) -> list[Block | Outcomes]:
    """Return a copy of each set of rows."""
    return [whole.take(np.flatnonzero(unpack(mask, whole.n_rows))) for mask in masks]


def grow_subtree(
    outcomes: Outcomes, blocks: list[Block], settings: Settings, limits: Limits, start: Start
) -> GrownTree:
    """Grow the branch of a node, from some columns of its rows alone."""
    data = side_by_side(blocks).training_set(outcomes, settings)
    return data.grow(Pool(1), start=start, limits=limits, last_use=True)
