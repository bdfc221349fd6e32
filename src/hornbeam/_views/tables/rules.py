"""One rule per leaf, with the conditions on each feature merged."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from hornbeam._tree.model import Model
from hornbeam._tree.nodes import LEFT, RIGHT
from hornbeam._views.condition import Condition
from hornbeam._views.meaning import Decision, Split, decision_at
from hornbeam._views.tables.nodes import node_columns, outcome_columns
from hornbeam._views.tables.table import Table

# Past this many levels, a set is written by the others if they are fewer.
_MOST_LEVELS_NAMED = 10


class _Term(NamedTuple):
    """All that a path asks of one feature, and what becomes of a row that lacks it."""

    condition: Condition
    stand_ins: tuple[str, ...]
    routed_here: bool


class _Path(NamedTuple):
    """The terms by column, with their texts apart so that a leaf has only to join them.

    A text that spans several features stands under the negated id of the child to which it leads.
    """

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
        split, surrogates, route, children = decision = decision_at(model, node)
        column, conditions = split.column, split.conditions()
        unmet = _unmet_levels(split, path)
        stand_ins = tuple([surrogate.feature.name for surrogate in surrogates])
        earlier = path.terms.get(column)
        copy = _Path(path.terms.copy(), path.texts.copy(), path.routes.copy())
        for side, own in ((LEFT, copy), (RIGHT, path)):
            condition = conditions[side]
            fallback = unmet is not None and _by_surrogates(decision, side, own)
            if fallback:
                condition = condition._replace(codes=conditions[1 - side].codes, negated=True)
            own.terms[column] = term = _merged(earlier, condition, stand_ins, route == side)
            text = _text(term.condition)
            own.texts[column] = f"({text})" if term.condition.or_missing else text
            if isinstance(fallback, str):
                own.texts[-children[side]] = f"({conditions[side].text()} or {fallback})"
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


def _unmet_levels(split: Split, path: _Path) -> Condition | None:
    """Return the levels that a path lets through, but its last node never met; None if none."""
    if not split.by_subset:
        return None
    met = sorted(code for side in (LEFT, RIGHT) for code in split.codes(side) or ())
    unmet = Condition(split.feature, False, codes=met, negated=True)
    if earlier := path.terms.get(split.column):
        unmet = earlier.condition.narrowed(unmet)
    return unmet if _n_levels(unmet) else None


def _by_surrogates(decision: Decision, side: int, path: _Path) -> str | bool:
    """Return when a whole row with an unmet level goes to a side: always, never, or on a test."""
    asked = []
    for split in decision.surrogates:
        asked.append((split.conditions()[side], unmet := _unmet_levels(split, path)))
        if unmet is None:
            break
    result: str | bool = decision.missing_route == side
    for condition, unmet in reversed(asked):
        if unmet is None or not result:
            result = condition.text()
        elif result is True:
            result = f"({condition.text()} or {_text(unmet)})"
        else:
            result = f"({condition.text()} or ({_text(unmet)} and {result}))"
    return result


def _n_levels(condition: Condition) -> int:
    n_codes = len(condition.codes or ())
    return len(condition.feature.levels) - n_codes if condition.negated else n_codes


def _text(condition: Condition) -> str:
    """Write a condition, naming the levels that it lets through unless they are many and most."""
    most = max(_MOST_LEVELS_NAMED, len(condition.codes or ()))
    if condition.negated and _n_levels(condition) <= most:
        condition = condition.affirmed()
    return condition.text()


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
