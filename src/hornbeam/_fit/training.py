"""Sort a problem's columns once, and grow trees on any of its rows."""

from __future__ import annotations

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam._fit.limits import Limits, limits_of
from hornbeam._fit.problem import Problem, Settings
from hornbeam._fit.schedule import Progress, grow_out
from hornbeam._fit.targets import Targets, prepare_targets, with_prior
from hornbeam._fit.threads import Pool, pool_for
from hornbeam._kernels.grow.builder import Builder
from hornbeam._kernels.grow.flatten import flatten
from hornbeam._kernels.grow.frontier import Frontier
from hornbeam._kernels.presort.table import BoundMatrix, Presort
from hornbeam._kernels.screen.buckets import Buckets
from hornbeam._kernels.screen.totals import RootTotals
from hornbeam._tree.matrix import Columns, Matrix, Sparse
from hornbeam._tree.schema import Schema
from hornbeam._tree.splits import Splits
from hornbeam._tree.tree import Tree

MAX_PLAIN_LEVELS = 20
SIMD_LEVELS = ("none", "avx2", "avx512")
_SIMD = {name: k for k, name in enumerate(SIMD_LEVELS)}.get(os.environ.get("HORNBEAM_SIMD", ""), 2)
_CELLS_PER_THREAD = 20_000


class Start(NamedTuple):
    """Where a subtree hangs in a larger one: its root's seed, depth and monotonic bounds."""

    seed: int
    depth: int = 0
    lower: float = -math.inf
    upper: float = math.inf


class GrownTree(NamedTuple):
    """An unpruned tree in the kernels' units, and the price of a leaf that it was grown for.

    ``root_choice`` is the score and the feature of the root's best split, made or not, if any.
    """

    tree: Tree
    alpha: float
    root_choice: tuple[float, int] | None = None


def pool_for_fit(problem: Problem, settings: Settings, n_trees: int = 1) -> Pool:
    """Return as many threads as are worth starting."""
    matrix = problem.matrix
    n_cells = len(matrix.data) if isinstance(matrix, Sparse) else math.prod(matrix.shape)
    n_trees = 3 if settings.lookahead else min(n_trees, 3)
    return pool_for(settings.n_threads, n_cells * n_trees, _CELLS_PER_THREAD)


class Orderings:
    """The buckets and the sorted lists of a matrix, each made when a tree first needs it."""

    def __init__(self, matrix: Matrix, schema: Schema) -> None:
        self.matrix = BoundMatrix(matrix, schema.n_levels)
        self._buckets: Buckets | None = None
        self._presort: Presort | None = None

    def buckets(self, pool: Pool, last_use: bool) -> Buckets:
        """Return the buckets of all cells. After their last use they make room for lists."""
        buckets = self._buckets or Buckets(self.matrix, pool)
        self._buckets = None if last_use else buckets
        return buckets

    def presort(self, pool: Pool) -> Presort:
        """Return the sorted lists of all rows."""
        self._presort = self._presort or Presort(self.matrix, pool)
        return self._presort


def many_levels(problem: Problem) -> NDArray[np.bool_]:
    """Return which features have more than `MAX_PLAIN_LEVELS` levels among the rows that count."""
    found = problem.schema.n_levels > MAX_PLAIN_LEVELS
    for feature in np.flatnonzero(found):
        assert isinstance(problem.matrix, Columns)
        codes = np.asarray(problem.matrix.arrays[feature])
        codes = codes if problem.weight is None else codes[problem.weight > 0]
        # The first rows nearly always settle it.
        found[feature] = any(
            np.count_nonzero(np.unique(part) >= 0) > MAX_PLAIN_LEVELS
            for part in (codes[:2000], codes)
        )
    return found


