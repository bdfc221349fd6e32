"""What a split means: its sides, its label, and where it sends missing values.

A side is the tree's ``LEFT`` or ``RIGHT``, whichever of the two a report shows first.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from hornbeam._tree.model import Model
from hornbeam._tree.nodes import LEFT, RIGHT
from hornbeam._tree.splits import PRIMARY, SURROGATE
from hornbeam._views.condition import Bound, Condition
from hornbeam._views.values import DIGITS, cut_text, level_names

# R's reports spell out every level of a feature at each split, which only a few levels allow.
_MOST_SPELT_LEVELS = 50
_REACHING: WeakKeyDictionary[Model, dict[int, range]] = WeakKeyDictionary()


class Split:
    """Row ``index`` of the model's table of splits: a primary, a competitor or a surrogate.

    Attributes
    ----------
    column : int
        Position of the feature.
    feature : Feature
    threshold : float
        ``x <= threshold`` goes to `low_side`, in every model. NaN if `by_subset`.
    by_subset : bool
        Whether the split lists levels. It cannot direct a level that neither side lists.
    low_side : int
    """

    def __init__(self, model: Model, index: int) -> None:
        splits = model.tree.splits
        self.model, self.index = model, index
        self.node, self.role = splits.node.item(index), splits.role.item(index)
        self.column: int = splits.feature.item(index)
        self.feature = model.schema.features[self.column]
        self.threshold: float = splits.threshold.item(index)
        self.by_subset = self.feature.kind == "category"
        reversed_ = self.role == SURROGATE and not self.by_subset and splits.reverse.item(index)
        self.low_side = RIGHT if reversed_ else LEFT

    @property
    def first_side(self) -> int:
        """The side of a primary or a competitor that is shown first: under ``compat``, R's left."""
        return RIGHT if self.model.compat and self.model.tree.splits.reverse[self.index] else LEFT

    @property
    def tests_missing(self) -> bool:
        """Whether every value goes one way, so that the split only asks "is it missing?"."""
        if self.by_subset:
            return not (self.codes(LEFT) and self.codes(RIGHT))
        return self.threshold == math.inf

    @property
    def n_missing(self) -> int:
        """Rows of the node that lack the feature. Not defined for a surrogate."""
        tree = self.model.tree
        return tree.n_node_samples.item(self.node) - tree.splits.n_rows.item(self.index)

    @property
    def learned_missing_side(self) -> int | None:
        """Where the search put the rows that lack the feature; None if it saw none."""
        if self.model.surrogate_mode or self.n_missing == 0:
            return None
        return LEFT if self.model.tree.splits.missing_left.item(self.index) else RIGHT

    @property
    def cut(self) -> float:
        """The number that is written: the threshold or, under ``compat``, R's cut just above it."""
        cut = math.nextafter(self.threshold, math.inf) if self.model.compat else self.threshold
        # Adding zero turns the -0.0 that follows the largest negative float into 0.0.
        return cut + 0.0

    @property
    def spells_levels(self) -> bool:
        """Whether a report in R's layout accounts for each of the feature's levels in turn."""
        is_few = 0 < len(self.feature.levels) <= _MOST_SPELT_LEVELS
        return is_few and (self.by_subset or self.model.compat)

    def codes(self, side: int, every: bool = False) -> Sequence[int] | None:
        """Return the codes of a side's levels (booleans are 0 and 1); None if there are none.

        Those of ordered levels that cannot reach the node are left out, unless ``every``.
        """
        if self.by_subset:
            return self.model.tree.splits.levels(self.index)[side].tolist()
        codes = range(len(level_names(self.feature)))
        if not codes:
            return None
        if self.feature.kind == "ordered" and not every:
            codes = _reaching_codes(self.model)[self.index]
        low, high = _divided(codes, self.threshold)
        own = low if side == self.low_side else high
        return list(own) if every or self.feature.kind == "boolean" else own

    def side_of(self, value: float) -> int | None:
        """Return the side to which an encoded value goes; None if the split cannot direct it."""
        if self.by_subset:
            return next((s for s in (LEFT, RIGHT) if value in (self.codes(s) or ())), None)
        if math.isnan(value):
            return None
        return self.low_side if value <= self.threshold else 1 - self.low_side

    def cut_text(self, digits: int = DIGITS, r_layout: bool = False) -> str:
        """Write `cut` so that training rows and round values go where the model sends them.

        In ``r_layout``, a ``compat`` model's cut is R's, given at least R's digits.
        """
        splits, strict = self.model.tree.splits, self.model.compat
        below, above = splits.below.item(self.index), splits.above.item(self.index)
        as_r = r_layout and strict and digits >= DIGITS
        return cut_text(self.feature, self.cut, below, above, strict, digits, as_r)

    def conditions(
        self, digits: int = DIGITS, r_layout: bool = False
    ) -> tuple[Condition, Condition]:
        """Return the values that go left, and those that go right."""
        missing_side, every = self.learned_missing_side, r_layout and self.spells_levels
        codes = [self.codes(LEFT, every), self.codes(RIGHT, every)]
        bound = None
        if self.tests_missing and not self.by_subset:
            codes = [None, ()]
        elif codes[LEFT] is None:
            bound = Bound(self.threshold, self.cut_text(digits, r_layout))
        feature, strict, learned = self.feature, self.model.compat, missing_side is not None
        lower, upper = (None, bound) if self.low_side == LEFT else (bound, None)
        return (
            Condition(feature, strict, lower, upper, codes[LEFT], missing_side == LEFT, learned),
            Condition(feature, strict, upper, lower, codes[RIGHT], missing_side == RIGHT, learned),
        )

    def label(self, side: int, compact: bool = False, digits: int = DIGITS) -> str:
        """Write the condition on which a row goes to a side."""
        return self.conditions(digits)[side].text(compact)


