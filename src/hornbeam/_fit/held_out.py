"""Held-out predictions at chosen sizes."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam._fit.cross_validation import grow_fold, prune_grown, typical_prices
from hornbeam._fit.lookahead.training import training_set
from hornbeam._fit.problem import Fold, Problem, Settings
from hornbeam._fit.smoothing import smoothed
from hornbeam._fit.targets import Floats, restore_units
from hornbeam._fit.threads import Pool
from hornbeam._fit.training import pool_for_fit
from hornbeam._tree.path import MAX_CP, is_pruned
from hornbeam._tree.tree import Tree

# The default asks for a column per size, and a large tree has nearly as many sizes as rows.
MAX_DEFAULT_BYTES = 2**31


def held_out(
    problem: Problem,
    settings: Settings,
    folds: list[Fold],
    cp: Floats | None,
    results_of: Callable[[Tree], NDArray[Any]],
) -> NDArray[Any]:
    """Return each row's result at each cp, from the one fold that holds it out.

    ``results_of`` gives a tree's result at each node. By default there is one cp for each row of
    the pruning table.
    """
    with pool_for_fit(problem, settings, 1 + len(folds)) as pool:
        data = training_set(problem, settings)
        whole = data.grow(pool)
        tree, path = prune_grown(whole, data.targets, settings, wants_path=True)
        example, n_rows = results_of(tree)[:1], problem.matrix.shape[0]
        if cp is None:
            assert path is not None
            _check_size(n_rows, len(path.cp), example.nbytes)
            cp = typical_prices(path.cp)
            cp[0] = (1 + path.cp[0]) / 2 if settings.conventions.rpart_prices else cp[0]
        weight = tree.weighted_n_node_samples[0]
        prices = np.minimum(cp, MAX_CP) * (tree.risk[0] / weight)
        lowest = prices.min(initial=whole.alpha / weight)
        results = np.empty((n_rows, len(prices), *example.shape[1:]), example.dtype)

        def fill(_: int, fold: Fold) -> None:
            tree, complexity, nodes = grow_fold(data, fold, lowest, Pool(1, pool), None)
            tree = smoothed(tree, settings.smoothings[0], data.targets.one_count, data.targets.loss)
            table = results_of(restore_units(tree, data.targets))
            above = np.where(tree.parent < 0, np.inf, complexity[tree.parent])
            for column in np.argsort(prices):
                pool.check()
                # As the price rises, rows only climb.
                climbing = np.flatnonzero(is_pruned(above[nodes], prices[column]))
                while len(climbing):
                    nodes[climbing] = tree.parent[nodes[climbing]]
                    climbing = climbing[is_pruned(above[nodes[climbing]], prices[column])]
                results[fold.test, column] = table[nodes]

        pool.map(fill, folds)
    return results


def _check_size(n_rows: int, n_sizes: int, n_bytes: int) -> None:
    if (total := n_rows * n_sizes * n_bytes) > MAX_DEFAULT_BYTES:
        raise ValueError(
            f"Predicting {n_rows:,} rows at each of the tree's {n_sizes:,} sizes would take "
            f"{total / 2**30:.1f} GiB, over the limit of {MAX_DEFAULT_BYTES >> 30}. Choose some "
            "sizes with cp=, such as cp=[0.01, 0.001, 0.0001]."
        )
