"""Splits as SQL conditions."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from hornbeam._tree.model import Model
from hornbeam._tree.schema import CATEGORICAL
from hornbeam._tree.splits import PRIMARY, SURROGATE
from hornbeam._views.condition import SIGNS
from hornbeam._views.exports.columns import CutColumn
from hornbeam._views.exports.dialects import Dialect
from hornbeam._views.exports.levels import LevelColumn, level_column
from hornbeam._views.meaning import Decision, Split

_MOST_ARGUMENTS = 100  # SQLite's functions take 127.


class Conditions:
    """Writes the conditions of one model, whose features are in the given columns.

    Attributes
    ----------
    guards : list of str
        The arms of a CASE that raise for a value on which the conditions cannot be trusted.
    """

    def __init__(
        self, model: Model, dialect: Dialect, names: Sequence[str], refuse_unseen: bool
    ) -> None:
        self.model, self.dialect = model, dialect
        splits = model.tree.splits
        is_asked = (splits.role == PRIMARY) | (splits.role == SURROGATE) & model.tree.use_surrogates
        used = np.flatnonzero(np.bincount(splits.feature[is_asked])).tolist()
        _require_distinct([names[j] for j in used], dialect)
        self.cuts: dict[int, CutColumn] = {}
        self.levels: dict[int, LevelColumn] = {}
        for j in used:
            feature = model.schema.features[j]
            if feature.kind not in CATEGORICAL:
                self.cuts[j] = CutColumn(feature, dialect, names[j])
                continue
            self.levels[j] = level_column(feature, dialect, names[j])
            if refuse_unseen:
                self.levels[j].refuse_unseen()
        columns = (*self.cuts.values(), *self.levels.values())
        self.guards = [guard for column in columns for guard in column.guards]

    def goes(self, decision: Decision, side: int) -> str:
        """Write a condition that is true if a row goes to a side, and else false or NULL."""
        split, by_default = decision.primary, decision.missing_route == side
        if split.feature.levels and not decision.surrogates:
            # One list of levels is enough, since the other side goes with the missing rows.
            listed = self._is_in(split, 1 - side if by_default else side)
            return f"NOT COALESCE({listed}, {self.dialect.false})" if by_default else listed
        tests = self._tests(decision, side)
        return _first_known(tests + [self.dialect.true] * by_default)

    def is_undirected(self, decision: Decision) -> str:
        """Write a condition that is true if no split of a node can direct a row."""
        return f"({_first_known(self._tests(decision, 0))}) IS NULL"

    def _tests(self, decision: Decision, side: int) -> list[str]:
        return [self._test(s, side) for s in (decision.primary, *decision.surrogates)]

    def _test(self, split: Split, side: int) -> str:
        """Write whether a split sends a row to a side: NULL if it cannot direct the row."""
        dialect, is_low = self.dialect, side == split.low_side
        if split.feature.levels:
            here, there = (self._is_in(split, s) for s in (side, 1 - side))
            return f"CASE WHEN {here} THEN {dialect.true} WHEN {there} THEN {dialect.false} END"
        column = self.cuts[split.column]
        if split.tests_missing:
            return f"{column.operand} {'=' if is_low else '<>'} {column.operand}"
        return column.compare(SIGNS[self.model.compat][not is_low], split.threshold, split.cut)

    def _is_in(self, split: Split, side: int) -> str:
        return self.levels[split.column].is_in(split.codes(side) or ())


def _require_distinct(names: list[str], dialect: Dialect) -> None:
    found: dict[bytes, str] = {}
    for name in names:
        if (twin := found.setdefault(dialect.folded(name), name)) != name:
            raise ValueError(
                f"{dialect.name} cannot tell the columns {twin!r} and {name!r} apart; "
                "give one another name with columns=."
            )


def _first_known(tests: list[str]) -> str:
    while len(tests) > _MOST_ARGUMENTS:
        starts = range(0, len(tests), _MOST_ARGUMENTS)
        tests = [_first_known(tests[start : start + _MOST_ARGUMENTS]) for start in starts]
    return tests[0] if len(tests) == 1 else f"COALESCE({', '.join(tests)})"
