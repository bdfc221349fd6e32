"""One rule per leaf, with the conditions on each feature merged."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from hornbeam._tree.model import Model
from hornbeam._tree.nodes import LEFT, RIGHT
from hornbeam._views.condition import Condition
from hornbeam._views.meaning import Decision, Split, decisions_at
from hornbeam._views.tables.nodes import node_columns, outcome_columns
from hornbeam._views.tables.table import Table

# Past this many levels, a set is written by the others if they are fewer.
_MOST_LEVELS_NAMED = 10

# All that a path asks of one feature, the surrogates that stand in for it, and whether a row that
# lacks them too is routed along the path.
_Term = tuple[Condition, tuple[str, ...], bool]


def rules_table(model: Model, digits: int) -> Table:
    """Tabulate the leaves with the conditions that lead to them, in order of id."""
    tree = model.tree
    decisions = decisions_at(model, tree.inner)
    rules, if_missing = [], []
    # Each path to a node that is still to come: its terms by column, with their texts apart so that
    # a leaf has only to join them. A text of several features stands under its negated child.
    paths: list[tuple[dict[int, _Term], dict[int, str], dict[int, str]]] = [({}, {}, {})]
    for is_leaf in tree.is_leaf.tolist():
        terms, texts, routes = path = paths.pop()
        if is_leaf:
            rules.append(" and ".join(texts.values()) or "all rows")
            if_missing.append("; ".join(filter(None, routes.values())))
            continue
        decision = next(decisions)
        split, surrogates = decision.primary, decision.surrogates
        column, name, conditions = split.column, split.feature.name, split.conditions(digits)
        has_unmet = split.subsets and _unmet_levels(split, terms)
        own_stand_ins = tuple([s.feature.name for s in surrogates]) if surrogates else ()
        earlier = terms.get(column)
        paths += (terms.copy(), texts.copy(), routes.copy()), path
        for side in (RIGHT, LEFT):
            terms, texts, routes = paths[-1 - side]
            condition, stand_ins = conditions[side], own_stand_ins
            is_routed = decision.missing_route == side
            if fallback := has_unmet and _by_surrogates(decision, side, terms, digits):
                condition = replace(condition, codes=conditions[1 - side].codes, negated=True)
            if earlier:
                before, earlier_stand_ins, was_routed = earlier
                condition = before.narrowed(condition)
                # A split with no surrogate that sends missing values elsewhere shuts them out.
                if not ((earlier_stand_ins or was_routed) and (stand_ins or is_routed)):
                    stand_ins = ()
                elif earlier_stand_ins:
                    stand_ins = tuple(dict.fromkeys(earlier_stand_ins + stand_ins))
                is_routed &= was_routed
            terms[column] = condition, stand_ins, is_routed
            text = _text(condition) if split.subsets else condition.text()
            texts[column] = f"({text})" if condition.missing and condition.or_missing else text
            if isinstance(fallback, str):
                texts[-decision.children[side]] = f"({conditions[side].text()} or {fallback})"
            if stand_ins:
                routes[column] = f"{name}: by {', '.join(stand_ins)}{', else passes' * is_routed}"
            else:
                routes[column] = f"{name}: passes" if is_routed else ""
    leaves = np.flatnonzero(tree.is_leaf)
    return Table(
        {
            **node_columns(model, leaves),
            "n": tree.n_node_samples[leaves],
            **outcome_columns(model, leaves),
            "rule": rules,
            "if_missing": if_missing,
        }
    )


def _unmet_levels(split: Split, terms: dict[int, _Term]) -> Condition | None:
    """Return the levels that a path lets through, but its last node never met; None if none."""
    if not split.subsets:
        return None
    met = sorted(split.subsets[LEFT] + split.subsets[RIGHT])
    unmet = Condition(split.feature, False, codes=met, negated=True)
    if earlier := terms.get(split.column):
        unmet = earlier[0].narrowed(unmet)
    return unmet if _n_levels(unmet) else None


def _by_surrogates(
    decision: Decision, side: int, terms: dict[int, _Term], digits: int
) -> str | bool:
    """Return when a whole row with an unmet level goes to a side: always, never, or on a test."""
    asked = []
    for split in decision.surrogates:
        asked.append((split.conditions(digits)[side], unmet := _unmet_levels(split, terms)))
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
    n_levels = _n_levels(condition)
    is_long = n_levels > max(_MOST_LEVELS_NAMED, len(condition.feature.levels) - n_levels)
    if condition.negated != is_long:
        condition = condition.by_other_levels()
    return condition.text()
