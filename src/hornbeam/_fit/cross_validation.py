"""Cross-validation: grow a tree per fold from one training set, and score all its sizes at once."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam._fit.conventions import for_held_out_rows
from hornbeam._fit.limits import limits_of
from hornbeam._fit.predict import walk_rows
from hornbeam._fit.problem import Fold, Settings
from hornbeam._fit.schedule import Progress
from hornbeam._fit.smoothing import smoothed
from hornbeam._fit.targets import Floats, Targets, weight_of_observation
from hornbeam._fit.threads import Pool
from hornbeam._fit.training import GrownTree, TrainingSet
from hornbeam._kernels.prune.held_out import error_sums
from hornbeam._tree.matrix import Columns, Matrix, take_rows
from hornbeam._tree.path import (
    PruningPath,
    complexities,
    is_pruned,
    path_of,
    unpruned_complexities,
    with_tolerance,
)
from hornbeam._tree.tree import Tree


class FoldTree(NamedTuple):
    """A fold's tree, and the nodes at which its held-out rows end.

    ``complexity`` is per unit of the tree's weight, and is ``-inf`` at a leaf.
    """

    tree: Tree
    complexity: Floats
    ends: NDArray[np.int64]


def prunes(alpha: float, targets: Targets, settings: Settings) -> bool:
    """Whether a tree is pruned at this price. If not, even splits of no gain stay."""
    return alpha > 0 or settings.conventions.local_pruning or targets.prune_by_error


def complexities_of(grown: GrownTree, targets: Targets, settings: Settings) -> Floats:
    """Return the price of a leaf at which each of a tree's splits goes."""
    if prunes(grown.alpha, targets, settings):
        return complexities(grown.tree, grown.alpha, settings.conventions.local_pruning)
    return unpruned_complexities(grown.tree)


def prune_grown(
    grown: GrownTree, targets: Targets, settings: Settings, wants_path: bool
) -> tuple[Tree, PruningPath | None]:
    """Prune at the price the tree was grown for. The path is left out if nothing needs it."""
    tree, alpha, _ = grown
    is_whole = not prunes(alpha, targets, settings)
    if is_whole and not wants_path:
        return tree, None
    complexity = complexities_of(grown, targets, settings)
    if is_whole:
        return tree, path_of(tree, complexity, 0.0)
    tree, kept = tree.collapse(is_pruned(complexity, alpha))
    return tree, path_of(tree, complexity[kept], alpha)


def grow_fold(
    data: TrainingSet, fold: Fold, price: float, pool: Pool, progress: Progress
) -> FoldTree:
    """Grow a fold's tree for a price of a leaf per unit of weight."""
    n_rows = data.problem.matrix.shape[0]
    times: NDArray[Any]
    if fold.train is None:
        times = np.ones(n_rows, bool if fold.shares is None else float)
        times[fold.test] = 0 if fold.shares is None else 1 - fold.shares
    else:
        times = np.bincount(fold.train, minlength=n_rows)
        times = times > 0 if times.max() <= 1 else times
    limits = limits_of(data.settings, data.targets, n_rows).priced(price)
    grown = data.grow(pool, times, limits=limits, progress=progress, for_scoring=True)
    matrix = data.problem.matrix
    if isinstance(matrix, Columns):  # A small tree reads few of them.
        columns = zip(matrix.arrays, grown.tree.used_features, strict=True)
        matrix = matrix._replace(arrays=[array if is_used else None for array, is_used in columns])
    held_out = take_rows(matrix, fold.test)
    return as_fold_tree(grown, data.targets, data.settings, held_out, pool)


def as_fold_tree(
    grown: GrownTree, targets: Targets, settings: Settings, held_out: Matrix, pool: Pool
) -> FoldTree:
    """Find the complexities of a fold's tree, and send rows through it."""
    tree = grown.tree
    if not tree.weighted_n_node_samples[0] > 0:
        raise ValueError("cv has a fold with no training row of positive weight; use other folds.")
    complexity = complexities_of(grown, targets, settings) / tree.weighted_n_node_samples[0]
    if settings.conventions.routes_by_occasion:
        max_surrogates = settings.max_surrogates if settings.surrogate_mode else None
        tree = for_held_out_rows(tree, settings.conventions, max_surrogates)
    ends = walk_rows(tree, held_out, None, pool)
    return FoldTree(tree, np.where(tree.is_leaf, -np.inf, complexity), ends)


