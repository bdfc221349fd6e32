"""The fitted tree, with methods that take features which are already encoded."""

from __future__ import annotations

import sys
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hornbeam._tree.matrix import Matrix, Sparse
from hornbeam._tree.nodes import Nodes
from hornbeam._tree.splits import COMPETITOR, PRIMARY


class Tree(Nodes):
    """A fitted tree: the arrays of `Nodes`, and the methods that scikit-learn's ``tree_`` has."""

    @cached_property
    def used_features(self) -> NDArray[np.bool_]:
        """Whether a primary or a surrogate split reads each feature."""
        splits = self.splits
        used = np.zeros(self.n_features, bool)
        used[splits.feature[splits.role != COMPETITOR]] = True
        used.setflags(write=False)
        return used

    @property
    def split_kind(self) -> NDArray[np.int8]:
        """-1 at a leaf, 0 for a split by threshold and 1 for one by a set of levels."""
        return np.where(self.is_leaf, -1, np.isnan(self.threshold)).astype(np.int8)

    def apply(self, X: Any) -> NDArray[np.int64]:
        """Return the node at which each row of a numeric array or a sparse matrix ends."""
        return self.router.apply(_as_matrix(X, self.n_features))

    def predict(self, X: Any) -> NDArray[np.float64]:
        """Return `value` at each row's node, without the axis of outputs if there is only one."""
        value = self.value[self.apply(X)]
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
        shape = (len(nodes), self.node_count)
        lengths = self.depth[nodes] + 1
        indptr = np.concatenate(([0], np.cumsum(lengths)))
        indices = self.router.paths(nodes, lengths.astype(np.uint32))
        ones = np.ones(len(indices), np.intp)
        return (csr_array if is_array else csr_matrix)((ones, indices, indptr), shape)

    def compute_node_depths(self) -> NDArray[np.int64]:
        """Return each node's depth, counting the root as 1."""
        return self.depth + 1

    def compute_feature_importances(self, normalize: bool = True) -> NDArray[np.float64]:
        """Return each feature's total gain, as a share of all gain or per unit of weight."""
        gain = np.where(self.splits.role == PRIMARY, self.splits.gain, 0.0)
        totals = np.bincount(self.splits.feature, gain, self.n_features).astype(float)
        if not normalize:
            return self.absolute(totals) / self.weighted_n_node_samples[0]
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
        targets = np.asarray(target_features)
        grid = np.asarray(X, np.float64)
        column = np.full(self.n_features, -1)
        column[targets] = np.arange(len(targets))
        column = np.where(self.is_leaf, -1, column[self.feature])
        if np.isnan(grid).any() or np.isnan(self.threshold[column >= 0]).any():
            raise ValueError(
                "compute_partial_dependence takes no missing values or categorical features; "
                "use sklearn.inspection.partial_dependence on the estimator."
            )
        weight = self.weighted_n_node_samples
        for row, point in enumerate(grid):
            nodes, shares = np.zeros(1, np.int64), np.ones(1)
            while len(nodes):
                leaf = self.is_leaf[nodes]
                out[row] += shares[leaf] @ self.value[nodes[leaf], 0, 0]
                nodes, shares = nodes[~leaf], shares[~leaf]
                left, right = self.children_left[nodes], self.children_right[nodes]
                to_left = np.where(
                    column[nodes] >= 0,
                    point[column[nodes]] <= self.threshold[nodes],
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