def _divided(codes: range, threshold: float) -> tuple[range, range]:
    n_low = math.floor(min(max(threshold, codes.start - 1), codes.stop)) + 1 - codes.start
    return codes[:n_low], codes[n_low:]


def _reaching_codes(model: Model) -> dict[int, range]:
    """Return, for each split of an ordered feature, the codes that can reach its node."""
    if model in _REACHING:
        return _REACHING[model]
    tree, splits, reaching = model.tree, model.tree.splits, {}
    for column, feature in enumerate(model.schema.features):
        if feature.kind != "ordered":
            continue
        # The branches around a node, innermost last: the id at which each stops, and its codes.
        around = [(tree.node_count, range(len(feature.levels)))]
        for index in np.flatnonzero(splits.feature == column).tolist():
            node = splits.node.item(index)
            while around[-1][0] <= node:
                around.pop()
            codes = reaching[index] = around[-1][1]
            if splits.role[index] == PRIMARY:
                low, high = _divided(codes, splits.threshold.item(index))
                around += [(tree.subtree_stop[node], high), (tree.children_right[node], low)]
    return _REACHING.setdefault(model, reaching)


class Decision(NamedTuple):
    """How an internal node directs a row: ``primary``, then ``surrogates``, then ``missing_route``.

    Attributes
    ----------
    primary : Split
    surrogates : tuple of Split
        In the order in which they are asked; empty if the tree does not use them.
    missing_route : int
        ``LEFT``, ``RIGHT``, or ``STAY`` where the row takes this node's prediction.
    children : tuple of int
        Node ids, indexed by side.
    """

    primary: Split
    surrogates: tuple[Split, ...]
    missing_route: int
    children: tuple[int, int]


def splits_at(model: Model, node: int) -> list[Split]:
    """Return a node's primary split, competitors and surrogates, in that order."""
    start = model.tree.split_start
    return [Split(model, index) for index in range(start.item(node), start.item(node + 1))]


def decision_at(model: Model, node: int) -> Decision:
    """Return the decision of an internal node."""
    tree = model.tree
    primary, *others = splits_at(model, node)
    return Decision(
        primary,
        tuple([s for s in others if s.role == SURROGATE]) if others and tree.use_surrogates else (),
        tree.missing_route.item(node),
        (tree.children_left.item(node), tree.children_right.item(node)),
    )
