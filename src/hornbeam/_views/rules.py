"""One rule per leaf, with the conditions on each feature merged."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from hornbeam._fit.model import Model
from hornbeam._tree.tree import LEFT, RIGHT
from hornbeam._views.meaning import Condition, decision_at
from hornbeam._views.table import Table
from hornbeam._views.tables import node_columns, outcome_columns


class _Term(NamedTuple):
    """All that a path asks of one feature, and what becomes of a row that lacks it."""

    condition: Condition
    text: str
    stand_ins: tuple[str, ...]
    routed_here: bool


def rules_table(model: Model) -> Table:
    """Tabulate the leaves with the conditions that lead to them, in order of id."""
    tree = model.tree
    rules, routes = [], []
    # Ids are in preorder, so this holds the terms of one waiting node per depth.
    waiting: dict[int, dict[int, _Term]] = {0: {}}
    for node, is_leaf in enumerate(tree.is_leaf.tolist()):
        terms = waiting.pop(node)
        if is_leaf:
            rules.append(" and ".join([term.text for term in terms.values()]) or "all rows")
            routes.append(_missing_text(terms))
            continue
        decision = decision_at(model, node)
        column = decision.primary.column
        stand_ins = tuple(split.feature.name for split in decision.surrogates)
        for side, condition in zip((LEFT, RIGHT), decision.primary.conditions(), strict=True):
            term = _merged(terms.get(column), condition, stand_ins, decision.missing_route == side)
            waiting[decision.children[side]] = {**terms, column: term}
    leaves = np.flatnonzero(tree.is_leaf)
    return Table(
        {
            **node_columns(model, leaves),
            "n": tree.n_node_samples[leaves],
            **outcome_columns(model, leaves),
            "rule": rules,
            "if_missing": routes,
        }
    )


def _merged(
    earlier: _Term | None, condition: Condition, stand_ins: tuple[str, ...], routed_here: bool
) -> _Term:
    if earlier:
        condition = earlier.condition.narrowed(condition)
        # A split with no surrogate that sends missing values elsewhere shuts them out for good.
        reachable = (earlier.stand_ins or earlier.routed_here) and (stand_ins or routed_here)
        stand_ins = tuple(dict.fromkeys(earlier.stand_ins + stand_ins)) if reachable else ()
        routed_here &= earlier.routed_here
    text = condition.text()
    return _Term(condition, f"({text})" if condition.or_missing else text, stand_ins, routed_here)


def _missing_text(terms: dict[int, _Term]) -> str:
    routes = []
    for condition, _, stand_ins, routed_here in terms.values():
        if stand_ins:
            last = ", else passes" * routed_here
            routes.append(f"{condition.feature.name}: by {', '.join(stand_ins)}{last}")
        elif routed_here:
            routes.append(f"{condition.feature.name}: passes")
    return "; ".join(routes)
