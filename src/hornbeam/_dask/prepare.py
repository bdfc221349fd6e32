"""Encode the targets and the weights, and deal the folds, by the code of a local fit."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from hornbeam._api.estimator import BaseDecisionTree
from hornbeam._api.folds import make_folds
from hornbeam._dask.parts import Outcomes
from hornbeam._data.schema import numbered_schema
from hornbeam._fit.targets import prepare_targets
from hornbeam._tree.matrix import Columns


class Summary(NamedTuple):
    """The outcomes without their rows, and the folds' sizes."""

    outcomes: Outcomes
    fold_sizes: list[int]


def prepare(
    estimator: BaseDecisionTree, shape: tuple[int, int], y: Any, weight: Any, cv: Any, groups: Any
) -> tuple[Outcomes, Any, Summary]:
    """Return the outcomes, each row's fold, and their summary. This runs on a worker."""
    problem, settings = estimator._prepare_encoded(
        Columns([], shape), numbered_schema(shape[1]), y, weight
    )
    outcomes = Outcomes(prepare_targets(problem, settings), problem.response, settings)
    folds = make_folds(cv, estimator.random_state, problem, None, None, groups)
    labels = np.zeros(shape[0] if folds else 0, np.min_scalar_type(len(folds)))
    for number, fold in enumerate(folds):
        labels[fold.test] = number
    return outcomes, labels, Summary(outcomes.take(np.arange(0)), [len(f.test) for f in folds])