class TrainingSet:
    """A problem made ready for the kernels. Its targets and orderings may be ready already."""

    def __init__(
        self,
        problem: Problem,
        settings: Settings,
        targets: Targets | None = None,
        orderings: Orderings | None = None,
        start: Start | None = None,
    ) -> None:
        self.start = start or Start(settings.seed)
        self.problem, self.targets = problem, targets or prepare_targets(problem, settings)
        self.orderings = orderings or Orderings(problem.matrix, problem.schema)
        self._root_totals = RootTotals()
        # Trees pass their lists on, since the first touch of fresh memory is slow.
        self._spare_lists: list[NDArray[np.uint32]] = []
        if (
            settings.regularize_levels
            and settings.regularized is None
            and not problem.schema.numeric
        ):
            settings = replace(settings, regularized=many_levels(problem))
        declared = self.targets.declared
        if settings.monotonic is not None and declared is not None and declared[0] == 1:
            settings = replace(settings, monotonic=-settings.monotonic)
        self.settings = settings

    def grow(
        self,
        pool: Pool,
        times: NDArray[Any] | None = None,
        *,
        start: Start | None = None,
        limits: Limits | None = None,
        progress: Progress = None,
        last_use: bool = False,
        for_scoring: bool = False,
        profile: NDArray[np.float64] | None = None,
    ) -> GrownTree:
        """Grow a tree or a subtree, in which each row is taken so many ``times``.

        The ``last_use`` spends the presort in place of a copy. A tree grown ``for_scoring``
        records only the splits that rows of this problem can need. Row i of a ``profile`` gets
        the gains of a lone feature's cut above i rows, with the missing rows right and left.
        """
        builder = self.open(pool, times, start, limits, for_scoring, profile)
        is_screened = self._screen(builder, pool, last_use)
        with nullcontext() if is_screened else self.listed(builder, pool, last_use):
            grow_out(builder, Frontier(builder), pool, progress)
        return self.tree_of(builder)

    def open(
        self,
        pool: Pool,
        times: NDArray[Any] | None,
        start: Start | None = None,
        limits: Limits | None = None,
        for_scoring: bool = False,
        profile: NDArray[np.float64] | None = None,
    ) -> Builder:
        """Return the builder of a tree, as `grow` describes it."""
        targets, settings, matrix = self.targets, self.settings, self.orderings.matrix
        weight, left_out = targets.weight, None
        if times is not None:
            left_out, targets = times == 0, with_prior(targets, settings, times)
            if times.dtype != bool:
                targets = targets._replace(weight=times * (1.0 if weight is None else weight))
        if weight is not None and not (settings.conventions.keeps_weightless_rows or weight.all()):
            left_out = weight == 0 if left_out is None else left_out | (weight == 0)
        if for_scoring:
            settings = replace(settings, max_competitors=0)
        start = start or self.start
        limits = limits or limits_of(settings, targets, matrix.n_rows)
        return Builder(
            matrix, targets, settings, start, limits, pool, _SIMD, left_out, for_scoring, profile
        )

    @contextmanager
    def listed(self, builder: Builder, pool: Pool, last_use: bool) -> Iterator[None]:
        """Lend a builder sorted lists while it grows."""
        lists = None if last_use else self._take_lists()
        builder.take_lists(self.orderings.presort(pool), lists)
        yield
        if lists is not None:
            self._spare_lists.append(lists)

    def tree_of(self, builder: Builder) -> GrownTree:
        """Return what a builder has grown."""
        nodes, splits = flatten(builder)
        starts, settings = self.targets.class_start, self.settings
        tree = Tree(  # type: ignore[call-arg]  # mypy cannot count the nodes' fields.
            *nodes,
            Splits(*splits),
            self.orderings.matrix.n_features,
            np.array([1] * nodes[3].shape[1]) if starts is None else starts[1:] - starts[:-1],
            0,
            settings.surrogate_mode and settings.conventions.asks_surrogates,
        )
        return GrownTree(tree, builder.alpha, builder.root_choice)

    def _screen(self, builder: Builder, pool: Pool, last_use: bool) -> bool:
        """Return whether the builder can grow its tree from buckets, which it then has."""
        return builder.wants_buckets() and builder.take_buckets(
            self.orderings.buckets(pool, last_use), None if last_use else self._root_totals
        )

    def _take_lists(self) -> NDArray[np.uint32]:
        try:
            return self._spare_lists.pop()
        except IndexError:
            return np.empty(self.orderings.matrix.n_cells + 1, np.uint32)
