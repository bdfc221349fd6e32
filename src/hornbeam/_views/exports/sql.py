"""A tree as one SQL expression.

One CASE follows a whole path, with a WHEN for each branch that leaves it. The path always takes
the child that would need more nesting, so the nesting is at most the logarithm of the number of
leaves, however deep the tree is.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from numpy.typing import NDArray

from hornbeam._tree.nodes import LEFT, RIGHT, STAY
from hornbeam._tree.tree import Tree
from hornbeam._views.exports.conditions import Conditions
from hornbeam._views.meaning import decisions_at


def to_sql(conditions: Conditions, results: NDArray[Any]) -> str:
    """Write an expression that gives the entry of ``results`` for the node where a row ends."""
    dialect = conditions.dialect
    text = _Writer(conditions, results).whole(dialect.most_nesting)
    return f"CAST({text} AS {dialect.double})" if results.dtype.kind == "f" else text


def _nestings(tree: Tree) -> list[int]:
    """Return the levels of CASE that each node's branch needs: its Strahler number."""
    nestings, right = [0] * tree.node_count, tree.children_right.tolist()
    for node in tree.inner[::-1].tolist():
        first, second = nestings[node + 1], nestings[right[node]]
        nestings[node] = first + 1 if first == second else max(first, second)
    return nestings


class _Writer:
    """Holds what every CASE of one expression reads."""

    def __init__(self, conditions: Conditions, results: NDArray[Any]) -> None:
        tree = conditions.model.tree
        self.conditions, self.results, self.nestings = conditions, results, _nestings(tree)
        # For each internal node: the child that leaves the path, the test for it, the child that
        # stays on the path, and the test for rows that end at the node, if any can.
        self.forks: dict[int, tuple[int, str, int, str | None]] = {}
        for decision in decisions_at(conditions.model, tree.inner):
            children = left, right = decision.children
            side = LEFT if self.nestings[left] <= self.nestings[right] else RIGHT
            ends = conditions.is_undirected(decision) if decision.missing_route == STAY else None
            test = conditions.goes(decision, side)
            self.forks[decision.primary.node] = children[side], test, children[1 - side], ends

    def whole(self, most_nesting: int | None) -> str:
        """Write the tree. If it would nest too deeply, its top only chooses among its branches."""
        if most_nesting is None or self.nestings[0] <= most_nesting:
            return self._case(0, "", 0, self._result)
        arms = []

        def number(node: int) -> str:
            stays = self.nestings[node] > most_nesting
            rest = self._result(node) if stays else self._case(node, "  ", 0, self._result)
            arms.append(f"  WHEN {node} THEN {rest}")
            return str(node)

        top = self._case(0, "  ", most_nesting, number)
        return "\n".join([f"CASE {top}", *arms, "END"])

    def _case(self, node: int, indent: str, floor: int, end: Callable[[int], str]) -> str:
        """Write a branch down to the nodes of nesting ``floor``; ``end`` writes where rows stop.

        This recurses once per level of nesting, not of the tree.
        """
        if self.nestings[node] <= floor:
            return end(node)
        lines, inner = ["CASE"], indent + "  "
        if node == 0:
            lines += [f"{inner}{guard}" for guard in self.conditions.guards]
        while self.nestings[node] > floor:
            leaving, test, staying, undirected = self.forks[node]
            if undirected:
                lines.append(f"{inner}WHEN {undirected} THEN {end(node)}")
            lines.append(f"{inner}WHEN {test} THEN {self._case(leaving, inner, floor, end)}")
            node = staying
        return "\n".join([*lines, f"{inner}ELSE {end(node)}", f"{indent}END"])

    def _result(self, node: int) -> str:
        return self.conditions.dialect.literal(self.results[node])
