"""The steps of growth that run on workers. Each gives the same result whenever it is repeated."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam._dask.parts import Block, Flags, Mask, Outcomes, side_by_side, unpack
from hornbeam._fit.grow import Limits, Sapling, many_levels
from hornbeam._fit.problem import UNLIMITED, Settings
from hornbeam._fit.threads import Team
from hornbeam._tree.tree import Tree

# Filtering a block's sorted lists takes as long for a small node as for a large one. Sorting the
# smaller nodes anew keeps the cost of a level from growing with its number of nodes.
_LEAST_FILTERED_SHARE = 0.3


def training_rows(outcomes: Outcomes, folds: NDArray[Any] | None, fold: int | None) -> Mask:
    """Return the rows of positive weight that are outside a fold."""
    weight = outcomes.targets.weight
    counted = np.ones(outcomes.n_rows, bool) if weight is None else weight > 0
    return np.packbits(counted if folds is None else counted & (folds != fold))


def find_many_levels(block: Block, outcomes: Outcomes) -> Flags:
    """Return which of a block's features are regularized."""
    return many_levels(block.problem(outcomes)) & outcomes.settings.regularize_levels


class Stump(NamedTuple):
    """A block's best split of a node, if it is worth making, and its score and feature if any."""

    tree: Tree
    choice: tuple[float, int] | None


def search(
    block: Block,
    outcomes: Outcomes,
    settings: Settings,
    masks: list[Mask],
    seeds: list[int],
    limits: Limits | None,
    alpha_per_weight: float | None,
) -> tuple[list[Stump], Limits | None]:
    """Grow a stump on each set of rows. At the root, which has no limits yet, set them too."""
    stumps = []
    for mask, seed in zip(masks, seeds, strict=True):
        own = replace(settings, max_depth=1, max_leaves=UNLIMITED, seed=seed)
        sapling = _open(block, outcomes, own, unpack(mask, block.n_rows))
        limits = limits or sapling.limits(alpha_per_weight)
        stumps.append(Stump(sapling.grow_within(limits).tree, sapling.growth.root_choice))
        del sapling  # Before the next one takes as much memory again.
    return stumps, limits


def _open(block: Block, outcomes: Outcomes, settings: Settings, own: NDArray[np.bool_]) -> Sapling:
    if np.count_nonzero(own) >= _LEAST_FILTERED_SHARE * block.n_rows:
        return block.grower(outcomes, settings).open(Team(1), own)
    rows = np.flatnonzero(own)
    return block.take(rows).grower(outcomes.take(rows), settings).open(Team(1), last_use=True)


def divide(block: Block, stump: Tree, mask: Mask) -> tuple[Mask, Mask]:
    """Return the rows of a set that a stump on this block sends left, and those it sends right."""
    left = np.packbits(stump.router.apply(block.matrix, np.array([False, True, False])))
    return mask & left, mask & ~left


def deal(whole: Block | Outcomes, masks: list[Mask]) -> list[Block | Outcomes]:
    """Return a copy of each set of rows."""
    return [whole.take(np.flatnonzero(unpack(mask, whole.n_rows))) for mask in masks]


def grow_subtree(
    outcomes: Outcomes, blocks: list[Block], settings: Settings, limits: Limits
) -> Tree:
    """Grow the branch of a node, from all columns of its rows."""
    grower = side_by_side(blocks).grower(outcomes, settings)
    return grower.open(Team(1), last_use=True).grow_within(limits).tree