def typical_prices(cp: Floats) -> Floats:
    """Return a price within each row's range of cp: the geometric mean of its ends."""
    roots = np.sqrt(np.maximum(cp, 0))
    return np.append(np.inf, np.where(cp[1:] < 0, cp[1:], roots[:-1] * roots[1:]))


class Pricing(NamedTuple):
    """The prices of a leaf, per unit of weight, to score folds at; and the factor on errors."""

    prices: Floats
    unit: float


class Errors(NamedTuple):
    """Sums over some held-out rows, each of weight w and error e.

    The variance of a sum of w e is about that of e times the sum of u, where u is w times the
    weight of one observation. ``sums`` has those of w e, u e and u e e, by strength of
    smoothing and by price.
    """

    weight: float
    spread_weight: float
    sums: Floats


def held_out_errors(
    fold: FoldTree, targets: Targets, settings: Settings, pricing: Pricing, pool: Pool
) -> Errors:
    """Score the rows that were sent through a fold's tree, given their targets."""
    tree = fold.tree
    rows = np.arange(len(fold.ends)) if targets.weight is None else np.flatnonzero(targets.weight)
    rows = np.sort(fold.ends[rows] << 32 | rows) & 0xFFFFFFFF  # Quicker than a stable argsort.
    first_row = np.append(0, np.cumsum(np.bincount(fold.ends[rows], minlength=tree.node_count)))
    targets = targets.take(rows)
    weight = np.ones(len(rows)) if targets.weight is None else targets.weight
    spread_weight = weight * (weight_of_observation(targets, settings) or weight)
    truth, exposure = targets.y.astype(np.float64), np.ones(len(rows))
    unit, of_roots = targets.unit, False
    if targets.class_start is not None:
        unit = 1 / tree.n_outputs
    elif targets.criterion.has_exposure:
        exposure, truth = truth[:, 0].copy(), truth[:, 1:].copy()
        unit, of_roots = (1.0, True) if settings.conventions.sqrt_rate_error else (unit, False)
    nodes = tree.subtree_stop, fold.complexity, with_tolerance(pricing.prices), first_row
    per_row = truth, exposure, weight, spread_weight

    def sums_at(strength: float) -> Floats:
        fitted = smoothed(tree, strength, targets.one_count, targets.loss)
        values = fitted.value if targets.class_start is None else _class_errors(fitted, targets)
        return error_sums(
            targets.criterion, of_roots, *nodes, values, *per_row, unit * pricing.unit, pool.check
        )

    sums = np.array([sums_at(strength) for strength in settings.smoothings])
    return Errors(weight.sum(), spread_weight.sum(), sums)


def _class_errors(tree: Tree, targets: Targets) -> Floats:
    """Return what a row of each class adds to the risk of each node, per unit of its weight."""
    scale, factor = targets.class_scale, targets.class_factor
    if targets.prune_by_error:
        if targets.loss is not None and scale is not None:
            return np.ascontiguousarray(targets.loss.T[tree.label] * scale)
        wrong = tree.label[..., None] != np.arange(tree.max_n_classes)
        return wrong * (1.0 if scale is None else scale)
    shares = tree.value
    if factor is not None and scale is not None:  # The impurity is that of the altered priors.
        shares = shares * (factor / scale)
        shares /= shares.sum(axis=2, keepdims=True)
    if targets.criterion.power == 0:
        errors = 1 - 2 * shares + np.einsum("nkc,nkc->nk", shares, shares)[..., None]
    else:
        errors = -np.log2(_without_zeros(shares, tree, targets))
    return errors if factor is None else errors * factor


def _without_zeros(shares: Floats, tree: Tree, targets: Targets) -> Floats:
    """Give the classes that a node never met their share of one more row, drawn from the root.

    Otherwise one such held-out row would make the log loss of a whole size infinite.
    """
    one_count, weight = targets.one_count, tree.weighted_n_node_samples
    one_more = 1 / (1 + (weight / one_count if one_count else tree.n_node_samples))[:, None, None]
    exists = np.arange(tree.max_n_classes) < tree.n_classes[:, None]
    lent = (shares <= 0) * np.maximum(shares[0], one_more[0] / tree.max_n_classes) * one_more
    return lent + shares * (1 - (lent * exists).sum(axis=2, keepdims=True))
