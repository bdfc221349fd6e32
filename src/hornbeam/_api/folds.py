"""The forms of ``cv``, turned into folds."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam._api.checks import invalid, is_whole
from hornbeam._api.seeds import draw_seed
from hornbeam._data.targets import encode_classes
from hornbeam._fit.problem import Fold, Problem

_FORMS = (
    "a number of folds (2 or more), one fold label per row, a scikit-learn splitter, "
    "or a list of (train, test) pairs of row indices"
)
_SPLITTER_NOTE = (
    "The folds came from cv.split(X, y). For a splitter that needs groups, pass "
    "cv=list(splitter.split(X, y, groups))."
)


def make_folds(cv: Any, random_state: Any, problem: Problem, X: object, y: object) -> list[Fold]:
    """Return the folds that `cv` describes; none for a number of folds on a single row.

    `X` and `y` are the caller's own, for a splitter to read.
    """
    counted = np.ones(len(problem.y), bool) if problem.weight is None else problem.weight > 0
    if is_whole(cv) and cv >= 2:
        labels = _random_labels(int(cv), counted, random_state)
        return _from_labels(labels, counted) if labels.any() else []
    if isinstance(cv, str | bytes | dict | set):
        raise invalid("cv", cv, _FORMS)
    if hasattr(cv, "split"):
        try:
            return _from_pairs(cv.split(X, y), counted)
        except ValueError as error:
            error.add_note(_SPLITTER_NOTE)
            raise
    if getattr(cv, "ndim", 1) == 0 or not isinstance(cv, Iterable):
        raise invalid("cv", cv, _FORMS)
    items: Any = cv if hasattr(cv, "__len__") else list(cv)
    if isinstance(next(iter(items), ()), tuple | list | np.ndarray):
        return _from_pairs(items, counted)
    return _from_labels(_label_codes(items, len(counted)), counted)


def _random_labels(n_folds: int, counted: NDArray[np.bool_], random_state: Any) -> NDArray[np.intp]:
    """Deal the rows into folds of equal size, alike on every call unless `random_state` varies.

    The `counted` rows are dealt on their own, so that rows of zero weight change nothing.
    """
    n_counted = int(np.count_nonzero(counted))
    n_folds = min(n_folds, n_counted)
    # NumPy promises that RandomState's stream, unlike Generator's, is the same in every release.
    random = np.random.RandomState(0 if random_state is None else draw_seed(random_state))
    labels = np.arange(len(counted)) % n_folds
    labels[counted] = random.permutation(n_counted) % n_folds
    return labels


def _label_codes(labels: object, n_rows: int) -> NDArray[Any]:
    wanted = f"one fold label for each of the {n_rows} rows, none of them missing"
    try:
        codes = encode_classes(labels, n_rows, compat=True).codes
    except (TypeError, ValueError) as error:
        raise invalid("cv", labels, wanted) from error
    if codes.shape[1] != 1:
        raise invalid("cv", labels, wanted)
    return codes[:, 0]


def _from_labels(codes: NDArray[Any], counted: NDArray[np.bool_]) -> list[Fold]:
    if np.ptp(codes[counted]) == 0:
        raise ValueError(
            "cv puts all rows of positive weight in one fold, which leaves none to train on; "
            "give at least two distinct fold labels."
        )
    tests = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])
    return [Fold(None, test) for test in tests if len(test)]


def _from_pairs(pairs: Iterable[Any], counted: NDArray[np.bool_]) -> list[Fold]:
    folds = []
    for number, pair in enumerate(pairs):
        if not hasattr(pair, "__len__") or len(pair) != 2:
            raise invalid("cv", pair, _FORMS)
        train, test = (_rows(part, len(counted), number) for part in pair)
        if not counted[train].any():
            raise ValueError(f"Fold {number} of cv trains on rows of zero weight only; drop it.")
        folds.append(Fold(train, test))
    if not folds:
        raise ValueError("cv gave no folds. A generator serves only one fit; make it a list.")
    if not any(counted[fold.test].any() for fold in folds):
        raise ValueError("cv holds out rows of zero weight only; hold out some that count.")
    return folds


def _rows(part: object, n_rows: int, number: int) -> NDArray[np.intp]:
    rows = np.asarray(part)
    if rows.dtype == bool and rows.shape == (n_rows,):
        rows = np.flatnonzero(rows)
    is_indices = rows.ndim == 1 and rows.size > 0 and rows.dtype.kind in "iu"
    if not is_indices or rows.min() < 0 or rows.max() >= n_rows:
        wanted = f"pairs of non-empty lists of row indices in [0, {n_rows}), unlike fold {number}"
        raise invalid("cv", part, wanted)
    return rows.astype(np.intp)
