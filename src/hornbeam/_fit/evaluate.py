"""Send new rows through a model, and sum them by the node at which they end."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam._fit.predict import apply
from hornbeam._fit.quantiles import Floats, RoutedTargets
from hornbeam._kernels.evaluate.sums import (
    class_sums,
    count_missing,
    moment_sums,
    rate_sums,
    size_sums,
)
from hornbeam._kernels.presort.table import largest_magnitude
from hornbeam._tree.matrix import Columns, Matrix, Sparse
from hornbeam._tree.model import Model
from hornbeam._tree.tree import Tree


class Routed(NamedTuple):
    """Each row's end node, and for each feature that the tree reads, the rows that it cannot use.

    Those have no value (``missing``), or a level that the training data lacked (``unseen``).
    """

    ends: NDArray[np.int64]
    missing: NDArray[np.int64]
    unseen: NDArray[np.int64]


def route(tree: Tree, matrix: Matrix, n_unseen: dict[int, int], n_threads: int | None) -> Routed:
    """Send encoded rows through a tree. ``n_unseen`` says which of a feature's NaNs were levels."""
    used = np.flatnonzero(tree.used_features)
    unseen = np.array([n_unseen.get(j, 0) for j in used.tolist()], np.int64)
    return Routed(
        apply(tree, matrix, n_threads), count_missing_by_feature(matrix, used) - unseen, unseen
    )


@dataclass(frozen=True)
class Findings:
    """What some rows show at a model. Those of a table's partitions add up to the table's.

    Attributes
    ----------
    sums : dict of ndarray
        By the node at which rows end: their number "n", "weight", and sum of "squared_weights".
        With classes, the weight of each of one output's "classes", and of the rows that are "right"
        in every output. With rates, "events", "exposure", "squared_weights_exposure", and the
        "log_likelihood" of each row's own rate. With numbers, the "errors" and "squared_errors" of
        the prediction in each output, in ``target_unit``.
    weight_unit : float or None
        The weight that counts as 1 in the sums; None if the rows have no weights.
    missing, unseen : ndarray of int64
        As in `Routed`.
    targets : tuple of RoutedTargets
        One output of a regression, in parts. Its percentiles are no sums.
    target_unit : ndarray or None
        For each output of a regression, the error that counts as 1 in the sums.
    """

    sums: dict[str, Floats]
    weight_unit: float | None
    missing: NDArray[np.int64]
    unseen: NDArray[np.int64]
    targets: tuple[RoutedTargets, ...] = ()
    target_unit: Floats | None = None

    def in_units(self, weight_unit: float | None, target_unit: Floats | None) -> Findings:
        """Return the same in units that are at least as large."""
        sums, targets = dict(self.sums), self.targets
        if weight_unit is not None and self.weight_unit is not None:
            factor = self.weight_unit / weight_unit
            for name in sums.keys() - {"n"}:
                sums[name] = sums[name] * factor ** (2 if name.startswith("squared_weights") else 1)
            targets = tuple(
                t._replace(weight=t.weight * factor) for t in targets if t.weight is not None
            )
        if target_unit is not None and self.target_unit is not None:
            for power, name in enumerate(("errors", "squared_errors"), 1):
                sums[name] = sums[name] * (self.target_unit / target_unit) ** power
        return Findings(sums, weight_unit, self.missing, self.unseen, targets, target_unit)


def add_findings(parts: Sequence[Findings]) -> Findings:
    """Return the findings of the rows of all parts."""
    unit = max(part.weight_unit or 0.0 for part in parts) or None
    units = [part.target_unit for part in parts if part.target_unit is not None]
    target_unit = np.max(units, axis=0) if units else None
    parts = [part.in_units(unit, target_unit) for part in parts]
    sums = [part.sums for part in parts if part.sums]
    return Findings(
        {name: np.sum([own[name] for own in sums], axis=0) for name in sums[0]},
        unit,
        np.sum([part.missing for part in parts], axis=0),
        np.sum([part.unseen for part in parts], axis=0),
        tuple(rows for part in parts for rows in part.targets),
        target_unit,
    )


