"""The methods that scikit-learn's ``tree_`` has. They take features that are already encoded."""

from __future__ import annotations

import sys
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hornbeam._tree.matrix import Matrix, Sparse
from hornbeam._tree.splits import COMPETITOR, PRIMARY

if TYPE_CHECKING:
    from hornbeam._tree.tree import Tree


class TreeMethods:
    """The base of `Tree`, which holds the arrays that these read."""

    @property
    def _tree(self) -> Tree:
        return cast("Tree", self)

    @cached_property
    def used_features(self) -> NDArray[np.bool_]:
        """Whether a primary or a surrogate split reads each feature."""
        splits = self._tree.splits
        used = np.zeros(self._tree.n_features, bool)
        used[splits.feature[splits.role != COMPETITOR]] = True
        used.setflags(write=False)
        return used

    @property
    def split_kind(self) -> NDArray[np.int8]:
        """-1 at a leaf, 0 for a split by threshold and 1 for one by a set of levels."""
        return np.where(self._tree.is_leaf, -1, np.isnan(self._tree.threshold)).astype(np.int8)

    def apply(self, X: Any) -> NDArray[np.int64]:
        """Return the node at which each row of a numeric array or a sparse matrix ends."""
        return self._tree.router.apply(_as_matrix(X, self._tree.n_features))

    def predict(self, X: Any) -> NDArray[np.float64]:
        """Return `value` at each row's node, without the axis of outputs if there is only one."""
        value = self._tree.value[self.apply(X)]
        return value[:, 0] if value.shape[1] == 1 else value

    def decision_path(self, X: Any) -> Any:
        """Return a SciPy CSR matrix, rows by nodes, with a 1 where a row passes through a node."""
        return self.paths_to(self.apply(X))

    def paths_to(self, nodes: NDArray[np.int64]) -> Any:
        """Return a CSR matrix with a row per given node, marking it and its ancestors.

        It is a sparse array if scikit-learn's ``sparse_interface`` is set to ask for those.
        """
        from scipy.sparse import csr_array, csr_matrix

        sklearn = sys.modules.get("sklearn")
        is_array = sklearn and sklearn.get_config().get("sparse_interface") == "sparray"
        tree, shape = self._tree, (len(nodes), self._tree.node_count)
        indptr = np.concatenate(([0], np.cumsum(tree.depth[nodes] + 1)))
        indices = np.zeros(indptr[-1], np.int64)  # Every path starts at node 0.
        slots = indptr[1:]
        while len(nodes):
            below_root = nodes > 0
            nodes, slots = nodes[below_root], slots[below_root] - 1
            indices[slots] = nodes
            nodes = tree.parent[nodes]
        ones = np.ones(len(indices), np.intp)
        return (csr_array if is_array else csr_matrix)((ones, indices, indptr), shape)

    def compute_node_depths(self) -> NDArray[np.int64]:
        """Return each node's depth, counting the root as 1."""
        return self._tree.depth + 1

    def compute_feature_importances(self, normalize: bool = True) -> NDArray[np.float64]:
        """Return each feature's total gain, as a share of all gain or per unit of weight."""
        tree = self._tree
        gain = np.where(tree.splits.role == PRIMARY, tree.splits.gain, 0.0)
        totals = np.bincount(tree.splits.feature, gain, tree.n_features).astype(float)
        if not normalize:
            return tree.absolute(totals) / tree.weighted_n_node_samples[0]
        if not totals.any():
            return totals
        # A tiny feature cost can make a gain infinite.
        totals = np.isinf(totals) * 1.0 if np.isinf(totals).any() else totals / totals.max()
        return totals / totals.sum()

    def compute_partial_dependence(
        self, X: ArrayLike, target_features: ArrayLike, out: NDArray[np.float64]
    ) -> None:
        """Add to `out` the partial dependence at each row of `X`, a grid of `target_features`.

        A split on any other feature is averaged over, by the training weights of its children.
        """
        tree, targets = self._tree, np.asarray(target_features)
        grid = np.asarray(X, np.float64)
        column = np.full(tree.n_features, -1)
        column[targets] = np.arange(len(targets))
        column = np.where(tree.is_leaf, -1, column[tree.feature])
        if np.isnan(grid).any() or np.isnan(tree.threshold[column >= 0]).any():
            raise ValueError(
                "compute_partial_dependence takes no missing values or categorical features; "
                "use sklearn.inspection.partial_dependence on the estimator."
            )
        weight = tree.weighted_n_node_samples
        for row, point in enumerate(grid):
            nodes, shares = np.zeros(1, np.int64), np.ones(1)
            while len(nodes):
                leaf = tree.is_leaf[nodes]
                out[row] += shares[leaf] @ tree.value[nodes[leaf], 0, 0]
                nodes, shares = nodes[~leaf], shares[~leaf]
                left, right = tree.children_left[nodes], tree.children_right[nodes]
                to_left = np.where(
                    column[nodes] >= 0,
                    point[column[nodes]] <= tree.threshold[nodes],
                    weight[left] / (weight[left] + weight[right]),
                )
                shares = np.concatenate((shares * to_left, shares * (1 - to_left)))
                nodes, shares = np.concatenate((left, right))[shares > 0], shares[shares > 0]


def _as_matrix(X: Any, n_features: int) -> Matrix:
    if np.ndim(X) != 2 or np.shape(X)[1] != n_features:
        raise ValueError(f"X must have shape (n_rows, {n_features}); got {np.shape(X)}.")
    if not hasattr(X, "tocsr"):
        return np.require(X, np.float64, ["A", "E"])
    rows = X.tocsr().astype(np.float64)
    rows.check_format()
    rows.sum_duplicates()
    return Sparse(rows.data, rows.indices.astype(np.int32), rows.indptr.astype(np.int64), X.shape)
