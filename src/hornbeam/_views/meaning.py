"""What a split means: its sides, its label, and where it sends missing values.

A side is the tree's ``LEFT`` or ``RIGHT``, whichever of the two a report shows first.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, repeat
from operator import attrgetter
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hornbeam._tree.model import Model
from hornbeam._tree.nodes import LEFT, RIGHT
from hornbeam._tree.schema import Feature
from hornbeam._tree.splits import PRIMARY, SURROGATE, joined_ranges
from hornbeam._views.condition import Condition
from hornbeam._views.values import DIGITS, cut_text, level_names

# R's reports spell out every level of a feature at each split, which only a few levels allow.
_MOST_SPELT_LEVELS = 50
_FIELDS = "node", "role", "feature", "threshold", "below", "above", "reverse", "missing_left"
_REACHING: WeakKeyDictionary[Model, dict[int, range]] = WeakKeyDictionary()


@dataclass(slots=True)
class Split:
    """Row ``index`` of the model's table of splits: a primary, a competitor or a surrogate.

    Attributes
    ----------
    column : int
        Position of the feature.
    threshold : float
        ``x <= threshold`` goes to `low_side`, in every model. NaN if it has `subsets`.
    n_missing : int
        Rows of the node that lack the feature. Not defined for a surrogate.
    learned_missing_side : int or None
        Where the search put those rows; None if it saw none.
    subsets : tuple of list, or None
        The codes on each side, if the split lists levels. It cannot direct any other level.
    """

    model: Model
    index: int
    node: int
    role: int
    column: int
    feature: Feature
    threshold: float
    below: float
    above: float
    low_side: int
    n_missing: int
    learned_missing_side: int | None
    subsets: tuple[list[int], ...] | None

    @property
    def tests_missing(self) -> bool:
        """Whether every value goes one way, so that the split only asks "is it missing?"."""
        return not all(self.subsets) if self.subsets else self.threshold == math.inf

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
        return is_few and bool(self.subsets or self.model.compat)

    def codes(self, side: int, every: bool = False) -> Sequence[int] | None:
        """Return the codes of a side's levels (booleans are 0 and 1); None if there are none.

        Those of ordered levels that cannot reach the node are left out, unless ``every``.
        """
        if self.subsets:
            return self.subsets[side]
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
        if self.subsets:
            return next((s for s in (LEFT, RIGHT) if value in self.subsets[s]), None)
        if math.isnan(value):
            return None
        return self.low_side if value <= self.threshold else 1 - self.low_side

    def cut_text(self, digits: int = DIGITS, r_layout: bool = False) -> str:
        """Write `cut` so that training rows and round values go where the model sends them.

        In ``r_layout``, a ``compat`` model's cut is R's, given at least R's digits.
        """
        strict = self.model.compat
        as_r = r_layout and strict and digits >= DIGITS
        return cut_text(self.feature, self.cut, self.below, self.above, strict, digits, as_r)

    def conditions(
        self, digits: int = DIGITS, r_layout: bool = False
    ) -> tuple[Condition, Condition]:
        """Return the values that go left, and those that go right."""
        feature, missing_side = self.feature, self.learned_missing_side
        left: Sequence[int] | None
        right: Sequence[int] | None
        left = right = bound = None
        if self.threshold == math.inf:
            right = ()
        elif self.subsets or level_names(feature):
            every = r_layout and self.spells_levels
            left, right = self.codes(LEFT, every), self.codes(RIGHT, every)
        else:
            bound = self.cut_text(digits, r_layout)
        strict, learned = self.model.compat, missing_side is not None
        lower, upper = (None, bound) if self.low_side == LEFT else (bound, None)
        return (
            Condition(feature, strict, lower, upper, left, missing_side == LEFT, learned),
            Condition(feature, strict, upper, lower, right, missing_side == RIGHT, learned),
        )

    def label(self, side: int, compact: bool = False, digits: int = DIGITS) -> str:
        """Write the condition on which a row goes to a side."""
        return self.conditions(digits)[side].text(compact)


def read_splits(model: Model, rows: NDArray[np.int64]) -> Iterator[Split]:
    """Yield some rows of the table of splits. Reading by column is several times faster."""
    tree, splits = model.tree, model.tree.splits
    n_missing = (tree.n_node_samples[splits.node[rows]] - splits.n_rows[rows]).tolist()
    features = {j: model.schema.features[j] for j in set(splits.feature[rows].tolist())}
    fields = [getattr(splits, name)[rows].tolist() for name in _FIELDS]
    for index, n, node, role, column, threshold, below, above, reverse, missing_left in zip(
        rows.tolist(), n_missing, *fields, strict=True
    ):
        feature, subsets, learned = features[column], None, None
        if feature.kind == "category":
            subsets = tuple([codes.tolist() for codes in splits.levels(index)])
        if n and not model.surrogate_mode:
            learned = LEFT if missing_left else RIGHT
        low = RIGHT if reverse and role == SURROGATE else LEFT
        yield Split(
            model, index, node, role, column, feature, threshold, below, above, low, n, learned,
            subsets,
        )  # fmt: skip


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


@dataclass(slots=True)
class Decision:
    """How an internal node directs a row: ``primary``, then ``surrogates``, then ``missing_route``.

    Attributes
    ----------
    primary : Split
    surrogates : sequence of Split
        In the order in which they are asked; empty if the tree does not use them.
    missing_route : int
        ``LEFT``, ``RIGHT``, or ``STAY`` where the row takes this node's prediction.
    children : tuple of int
        Node ids, indexed by side.
    """

    primary: Split
    surrogates: Sequence[Split]
    missing_route: int
    children: tuple[int, int]


def splits_at(model: Model, nodes: ArrayLike, role: int | None = None) -> dict[int, list[Split]]:
    """Return the splits of each node that has any: the primary, competitors and surrogates."""
    tree, nodes = model.tree, np.asarray(nodes)
    rows = joined_ranges(tree.split_start[nodes], tree.split_start[nodes + 1])
    if role is not None:
        rows = rows[tree.splits.role[rows] == role]
    return {node: list(own) for node, own in groupby(read_splits(model, rows), attrgetter("node"))}


def decisions_at(model: Model, nodes: NDArray[np.int64]) -> Iterator[Decision]:
    """Yield the decisions of some internal nodes."""
    tree = model.tree
    has_others = tree.use_surrogates and len(tree.splits) >= tree.n_leaves
    surrogates = splits_at(model, nodes, SURROGATE) if has_others else {}
    return map(
        Decision,
        read_splits(model, tree.split_start[nodes]),
        map(surrogates.get, nodes.tolist(), repeat(())),
        tree.missing_route[nodes].tolist(),
        zip(tree.children_left[nodes].tolist(), tree.children_right[nodes].tolist(), strict=True),
    )
