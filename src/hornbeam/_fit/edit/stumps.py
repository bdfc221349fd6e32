"""One split at one node: each feature's best, or the one that the user chose."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam._data.decoding import column_values
from hornbeam._fit.edit.bounds import bounds_at, constrained_splits, is_in_order, means_of, signs_of
from hornbeam._fit.edit.refresh import summarized
from hornbeam._fit.edit.rows import Edit
from hornbeam._fit.fit import fit_model
from hornbeam._fit.markers import follow_markers
from hornbeam._fit.predict import apply
from hornbeam._fit.problem import UNLIMITED, Problem, Settings
from hornbeam._fit.targets import Floats, Targets
from hornbeam._fit.training import Start
from hornbeam._tree.criteria import FOR_NUMBERS
from hornbeam._tree.graft import graft, join_splits
from hornbeam._tree.matrix import Columns
from hornbeam._tree.model import Model, Response
from hornbeam._tree.nodes import LEAF, LEFT, RIGHT, STAY
from hornbeam._tree.schema import Feature, Schema
from hornbeam._tree.splits import PRIMARY, Splits
from hornbeam._tree.tree import Tree

_END_OF_SIDE = np.array([1, 2, 0])  # The nodes of a stump, for LEFT, RIGHT and STAY.
_TIE = 1e-10
_PROHIBITIVE_COST = 1e100


class Division(NamedTuple):
    """Where a split sends encoded values: by a threshold, or by the ascending ``codes`` of levels.

    ``missing_sides`` are those that the rows without a value may be tried on. The first wins a tie.
    """

    threshold: float = np.nan
    codes: NDArray[np.int32] = np.empty(0, np.int32)
    goes_left: NDArray[np.bool_] = np.empty(0, bool)
    missing_sides: tuple[int, ...] = (RIGHT, LEFT)

    def sides(self, x: Floats) -> NDArray[np.int64]:
        """Return the side of each value, or STAY where it has none."""
        if not len(self.codes):
            return np.where(np.isnan(x), STAY, x > self.threshold)
        table = np.full(self.codes[-1] + 2, STAY)
        table[self.codes] = np.where(self.goes_left, LEFT, RIGHT)
        return table.take(np.fmin(x, len(table) - 1).astype(np.intp))


def best_of_each(edit: Edit, node: int) -> Model:
    """Return a stump on a node's rows whose splits are each feature's best, the best first."""
    rows = _rows_at(edit, node)
    (start,) = edit.starts(edit.model.tree, np.array([node]))
    n_others = edit.problem.schema.n_features - 1
    settings = replace(edit.settings, max_competitors=n_others, max_surrogates=0)
    return _search(*edit.part(rows), settings, start, edit.model.tree, node)


def force_split(edit: Edit, node: int, feature: int, division: Division | None) -> Model:
    """Replace a node's branch by one split on a feature: this one, or else its best."""
    rows = _rows_at(edit, node)
    tree = edit.stock(np.array([node]), rows)
    forced = _ForcedSplit(edit, tree, node, feature, rows)
    stump = forced.stump(division or forced.best_division())
    stump = follow_markers(replace(edit.model, tree=stump)).tree
    stock, _ = tree.collapse(np.arange(tree.node_count) == node)
    return edit.model_of(graft(stock, {node: stump})[0])


def _rows_at(edit: Edit, node: int) -> NDArray[np.intp]:
    if not edit.any_counts(rows := edit.rows_under(np.array([node]))):
        raise ValueError(f"No row of X reaches node {node}; give rows that do, or another node.")
    return rows


def _search(
    problem: Problem,
    targets: Targets | None,
    settings: Settings,
    start: Start,
    tree: Tree,
    node: int,
) -> Model:
    """Grow a stump at a node, if a split has large enough sides, however little it gains."""
    heavier = tree.weighted_n_node_samples.item(0) / (tree.weighted_n_node_samples.item(node) or 1)
    plain = replace(settings, max_depth=start.depth + 1, max_leaves=UNLIMITED, smoothings=(0.0,))
    # At a negative price, pruning keeps even a split that saves no risk.
    plain.min_split, plain.min_impurity_decrease, plain.ccp_alpha, plain.cp = 2, 0.0, 0.0, -1.0
    plain.min_weight_fraction = min(settings.min_weight_fraction * heavier, 1.0)
    return fit_model(problem, plain, targets=targets, start=start)


