"""Sort a problem's columns once, and grow trees on any of its rows."""

from __future__ import annotations

import math
import os
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam._fit.path import MAX_CP
from hornbeam._fit.problem import Problem, Settings
from hornbeam._fit.schedule import Crew, Progress, grow_out
from hornbeam._fit.targets import Targets, prepare_targets, with_prior
from hornbeam._fit.threads import Team, team_for
from hornbeam._kernels.flatten import flatten
from hornbeam._kernels.grow import Frontier, Growth
from hornbeam._kernels.presort import Presort
from hornbeam._tree.matrix import Columns, Sparse
from hornbeam._tree.splits import Splits
from hornbeam._tree.tree import Tree

_SIMD = {"none": 0, "avx2": 1}.get(os.environ.get("HORNBEAM_SIMD", ""), 2)
MAX_PLAIN_LEVELS = 20
_CELLS_PER_THREAD = 20_000
_CELLS_PER_TASK = 4_000_000


class Grown(NamedTuple):
    """An unpruned tree in the kernels' units, and the price of a leaf that it was grown for."""

    tree: Tree
    alpha: float


class Limits(NamedTuple):
    """The limits that follow from the root's risk and weight, in the kernels' units."""

    alpha: float
    min_weight: float
    min_gain: float


def team_for_fit(problem: Problem, settings: Settings, n_trees: int = 1) -> Team:
    """Return as many threads as are worth starting."""
    matrix = problem.matrix
    n_cells = len(matrix.data) if isinstance(matrix, Sparse) else math.prod(matrix.shape)
    return team_for(settings.n_threads, n_cells * min(n_trees, 3), _CELLS_PER_THREAD)


def sort_columns(problem: Problem, team: Team) -> Presort:
    """Return the sorted lists of a problem's features."""
    presort = Presort(problem.matrix, problem.schema.n_levels)
    n_rows, n_features = presort.n_rows, presort.n_features
    scratch = np.empty((team.size, 2 * n_rows), np.uint64)
    team.cover(lambda _, a, b: presort.read(a, b), n_rows, max(_CELLS_PER_TASK // n_features, 512))
    team.cover(
        lambda member, a, b: presort.sort(a, b, scratch[member]),
        n_features,
        1 + _CELLS_PER_TASK * n_features // (presort.n_cells + 1),
    )
    return presort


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


class Grower:
    """A problem made ready for the kernels. Its targets and presort may be ready already."""

    def __init__(
        self,
        problem: Problem,
        settings: Settings,
        team: Team,
        targets: Targets | None = None,
        presort: Presort | None = None,
    ) -> None:
        self.problem, self.settings = problem, settings
        self.targets = targets or prepare_targets(problem, settings)
        self.presort = presort or sort_columns(problem, team)
        # Trees pass their lists on, since the first touch of fresh memory is slow.
        self.spare_lists: list[NDArray[np.uint32]] = []
        if settings.regularize_levels and settings.regularized is None:
            self.settings = settings = replace(settings, regularized=many_levels(problem))
        declared = self.targets.declared
        if settings.monotonic is not None and declared is not None and declared[0] == 1:
            self.settings = replace(settings, monotonic=-settings.monotonic)

    def open(
        self,
        team: Team,
        counts: NDArray[Any] | None = None,
        *,
        seed: int | None = None,
        last_use: bool = False,
        for_scoring: bool = False,
    ) -> Sapling:
        """Start a tree on which each row counts as often as given.

        The ``last_use`` spends the presort in place of a copy. A tree grown ``for_scoring``
        records only the splits that rows of this problem can need.
        """
        targets, settings, may_lack = self.targets, self.settings, None
        weight, left_out = targets.weight, None
        if counts is not None:
            left_out = counts == 0
            targets = with_prior(targets, settings, counts)
            if counts.dtype != bool:
                repeated = np.multiply(counts, 1.0 if weight is None else weight)
                targets = targets._replace(weight=repeated)
        if weight is not None and not settings.compat and not weight.all():
            left_out = weight == 0 if left_out is None else left_out | (weight == 0)
        if for_scoring:
            settings = replace(settings, max_competitors=0)
            may_lack = self.presort.has_missing()
        growth = Growth(self.presort, targets, settings, may_lack, team, _SIMD)
        effort = 20 if targets.criterion == "absolute_error" else 1
        crew = Crew(team, growth.workspaces, effort * self.presort.n_cells)
        lists = None if last_use else self._take_lists()
        frontier = growth.open_root(left_out, lists, settings.seed if seed is None else seed, crew)
        return Sapling(self, growth, frontier, crew, lists)

    def _take_lists(self) -> NDArray[np.uint32]:
        try:
            return self.spare_lists.pop()
        except IndexError:
            return np.empty(self.presort.n_cells, np.uint32)


class Sapling(NamedTuple):
    """A tree of which only the root is known."""

    grower: Grower
    growth: Growth
    frontier: Frontier
    crew: Crew
    lists: NDArray[np.uint32] | None

    def grow(self, progress: Progress = None, alpha_per_weight: float | None = None) -> Grown:
        """Grow it out, for the settings' price of a leaf unless one is given."""
        return self.grow_within(self.limits(alpha_per_weight), progress)

    def limits(self, alpha_per_weight: float | None = None) -> Limits:
        """Return the limits of a tree that has this root."""
        settings, targets, growth = self.grower.settings, self.grower.targets, self.growth
        weight = growth.root_weight
        if alpha_per_weight is not None:
            alpha = alpha_per_weight * weight
        else:
            alpha = min(settings.cp, MAX_CP) * growth.root_risk
            if settings.ccp_alpha > 0:
                alpha = max(alpha, _in_kernel_units(settings.ccp_alpha, targets) * weight)
        min_gain = _in_kernel_units(settings.min_impurity_decrease, targets) * weight
        fraction = _fraction_as_compared(settings.min_weight_fraction, self.grower.presort.n_rows)
        return Limits(alpha, fraction * weight, min_gain)

    def grow_within(self, limits: Limits, progress: Progress = None) -> Grown:
        """Grow it out, under limits that may be those of a larger tree."""
        settings, targets, growth = self.grower.settings, self.grower.targets, self.growth
        alpha, min_weight, min_gain = limits
        # Stopping early for the price would hand a limited number of leaves to other branches.
        growth.set_limits(0.0 if self.frontier.best_first else alpha, min_weight, min_gain)
        grow_out(self.frontier, self.crew, progress)
        if self.lists is not None:
            self.grower.spare_lists.append(self.lists)
        nodes, splits = flatten(growth)
        starts = targets.class_start
        tree = Tree(  # type: ignore[call-arg]  # mypy cannot count the nodes' fields.
            *nodes,
            Splits(*splits),
            self.grower.presort.n_features,
            np.array([1] * nodes[3].shape[1]) if starts is None else starts[1:] - starts[:-1],
            0,
            settings.surrogate_mode and (settings.use_surrogate > 0 or not settings.compat),
        )
        return Grown(tree, alpha)


def _in_kernel_units(impurity: float, targets: Targets) -> float:
    try:
        return min(math.ldexp(impurity, -targets.impurity_exponent), 1e280)
    except OverflowError:
        return 1e280


def _fraction_as_compared(fraction: float, n_rows: int) -> float:
    """Return a fraction that asks for as many equal rows as in scikit-learn, in any unit of weight.

    There, 0.07 of 100 rows is a hair above 7 and so asks for 8. The kernels' slack for rounding
    would accept 7.
    """
    rows = fraction * n_rows
    return fraction * (1 + 1e-11) if 0 < rows - round(rows) < 1e-12 * rows else fraction
