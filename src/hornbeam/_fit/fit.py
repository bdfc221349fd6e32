"""A whole fit: grow, prune, cross-validate, select."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from hornbeam._fit.conventions import for_new_rows
from hornbeam._fit.cross_validation import Errors, Pricing, grow_fold, held_out_errors, prune_grown
from hornbeam._fit.limits import limits_of
from hornbeam._fit.lookahead.training import training_set
from hornbeam._fit.markers import follow_markers
from hornbeam._fit.problem import Fold, Problem, Settings
from hornbeam._fit.prune import prune_by_rule
from hornbeam._fit.schedule import Progress
from hornbeam._fit.sizes import GrownFold, Validation, every_size, sizes_worth_choosing
from hornbeam._fit.smoothing import smooth_model
from hornbeam._fit.targets import Targets, restore_units
from hornbeam._fit.threads import Pool
from hornbeam._fit.training import GrownTree, Start, TrainingSet, pool_for_fit
from hornbeam._tree.model import Model, Response
from hornbeam._tree.path import PruningPath
from hornbeam._tree.schema import Schema
from hornbeam._tree.tree import Tree


def fit_model(
    problem: Problem,
    settings: Settings,
    folds: list[Fold] | None = None,
    select: str | None = None,
    targets: Targets | None = None,
    start: Start | None = None,
) -> Model:
    """Fit a model in this process. A branch has its node's ``targets`` and ``start``."""
    folds = folds or []
    bar = _progress_bar(problem.matrix.shape[0], folds) if settings.verbose else nullcontext()
    with bar as progress, pool_for_fit(problem, settings, 1 + len(folds)) as pool:
        data = training_set(problem, settings, targets, start)
        if folds:
            trees = _LocalValidation(data, folds, pool, progress)
            return validated_model(trees, problem.schema, problem.response, select)
        grown = data.grow(pool, progress=progress, last_use=True)
        return model_of(grown, problem.schema, problem.response, data.targets, settings)


def model_of(
    grown: GrownTree, schema: Schema, response: Response, targets: Targets, settings: Settings
) -> Model:
    """Prune a tree that was grown here or on a cluster."""
    tree, path = prune_grown(grown, targets, settings, wants_path=False)
    model = follow_markers(_for_users(tree, path, schema, response, targets, settings))
    return smooth_model(model, settings.smoothings[0], settings.has_counts)


def validated_model(
    trees: Validation, schema: Schema, response: Response, select: str | None
) -> Model:
    """Grow and cross-validate a tree here or on a cluster, and choose its size if asked to."""
    scored = sizes_worth_choosing(trees) if select else every_size(trees)
    tree, (path, strength) = scored.tree, scored.best_smoothed(is_whole=not select)
    model = _for_users(tree, path, schema, response, trees.targets, trees.settings)
    model = follow_markers(prune_by_rule(model, select) if select else model)
    return smooth_model(model, trees.settings.smoothings[strength], trees.settings.has_counts)


def _for_users(
    tree: Tree,
    path: PruningPath | None,
    schema: Schema,
    response: Response,
    targets: Targets,
    settings: Settings,
) -> Model:
    """Return a model that routes new rows, in the units of the data."""
    if settings.conventions.routes_by_occasion:
        tree = for_new_rows(tree, settings.conventions, schema, settings.surrogate_mode)
    tree = restore_units(tree, targets)
    return Model(tree, schema, response, settings.compat, settings.surrogate_mode, known_path=path)


class _LocalValidation:
    """A `Validation` on the threads of this process."""

    def __init__(
        self, data: TrainingSet, folds: list[Fold], pool: Pool, progress: Progress
    ) -> None:
        self.data, self.folds, self.pool, self.progress = data, folds, pool, progress
        self.targets, self.settings = data.targets, data.settings
        self.fold_sizes = [len(fold.test) for fold in folds]

    def grow_whole(self, price: float | None) -> GrownTree:
        limits = limits_of(self.settings, self.targets, len(self.targets.y))
        limits = limits if price is None else limits.priced(price)
        return self.data.grow(self.pool, limits=limits, progress=self.progress)

    def grow_fold(self, fold: int, price: float) -> GrownFold:
        return self._grow(self.folds[fold], price, self.pool)

    def score_folds(self, n_folds: int, price: float, pricing: Pricing) -> list[Errors]:
        def score(fold: Fold, pool: Pool) -> Errors:
            return self._grow(fold, price, pool).score(pricing)[0]

        # Each fold has a thread of its own, but one that would be left to run alone has them all.
        n_paired = n_folds - (n_folds % self.pool.size == 1)
        parts = self.pool.map(lambda _, f: score(f, Pool(1, self.pool)), self.folds[:n_paired])
        return parts + [score(fold, self.pool) for fold in self.folds[n_paired:n_folds]]

    def _grow(self, fold: Fold, price: float, pool: Pool) -> GrownFold:
        grown = grow_fold(self.data, fold, price, pool, self.progress)
        targets = self.targets.take(fold.test)
        if fold.shares is not None and targets.weight is not None:
            targets = targets._replace(weight=targets.weight * fold.shares)
        return GrownFold(
            grown.tree,
            lambda pricing: [held_out_errors(grown, targets, self.settings, pricing, pool)],
        )


@contextmanager
def _progress_bar(n_rows: int, folds: list[Fold]) -> Iterator[Progress]:
    """Count the rows that have reached their leaves, in all trees."""
    from tqdm import tqdm

    class Bar(tqdm):
        monitor_interval = 0  # Otherwise tqdm leaves a thread running.

    sizes = (n_rows - len(fold.test) if fold.train is None else len(fold.train) for fold in folds)
    with Bar(total=n_rows + sum(sizes), desc="Growing", unit=" rows", unit_scale=True) as bar:
        # Trees that turn out too small are grown again.
        yield lambda n_done: bar.update(min(n_done, bar.total - bar.n))
        bar.update(bar.total - bar.n)
