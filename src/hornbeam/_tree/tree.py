"""The fitted tree, as read-only flat arrays."""

from __future__ import annotations

import sys
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hornbeam._kernels.common.shape import node_depths, subtree_stops
from hornbeam._kernels.predict.gates import Gates
from hornbeam._kernels.predict.traverse import Router
from hornbeam._tree.curves import Curves
from hornbeam._tree.matrix import Matrix, Sparse
from hornbeam._tree.nodes import LEAF, LEFT, PER_NODE, UNDEFINED
from hornbeam._tree.splits import COMPETITOR, PRIMARY, Splits
from hornbeam._tree.unpickle import rebuild


def _frozen(array: NDArray[Any]) -> NDArray[Any]:
    array.setflags(False)  # type: ignore[call-arg]  # A keyword takes three times as long.
    return array


@dataclass(frozen=True, eq=False, repr=False)
class Tree:
    """A binary tree with its nodes in preorder, under scikit-learn's names where it has them.

    A row goes where the node's primary split sends it. If that split cannot direct it (the
    value is missing, or a level that the split did not meet), the node's surrogates are asked in
    order, provided ``use_surrogates``; after them ``missing_route`` decides. The methods take
    features that are already encoded.

    Attributes
    ----------
    children_left, children_right : ndarray of int64
        -1 at a leaf.
    missing_route : ndarray of uint8
        0 for left, 1 for right, or 2 where the row stays and takes this node's prediction.
    value : ndarray of shape (node_count, n_outputs, max_n_classes)
        The prediction, or the class probabilities.
    label : ndarray of int32, shape (node_count, n_outputs)
        Index of the predicted class. It has no columns in a regression tree.
    totals : ndarray of shape (node_count, n_totals)
        Weight of each class, output after output, before priors. A rate tree has events and
        exposure; other regression trees have no columns.
    impurity : ndarray of float64
    risk : ndarray of float64
        What pruning minimises, summed over the node's rows, in units of ``2 ** risk_exponent``.
    n_node_samples : ndarray of int64
    weighted_n_node_samples : ndarray of float64
    splits : Splits
    n_features : int
    n_classes : ndarray of int64
        Per output; 1 in a regression tree.
    risk_exponent : int
        0 unless the targets or weights are so large or small that risks would leave float64.
    use_surrogates : bool
    unsmoothed : ndarray or None
        What `value` was before smoothing, if there was any; read `observed` instead.
    curves : Curves or None
        The Kaplan-Meier curve of each node of a survival tree, unless 0.1.0 saved it.
    """

    children_left: NDArray[np.int64]
    children_right: NDArray[np.int64]
    missing_route: NDArray[np.uint8]
    value: NDArray[np.float64]
    label: NDArray[np.int32]
    totals: NDArray[np.float64]
    impurity: NDArray[np.float64]
    risk: NDArray[np.float64]
    n_node_samples: NDArray[np.int64]
    weighted_n_node_samples: NDArray[np.float64]
    splits: Splits
    n_features: int
    n_classes: NDArray[np.int64]
    risk_exponent: int
    use_surrogates: bool
    unsmoothed: NDArray[np.float64] | None = None
    curves: Curves | None = None

    def __post_init__(self) -> None:
        for name in ("children_left", "children_right", "n_classes", *PER_NODE):
            getattr(self, name).setflags(False)
        _frozen(self.observed)

    def __reduce__(self) -> tuple[Any, ...]:
        return rebuild, (type(self), *(getattr(self, field.name) for field in fields(self)))

    def __repr__(self) -> str:
        return f"<Tree of {self.node_count} nodes, {self.n_leaves} of them leaves>"

    @property
    def node_count(self) -> int:
        """Number of nodes."""
        return len(self.children_left)

    capacity = node_count

    @property
    def observed(self) -> NDArray[np.float64]:
        """Each node's value by its own rows alone. It equals `value` unless that is smoothed."""
        return self.value if self.unsmoothed is None else self.unsmoothed

    @property
    def n_leaves(self) -> int:
        """Number of leaves."""
        return (self.node_count + 1) // 2

    @property
    def n_outputs(self) -> int:
        """Number of targets."""
        return self.value.shape[1]

    @property
    def max_n_classes(self) -> int:
        """Largest number of classes of any output."""
        return self.value.shape[2]

    @property
    def max_depth(self) -> int:
        """Depth of the deepest leaf; the root is at 0."""
        return int(self.depth.max())

    @cached_property
    def is_leaf(self) -> NDArray[np.bool_]:
        """Whether each node is a leaf."""
        return _frozen(self.children_left == LEAF)

    @cached_property
    def inner(self) -> NDArray[np.int64]:
        """Ids of the internal nodes."""
        return _frozen(np.flatnonzero(~self.is_leaf))

    @cached_property
    def depth(self) -> NDArray[np.int64]:
        """Depth of each node."""
        return _frozen(node_depths(self.children_left, self.children_right))

    @cached_property
    def subtree_stop(self) -> NDArray[np.int64]:
        """The branch of node ``t`` is the nodes ``t:subtree_stop[t]``."""
        return _frozen(subtree_stops(self.children_left, self.children_right))

    @cached_property
    def parent(self) -> NDArray[np.int64]:
        """Parent of each node; -1 at the root."""
        parent, inner = np.full(self.node_count, -1, np.int64), self.inner
        parent[self.children_left[inner]] = parent[self.children_right[inner]] = inner
        return _frozen(parent)

    @cached_property
    def split_start(self) -> NDArray[np.int64]:
        """Node ``t`` owns rows ``split_start[t]:split_start[t + 1]`` of `splits`, primary first."""
        if self.splits.node.max(initial=0) >= self.node_count:  # bincount would allocate as much.
            raise ValueError("splits.node must hold ids of this tree's nodes; do not edit it.")
        counts = np.bincount(self.splits.node, minlength=self.node_count)
        return _frozen(np.concatenate(([0], np.cumsum(counts))))

    @cached_property
    def feature(self) -> NDArray[np.int64]:
        """Feature of each node's primary split; -2 at a leaf."""
        return self._of_primary(self.splits.feature)

    @cached_property
    def threshold(self) -> NDArray[np.float64]:
        """``x <= threshold`` goes left. NaN for a split by levels, and -2 at a leaf."""
        return self._of_primary(self.splits.threshold)

    @cached_property
    def missing_go_to_left(self) -> NDArray[np.uint8]:
        """1 where a row that no split directs goes left."""
        return _frozen(((self.missing_route == LEFT) & ~self.is_leaf).view(np.uint8))

    @cached_property
    def router(self) -> Router:
        """The tree packed for walking rows through it."""
        return Router(self)

    @cached_property
    def gates(self) -> Gates:
        """The tree packed for Shapley values."""
        return Gates(self)

    def _of_primary(self, column: NDArray[Any]) -> NDArray[Any]:
        out = np.full(self.node_count, UNDEFINED, column.dtype)
        out[self.inner] = column[self.splits.role == PRIMARY]
        return _frozen(out)

    def absolute(self, risk: ArrayLike) -> NDArray[np.float64]:
        """Convert risks or gains from the tree's risk unit to that of the data."""
        with np.errstate(over="ignore", under="ignore"):
            return np.ldexp(np.asarray(risk, np.float64), self.risk_exponent)

    def collapse(self, to_leaf: NDArray[np.bool_]) -> tuple[Self, NDArray[np.int64]]:
        """Turn the marked nodes into leaves. Return the new tree and the old ids of its nodes."""
        cut = np.flatnonzero(to_leaf & ~self.is_leaf)
        size = self.node_count + 1
        covers = np.bincount(cut + 1, minlength=size)
        covers -= np.bincount(self.subtree_stop[cut], minlength=size)
        stays = np.cumsum(covers[:-1]) == 0
        kept, new_id = np.flatnonzero(stays), np.cumsum(stays) - 1
        splits = stays & ~to_leaf & ~self.is_leaf
        rows, is_inner = np.flatnonzero(splits.take(self.splits.node)), splits.take(kept)
        tree = replace(
            self,
            children_left=np.where(is_inner, np.arange(1, len(kept) + 1), LEAF),
            children_right=np.where(is_inner, new_id.take(self.children_right.take(kept)), LEAF),
            splits=self.splits.take(rows, new_id[self.splits.node[rows]]),
            unsmoothed=None if self.unsmoothed is None else self.unsmoothed.take(kept, axis=0),
            curves=None if self.curves is None else self.curves.take(kept),
            **{name: getattr(self, name).take(kept, axis=0) for name in PER_NODE},
        )
        return tree, kept

    @cached_property
    def used_features(self) -> NDArray[np.bool_]:
        """Whether a primary or a surrogate split reads each feature."""
        splits = self.splits
        used = np.zeros(self.n_features, bool)
        used[splits.feature[splits.role != COMPETITOR]] = True
        return _frozen(used)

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
        return shares_of(totals)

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
                both = weight[left] + weight[right]  # It is 0 where a refresh left no rows.
                to_left = np.where(
                    column[nodes] >= 0,
                    point[column[nodes]] <= self.threshold[nodes],
                    np.divide(weight[left], both, out=np.full(len(both), 0.5), where=both > 0),
                )
                shares = np.concatenate((shares * to_left, shares * (1 - to_left)))
                nodes, shares = np.concatenate((left, right))[shares > 0], shares[shares > 0]


def shares_of(gains: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return gains as shares of a total that may overflow, or zeros if there is no gain."""
    if not gains.any():
        return gains
    # A gain over a tiny feature cost may be infinite. Such gains share the whole.
    gains = np.isinf(gains) * 1.0 if np.isinf(gains).any() else gains / gains.max()
    return gains / gains.sum()


def _as_matrix(X: Any, n_features: int) -> Matrix:
    if np.ndim(X) != 2 or np.shape(X)[1] != n_features:
        raise ValueError(f"X must have shape (n_rows, {n_features}); got {np.shape(X)}.")
    if not hasattr(X, "tocsr"):
        return np.require(X, np.float64, ["A", "E"])
    rows = X.tocsr().astype(np.float64)
    rows.check_format()
    rows.sum_duplicates()
    return Sparse(rows.data, rows.indices.astype(np.int32), rows.indptr.astype(np.int64), X.shape)
