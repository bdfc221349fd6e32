"""A whole fit: grow, prune, cross-validate, select."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from hornbeam._fit.conventions import for_new_rows
from hornbeam._fit.cross_validation import (
    ScoreFolds,
    complexities_of,
    prunes,
    score_folds,
    with_errors,
)
from hornbeam._fit.markers import follow_markers
from hornbeam._fit.problem import Fold, Problem, Settings
from hornbeam._fit.prune import prune_by_rule
from hornbeam._fit.schedule import Progress
from hornbeam._fit.targets import Targets, restore_units
from hornbeam._fit.training import GrownTree, TrainingSet, pool_for_fit
from hornbeam._tree.model import Model, Response
from hornbeam._tree.path import PruningPath, is_pruned, path_of
from hornbeam._tree.schema import Schema
from hornbeam._tree.tree import Tree


def fit_model(
    problem: Problem, settings: Settings, folds: list[Fold] | None = None, select: str | None = None
) -> Model:
    """Fit a model in this process."""
    if not settings.verbose:
        return _fit(problem, settings, folds or [], select, None)
    with _progress_bar(problem.matrix.shape[0], folds or []) as progress:
        return _fit(problem, settings, folds or [], select, progress)


def _fit(
    problem: Problem, settings: Settings, folds: list[Fold], select: str | None, progress: Progress
) -> Model:
    with pool_for_fit(problem, settings, 1 + len(folds)) as pool:
        data = TrainingSet(problem, settings, pool)
        grown = data.grow(pool, progress=progress, last_use=not folds)
        score = partial(score_folds, data, folds, pool, progress) if folds else None
        return model_of(
            grown, problem.schema, problem.response, data.targets, settings, score, select
        )


def model_of(
    grown: GrownTree,
    schema: Schema,
    response: Response,
    targets: Targets,
    settings: Settings,
    score: ScoreFolds | None = None,
    select: str | None = None,
) -> Model:
    """Prune a tree that was grown here or on a cluster, and if folds can be scored, size it."""
    tree, path = prune_grown(grown, targets, settings, wants_path=score is not None)
    if score and path:
        path = with_errors(path, GrownTree(tree, grown.alpha), settings.conventions, score)
    if settings.conventions.routes_by_occasion:
        tree = for_new_rows(tree, settings.conventions, schema, settings.surrogate_mode)
    tree = restore_units(tree, targets)
    model = Model(tree, schema, response, settings.compat, settings.surrogate_mode, known_path=path)
    return follow_markers(prune_by_rule(model, select) if score and select else model)


def prune_grown(
    grown: GrownTree, targets: Targets, settings: Settings, wants_path: bool
) -> tuple[Tree, PruningPath | None]:
    """Prune at the price the tree was grown for. The path is left out if nothing needs it."""
    tree, alpha, _ = grown
    if not prunes(alpha, targets, settings):
        return tree, path_of(
            tree, complexities_of(grown, targets, settings), 0.0
        ) if wants_path else None
    complexity = complexities_of(grown, targets, settings)
    tree, kept = tree.collapse(is_pruned(complexity, alpha))
    return tree, path_of(tree, complexity[kept], alpha)


@contextmanager
def _progress_bar(n_rows: int, folds: list[Fold]) -> Iterator[Progress]:
    """Count the rows that have reached their leaves, in all trees."""
    from tqdm import tqdm

    class Bar(tqdm):
        monitor_interval = 0  # Otherwise tqdm leaves a thread running.

    sizes = (n_rows - len(fold.test) if fold.train is None else len(fold.train) for fold in folds)
    with Bar(total=n_rows + sum(sizes), desc="Growing", unit=" rows", unit_scale=True) as bar:
        yield bar.update
        bar.update(bar.total - bar.n)
