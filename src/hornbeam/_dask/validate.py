"""Cross-validation: grow each fold's tree on the cluster, and score its held-out rows there."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam._dask.grow import gather_rows, grow_tree
from hornbeam._dask.load import Data
from hornbeam._dask.parts import Block, Mask, Outcomes, side_by_side
from hornbeam._fit.cross_validation import Errors, Pricing, as_fold_tree, held_out_errors
from hornbeam._fit.threads import Pool
from hornbeam._fit.training import GrownTree


def score_folds(data: Data, whole: GrownTree, pricing: Pricing) -> list[Errors]:
    """Return the errors of all held-out rows, in parts."""
    folds = range(len(data.summary.fold_sizes))
    return [part for fold in folds for part in _score_fold(data, whole, fold, pricing)]


def _score_fold(data: Data, whole: GrownTree, fold: int, pricing: Pricing) -> list[Errors]:
    cluster, weight = data.cluster, whole.tree.weighted_n_node_samples[0]
    grown = grow_tree(data, data.limits.priced(whole.alpha / weight), fold)
    n_parts = math.ceil(data.summary.fold_sizes[fold] / data.plan.most_rows)
    masks = [cluster.submit(_held_out, data.folds, fold, k, n_parts) for k in range(n_parts)]
    scores = [
        cluster.submit(_score, outcomes, blocks, grown, weight, pricing)
        for outcomes, *blocks in gather_rows(data, masks)
    ]
    return cluster.client.gather(scores)


def _held_out(folds: NDArray[Any], fold: int, part: int, n_parts: int) -> Mask:
    marked = np.zeros(len(folds), bool)
    marked[np.array_split(np.flatnonzero(folds == fold), n_parts)[part]] = True
    return np.packbits(marked)


def _score(
    outcomes: Outcomes, blocks: list[Block], grown: GrownTree, weight: float, pricing: Pricing
) -> Errors:
    targets, _, settings = outcomes
    fold = as_fold_tree(grown, weight, targets, settings, side_by_side(blocks).matrix, Pool(1))
    return held_out_errors(fold, targets, settings, pricing, Pool(1))
