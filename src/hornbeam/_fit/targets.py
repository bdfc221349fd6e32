"""Targets in the form that the kernels take, and the way back for the tree that they grow."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam._fit.problem import Problem, Settings
from hornbeam._kernels.presort.table import largest_magnitude
from hornbeam._tree.criteria import Criterion
from hornbeam._tree.tree import Tree

Floats = NDArray[np.float64]


class Targets(NamedTuple):
    """Scaled by powers of two, which is exact, so that no sum of squares leaves float64.

    Classes are in their declared order, which decides ties. ``one_count`` is the weight of one
    row if the weights are counts, and otherwise 0.
    """

    criterion: Criterion
    y: NDArray[Any]
    weight: Floats | None
    unit: float
    y_exponent: int = 0
    weight_exponent: int = 0
    one_count: float = 0.0
    prior: tuple[float, float] = (0.0, 0.0)
    prune_by_error: bool = False
    class_start: NDArray[np.int64] | None = None
    class_scale: Floats | None = None
    class_factor: Floats | None = None
    loss: Floats | None = None
    declared: NDArray[np.int64] | None = None

    @property
    def impurity_exponent(self) -> int:
        """Impurities from the kernels are in units of two to this power."""
        return self.y_exponent * self.criterion.degree

    def take(self, rows: NDArray[np.intp]) -> Targets:
        """Return the targets of some rows, on the same scales."""
        weight = None if self.weight is None else self.weight[rows]
        return self._replace(y=self.y.take(rows, axis=0), weight=weight)


def prepare_targets(problem: Problem, settings: Settings) -> Targets:
    """Translate a problem's targets and weights for the kernels."""
    response, y, weight = problem.response, problem.y, problem.weight
    criterion = response.criterion
    unit = criterion.unit / (1 if criterion.has_exposure else y.shape[1])
    y_exponent = weight_exponent = 0
    if weight is not None:
        weight, weight_exponent = _rescale(np.ascontiguousarray(weight), -20, 20)
    if criterion.degree:
        y, y_exponent = _rescale(y, -100, 350)
    one_count = 2.0**-weight_exponent if settings.has_counts else 0.0
    targets = Targets(criterion, y, weight, unit, y_exponent, weight_exponent, one_count)
    if response.classes:
        return _with_classes(targets, problem)
    return with_prior(targets, settings)


def _rescale(array: Floats, lowest: int, highest: int) -> tuple[Floats, int]:
    exponent = math.frexp(largest_magnitude(array.reshape(-1)))[1]
    if lowest <= exponent <= highest:
        return array, 0
    with np.errstate(under="ignore"):
        return np.ldexp(array, highest - exponent), exponent - highest


def weight_of_observation(targets: Targets, settings: Settings) -> float | None:
    """Return the weight that counts as one observation; None if each row is one, however heavy."""
    if settings.conventions.weights_are_observations:
        return 2.0 ** min(-targets.weight_exponent, 1000)  # Capped, so that it stays finite.
    return targets.one_count or None


def with_prior(targets: Targets, settings: Settings, times: NDArray[Any] | None = None) -> Targets:
    """Set the events and exposure by which a rate tree shrinks toward the rate of its rows.

    Each row is taken so many ``times``.
    """
    if not targets.criterion.has_exposure or settings.shrink == 0:
        return targets
    weight = np.ones(len(targets.y)) if targets.weight is None else targets.weight
    taken = (weight > 0) * (1.0 if times is None else times)
    weight = weight * taken
    exposure, events = (float((weight * column).sum()) for column in targets.y.T)
    one = weight_of_observation(targets, settings) or weight.sum() / max(taken.sum(), 1)
    prior = min(float(one) / settings.shrink / settings.shrink, 1e200)
    if not events:
        return targets._replace(prior=(0.0, 0.0))
    # An exposure of 1e300 outweighs any node's, so a stronger prior would only overflow.
    prior = min(prior, 1e300 * (rate := events / exposure))
    return targets._replace(prior=(prior, prior / rate))


def _with_classes(targets: Targets, problem: Problem) -> Targets:
    response, y = problem.response, problem.y
    scale, loss, declared = response.class_scale, response.loss, response.declared
    starts = [0]
    for classes in response.classes:
        starts.append(starts[-1] + len(classes))
    if declared is not None:
        y = np.argsort(declared).astype(np.int32)[y]
        scale = None if scale is None else scale[declared]
        loss = None if loss is None else loss[np.ix_(declared, declared)]
    factor = scale
    if loss is not None:
        # Losses enter the impurity as altered priors.
        loss = np.ascontiguousarray(loss, np.float64)
        scale = np.ones(len(loss)) if scale is None else scale
        totals = np.bincount(y[:, 0], targets.weight, len(loss))
        factor = scale * loss.sum(axis=1)
        factor /= factor @ totals / totals.sum() or 1.0
    return targets._replace(
        y=y,
        prune_by_error=response.prune_by == "error",
        class_start=np.array(starts, np.int64),
        class_scale=scale,
        class_factor=factor,
        loss=loss,
        declared=declared,
    )


def restore_units(tree: Tree, targets: Targets) -> Tree:
    """Undo what `prepare_targets` did to the classes' order and to the scales."""
    if targets.declared is not None:
        position = np.argsort(targets.declared)
        tree = replace(
            tree,
            value=tree.value.take(position, axis=2),
            totals=tree.totals.take(position, axis=1),
            label=targets.declared.astype(np.int32)[tree.label],
        )
    if not (targets.y_exponent or targets.weight_exponent):
        return tree
    exponent = targets.impurity_exponent + targets.weight_exponent
    shift = exponent if abs(math.frexp(tree.risk[0])[1] + exponent) < 800 else 0
    splits = tree.splits
    with np.errstate(over="ignore", under="ignore"):
        gain = np.where(splits.adjusted > 0, splits.gain, np.ldexp(splits.gain, shift))
        return replace(
            tree,
            value=np.ldexp(tree.value, targets.y_exponent),
            totals=np.ldexp(tree.totals, targets.weight_exponent),
            impurity=np.ldexp(tree.impurity, targets.impurity_exponent),
            weighted_n_node_samples=np.ldexp(tree.weighted_n_node_samples, targets.weight_exponent),
            risk=np.ldexp(tree.risk, shift),
            splits=replace(splits, gain=gain),
            risk_exponent=exponent - shift,
        )
