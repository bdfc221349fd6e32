"""Trees on bootstrap samples, all from one presort."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam._fit.fit import finish_model, prune_grown
from hornbeam._fit.grow import Grower, team_for_fit
from hornbeam._fit.problem import Problem, Settings
from hornbeam._tree.tree import Tree


def bootstrap_trees(
    problem: Problem, settings: Settings, n_trees: int, seed: int
) -> Iterator[Tree]:
    """Yield pruned trees, each from its own seed. A row drawn again only gains in weight."""
    random, n_rows = np.random.default_rng(seed), problem.matrix.shape[0]
    rows = np.arange(n_rows) if problem.weight is None else np.flatnonzero(problem.weight)
    with team_for_fit(problem, settings) as team:
        grower = Grower(problem, settings, team)
        times: NDArray[Any]
        for _ in range(n_trees):
            if settings.has_counts and problem.weight is not None:
                total = problem.weight.sum()
                drawn = random.multinomial(int(total), problem.weight / total)
                times = drawn / np.maximum(problem.weight, 1)
            else:
                times = np.bincount(random.choice(rows, len(rows)), minlength=n_rows)
            grown = grower.open(team, times, seed=int(random.integers(2**63))).grow()
            tree, _ = prune_grown(grown, grower.targets, settings)
            yield finish_model(tree, None, problem, grower.targets, settings).tree
