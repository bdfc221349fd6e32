"""Cross-validation: grow each fold's tree on the cluster, and score its held-out rows there."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam._dask.grow import gather_rows, grow_tree
from hornbeam._dask.load import Data
from hornbeam._dask.parts import Block, Flags, Mask, Outcomes, side_by_side
from hornbeam._fit.cross_validation import Errors, Scale, as_fold_tree, held_out_errors, with_errors
from hornbeam._fit.grow import Grown
from hornbeam._fit.path import PruningPath
from hornbeam._fit.threads import Team


def cross_validate(data: Data, regularized: Flags, whole: Grown, path: PruningPath) -> PruningPath:
    """Return the path with the held-out error of each size and its standard error."""
    (_, _, settings), fold_sizes = data.summary

    def score_folds(scale: Scale) -> list[Errors]:
        folds = range(len(fold_sizes))
        return [
            part for fold in folds for part in _score_fold(data, regularized, whole, fold, scale)
        ]

    return with_errors(path, whole.tree, settings, score_folds)


def _score_fold(
    data: Data, regularized: Flags, whole: Grown, fold: int, scale: Scale
) -> list[Errors]:
    cluster, weight = data.cluster, whole.tree.weighted_n_node_samples[0]
    grown = grow_tree(data, regularized, fold, whole.alpha / weight)
    n_parts = math.ceil(data.summary.fold_sizes[fold] / data.plan.most_rows)
    masks = [cluster.submit(_held_out, data.folds, fold, k, n_parts) for k in range(n_parts)]
    scores = [
        cluster.submit(_score, outcomes, blocks, grown, weight, scale)
        for outcomes, *blocks in gather_rows(data, masks)
    ]
    return cluster.client.gather(scores)


def _held_out(folds: NDArray[Any], fold: int, part: int, n_parts: int) -> Mask:
    marked = np.zeros(len(folds), bool)
    marked[np.array_split(np.flatnonzero(folds == fold), n_parts)[part]] = True
    return np.packbits(marked)


def _score(
    outcomes: Outcomes, blocks: list[Block], grown: Grown, weight: float, scale: Scale
) -> Errors:
    targets, _, settings = outcomes
    fold = as_fold_tree(grown, weight, targets, settings, side_by_side(blocks).matrix, Team(1))
    return held_out_errors(fold, targets, settings, scale, Team(1))
