"""The held-out error of a tree's sizes: all of them, or those that a rule could choose.

Growth for a price of a leaf skips only what that price would prune, so the table that it gives is
the top of the whole table. One pilot fold is grown in full, to learn how much of it is needed. It
must see every size: the error can rise, as a few wild rows are fitted, and then fall lower still.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from hornbeam._fit.cross_validation import Errors, Pricing, prune_grown, typical_prices
from hornbeam._fit.problem import UNLIMITED, Settings
from hornbeam._fit.targets import Floats, Targets
from hornbeam._fit.training import GrownTree
from hornbeam._tree.path import TOLERANCE, PruningPath
from hornbeam._tree.tree import Tree

# With fewer held-out rows a pilot tells little, and its standard errors cannot be trusted.
MIN_PILOT_ROWS = 1000
STANDARD_ERRORS = 3.0  # By which a size must be worse than the best to be ruled out.
# The cps at which a pilot is scored: eight to each halving, as far as float64 resolves, and 0.
_PILOT_CPS = np.append(2 ** (np.arange(0, -8 * 106, -1) / 8), 0.0)


class GrownFold(NamedTuple):
    """A fold's tree, and a function that returns the errors of its held-out rows, in parts."""

    tree: Tree
    score: Callable[[Pricing], list[Errors]]


class ScoredTree(NamedTuple):
    """A tree and its path, with held-out errors and standard errors by smoothing and by size."""

    tree: Tree
    path: PruningPath
    error: Floats
    std: Floats

    def best_smoothed(self, is_whole: bool) -> tuple[PruningPath, int]:
        """Return the path at the best smoothing for any size or the whole tree, and its index."""
        least = self.error[:, -1] if is_whole else self.error.min(axis=1)
        best = int(np.argmax(least <= least.min() * (1 + TOLERANCE)))
        return replace(self.path, cv_error=self.error[best], cv_std=self.std[best]), best


class Validation(Protocol):
    """Grows the trees of a cross-validated fit. A price is that of a leaf, per unit of weight."""

    targets: Targets
    settings: Settings
    fold_sizes: list[int]

    def grow_whole(self, price: float | None) -> GrownTree:
        """Grow the tree of all rows. Without a price, that of the settings holds."""

    def grow_fold(self, fold: int, price: float) -> GrownFold:
        """Grow one fold's tree, with all threads or workers."""

    def score_folds(self, n_folds: int, price: float, pricing: Pricing) -> list[Errors]:
        """Grow and score the first so many folds."""


def every_size(trees: Validation, pilot: GrownFold | None = None) -> ScoredTree:
    """Return the whole tree, and its path with the held-out error of each size."""
    tree, path, price = _pruned_whole(trees, None)
    as_in_r = trees.settings.conventions.rpart_prices
    if tree.risk[0] == 0 or (as_in_r and tree.node_count == 1):
        return ScoredTree(tree, path, *np.zeros((2, 1, len(path.cp))))
    cps = typical_prices(path.cp)
    if as_in_r:
        cps[0] = 10 * path.cp[0]
    return ScoredTree(tree, path, *_cross_validate(trees, price, _pricing(tree, cps), pilot))


def sizes_worth_choosing(trees: Validation) -> ScoredTree:
    """Return a tree and its scored path, which may end once it is clearly past its least error."""
    settings = trees.settings
    has_own_end = settings.cp or settings.ccp_alpha or settings.max_leaves < UNLIMITED
    # R's complexities depend on the price that the tree was grown for, and so does a searched tree.
    depends_on_price = settings.conventions.local_pruning or settings.lookahead
    if has_own_end or depends_on_price or trees.fold_sizes[-1] < MIN_PILOT_ROWS:
        return every_size(trees)
    # Where the folds differ, as in a time series, the last has the most rows to train on.
    pilot = trees.grow_fold(len(trees.fold_sizes) - 1, 0.0)
    price = _price_past_the_best(pilot)
    return (price > 0 and _sizes_above(price, trees, pilot)) or every_size(trees, pilot)


