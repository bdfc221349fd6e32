"""One split at one node: each feature's best, or the one that the user chose."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from hornbeam._data.decoding import column_values
from hornbeam._fit.edit.branches import for_branch
from hornbeam._fit.edit.rows import Edit
from hornbeam._fit.fit import model_of
from hornbeam._fit.limits import Limits, limits_of
from hornbeam._fit.problem import UNLIMITED, Problem, Settings
from hornbeam._fit.targets import Floats, Targets
from hornbeam._fit.training import GrownTree, TrainingSet, pool_for_fit
from hornbeam._kernels.evaluate.forced import force_root
from hornbeam._tree.graft import graft
from hornbeam._tree.matrix import Columns
from hornbeam._tree.model import Model
from hornbeam._tree.schema import Schema
from hornbeam._tree.tree import Tree

# A threshold on the encoded values, or for each level of a category whether it goes left.
Cut: TypeAlias = float | NDArray[np.bool_]


def best_of_each(edit: Edit, node: int) -> Model:
    """Return a stump on a node's rows whose splits are each feature's best, the best first."""
    rows, n_others = _reaching(edit, node)[0], edit.problem.schema.n_features - 1
    settings = replace(edit.settings, max_competitors=n_others, max_surrogates=0)
    data = _at_node(edit, edit.model.tree, node, *edit.part(rows), settings)
    with pool_for_fit(data.problem, settings) as pool:
        return _stump(data, data.grow(pool, limits=_sizes_alone(data), last_use=True))


def force_split(edit: Edit, node: int, feature: int, cut: Cut | None) -> Model:
    """Replace a node's branch by one split on a feature: this one, or else its best."""
    (rows, ends), settings = _reaching(edit, node), edit.settings
    tree = edit.stock(np.array([node]), rows, ends)
    x, name = column_values(edit.problem.matrix, feature)[rows], edit.model.schema.names[feature]
    is_alone = not (settings.max_competitors or settings.surrogate_mode * settings.max_surrogates)
    if is_alone:  # The other features need neither a copy nor a sort.
        data = _at_node(edit, tree, node, *_one_feature(edit, rows, feature, x))
    else:
        data = _at_node(edit, tree, node, *edit.part(rows), settings)
    if cut is not None and (side := _empty_side(data, x, cut)):
        raise ValueError(
            f"At node {node}, this cut of {name!r} leaves the {side} side empty; choose one that "
            "divides the node's rows."
        )
    stump = _forced(data, 0 if is_alone else feature, cut)
    if stump is None and cut is not None:
        sign = 0 if settings.monotonic is None else settings.monotonic[feature]
        raise ValueError(f"At node {node}, this cut of {name!r} {_fault(data, x, cut, sign)}")
    if stump is None:
        raise ValueError(
            f"{name!r} offers no split at node {node} within the limits on size and any "
            "constraints; give a cut, or choose a feature that candidates() lists."
        )
    if is_alone:
        stump = replace(stump, splits=replace(stump.splits, feature=np.array([feature], np.int64)))
    stock, _ = tree.collapse(np.arange(tree.node_count) == node)
    return edit.model_of(graft(stock, {node: stump})[0])


def _reaching(edit: Edit, node: int) -> tuple[NDArray[np.intp], NDArray[np.int64]]:
    rows, ends = edit.reaching(np.array([node]))
    if not edit.any_counts(rows):
        raise ValueError(f"No row of X reaches node {node}; give rows that do, or another node.")
    return rows, ends


def _one_feature(
    edit: Edit, rows: NDArray[np.intp], j: int, x: Floats
) -> tuple[Problem, Targets, Settings]:
    """Return what `Edit.part` does, and the settings, as if there were no other feature."""
    schema = Schema((edit.problem.schema.features[j],), named=True)
    own: dict[str, Any] = {
        name: None if (values := getattr(edit.settings, name)) is None else values[j : j + 1]
        for name in ("monotonic", "feature_costs", "regularized")
    }
    problem, targets = edit.part(rows, Columns([x], (len(x), 1)))
    return problem._replace(schema=schema), targets, replace(edit.settings, **own)


def _at_node(
    edit: Edit, tree: Tree, node: int, problem: Problem, targets: Targets, settings: Settings
) -> TrainingSet:
    """Return a node's rows, ready to grow one level."""
    (start,) = edit.starts(tree, np.array([node]))
    settings = for_branch(settings, tree, node)
    settings.max_depth, settings.max_leaves, settings.min_split = start.depth + 1, UNLIMITED, 2
    settings.smoothings = (0.0,)
    return TrainingSet(problem, settings, targets, start=start)


def _sizes_alone(data: TrainingSet) -> Limits:
    """Return limits that admit a split with large enough sides, however little it gains."""
    limits = limits_of(data.settings, data.targets, len(data.targets.y))
    return Limits(None, None, limits.weight_share, 0.0)


def _stump(data: TrainingSet, grown: GrownTree) -> Model:
    return model_of(grown, data.problem.schema, data.problem.response, data.targets, data.settings)


def _forced(data: TrainingSet, feature: int, cut: Cut | None) -> Tree | None:
    """Return the stump of a cut, or None if the builder refuses it."""
    threshold, levels = math.nan, np.empty(0, np.int32)
    if isinstance(cut, np.ndarray):
        levels = 2 * np.arange(len(cut), dtype=np.int32) + ~cut
    elif cut is not None:
        threshold = cut
    with pool_for_fit(data.problem, data.settings) as pool:
        builder = data.open(pool, None, limits=_sizes_alone(data))
        with data.listed(builder, pool, last_use=True):
            is_made = force_root(builder, feature, threshold, levels)
    return _stump(data, data.tree_of(builder)).tree if is_made else None


def _sides(data: TrainingSet, x: Floats, cut: Cut) -> tuple[NDArray[np.bool_], ...]:
    """Return which rows of positive weight go left, go right, and have no value."""
    is_missing = np.isnan(x)
    left = cut[np.nan_to_num(x).astype(np.intp)] if isinstance(cut, np.ndarray) else x <= cut
    counts = True if data.targets.weight is None else data.targets.weight > 0
    return left & ~is_missing & counts, ~(left | is_missing) & counts, is_missing & counts


def _empty_side(data: TrainingSet, x: Floats, cut: Cut) -> str | None:
    left, right, missing = (bool(side.any()) for side in _sides(data, x, cut))
    # Missing rows may be a side of their own: beside levels, or for a number as "is missing".
    if missing and not data.settings.surrogate_mode:
        if isinstance(cut, np.ndarray) and (left or right):
            return None
        right |= np.array_equal(cut, math.inf)
    return "left" if not left else None if right else "right"


def _fault(data: TrainingSet, x: Floats, cut: Cut, sign: int) -> str:
    """Say why the builder refused a cut that has rows on both sides."""
    if data.targets.criterion.needs_events:
        y, (left, right, missing) = data.targets.y, _sides(data, x, cut)
        sides = (side if side.any() else missing for side in (left, right))
        if any((y.any(axis=0) & ~y[side].any(axis=0)).any() for side in sides):
            return "leaves a side whose targets are all 0, which the criterion cannot predict."
    if sign:
        return (
            f"makes the prediction {'fall' if sign > 0 else 'rise'} with it, which breaks "
            "monotonic_cst; choose another cut, or leave it out to get the best that is allowed."
        )
    return "leaves a side that counts for nothing beside the other; choose another cut."
