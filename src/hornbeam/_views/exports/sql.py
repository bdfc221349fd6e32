"""A tree as one SQL expression.

One CASE follows a whole path, with a WHEN for each branch that leaves it. The path always takes
the child that would need more nesting, so the nesting is at most the logarithm of the number of
leaves, however deep the tree is.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam._fit.model import Model
from hornbeam._tree.tree import LEFT, RIGHT, STAY, Tree
from hornbeam._views.exports.conditions import Conditions, Ranges, codes_within
from hornbeam._views.exports.dialects import Dialect
from hornbeam._views.meaning import Split, decision_at

# SQLite's parser has a stack of 100 entries. A CASE takes up to 6, a condition up to about 25,
# and the rest is left to the query around the expression.
_MOST_NESTING = 8


def to_sql(model: Model, dialect: Dialect, results: NDArray[Any], columns: Sequence[str]) -> str:
    """Write an expression that gives the entry of ``results`` for the node where a row ends."""
    writer = _Writer(model, Conditions(model, dialect, columns), results)
    text = writer.branch(0, {}, "")
    return f"CAST({text} AS {dialect.double})" if results.dtype.kind == "f" else text


def _nestings(tree: Tree) -> list[int]:
    """Return the levels of CASE that each node's branch needs: its Strahler number."""
    nestings, right = [0] * tree.node_count, tree.children_right.tolist()
    for node in np.flatnonzero(~tree.is_leaf)[::-1].tolist():
        first, second = nestings[node + 1], nestings[right[node]]
        nestings[node] = first + 1 if first == second else max(first, second)
    return nestings


class _Writer:
    """Its methods call each other once per level of nesting, not of the tree."""

    def __init__(self, model: Model, conditions: Conditions, results: NDArray[Any]) -> None:
        self.model, self.conditions, self.results = model, conditions, results
        self.nestings = _nestings(model.tree)

    def branch(self, node: int, ranges: Ranges, indent: str) -> str:
        """Write the result of a node's branch."""
        if not self.nestings[node]:
            return self._result(node)
        inner = indent + "  "
        lines = [
            f"{inner}WHEN {' AND '.join(tests)} THEN {result}" if tests else f"{inner}ELSE {result}"
            for tests, result in self._arms(node, ranges, inner, ())
        ]
        return "\n".join(["CASE", *lines, f"{indent}END"])

    def _arms(
        self, node: int, ranges: Ranges, indent: str, given: tuple[str, ...]
    ) -> Iterator[tuple[tuple[str, ...], str]]:
        """Yield the conditions and results along a path, for the rows that meet ``given``."""
        while self.nestings[node]:
            decision = decision_at(self.model, node)
            left, right = decision.children
            side = LEFT if self.nestings[left] <= self.nestings[right] else RIGHT
            if decision.missing_route == STAY:
                yield (*given, self.conditions.is_undirected(decision, ranges)), self._result(node)
            tests = (*given, self.conditions.goes(decision, side, ranges))
            child, narrowed = decision.children[side], _narrowed(ranges, decision.primary, side)
            if self.nestings[child] < _MOST_NESTING:
                yield tests, self.branch(child, narrowed, indent)
            else:  # Only the few largest branches repeat their conditions like this.
                yield from self._arms(child, narrowed, indent, tests)
            node = decision.children[1 - side]
            ranges = _narrowed(ranges, decision.primary, 1 - side)
        yield given, self._result(node)

    def _result(self, node: int) -> str:
        return self.conditions.dialect.literal(self.results[node])


def _narrowed(ranges: Ranges, split: Split, side: int) -> Ranges:
    if split.feature.kind != "ordered":
        return ranges
    return {**ranges, split.column: codes_within(split, side, ranges)}
