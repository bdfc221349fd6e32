"""A whole fit: grow, prune, cross-validate, select."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from hornbeam._fit import compat
from hornbeam._fit.cross_validation import cross_validate, prunes
from hornbeam._fit.grow import Grower, Grown, team_for_fit
from hornbeam._fit.model import Model
from hornbeam._fit.path import PruningPath, complexities, is_pruned, path_of, weakest_link_path
from hornbeam._fit.problem import Fold, Problem, Settings
from hornbeam._fit.prune import prune_by_rule
from hornbeam._fit.schedule import Progress
from hornbeam._fit.targets import Targets, restore_units
from hornbeam._tree.tree import Tree


def fit_model(
    problem: Problem, settings: Settings, folds: list[Fold] | None = None, select: str | None = None
) -> Model:
    """Grow a tree and prune it at the settings' price, then choose its size if asked to."""
    if not settings.verbose:
        return _fit(problem, settings, folds, select, None)
    with _progress_bar(problem.matrix.shape[0], folds or []) as progress:
        return _fit(problem, settings, folds, select, progress)


def _fit(
    problem: Problem,
    settings: Settings,
    folds: list[Fold] | None,
    select: str | None,
    progress: Progress,
) -> Model:
    with team_for_fit(problem, settings, 1 + len(folds or ())) as team:
        grower = Grower(problem, settings, team)
        grown = grower.open(team, last_use=not folds).grow(progress)
        tree, path = prune_grown(grown, grower.targets, settings, bool(folds))
        if folds and path:
            path = cross_validate(grower, Grown(tree, grown.alpha), path, folds, team, progress)
    model = finish_model(tree, path, problem, grower.targets, settings)
    return prune_by_rule(model, select) if folds and select else model


def prune_grown(
    grown: Grown, targets: Targets, settings: Settings, wants_path: bool = False
) -> tuple[Tree, PruningPath | None]:
    """Prune at the price the tree was grown for. The path is left out if nothing needs it."""
    tree, alpha = grown
    if not prunes(alpha, targets, settings):
        return tree, weakest_link_path(tree) if wants_path else None
    complexity = complexities(tree, alpha, settings.compat)
    tree, kept = tree.collapse(is_pruned(complexity, alpha))
    return tree, path_of(tree, complexity[kept], alpha)


def finish_model(
    tree: Tree, path: PruningPath | None, problem: Problem, targets: Targets, settings: Settings
) -> Model:
    """Put a pruned tree into the data's units, ready for new rows."""
    if settings.compat:
        tree = compat.for_new_rows(tree, problem.schema, settings)
    tree = restore_units(tree, targets)
    return Model(
        tree,
        problem.schema,
        problem.response,
        settings.compat,
        settings.surrogate_mode,
        known_path=path,
    )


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
