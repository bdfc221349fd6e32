"""Send rows through a tree, on threads if there are many."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam._fit.threads import Pool, pool_for
from hornbeam._kernels.predict.traverse import Traversal
from hornbeam._tree.matrix import Matrix
from hornbeam._tree.tree import Tree

ROWS_PER_THREAD = 25_000
_STEPS_PER_PIECE = 10_000_000  # Ctrl-C is heard between pieces, however deep the tree.


def apply(tree: Tree, matrix: Matrix, n_threads: int | None = None) -> NDArray[np.int64]:
    """Return the node at which each row ends."""
    return look_up(tree, matrix, None, n_threads)


def look_up(
    tree: Tree, matrix: Matrix, table: NDArray[Any] | None, n_threads: int | None = None
) -> NDArray[Any]:
    """Return the entry of a C-ordered table, one per node, at which each row ends."""
    n_rows, router = matrix.shape[0], tree.router
    if n_rows < 2 * ROWS_PER_THREAD and n_rows * router.depth < _STEPS_PER_PIECE:
        return router.apply(matrix, table)
    with pool_for(n_threads, n_rows, ROWS_PER_THREAD) as pool:
        return walk_rows(tree, matrix, table, pool)


def walk_rows(tree: Tree, matrix: Matrix, table: NDArray[Any] | None, pool: Pool) -> NDArray[Any]:
    """Return each row's entry of a table, or without one its node, on a pool's threads."""
    traversal = Traversal(tree.router, matrix, table)
    piece = min(4 * ROWS_PER_THREAD, 1 + _STEPS_PER_PIECE // (1 + tree.router.depth))
    pool.cover(lambda _, a, b: traversal.cover(a, b), matrix.shape[0], piece)
    return traversal.out
