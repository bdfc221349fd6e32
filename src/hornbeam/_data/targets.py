"""Validation and encoding of ``y`` and of weights."""

from __future__ import annotations

from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam._data.arrays import as_objects
from hornbeam._data.caller import warn
from hornbeam._data.column import Column, has_huge_integers, refuse_merges, to_numbers
from hornbeam._data.factorize import factorize
from hornbeam._data.levels import label_values
from hornbeam._data.limits import MAX_CLASSES
from hornbeam._data.parsing import as_text, first_misfit, reread_numbers
from hornbeam._data.tables import is_sparse, read_columns
from hornbeam._tree.schema import CATEGORICAL, TEMPORAL


class ClassTargets(NamedTuple):
    """Class labels as indices.

    Attributes
    ----------
    codes : ndarray of int32, shape (n_rows, n_outputs)
    classes : tuple of ndarray
        The sorted labels of each output.
    declared : ndarray of int64 or None
        R's k-th class is ``classes[0][declared[k]]``. None means the sorted order.
    """

    codes: NDArray[np.int32]
    classes: tuple[NDArray[Any], ...]
    declared: NDArray[np.int64] | None


def encode_classes(y: Any, n_rows: int, compat: bool = False) -> ClassTargets:
    """Encode class labels. The classes are the labels that occur.

    With ``compat``, ``y`` is read as R reads a factor: fractions may be labels, the declared
    order is reported, and a declared level is a class if it or any later one occurs.
    """
    try:
        columns, _ = _read(y, n_rows, "y")
    except TypeError as error:
        if is_sparse(y):
            raise
        raise ValueError(f"Unknown label type: {error}") from None
    codes = np.empty((n_rows, len(columns)), np.int32)
    classes, declared = [], None
    for k, column in enumerate(columns):
        if column.missing is not None or column.values.dtype.kind not in "bu":
            _refuse_missing(column.is_missing(), "y")
        if column.kind in CATEGORICAL:
            labels, codes[:, k], order = _sort_labels(column, keep_unused=compat)
            if compat and column.declared and k == 0 and (np.diff(order) < 0).any():
                declared = order
            if isinstance(y, np.ndarray) and y.dtype.kind in "US":
                labels = labels.astype(y.dtype)
        else:
            if column.values.dtype.kind in "fO":
                _refuse_continuous(column, allow_fractions=compat)
            labels, codes[:, k] = factorize(column.values)
        if len(labels) > MAX_CLASSES:
            raise ValueError(
                f"y has {len(labels):,} classes, but the limit is {MAX_CLASSES:,}. If it is a "
                "continuous quantity, use DecisionTreeRegressor."
            )
        classes.append(labels)
    return ClassTargets(codes, tuple(classes), declared)


def encode_numbers(y: Any, n_rows: int) -> NDArray[np.float64]:
    """Return finite targets of shape (n_rows, n_outputs)."""
    return _finite_numbers(y, n_rows, "y")[0]


def encode_weights(w: Any, n_rows: int, name: str = "sample_weight") -> NDArray[np.float64] | None:
    """Return one finite weight per row, none negative and not all zero; None for None."""
    if w is None:
        return None
    if isinstance(w, Real):
        w = np.full(n_rows, w)
    elif isinstance(w, np.ndarray) and w.ndim == 0:
        raise TypeError(
            f"{name} must hold one weight per row. Input should have at least 1 dimension i.e. "
            f"satisfy `len(x.shape) > 0`, got scalar `{w.astype(np.float64)!r}` instead."
        )
    matrix, flat = _finite_numbers(w, n_rows, name)
    if not flat:
        raise ValueError(f"{name} must be 1-D, one weight per row, but has shape {matrix.shape}.")
    weights = matrix[:, 0]
    if weights.min(initial=0) < 0:
        row = int(np.argmax(weights < 0))
        raise ValueError(
            f"{name} must not be negative, got {weights[row]} in row {row}; use 0 to ignore a row."
        )
    if not weights.any():
        raise ValueError(f"{name} is zero in every row; at least one weight must be above zero.")
    return weights


