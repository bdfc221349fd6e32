"""The sequence of nested trees that pruning passes through."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from hornbeam._kernels.prune.links import TOLERANCE, rpart_links, weakest_links
from hornbeam._tree.tree import Tree

# Any cp above 1 leaves the root alone. Capping it keeps prices finite.
MAX_CP = 1e10
# The complexity of a split that gains nothing, in a tree that keeps it, over the root's risk. As
# it is above 0, such splits get the table's last row and a cp of 0 gives the tree as it was fitted.
NO_GAIN = 1e-100


@dataclass(frozen=True, eq=False)
class PruningPath:
    """One row per size, from the root alone upward. All figures are shares of the root's risk.

    Attributes
    ----------
    complexity : ndarray of shape (node_count,)
        Per node of the model's tree: its split survives pruning at any cp below this.
    cp, n_splits, rel_error : ndarray
        The smallest cp that gives each tree, its size, and its training risk. After selection
        by cross-validation the rows go on beyond the model's own size.
    cv_error, cv_std : ndarray or None
        Held-out error and its standard error.
    """

    complexity: NDArray[np.float64]
    cp: NDArray[np.float64]
    n_splits: NDArray[np.int64]
    rel_error: NDArray[np.float64]
    cv_error: NDArray[np.float64] | None = None
    cv_std: NDArray[np.float64] | None = None

    def head(self, n_rows: int) -> PruningPath:
        """Return the path with a copy of its first rows."""
        columns = {
            name: column[:n_rows].copy()
            for name, column in vars(self).items()
            if name != "complexity" and column is not None
        }
        return replace(self, **columns)


def complexities(tree: Tree, alpha: float, local: bool) -> NDArray[np.float64]:
    """Return each split's complexity in the tree's risk unit. A leaf gets at most ``alpha``."""
    links = rpart_links if local else weakest_links
    return links(tree.children_left, tree.children_right, tree.risk, alpha)


def unpruned_complexities(tree: Tree) -> NDArray[np.float64]:
    """Return the complexities of a tree that keeps every split at a price of 0."""
    complexity = complexities(tree, 0.0, False)
    if (is_idle := ~tree.is_leaf & (complexity <= 0)).any():
        least = complexity.min(where=complexity > 0, initial=np.inf)
        complexity[is_idle] = min(NO_GAIN * (tree.risk[0] or 1.0), least / 2)
    return complexity


def with_tolerance(price: float | NDArray[np.float64]) -> NDArray[np.float64]:
    """Return the highest complexity that counts as equal to a price."""
    return np.asarray(price * (1 + np.sign(price) * TOLERANCE))


def is_pruned(complexity: NDArray[np.float64], price: float) -> NDArray[np.bool_]:
    """Return which splits do not pay for a leaf at this price."""
    return complexity <= with_tolerance(price)


def weakest_link_path(tree: Tree) -> PruningPath:
    """Return the optimal path of a tree, down to a price of 0."""
    return path_of(tree, unpruned_complexities(tree), 0.0)


def path_of(tree: Tree, complexity: NDArray[np.float64], alpha: float) -> PruningPath:
    """Tabulate a tree's complexities, down to ``alpha``."""
    risk, unit = tree.risk, tree.risk[0] or 1.0
    nodes = np.flatnonzero(~tree.is_leaf & (complexity > alpha))
    nodes = nodes[np.argsort(-complexity[nodes])]
    ranked = complexity[nodes]
    is_new = -np.diff(ranked, prepend=np.inf) > TOLERANCE * np.abs(ranked)
    is_new[:1] = True  # Even if it is infinite, as the risks in an edited file can make it.
    starts = np.flatnonzero(is_new)
    n_splits = np.append(starts, len(nodes))
    shares = complexity / unit
    shares[nodes] = np.repeat(ranked[starts], np.diff(n_splits)) / unit
    saved = risk[nodes] - risk[tree.children_left[nodes]] - risk[tree.children_right[nodes]]
    # Adding from the leaves upward keeps the small errors of large trees accurate.
    errors = np.cumsum(np.append(risk[tree.is_leaf].sum(), saved[::-1]))[::-1][n_splits]
    errors[0] = risk[0]
    cp = np.append(ranked[starts], min(complexity[0], alpha)) / unit
    return PruningPath(shares, cp, n_splits, errors / unit)
