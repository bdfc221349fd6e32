"""Held-out predictions at chosen sizes."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from hornbeam._fit.cross_validation import grow_fold, typical_prices
from hornbeam._fit.fit import prune_grown
from hornbeam._fit.grow import Grower, Grown, team_for_fit
from hornbeam._fit.path import MAX_CP, is_pruned
from hornbeam._fit.problem import Fold, Problem, Settings
from hornbeam._fit.targets import Floats, restore_units
from hornbeam._fit.threads import Team


def held_out(
    problem: Problem, settings: Settings, folds: list[Fold], cp: Floats | None
) -> tuple[Floats, NDArray[np.int32]]:
    """Return each row's value and label at each cp, from a tree that did not see the row.

    By default there is one cp for each row of the pruning table. A row that is never held out
    gets NaN and -1.
    """
    with team_for_fit(problem, settings, 1 + len(folds)) as team:
        grower = Grower(problem, settings, team)
        whole = grower.open(team).grow()
        tree, path = prune_grown(whole, grower.targets, settings, wants_path=True)
        if cp is None:
            assert path is not None
            cp = typical_prices(path.cp)
            cp[0] = (1 + path.cp[0]) / 2 if settings.compat else cp[0]
        prices = np.minimum(cp, MAX_CP) * tree.risk[0]
        whole = Grown(tree, min(whole.alpha, prices.min(initial=np.inf)))
        shape = (problem.matrix.shape[0], len(prices))
        value = np.full(shape + tree.value.shape[1:], np.nan)
        label = np.full(shape + tree.label.shape[1:], -1, np.int32)
        trees = team.map(lambda _, fold: grow_fold(grower, whole, fold, Team(1, team), None), folds)
    for fold, (tree, complexity, nodes) in zip(folds, trees, strict=True):
        tree = restore_units(tree, grower.targets)
        above = np.where(tree.parent < 0, np.inf, complexity[tree.parent])
        for column in np.argsort(prices):
            # As the price rises, rows only climb.
            climbing = np.flatnonzero(is_pruned(above[nodes], prices[column]))
            while len(climbing):
                nodes[climbing] = tree.parent[nodes[climbing]]
                climbing = climbing[is_pruned(above[nodes[climbing]], prices[column])]
            value[fold.test, column] = tree.value[nodes]
            label[fold.test, column] = tree.label[nodes]
    return value, label
