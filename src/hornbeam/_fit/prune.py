"""Smaller models from a fitted one."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from hornbeam._fit.conventions import Conventions
from hornbeam._fit.cross_validation import FoldTree, Pricing, held_out_errors
from hornbeam._fit.predict import apply
from hornbeam._fit.problem import Problem, Settings
from hornbeam._fit.targets import prepare_targets
from hornbeam._fit.threads import Pool
from hornbeam._tree.model import Model
from hornbeam._tree.path import TOLERANCE, PruningPath, is_pruned


def prune_at(model: Model, cp: float) -> Model:
    """Remove the splits that do not pay ``cp`` a leaf, and the rows of the table beyond."""
    path = model.path
    weak = is_pruned(path.complexity, cp) & ~model.tree.is_leaf
    if not weak.any():
        return model
    path = path.head(int(np.count_nonzero(~is_pruned(path.cp[:-1], cp))) + 1)
    if np.isfinite(cp):
        path.cp[-1] = cp
    return _collapse(model, weak, path)


def prune_to_size(model: Model, n_leaves: int) -> Model:
    """Take the largest tree of the table that has at most so many leaves."""
    if n_leaves >= model.tree.n_leaves:
        return model
    return prune_at(model, model.path.cp[np.searchsorted(model.path.n_splits, n_leaves) - 1])


def chosen_row(path: PruningPath, rule: str) -> int:
    """Return the first row whose held-out error is the least, or within one standard error."""
    if path.cv_error is None or path.cv_std is None:
        raise ValueError(f"rule={rule!r} needs cross-validation; fit with cv=10 first.")
    best = np.argmax(path.cv_error <= path.cv_error.min() * (1 + TOLERANCE))
    slack = np.nan_to_num(path.cv_std[best]) if rule == "1se" else 0.0
    return int(np.argmax(path.cv_error <= (path.cv_error[best] + slack) * (1 + TOLERANCE)))


def prune_by_rule(model: Model, rule: str) -> Model:
    """Take the size that cross-validation chooses. The table keeps its larger sizes."""
    path = model.path
    row = chosen_row(path, rule)
    if path.n_splits[row] >= model.tree.n_leaves:
        raise ValueError(
            f"rule={rule!r} chooses {path.n_splits[row] + 1} leaves, but this model has only "
            f"{model.tree.n_leaves} left; fit with select={rule!r} or select=None."
        )
    return _collapse(model, is_pruned(path.complexity, path.cp[row]), path)


def prune_on_rows(model: Model, problem: Problem, settings: Settings) -> Model:
    """Take the size with the least risk on some rows, and of equals the smallest."""
    tree, path = model.tree, model.path
    if tree.node_count == 1:
        return model
    # The tree's values are smoothed already, and its classes are in sorted order.
    settings = replace(settings, smoothings=(0.0,), conventions=Conventions())
    problem = problem._replace(response=replace(problem.response, declared=None))
    targets = prepare_targets(problem, settings)
    scaled = replace(tree, value=np.ldexp(tree.value, -targets.y_exponent))
    ends = apply(tree, problem.matrix, settings.n_threads)
    fold = FoldTree(scaled, np.where(tree.is_leaf, -np.inf, path.complexity), ends)
    errors = held_out_errors(fold, targets, settings, Pricing(path.cp, 1.0), Pool(1))
    risk = errors.sums[0, :, 0]
    return prune_at(model, path.cp[np.argmax(risk <= risk.min() * (1 + TOLERANCE))])


def snip(model: Model, nodes: NDArray[np.int64]) -> Model:
    """Turn the given nodes into leaves. R keeps the old table; otherwise it is made anew."""
    marked = np.zeros(model.tree.node_count, bool)
    marked[nodes] = True
    if model.compat:
        return _collapse(model, marked, model.path)
    return replace(model, tree=model.tree.collapse(marked)[0], known_path=None)


def _collapse(model: Model, to_leaf: NDArray[np.bool_], path: PruningPath) -> Model:
    tree, kept = model.tree.collapse(to_leaf)
    return replace(model, tree=tree, known_path=replace(path, complexity=path.complexity[kept]))