def findings_of(
    model: Model, rows: Routed, y: NDArray[Any] | None, weight: Floats | None, output: int = 0
) -> Findings:
    """Sum rows whose targets are encoded as at fit. A class of -1 is one that the model lacks."""
    tree, ends = model.tree, rows.ends
    unit = target_unit = None
    if weight is not None:  # The squares of weights must stay in range.
        unit = _unit_of(weight.max())
        weight = weight if unit == 1 else weight / unit
    sizes = size_sums(ends, weight, tree.node_count).T
    sums = dict(zip(("n", "weight", "squared_weights"), sizes, strict=True))
    targets: tuple[RoutedTargets, ...] = ()
    if y is not None and model.response.classes:
        sums |= _class_sums(tree, ends, y, weight, output)
    elif y is not None and model.response.criterion.has_exposure:
        names = ("exposure", "events", "log_likelihood", "squared_weights_exposure")
        sums.update(zip(names, rate_sums(ends, weight, y, tree.node_count).T, strict=True))
    elif y is not None:
        target_unit = _target_unit(tree, y if weight is None or weight.all() else y[weight > 0])
        sums |= _error_sums(tree, ends, y, weight, target_unit)
        targets = (RoutedTargets(ends, y[:, output], weight),)
    return Findings(sums, unit, rows.missing, rows.unseen, targets, target_unit)


def _target_unit(tree: Tree, y: Floats) -> Floats:
    """Return, for each output, a power of two in which errors and spreads can be squared."""
    pairs = zip(tree.value[:, :, 0].T, y.T, strict=True)
    return np.array([_unit_of(max(map(_largest, pair))) for pair in pairs])


def _largest(values: Floats) -> float:
    return largest_magnitude(np.ascontiguousarray(values))


def _unit_of(largest: float) -> float:
    exponent = math.frexp(largest or 5e-324)[1]  # Zeros must not set the unit of other parts.
    return 1.0 if abs(exponent) < 100 else math.ldexp(1.0, max(exponent - 1, -1000))


def _class_sums(
    tree: Tree, ends: NDArray[np.int64], codes: NDArray[Any], weight: Floats | None, output: int
) -> dict[str, Floats]:
    n_nodes, codes = tree.node_count, codes.astype(np.int32, copy=False)
    classes = class_sums(ends, weight, codes[:, output], n_nodes, tree.n_classes[output])
    if tree.n_outputs == 1:
        return {"classes": classes, "right": classes[np.arange(n_nodes), tree.label[:, 0]]}
    is_wrong = np.any(tree.label.take(ends, axis=0) != codes, axis=1).astype(np.int32)
    return {"classes": classes, "right": class_sums(ends, weight, is_wrong, n_nodes, 1)[:, 0]}


def _error_sums(
    tree: Tree, ends: NDArray[np.int64], y: Floats, weight: Floats | None, units: Floats
) -> dict[str, Floats]:
    moments = np.empty((2, tree.node_count, tree.n_outputs))
    for k, unit in enumerate(units.tolist()):
        moments[..., k] = moment_sums(ends, weight, y[:, k], tree.value[:, k, 0] / unit, 1 / unit).T
    return {"errors": moments[0], "squared_errors": moments[1]}


def count_missing_by_feature(matrix: Matrix, features: NDArray[np.int64]) -> NDArray[np.int64]:
    """Return the number of NaNs in some features of rows that were encoded for prediction."""
    if isinstance(matrix, Sparse):
        gaps = matrix.indices[np.isnan(matrix.data)]
        return np.bincount(gaps, minlength=matrix.shape[1])[features]
    if not isinstance(matrix, Columns):
        return count_missing(matrix, features)
    columns = (np.asarray(matrix.arrays[j]) for j in features.tolist())
    counts = [np.count_nonzero(np.isnan(x)) if x.dtype.kind == "f" else 0 for x in columns]
    return np.array(counts, np.int64)
