"""The rules on which R's rpart differs, each under a name of its own."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from hornbeam._tree.nodes import LEFT, RIGHT, STAY
from hornbeam._tree.schema import Schema
from hornbeam._tree.tree import Tree


@dataclass(frozen=True, slots=True)
class Conventions:
    """The defaults are hornbeam's own. `rpart_conventions` gives R's."""

    # The search
    first_column_wins: bool = False  # A tie, rather than a column drawn for each node.
    needs_gain: bool = False  # A cut that gains nothing is no candidate.
    cut_is_high: bool = False  # A value on a cut goes to its high side.
    rpart_subsets: bool = False  # All subsets of up to 20 levels for many classes; else prefixes.
    keeps_weightless_rows: bool = False  # They are routed and counted, though not searched.
    # Surrogates
    rpart_level_surrogates: bool = False  # Two rows must dissent, and a tie goes to R's right.
    agreement_among_present: bool = False  # Agreement is a share of the rows that have the feature.
    # A row that the primary split cannot direct
    asks_surrogates: bool = True
    follows_majority: bool = True  # Otherwise it stays at the node.
    majority_needs_surrogates: bool = False  # In growth, there is none if no surrogate is kept.
    tied_majority_stays: bool = False  # Otherwise it goes right.
    absent_level_stays: bool = False  # In growth, where only a weightless row can have one.
    routes_by_occasion: bool = False  # Held-out and new rows have rules of their own, below.
    # Pruning and cross-validation
    local_pruning: bool = False  # Complexities by R's rule, which prunes even at a price of 0.
    weights_are_observations: bool = False  # In standard errors and in the prior of a rate.
    rpart_prices: bool = False  # The root's price is finite, and a lone root is not scored.
    sqrt_rate_error: bool = False


def rpart_conventions(usesurrogate: int, surrogatestyle: int, rate_error: str) -> Conventions:
    """Return R's conventions under these of its controls."""
    return Conventions(
        **dict.fromkeys(Conventions.__slots__, True)
        | {
            "asks_surrogates": usesurrogate > 0,
            "follows_majority": usesurrogate == 2,
            "agreement_among_present": surrogatestyle == 1,
            "sqrt_rate_error": rate_error == "sqrt",
        }
    )


def for_held_out_rows(tree: Tree, conventions: Conventions, max_surrogates: int | None) -> Tree:
    """Route by the majority of weight, and to R's right child where there is none.

    ``max_surrogates`` is None if missing rows were part of the search.
    """
    route = np.minimum(tree.missing_route, RIGHT)
    if max_surrogates is not None and not conventions.follows_majority:
        route[:] = STAY
    elif max_surrogates is not None:
        undecided = (tree.missing_route == STAY) | (max_surrogates == 0)
        nodes = np.flatnonzero(undecided & ~tree.is_leaf)
        route[nodes] = np.where(tree.splits.reverse[tree.split_start[nodes]], LEFT, RIGHT)
    return replace(tree, missing_route=route)


def for_new_rows(
    tree: Tree, conventions: Conventions, schema: Schema, surrogate_mode: bool
) -> Tree:
    """Route by the children's row counts, and put a level that lies on a cut below it."""
    route = np.minimum(tree.missing_route, RIGHT)
    if surrogate_mode:
        left, right = (tree.n_node_samples[c] for c in (tree.children_left, tree.children_right))
        route[:] = np.where(left > right, LEFT, RIGHT)
        route[~tree.is_leaf & ((left == right) | (not conventions.follows_majority))] = STAY
    splits = tree.splits
    ordered = np.array([feature.kind == "ordered" for feature in schema.features])[splits.feature]
    threshold = np.where(ordered, np.nextafter(splits.threshold, np.inf), splits.threshold)
    return replace(tree, missing_route=route, splits=replace(splits, threshold=threshold))