def _sizes_above(price: float, trees: Validation, pilot: GrownFold) -> ScoredTree | None:
    """Score the sizes above a price. Return None unless all folds together rule that price out."""
    # A size is scored in the middle of its range of prices, so the path must go somewhat further.
    tree, path, _ = _pruned_whole(trees, price / 4)
    prices, unit = _pricing(tree, typical_prices(path.cp))
    n_sizes = int(np.count_nonzero(prices > price))
    if n_sizes == len(prices):
        return None
    pricing = Pricing(np.append(prices[:n_sizes], price), unit)
    error, std = _cross_validate(trees, price, pricing, pilot)
    if not _is_ruled_out(error, std)[-1]:
        return None
    return ScoredTree(tree, path.head(n_sizes), error[:, :-1], std[:, :-1])


def _price_past_the_best(pilot: GrownFold) -> float:
    """Return a price at and below which the pilot rules out every size, or else 0."""
    pricing = _pricing(pilot.tree, _PILOT_CPS)
    errors = _total(pilot.score(pricing))
    if not errors.weight**2 > (MIN_PILOT_ROWS - 0.5) * errors.spread_weight:
        return 0.0  # A few rows hold most of the weight.
    last_open = np.flatnonzero(~_is_ruled_out(*_mean_and_std(errors)))[-1]
    return float(np.append(pricing.prices, 0.0)[last_open + 1])


def _is_ruled_out(error: Floats, std: Floats) -> NDArray[np.bool_]:
    """Return which sizes are clearly worse than the best, however they are smoothed."""
    best = np.unravel_index(np.argmin(error), error.shape)
    margin = STANDARD_ERRORS * np.maximum(std[best], np.where(np.isinf(error), 0, std))
    return np.all(error > (error[best] + margin) * (1 + TOLERANCE), axis=0)


def _pruned_whole(trees: Validation, price: float | None) -> tuple[Tree, PruningPath, float]:
    """Return the tree of all rows, its path, and the price that it was grown for."""
    grown = trees.grow_whole(price)
    tree, path = prune_grown(grown, trees.targets, trees.settings, wants_path=True)
    assert path is not None
    return tree, path, grown.alpha / tree.weighted_n_node_samples[0]


def _pricing(tree: Tree, cps: Floats) -> Pricing:
    risk, weight = tree.risk[0] or 1.0, tree.weighted_n_node_samples[0]
    return Pricing(cps * (risk / weight), weight / risk)


def _cross_validate(
    trees: Validation, price: float, pricing: Pricing, pilot: GrownFold | None
) -> tuple[Floats, Floats]:
    """Grow every fold but a pilot for a price. Return all folds' errors and standard errors."""
    parts = trees.score_folds(len(trees.fold_sizes) - bool(pilot), price, pricing)
    errors = _total(parts + (pilot.score(pricing) if pilot else []))
    if not errors.weight > 0:
        raise ValueError("cv holds out no row of positive weight; use other folds.")
    return _mean_and_std(errors)


def _total(parts: list[Errors]) -> Errors:
    return Errors._make(sum(column) for column in zip(*parts, strict=True))


def _mean_and_std(errors: Errors) -> tuple[Floats, Floats]:
    """Return the mean error at each smoothing and price, and its standard error."""
    total, spread_total, squares = np.moveaxis(errors.sums, 2, 0)
    mean = total / errors.weight
    with np.errstate(invalid="ignore", over="ignore"):
        excess = squares - mean * (2 * spread_total - mean * errors.spread_weight)
        # If all rows err alike, only rounding is left, and its root would be large enough to print.
        std = np.sqrt(np.where(excess < 1e-13 * squares, 0, excess)) / errors.weight
    return mean, np.where(np.isnan(std), np.inf, std)
