"""A fitted model with the rows by which it is edited, and the problems of its single nodes."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from hornbeam._data.caller import warn
from hornbeam._data.rates import FollowUp
from hornbeam._fit.curves import curves_of
from hornbeam._fit.edit.bounds import bounds_of, values_of
from hornbeam._fit.edit.refresh import refreshed, summarized
from hornbeam._fit.predict import apply, look_up
from hornbeam._fit.problem import Problem, Settings
from hornbeam._fit.smoothing import smooth_model
from hornbeam._fit.targets import Floats, Targets, prepare_targets
from hornbeam._fit.training import Start, many_levels
from hornbeam._kernels.search.primary import child_seed
from hornbeam._tree.matrix import Matrix, Sparse, take_rows
from hornbeam._tree.model import Model
from hornbeam._tree.tree import Tree

_ROUNDING = 1e-9


class Edit:
    """A model, and rows that were encoded as for prediction."""

    def __init__(
        self, model: Model, problem: Problem, settings: Settings, follow_up: FollowUp | None
    ) -> None:
        settings = replace(settings, smoothings=(model.smoothing,), verbose=False)
        if settings.regularize_levels and not problem.schema.numeric:
            settings.regularized = many_levels(problem)  # The rows of one node could not tell.
        self.model, self.problem, self.settings = model, problem, settings
        self.targets, self.follow_up = prepare_targets(problem, settings), follow_up

    def refreshed(self) -> Tree:
        """Return the model's tree with the counts and values of these rows."""
        tree, matrix = self.model.tree, self.problem.matrix
        ends = apply(tree, matrix, self.settings.n_threads)
        return refreshed(tree, matrix, ends, self.targets, self.settings)

    def stock(
        self, nodes: NDArray[np.int64], rows: NDArray[np.intp], ends: NDArray[np.int64]
    ) -> Tree:
        """Return the tree whose branches at these nodes can be made anew from the rows under them.

        Pruning and explaining need a node's rows to be those of its children. So if these are not
        the rows that the nodes' figures came from, all of the tree is refreshed.
        """
        if self._are_own_rows(nodes, rows, ends):
            return self.model.tree
        warn(
            "X, y and sample_weight are not the rows that the tree's counts came from, so every "
            "node takes its counts and value from them. Call refresh on them first to silence this."
        )
        return self.refreshed()

    def _are_own_rows(
        self, nodes: NDArray[np.int64], rows: NDArray[np.intp], ends: NDArray[np.int64]
    ) -> bool:
        tree, weight = self.model.tree, self.problem.weight
        total = len(self.problem.y) if weight is None else weight.sum()
        if not _are_close(total, tree.weighted_n_node_samples[0]):
            return False
        if not self.any_counts(rows):
            return not tree.n_node_samples[nodes].any()
        # A constraint may have moved a value, and then it is the risk at that value that tells.
        is_free = self.settings.monotonic is None
        bounds = None if is_free else values_of(tree, self.targets)[:, None].repeat(2, axis=1)
        found = summarized(tree, ends[rows], self.targets.take(rows), self.settings, bounds, nodes)
        nodes = nodes[(tree.n_node_samples + found.n_node_samples)[nodes] > 0]
        names = ("weighted_n_node_samples", "impurity", "observed" if is_free else "risk")
        return np.array_equal(found.n_node_samples[nodes], tree.n_node_samples[nodes]) and all(
            _are_close(getattr(found, name)[nodes], kept[nodes], np.abs(kept).max())
            for name, kept in ((name, getattr(tree, name)) for name in names)
        )

    def reaching(self, nodes: NDArray[np.int64]) -> tuple[NDArray[np.intp], NDArray[np.int64]]:
        """Return the rows that reach some nodes, none below another, and where all rows stop.

        A row stops at one of the nodes, or once it has left the way to them.
        """
        tree, is_given = self.model.tree, np.zeros(self.model.tree.node_count, bool)
        is_given[nodes] = True
        n_given = np.cumsum(is_given)
        ids, is_end = None, n_given[tree.subtree_stop - 1] == n_given
        if is_end[tree.inner].any():
            tree, ids = tree.collapse(is_end)
        ends = look_up(tree, self.problem.matrix, ids, self.settings.n_threads)
        return np.flatnonzero(is_given.take(ends)), ends

    def any_counts(self, rows: NDArray[np.intp]) -> bool:
        """Return whether any of these rows has a positive weight."""
        return bool(len(rows) if self.problem.weight is None else self.problem.weight[rows].any())

    def part(self, rows: NDArray[np.intp], matrix: Matrix | None = None) -> tuple[Problem, Targets]:
        """Return some rows as a problem to grow on, with their targets in the scales of all.

        Their features are copied, unless a ``matrix`` has them.
        """
        problem, weight = self.problem, self.problem.weight
        matrix = _rows_to_fit(problem.matrix, rows) if matrix is None else matrix
        if len(rows) == len(self.problem.y):
            return problem._replace(matrix=matrix), self.targets
        targets, weight = self.targets.take(rows), None if weight is None else weight[rows]
        y = targets.y if problem.y is self.targets.y else problem.y.take(rows, axis=0)
        return problem._replace(matrix=matrix, y=y, weight=weight), targets

    def starts(self, tree: Tree, nodes: NDArray[np.int64]) -> list[Start]:
        """Return all that each node's ancestors mean to its branch."""
        seeds, bounds = {0: self.settings.seed}, bounds_of(tree, self.targets, self.settings)
        parents, starts = tree.parent, []
        for node in nodes.tolist():
            way = [node]
            while way[-1] not in seeds:
                way.append(parents.item(way[-1]))
            for parent, child in zip(way[:0:-1], way[-2::-1], strict=True):
                seeds[child] = child_seed(seeds[parent], child != parent + 1)
            starts.append(Start(seeds[node], tree.depth.item(node), *bounds[node].tolist()))
        return starts

    def model_of(self, tree: Tree) -> Model:
        """Return the model of an edited tree, smoothed as before, with a new pruning path."""
        if self.follow_up is not None:
            ends = apply(tree, self.problem.matrix, self.settings.n_threads)
            tree = replace(tree, curves=curves_of(tree, ends, self.follow_up, self.problem.weight))
        model = replace(self.model, tree=tree, response=self.problem.response, known_path=None)
        return smooth_model(model, model.smoothing, self.settings.has_counts)


def _are_close(found: Floats | float, kept: Floats | float, scale: float = 0.0) -> bool:
    with np.errstate(invalid="ignore"):  # Impurities may be beyond float64.
        return not np.any(np.abs(found - kept) > _ROUNDING * np.maximum(np.abs(kept), scale))


def _rows_to_fit(matrix: Matrix, rows: NDArray[np.intp]) -> Matrix:
    """Return some rows, ascending, of a matrix that was encoded for prediction, as for fitting."""
    if not isinstance(matrix, Sparse):
        return matrix if len(rows) == matrix.shape[0] else take_rows(matrix, rows)
    from scipy.sparse import csr_array

    part = csr_array(matrix[:3], shape=matrix.shape)[rows].tocsc()
    return Sparse(
        part.data, part.indices.astype(np.int32), part.indptr.astype(np.int64), part.shape
    )
