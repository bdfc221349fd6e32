"""What a split means: its sides, its label, and where it sends missing values.

A side is the tree's ``LEFT`` or ``RIGHT``, whichever of the two a report shows first.
"""

from __future__ import annotations

import math
from typing import NamedTuple

from hornbeam._data.schema import Feature
from hornbeam._fit.model import Model
from hornbeam._tree.splits import SURROGATE
from hornbeam._tree.tree import LEFT, RIGHT
from hornbeam._views.values import DIGITS, cut_text, level_names, level_text


def signs(strict: bool) -> tuple[str, str]:
    """Return the comparisons with a written cut that select its low side and its high side."""
    return ("<", ">=") if strict else ("<=", ">")


class Bound(NamedTuple):
    """One end of an interval: the model's threshold, and how it is written."""

    threshold: float
    text: str


class Condition(NamedTuple):
    """A set of values of one feature.

    Attributes
    ----------
    feature : Feature
    strict : bool
        Whether the written bounds read ``lower <= x < upper`` (R), not ``lower < x <= upper``.
    lower, upper : Bound or None
    codes : tuple of int or None
        The levels in the set. Empty if no value is; None if the bounds alone decide.
    missing : bool
        Whether missing values belong to the set.
    learned : bool
        Whether training rows decided ``missing``. Only then does the text mention it.
    """

    feature: Feature
    strict: bool
    lower: Bound | None = None
    upper: Bound | None = None
    codes: tuple[int, ...] | None = None
    missing: bool = False
    learned: bool = False

    def narrowed(self, other: Condition) -> Condition:
        """Return the values that meet both this condition and another on the same feature."""
        codes = other.codes if self.codes is None else self.codes
        if self.codes is not None and other.codes is not None:
            codes = tuple(sorted(set(self.codes).intersection(other.codes)))
        lower, upper = other.lower, other.upper
        return Condition(
            self.feature,
            self.strict,
            max(self.lower, lower) if self.lower and lower else self.lower or lower,
            min(self.upper, upper) if self.upper and upper else self.upper or upper,
            codes,
            self.missing and other.missing,
            self.learned or other.learned,
        )

    @property
    def level_texts(self) -> list[str]:
        """The names of the levels in the set."""
        levels = level_names(self.feature)
        return [level_text(levels[code]) for code in self.codes or ()]

    @property
    def or_missing(self) -> bool:
        """Whether the text ends in "or missing"."""
        return self.missing and self.learned and self.codes != ()

    def text(self, compact: bool = False) -> str:
        """Write the condition: ``3 < age <= 9``, ``sex = male``; compactly, as R does."""
        name = self.feature.name
        if self.codes == ():
            return f"{name} is missing"
        if self.codes is not None:
            text = self._levels_text(compact)
        elif self.lower and self.upper:
            first, second = ("<=", "<") if self.strict else ("<", "<=")
            text = f"{self.lower.text} {first} {name} {second} {self.upper.text}"
        elif bound := self.lower or self.upper:
            below, above = signs(self.strict)
            sign = above if self.lower else below
            text = f"{name}{sign:2}{bound.text}" if compact else f"{name} {sign} {bound.text}"
        else:
            return f"{name} is not missing"
        return f"{text} or missing" if self.or_missing else text

    def _levels_text(self, compact: bool) -> str:
        name, levels = self.feature.name, self.level_texts
        if compact:
            return f"{name}={','.join(levels)}"
        return f"{name} = {levels[0]}" if len(levels) == 1 else f"{name} in {{{', '.join(levels)}}}"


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

    def codes(self, side: int) -> tuple[int, ...] | None:
        """Return the codes of a side's levels (booleans are 0 and 1); None if there are none."""
        if self.by_subset:
            return tuple(self.model.tree.splits.levels(self.index)[side].tolist())
        if n_levels := len(level_names(self.feature)):
            low = side == self.low_side
            return tuple(code for code in range(n_levels) if (code <= self.threshold) == low)
        return None

    def side_of(self, value: float) -> int | None:
        """Return the side to which an encoded value goes; None if the split cannot direct it."""
        if self.by_subset:
            return next((s for s in (LEFT, RIGHT) if value in (self.codes(s) or ())), None)
        if math.isnan(value):
            return None
        return self.low_side if value <= self.threshold else 1 - self.low_side

    def cut_text(self, digits: int = DIGITS) -> str:
        """Write `cut` with enough digits to divide the training rows alike."""
        splits = self.model.tree.splits
        below, above = splits.below.item(self.index), splits.above.item(self.index)
        return cut_text(self.feature, self.cut, below, above, self.model.compat, digits)

    def conditions(self, digits: int = DIGITS) -> tuple[Condition, Condition]:
        """Return the values that go left, and those that go right."""
        missing_side = self.learned_missing_side
        codes = [left := self.codes(LEFT), None if left is None else self.codes(RIGHT)]
        bound = None
        if self.tests_missing and not self.by_subset:
            codes = [None, ()]
        elif codes[LEFT] is None:
            bound = Bound(self.threshold, self.cut_text(digits))
        feature, strict, learned = self.feature, self.model.compat, missing_side is not None
        lower, upper = (None, bound) if self.low_side == LEFT else (bound, None)
        return (
            Condition(feature, strict, lower, upper, codes[LEFT], missing_side == LEFT, learned),
            Condition(feature, strict, upper, lower, codes[RIGHT], missing_side == RIGHT, learned),
        )

    def label(self, side: int, compact: bool = False, digits: int = DIGITS) -> str:
        """Write the condition on which a row goes to a side."""
        return self.conditions(digits)[side].text(compact)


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
