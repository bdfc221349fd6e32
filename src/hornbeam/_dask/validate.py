"""Cross-validation: grow each fold's tree on the cluster, and score its held-out rows there."""

from __future__ import annotations

import math
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam._dask.grow import gather_rows, grow_tree
from hornbeam._dask.load import RemoteTable
from hornbeam._dask.parts import Block, Mask, Outcomes, side_by_side
from hornbeam._fit.cross_validation import Errors, Pricing, as_fold_tree, held_out_errors
from hornbeam._fit.sizes import GrownFold
from hornbeam._fit.targets import with_prior
from hornbeam._fit.threads import Pool
from hornbeam._fit.training import GrownTree


class RemoteValidation:
    """A `Validation` on the cluster."""

    def __init__(self, data: RemoteTable) -> None:
        self.data, self.fold_sizes = data, data.fold_sizes
        self.targets, _, self.settings = data.header

    def grow_whole(self, price: float | None) -> GrownTree:
        limits = self.data.limits
        return grow_tree(self.data, limits if price is None else limits.priced(price))

    def grow_fold(self, fold: int, price: float) -> GrownFold:
        data = self.data
        if self.targets.criterion.has_exposure:
            own = data.cluster.submit(_with_own_prior, data.outcomes, data.folds, fold)
            data = data._replace(outcomes=own)
        grown = grow_tree(data, data.limits.priced(price), fold)
        return GrownFold(grown.tree, partial(_score_fold, self.data, grown, fold))

    def score_folds(self, n_folds: int, price: float, pricing: Pricing) -> list[Errors]:
        return [part for k in range(n_folds) for part in self.grow_fold(k, price).score(pricing)]


def _with_own_prior(outcomes: Outcomes, folds: NDArray[Any], fold: int) -> Outcomes:
    """Return the outcomes for a fold's tree, whose rates shrink toward that of its own rows."""
    return outcomes._replace(targets=with_prior(outcomes.targets, outcomes.settings, folds != fold))


def _score_fold(data: RemoteTable, grown: GrownTree, fold: int, pricing: Pricing) -> list[Errors]:
    cluster = data.cluster
    n_parts = math.ceil(data.fold_sizes[fold] / data.plan.most_rows)
    masks = [cluster.submit(_held_out, data.folds, fold, k, n_parts) for k in range(n_parts)]
    scores = [
        cluster.submit(_score, outcomes, blocks, grown, pricing)
        for outcomes, *blocks in gather_rows(data, masks)
    ]
    return cluster.client.gather(scores)


def _held_out(folds: NDArray[Any], fold: int, part: int, n_parts: int) -> Mask:
    marked = np.zeros(len(folds), bool)
    marked[np.array_split(np.flatnonzero(folds == fold), n_parts)[part]] = True
    return np.packbits(marked)


def _score(outcomes: Outcomes, blocks: list[Block], grown: GrownTree, pricing: Pricing) -> Errors:
    targets, _, settings = outcomes
    fold = as_fold_tree(grown, targets, settings, side_by_side(blocks).matrix, Pool(1))
    return held_out_errors(fold, targets, settings, pricing, Pool(1))
