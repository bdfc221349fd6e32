"""One rule per leaf, with the conditions on each feature merged."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from hornbeam._fit.model import Model
from hornbeam._tree.tree import LEFT, RIGHT
from hornbeam._views.meaning import Condition, decision_at
from hornbeam._views.tables.nodes import node_columns, outcome_columns
from hornbeam._views.tables.table import Table


class _Term(NamedTuple):
    """All that a path asks of one feature, and what becomes of a row that lacks it."""

    condition: Condition
    stand_ins: tuple[str, ...]
    routed_here: bool


class _Path(NamedTuple):
    """The terms by column, with their texts apart so that a leaf has only to join them."""

    terms: dict[int, _Term]
    texts: dict[int, str]
    routes: dict[int, str]


def rules_table(model: Model) -> Table:
    """Tabulate the leaves with the conditions that lead to them, in order of id."""
    tree = model.tree
    rules, routes = [], []
    # Ids are in preorder, so this holds the terms of one waiting node per depth.
    waiting = {0: _Path({}, {}, {})}
    for node, is_leaf in enumerate(tree.is_leaf.tolist()):
        path = waiting.pop(node)
        if is_leaf:
            rules.append(" and ".join(path.texts.values()) or "all rows")
            routes.append("; ".join(filter(None, path.routes.values())))
            continue
        split, surrogates, route, children = decision_at(model, node)
        column, conditions = split.column, split.conditions()
        stand_ins = tuple([surrogate.feature.name for surrogate in surrogates])
        earlier = path.terms.get(column)
        copy = _Path(path.terms.copy(), path.texts.copy(), path.routes.copy())
        for side, own in ((LEFT, copy), (RIGHT, path)):
            own.terms[column] = term = _merged(earlier, conditions[side], stand_ins, route == side)
            text = term.condition.text()
            own.texts[column] = f"({text})" if term.condition.or_missing else text
            own.routes[column] = _missing_text(term)
            waiting[children[side]] = own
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
    return _Term(condition, stand_ins, routed_here)


def _missing_text(term: _Term) -> str:
    name = term.condition.feature.name
    if term.stand_ins:
        return f"{name}: by {', '.join(term.stand_ins)}{', else passes' * term.routed_here}"
    return f"{name}: passes" if term.routed_here else ""
