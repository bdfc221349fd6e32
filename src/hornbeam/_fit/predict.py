"""Send rows through a tree, on threads if there are many."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam._fit.threads import team_for
from hornbeam._tree.matrix import Matrix
from hornbeam._tree.tree import Tree

ROWS_PER_THREAD = 25_000


def apply(tree: Tree, matrix: Matrix, n_threads: int | None = None) -> NDArray[np.int64]:
    """Return the node at which each row ends."""
    return look_up(tree, matrix, None, n_threads)


def look_up(
    tree: Tree, matrix: Matrix, table: NDArray[Any] | None, n_threads: int | None = None
) -> NDArray[Any]:
    """Return the entry of a C-ordered table, one per node, at which each row ends."""
    if matrix.shape[0] < 2 * ROWS_PER_THREAD:
        return tree.router.apply(matrix, table)
    return tree.router.apply(matrix, table, partial(_walk_in_pieces, n_threads))


def _walk_in_pieces(n_threads: int | None, walk: Callable[[int, int], None], n_rows: int) -> None:
    with team_for(n_threads, n_rows, ROWS_PER_THREAD) as team:
        team.cover(lambda _, start, stop: walk(start, stop), n_rows, 4 * ROWS_PER_THREAD)
