"""New rows with their targets, read as the training rows were."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam._api.methods.fitted import Fitted
from hornbeam._api.response import response_for, with_a_response
from hornbeam._api.scores import check_rows
from hornbeam._data.decoding import column_values
from hornbeam._data.rates import FollowUp, read_survival
from hornbeam._data.tables import refuse_dask
from hornbeam._data.targets import ClassTargets
from hornbeam._fit.problem import Problem, Settings
from hornbeam._tree.matrix import Matrix, Sparse, take_rows
from hornbeam._tree.model import Model
from hornbeam._tree.schema import Schema


class Prepared(NamedTuple):
    """Rows as a fit would take them, but in a model's schema and classes, and laid out to predict.

    ``y`` is as it was given, less the ``n_dropped`` rows that R would leave out.
    """

    problem: Problem
    settings: Settings
    follow_up: FollowUp | None
    y: Any
    n_dropped: int


class NewRows(Fitted):
    """Reading the rows by which a fitted tree is checked, pruned or edited."""

    def _as_fitted(self, y: Any, n_rows: int) -> NDArray[Any]:
        """Encode new targets as the training targets were. A label that is no class is -1."""
        raise NotImplementedError

    def _prepare_encoded(
        self, matrix: Matrix, schema: Schema, y: Any, sample_weight: Any
    ) -> tuple[Problem, Settings]:
        """Check the targets and the parameters, and translate them for the engine."""
        raise NotImplementedError

    def _prepare_again(self, X: Any, y: Any, weight: Any, reads_all: bool) -> Prepared:
        """Encode every feature, or else those that the tree reads, and the other arguments."""
        refuse_dask(X, "X")
        model = self._fitted()
        used = np.ones(model.schema.n_features, bool) if reads_all else None
        matrix, response = self._encode(X, model, used), model.response
        check_rows(n_given := matrix.shape[0])
        y = response_for(X, y, model)
        if model.compat and y is not None and not isinstance(matrix, Sparse):
            # R keeps a row without predictors if it has a weight.
            may_be_empty = reads_all and model.n_dropped > 0 and weight is None
            kept = _has_a_value(matrix) if may_be_empty else np.ones(n_given, bool)
            kept, y, weight = with_a_response(kept, y, weight)
            matrix = matrix if kept.all() else take_rows(matrix, np.flatnonzero(kept))
        follow_up, n_rows = None, matrix.shape[0]
        targets: Any
        if response.criterion.target == "survival":
            follow_up = read_survival(y, n_rows, response.event_status)
            targets = np.column_stack(follow_up[:2])
        else:
            targets = self._as_fitted(y, n_rows)
        if response.classes:
            refuse_new_labels(targets)
            targets = ClassTargets(targets, response.classes, response.declared)
        problem, settings = self._prepare_encoded(matrix, model.schema, targets, weight)
        _check_unchanged(model, problem, settings)
        found = problem.response
        scales = ("class_scale", "class_weight", "time_scale")
        response = replace(response, **{name: getattr(found, name) for name in scales})
        return Prepared(
            problem._replace(response=response), settings, follow_up, y, n_given - n_rows
        )


def refuse_new_labels(codes: NDArray[Any]) -> None:
    """Raise if a row's label is none of the model's classes."""
    if codes.min() < 0:
        row = np.argwhere(codes < 0)[0, 0]
        raise ValueError(f"Row {row} of y has a label that is not in classes_; drop such rows.")


def _has_a_value(matrix: Matrix) -> NDArray[np.bool_]:
    found = np.zeros(matrix.shape[0], bool)
    for j in range(matrix.shape[1]):
        if not found.all():
            found |= ~np.isnan(column_values(matrix, j))
    return found


def _check_unchanged(model: Model, problem: Problem, settings: Settings) -> None:
    """Refuse parameters under which the figures of new nodes would mean something else."""
    old, new = model.response, problem.response
    is_same = {
        "criterion": old.criterion == new.criterion,
        "prune_by": old.prune_by == new.prune_by,
        "loss_matrix": np.array_equal(np.asarray(old.loss), np.asarray(new.loss)),
        "missing": model.surrogate_mode == settings.surrogate_mode,
        "compat": model.compat == settings.compat,
    }
    if changed := [name for name, same in is_same.items() if not same]:
        raise ValueError(f"{changed[0]} was changed after the fit; set it back, or fit again.")
