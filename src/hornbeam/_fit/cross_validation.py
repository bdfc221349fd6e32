"""Cross-validation: grow a tree per fold from the one presort, and score all its sizes at once."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam._fit import compat
from hornbeam._fit.grow import Grower, Grown
from hornbeam._fit.path import PruningPath, complexities, with_tolerance
from hornbeam._fit.problem import Fold, Settings
from hornbeam._fit.schedule import Progress
from hornbeam._fit.targets import Floats, Targets
from hornbeam._fit.threads import Team
from hornbeam._kernels.score import error_steps
from hornbeam._tree.matrix import Matrix, take_rows
from hornbeam._tree.tree import Tree


class FoldTree(NamedTuple):
    """A fold's tree, and the nodes at which its held-out rows end.

    ``complexity`` is scaled up to the whole data's weight, and is ``-inf`` at a leaf.
    """

    tree: Tree
    complexity: Floats
    ends: NDArray[np.int64]


def grow_fold(grower: Grower, whole: Grown, fold: Fold, team: Team, progress: Progress) -> FoldTree:
    """Grow a fold's tree for the same price of a leaf, per unit of weight, as the whole data's."""
    n_rows = grower.presort.n_rows
    counts: NDArray[Any] = np.bincount(
        fold.test if fold.train is None else fold.train, minlength=n_rows
    )
    if fold.train is None:
        counts = counts == 0
    elif counts.max() <= 1:
        counts = counts > 0
    weight = whole.tree.weighted_n_node_samples[0]
    grown = grower.open(team, counts, for_scoring=True).grow(progress, whole.alpha / weight)
    return as_fold_tree(grown, weight, grower.settings, take_rows(grower.problem.matrix, fold.test))


def as_fold_tree(grown: Grown, weight: float, settings: Settings, held_out: Matrix) -> FoldTree:
    """Scale a fold's tree up to the whole data's ``weight``, and send rows through it."""
    tree, alpha = grown
    if not tree.weighted_n_node_samples[0] > 0:
        raise ValueError("cv has a fold with no training row of positive weight; use other folds.")
    if settings.compat:
        tree = compat.for_held_out_rows(tree, settings)
    scale = weight / tree.weighted_n_node_samples[0]
    complexity = np.where(tree.is_leaf, -np.inf, complexities(tree, alpha, settings.compat) * scale)
    return FoldTree(tree, complexity, tree.router.apply(held_out))


def typical_prices(cp: Floats) -> Floats:
    """Return a price within each row's range of cp: the geometric mean of its ends."""
    roots = np.sqrt(np.maximum(cp, 0))
    return np.append(np.inf, np.where(cp[1:] < 0, cp[1:], roots[:-1] * roots[1:]))


class Scale(NamedTuple):
    """The prices of a leaf at which folds are scored, and the factor on their errors."""

    prices: Floats
    unit: float


class Errors(NamedTuple):
    """Some rows' weight, and at each price the sums of their errors and of the squares."""

    weight: float
    sums: Floats


def cross_validate(
    grower: Grower,
    whole: Grown,
    path: PruningPath,
    folds: list[Fold],
    team: Team,
    progress: Progress,
) -> PruningPath:
    """Return the path with the held-out error of each size and its standard error."""
    targets, settings = grower.targets, grower.settings

    def score(scale: Scale, fold: Fold) -> Errors:
        grown = grow_fold(grower, whole, fold, Team(1, team), progress)
        return held_out_errors(grown, targets.take(fold.test), settings, scale)

    def score_folds(scale: Scale) -> list[Errors]:
        return team.map(lambda _, fold: score(scale, fold), folds)

    one_row = weight_of_one_row(grower.problem.weight, targets, settings)
    return with_errors(path, whole.tree, targets, settings, one_row, score_folds)


