"""Trees on bootstrap samples, all from one presort."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from hornbeam._fit.fit import finish_model, prune_grown
from hornbeam._fit.grow import Grower, team_for_fit
from hornbeam._fit.problem import Problem, Settings
from hornbeam._tree.tree import Tree


def bootstrap_trees(
    problem: Problem, settings: Settings, n_trees: int, seed: int
) -> Iterator[Tree]:
    """Yield pruned trees. A row drawn several times counts as one row of that much weight."""
    random, n_rows = np.random.default_rng(seed), problem.matrix.shape[0]
    rows = np.arange(n_rows) if problem.weight is None else np.flatnonzero(problem.weight)
    with team_for_fit(problem, settings) as team:
        grower = Grower(problem, settings, team)
        for _ in range(n_trees):
            counts = np.bincount(random.choice(rows, len(rows)), minlength=n_rows)
            tree, _ = prune_grown(grower.open(team, counts).grow(), grower.targets, settings)
            yield finish_model(tree, None, problem, grower.targets, settings).tree
