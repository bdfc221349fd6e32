"""The forms of ``cv``, turned into folds."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam._api.checks import invalid, is_whole
from hornbeam._data.levels import as_categorical, learn_levels
from hornbeam._data.queries import as_query
from hornbeam._data.tables import read_columns
from hornbeam._fit.problem import Fold, Problem

_FORMS = (
    "a number of folds (2 or more), one fold label per row, a scikit-learn splitter, "
    "or a list of (train, test) pairs of row indices"
)
_SPLITTER_NOTE = "The folds came from cv.split. If it needs groups, call fit(X, y, groups=...)."


def make_folds(
    cv: Any, seed: int, divides_counts: bool, problem: Problem, X: object, y: object, groups: object
) -> list[Fold]:
    """Return the folds that `cv` describes; none for random folds of a single row.

    `X` and `y` are the caller's own, for a splitter to read. With `divides_counts`, the weights
    are counts, and random folds divide each row's count among them.
    """
    counted = np.ones(len(problem.y), bool) if problem.weight is None else problem.weight > 0
    if is_whole(cv) and cv >= 2:
        # NumPy promises that RandomState's stream, unlike Generator's, is alike in every release.
        random = np.random.RandomState(seed)
        counts = problem.weight if divides_counts else None
        if groups is not None:
            sizes = counted if counts is None else counts
            return _from_labels(_group_labels(int(cv), groups, sizes, random), counted)
        labels = _random_labels(int(cv), counted, random)
        if counts is not None and counts.max() > 1:
            return _divide_counts(int(cv), labels, counts.astype(np.int64), random)
        return _from_labels(labels, counted) if labels.any() else []
    if isinstance(cv, str | bytes | dict | set):
        raise invalid("cv", cv, _FORMS)
    if hasattr(cv, "split"):
        if isinstance(X, Mapping) or as_query(X):  # A splitter could not count their rows.
            X = np.empty((len(counted), 0))
        try:
            pairs = cv.split(X, y) if groups is None else cv.split(X, y, groups)
            return _from_pairs(pairs, counted)
        except ValueError as error:
            error.add_note(_SPLITTER_NOTE)
            raise
    if groups is not None:
        raise ValueError(
            "groups needs cv to be a number of folds or a splitter, but cv lists the folds "
            "itself; leave one of them out."
        )
    if getattr(cv, "ndim", 1) == 0 or not isinstance(cv, Iterable):
        raise invalid("cv", cv, _FORMS)
    items: Any = cv if hasattr(cv, "__len__") else list(cv)
    if isinstance(next(iter(items), ()), tuple | list | np.ndarray):
        return _from_pairs(items, counted)
    return _from_labels(_label_codes("cv", items, len(counted)), counted)


def _random_labels(
    n_folds: int, counted: NDArray[np.bool_], random: np.random.RandomState
) -> NDArray[np.intp]:
    """Deal the rows into folds of equal size.

    The `counted` rows are dealt on their own, so that rows of zero weight change nothing.
    """
    n_counted = int(np.count_nonzero(counted))
    n_folds = min(n_folds, n_counted)
    labels = np.arange(len(counted)) % n_folds
    labels[counted] = random.permutation(n_counted) % n_folds
    return labels


def _group_labels(
    n_folds: int, groups: object, sizes: NDArray[Any], random: np.random.RandomState
) -> NDArray[np.intp]:
    """Deal whole groups, largest first, back and forth so that the folds come out about equal."""
    codes = _label_codes("groups", groups, len(sizes))
    totals = np.bincount(codes, sizes)
    present = np.flatnonzero(totals)
    if len(present) < 2:
        raise ValueError("groups has one group, which cv cannot both train on and hold out.")
    n_folds, shuffled = min(n_folds, len(present)), random.permutation(present)
    turn = np.arange(len(present)) % (2 * n_folds)
    fold_of = np.zeros(len(totals), np.intp)
    ranked = shuffled[np.argsort(-totals[shuffled], kind="stable")]
    fold_of[ranked] = np.minimum(turn, 2 * n_folds - 1 - turn)
    return fold_of[codes]


def _divide_counts(
    n_folds: int, labels: NDArray[np.intp], counts: NDArray[np.int64], random: np.random.RandomState
) -> list[Fold]:
    """Put the first of the rows that a row stands for in its labelled fold, and others at random.

    Even shares would make each fold a copy of the rest, on which the largest tree always wins.
    """
    n_folds = min(n_folds, int(counts.sum()))
    others, folds = np.maximum(counts - 1, 0), []
    for fold in range(n_folds):
        drawn = random.binomial(others, 1 / (n_folds - fold))
        others -= drawn
        drawn += (labels == fold) & (counts > 0)
        if 0 < drawn.sum() < counts.sum():
            test = np.flatnonzero(drawn)
            folds.append(Fold(None, test, drawn[test] / counts[test]))
    return folds


def _label_codes(name: str, labels: object, n_rows: int) -> NDArray[Any]:
    """Return the rank of each row's label among those that occur."""
    wanted = f"one label for each of the {n_rows} rows, none of them missing"
    try:
        (column,), _ = read_columns(labels, name)
    except (TypeError, ValueError) as error:
        raise invalid(name, labels, wanted) from error
    if len(column.values) != n_rows or column.is_missing().any():
        raise invalid(name, labels, wanted)
    return learn_levels(as_categorical(column), name)[0].astype(np.intp)


def _from_labels(codes: NDArray[Any], counted: NDArray[np.bool_]) -> list[Fold]:
    if np.ptp(codes[counted]) == 0:
        raise ValueError(
            "cv puts all rows of positive weight in one fold, which leaves none to train on; "
            "give at least two distinct fold labels."
        )
    narrow = codes.astype(np.min_scalar_type(codes.max()))  # NumPy then sorts by radix.
    tests = np.split(np.argsort(narrow, kind="stable"), np.cumsum(np.bincount(codes))[:-1])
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