def with_errors(
    path: PruningPath,
    tree: Tree,
    targets: Targets,
    settings: Settings,
    one_row: float,
    score_folds: Callable[[Scale], list[Errors]],
) -> PruningPath:
    """Add up the errors of all held-out rows into a tree's path. No row of ``targets`` is read."""
    root_error = _root_error(tree, targets)
    if root_error == 0 or (settings.compat and tree.node_count == 1):
        return replace(path, cv_error=np.zeros(len(path.cp)), cv_std=np.zeros(len(path.cp)))
    prices = typical_prices(path.cp) * tree.risk[0]
    if settings.compat:
        prices[0] = 10 * path.cp[0] * tree.risk[0]
    parts = score_folds(Scale(prices, tree.weighted_n_node_samples[0] / root_error))
    errors, squares = np.sum([part.sums for part in parts], axis=0)
    held_out = sum(part.weight for part in parts)
    if not held_out > 0:
        raise ValueError("cv holds out no row of positive weight; use other folds.")
    with np.errstate(invalid="ignore", over="ignore"):
        excess = squares - errors * errors / held_out
        # If all rows err alike, only rounding is left, and its root would be large enough to print.
        spread = np.sqrt(np.where(excess < 1e-13 * squares, 0, excess)) / held_out
    spread = np.where(np.isfinite(errors), spread * np.sqrt(one_row), np.inf)
    return replace(path, cv_error=errors / held_out, cv_std=spread)


def held_out_errors(fold: FoldTree, targets: Targets, settings: Settings, scale: Scale) -> Errors:
    """Score the rows that were sent through a fold's tree, given their targets."""
    weight = np.ones(len(targets.y)) if targets.weight is None else targets.weight
    sums = np.cumsum(_error_steps(fold, targets, settings, weight, scale), axis=0).T
    return Errors(weight.sum(), np.where(sums[2] > 0, np.inf, np.maximum(sums[:2], 0)))


def weight_of_one_row(given: Floats | None, targets: Targets, settings: Settings) -> float:
    """Return the kernels' weight that counts as one observation in the standard error."""
    weight = targets.weight
    if given is None or weight is None:
        return 1.0
    if settings.compat or settings.has_counts:
        return targets.weight_of_one
    return float(weight[weight > 0].mean())


def _root_error(tree: Tree, targets: Targets) -> float:
    if targets.class_start is None or targets.prune_by_error:
        return float(tree.risk[0])
    masses = tree.totals[0] * (1 if targets.class_scale is None else targets.class_scale)
    shares = np.concatenate([tree.value[0, k, :n] for k, n in enumerate(tree.n_classes)])
    return float(masses @ (1 - shares)) / tree.n_outputs


def _class_errors(tree: Tree, targets: Targets) -> Floats:
    """Return the error of a row of each class at each node: its loss, or its Brier score."""
    if not targets.prune_by_error:
        errors = 1 - 2 * tree.value + np.einsum("nkc,nkc->nk", tree.value, tree.value)[..., None]
    elif targets.loss is None:
        errors = (tree.label[..., None] != np.arange(tree.max_n_classes)).astype(np.float64)
    else:
        errors = np.ascontiguousarray(targets.loss.T[tree.label])
    return errors if targets.class_scale is None else errors * targets.class_scale


def _error_steps(
    fold: FoldTree, targets: Targets, settings: Settings, weight: Floats, scale: Scale
) -> Floats:
    tree = fold.tree
    truth, exposure, values = targets.y.astype(np.float64), np.ones(len(weight)), tree.value
    error = {"squared_error": "squared", "absolute_error": "absolute"}.get(targets.criterion)
    unit = targets.unit
    if targets.class_start is not None:
        error, values, unit = "table", _class_errors(tree, targets), 1 / tree.n_outputs
    elif targets.criterion == "rate":
        exposure, truth = truth[:, 0].copy(), truth[:, 1:].copy()
        if settings.compat and settings.rate_error == "sqrt":
            error, unit = "sqrt", 1.0
    paths = tree.children_right, fold.complexity, with_tolerance(scale.prices), fold.ends
    return error_steps(
        error or "deviance", *paths, values, truth, exposure, weight, unit * scale.unit
    )