class _ForcedSplit:
    """One feature at one node. ``x`` is its value in each of the node's rows."""

    def __init__(
        self, edit: Edit, tree: Tree, node: int, feature: int, rows: NDArray[np.intp]
    ) -> None:
        self.edit, self.tree, self.node, self.feature, self.rows = edit, tree, node, feature, rows
        self.settings, self.targets = edit.settings, edit.targets.take(rows)
        self.x = column_values(edit.problem.matrix, feature)[rows]
        weight = self.targets.weight
        self.counts = np.ones(len(rows), bool) if weight is None else weight > 0
        (self.start,) = edit.starts(tree, np.array([node]))
        self.name = edit.problem.schema.features[feature].name

    def best_division(self) -> Division:
        """Return the feature's best cut."""
        problem, settings, j = self.edit.problem, self.settings, self.feature
        matrix = Columns([self.x], (len(self.x), 1))
        alone = problem._replace(matrix=matrix, schema=Schema((problem.schema.features[j],), True))
        own: dict[str, Any] = {
            name: None if (values := getattr(settings, name)) is None else values[j : j + 1]
            for name in ("monotonic", "feature_costs", "regularized")
        }
        settings = replace(settings, max_competitors=0, max_surrogates=0, **own)
        splits = _search(
            alone, self.targets, settings, self.start, self.tree, self.node
        ).tree.splits
        if not len(splits):
            raise ValueError(
                f"{self.name!r} offers no split at node {self.node} within the limits on size and "
                "any constraints; give a cut, or choose a feature that candidates() lists."
            )
        missing_side = LEFT if splits.missing_left[0] else RIGHT
        return Division(splits.threshold[0], splits.level_code, splits.level_left, (missing_side,))

    def stump(self, division: Division) -> Tree:
        """Return the node and its two children, with a route for rows that miss the feature."""
        sides = division.sides(self.x)
        is_missing = sides == STAY
        learns_side = not self.settings.surrogate_mode and bool(self.counts[is_missing].any())
        tried = division.missing_sides if learns_side else (STAY,)
        stump = self._best([self._bare(division, sides, side) for side in tried])
        means = means_of(stump, self.targets)
        if self.targets.criterion.family != "medians":  # R, which has none, puts low means left.
            reverse = is_in_order(means[2:], means[1:2])
            stump = replace(stump, splits=replace(stump.splits, reverse=reverse))
        if self.settings.surrogate_mode:
            stump = self._with_surrogates(stump, sides)
        elif not learns_side:
            sizes = stump.weighted_n_node_samples
            route = RIGHT if is_in_order(sizes[1], sizes[2]) else LEFT
            stump = replace(stump, missing_route=np.array([route, RIGHT, RIGHT], np.uint8))
        return self._within_bounds(stump, sides, means)

    def _bare(self, division: Division, sides: NDArray[np.int64], missing_side: int) -> Tree:
        """Return a stump of this split alone, whose values are not bounded."""
        x, is_number = self.x, not len(division.codes)
        low, high = (x[self.counts & (sides == side)] for side in (LEFT, RIGHT))
        splits = Splits(
            node=np.zeros(1, np.int64),
            role=np.array([PRIMARY], np.uint8),
            feature=np.array([self.feature], np.int64),
            threshold=np.array([division.threshold]),
            below=np.array([low.max() if is_number and len(low) else np.nan]),
            above=np.array([high.min() if is_number and len(high) else np.nan]),
            reverse=np.zeros(1, bool),
            missing_left=np.array([missing_side == LEFT]),
            gain=np.zeros(1),
            adjusted=np.zeros(1),
            n_rows=np.array([len(low) + len(high)], np.int64),
            level_start=np.array([0, len(division.codes)], np.int64),
            level_code=division.codes,
            level_left=division.goes_left,
        )
        shape = replace(
            self.tree,
            children_left=np.array([1, LEAF, LEAF]),
            children_right=np.array([2, LEAF, LEAF]),
            missing_route=np.array([missing_side, RIGHT, RIGHT], np.uint8),
            splits=splits,
            curves=None,
        )
        ends = _END_OF_SIDE[[LEFT, RIGHT, missing_side]].take(sides)
        return summarized(shape, ends, self.targets, replace(self.settings, monotonic=None))

    def _best(self, stumps: list[Tree]) -> Tree:
        """Return the stump of most gain among those that can be made, or say why none can."""
        faults = [self._fault(stump) for stump in stumps]
        sound = [stump for stump, fault in zip(stumps, faults, strict=True) if fault is None]
        if not sound:
            raise ValueError(f"At node {self.node}, this cut of {self.name!r} {faults[0]}")
        gains = [stump.absolute(stump.splits.gain[0]) for stump in sound]
        return sound[-1] if gains[-1] > gains[0] * (1 + _TIE) else sound[0]

    def _fault(self, stump: Tree) -> str | None:
        # A number's missing rows can be a side of their own only as "is missing".
        splits, n_rows = stump.splits, stump.n_node_samples[1:]
        has_values = ~np.isnan(np.append(splits.below, splits.above)) | np.isnan(splits.threshold)
        has_values[RIGHT] |= splits.threshold[0] == np.inf
        if not (is_filled := has_values & (n_rows > 0)).all():
            side = "right" if is_filled[LEFT] else "left"
            return f"leaves the {side} side empty; choose one that divides the node's rows."
        if self.targets.criterion.needs_events and not stump.value[1:].all():
            return "leaves a side whose targets are all 0, which the criterion cannot predict."
        if (signs := signs_of(self.settings, self.targets)) is not None:
            _, low, high = constrained_splits(stump, signs)
            if not is_in_order(*means_of(stump, self.targets)[[low, high]]).all():
                wrong = "fall" if np.asarray(self.settings.monotonic)[self.feature] > 0 else "rise"
                return (
                    f"makes the prediction {wrong} with it, which breaks monotonic_cst; choose "
                    "another cut, or leave it out to get the best that is allowed."
                )
        return None

    def _with_surrogates(self, stump: Tree, sides: NDArray[np.int64]) -> Tree:
        """Add the surrogates and the majority's route, which depend on the rows' sides alone.

        So they are those of a stump that is grown to predict the side, by this feature alone.
        """
        problem, _ = self.edit.part(self.rows)
        settings, j, schema = self.settings, self.feature, problem.schema
        if schema.n_levels[j]:  # As a number, it keeps its left on the left.
            assert isinstance(problem.matrix, Columns)
            arrays, features = list(problem.matrix.arrays), list(schema.features)
            arrays[j], features[j] = np.where(sides == STAY, np.nan, sides), Feature(self.name)
            matrix = problem.matrix._replace(arrays=arrays)
            problem = problem._replace(matrix=matrix, schema=Schema(tuple(features), schema.named))
        higher = LEFT if stump.splits.reverse[0] else RIGHT
        response, y = Response(FOR_NUMBERS["squared_error"]), (sides == higher)[:, None] * 1.0
        costs = np.where(np.arange(schema.n_features) == j, 1.0, _PROHIBITIVE_COST)
        settings = replace(settings, feature_costs=costs, monotonic=None, max_competitors=0)
        settings.min_leaf, settings.min_events, settings.min_weight_fraction = 1, 0, 0.0
        start = Start(self.start.seed, self.start.depth)
        problem = problem._replace(response=response, y=y)
        found = _search(problem, None, settings, start, self.tree, self.node).tree
        others = found.splits.take(np.arange(1, len(found.splits)), found.splits.node[1:])
        return replace(
            stump, splits=join_splits([stump.splits, others]), missing_route=found.missing_route
        )

    def _within_bounds(self, stump: Tree, sides: NDArray[np.int64], means: Floats) -> Tree:
        """Give the stump the figures of all the node's rows, as it routes them."""
        signs, is_missing = signs_of(self.settings, self.targets), sides == STAY
        if signs is None and not is_missing.any():
            return stump
        ends = _END_OF_SIDE[[LEFT, RIGHT, stump.missing_route[0]]].take(sides)
        if self.settings.surrogate_mode:
            ends = apply(stump, self.edit.problem.matrix)[self.rows]
        bounds = np.tile(root := (self.start.lower, self.start.upper), (3, 1))
        if signs is not None:
            _, low, high = constrained_splits(stump, signs)
            bounds = bounds_at(stump, low, high, means[low] / 2 + means[high] / 2, root)
        found = summarized(stump, ends, self.targets, self.settings, bounds)
        return replace(found, splits=stump.splits)