def _read(data: Any, n_rows: int, name: str) -> tuple[list[Column], bool]:
    if data is None:
        raise ValueError("A tree requires y to be passed, but the target y is None.")
    if shape := getattr(data, "shape", None):  # Before reading, which may copy.
        _check_length(shape[0], n_rows, name)
    columns, flat = read_columns(data, name)
    _check_length(len(columns[0].values), n_rows, name)
    return columns, flat


def _check_length(found: int, n_rows: int, name: str) -> None:
    if found != n_rows:
        raise ValueError(
            f"{name} has {found} rows but X has {n_rows}; these inconsistent numbers of samples "
            "must be made equal."
        )


def _finite_numbers(data: Any, n_rows: int, name: str) -> tuple[NDArray[np.float64], bool]:
    columns, flat = _read(data, n_rows, name)
    if flat:
        matrix = np.ascontiguousarray(_numbers(columns[0], name), np.float64)[:, None]
    else:
        matrix = np.empty((n_rows, len(columns)))
        for k, column in enumerate(columns):
            matrix[:, k] = _numbers(column, name)
    if not np.isfinite(matrix).all():
        _refuse_missing(np.asarray(np.isnan(matrix).any(axis=1)), name)
        _refuse_infinite(np.asarray(np.isinf(matrix).any(axis=1)), name)
    return matrix, flat


def _numbers(column: Column, name: str) -> NDArray[Any]:
    column = reread_numbers(column, in_frame=False)  # Bare digits can only mean numbers here.
    if column.kind in TEMPORAL:
        raise ValueError(
            f"{name} must hold numbers, not {column.kind}s; convert it, for instance to days."
        )
    if column.kind not in CATEGORICAL:
        if name == "y" and has_huge_integers(column.values):
            _warn_of_merges(column.values)
        return to_numbers(column, name, exact=False)
    values = label_values(column)
    if values is None:
        example = first_misfit(as_text(column).labels, int | float)
        raise ValueError(
            f"{name} must hold numbers, but holds labels such as {example!r}; convert "
            f"them{', or fit a classification tree' * (name == 'y')}."
        )
    return values


def _warn_of_merges(targets: NDArray[Any]) -> None:
    # Not an error as for a feature: predictions are float64, so none could be nearer anyway.
    try:
        refuse_merges(targets, targets.astype(np.float64), "y")
    except ValueError as error:
        warn(str(error))


def _refuse_missing(missing: NDArray[np.bool_], name: str) -> None:
    if missing.any():
        raise ValueError(
            f"Input {name} contains NaN or another missing value, first in row "
            f"{missing.argmax()} ({missing.sum()} in all); drop those rows or fill them in."
        )


def _refuse_infinite(infinite: NDArray[np.bool_], name: str) -> None:
    if infinite.any():
        raise ValueError(
            f"Input {name} contains infinity, first in row {infinite.argmax()} "
            f"({infinite.sum()} in all); drop those rows or give them finite values."
        )


def _refuse_continuous(column: Column, allow_fractions: bool) -> None:
    values = to_numbers(column, "y", exact=False)
    _refuse_infinite(np.isinf(values), "y")
    if not allow_fractions and (fractions := values != np.rint(values)).any():
        raise ValueError(
            f"Unknown label type: y is continuous, with values such as {values[fractions][0]}. "
            "Use DecisionTreeRegressor, or pass the classes as integers or strings."
        )


def _sort_labels(
    column: Column, keep_unused: bool
) -> tuple[NDArray[Any], NDArray[Any], NDArray[np.int64]]:
    """Return the sorted classes, each row's class, and the classes in the column's own order."""
    kept = np.arange(len(column.labels))
    if column.declared:
        kept = np.flatnonzero(np.bincount(column.values.astype(np.intp)))
        if keep_unused and len(kept):
            kept = np.arange(kept[-1] + 1)
    labels = as_objects(column.labels)[kept]
    if set(map(type, labels)) in ({int}, {float}, {bool}):
        labels = np.array(labels.tolist())
    try:
        order = np.argsort(labels)
    except TypeError as error:
        raise ValueError(
            f"Unknown label type: the labels of y cannot be sorted ({error}). Pass them all as "
            "strings or all as integers."
        ) from None
    rank = np.zeros(len(column.labels), np.int32)
    rank[kept[order]] = np.arange(len(kept))
    return labels[order], rank.take(column.values), rank[kept].astype(np.int64)
