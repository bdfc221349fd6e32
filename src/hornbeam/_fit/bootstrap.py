"""Trees on bootstrap samples, which share the buckets or sorted lists of one training set."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam._fit.fit import model_of
from hornbeam._fit.lookahead.training import training_set
from hornbeam._fit.problem import Problem, Settings
from hornbeam._fit.training import Start, pool_for_fit
from hornbeam._tree.tree import Tree


def bootstrap_trees(
    problem: Problem, settings: Settings, n_trees: int, seed: int
) -> Iterator[Tree]:
    """Yield pruned trees, each from its own seed. A row drawn again only gains in weight."""
    random, n_rows = np.random.default_rng(seed), problem.matrix.shape[0]
    rows = np.arange(n_rows) if problem.weight is None else np.flatnonzero(problem.weight)
    with pool_for_fit(problem, settings) as pool:
        data = training_set(problem, settings)
        times: NDArray[Any]
        for _ in range(n_trees):
            if settings.has_counts and problem.weight is not None:
                total = problem.weight.sum()
                drawn = random.multinomial(int(total), problem.weight / total)
                times = drawn / np.maximum(problem.weight, 1)
            else:
                times = np.bincount(random.choice(rows, len(rows)), minlength=n_rows)
            grown = data.grow(pool, times, start=Start(int(random.integers(2**63))))
            yield model_of(grown, problem.schema, problem.response, data.targets, settings).tree
