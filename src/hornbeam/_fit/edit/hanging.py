"""A fit of a branch that hangs in a larger tree."""

from __future__ import annotations

from typing import Any

from hornbeam._fit.fit import _LocalValidation, model_of, validated_model
from hornbeam._fit.problem import Fold, Problem, Settings
from hornbeam._fit.targets import Targets
from hornbeam._fit.training import GrownTree, Start, TrainingSet, pool_for_fit
from hornbeam._tree.model import Model


def fit_model(
    problem: Problem,
    settings: Settings,
    folds: list[Fold] | None = None,
    select: str | None = None,
    targets: Targets | None = None,
    start: Start | None = None,
) -> Model:
    """Fit a model whose root is at ``start``, with targets in the scales of the whole tree."""

    class Hung(TrainingSet):
        def grow(self, *arguments: Any, **options: Any) -> GrownTree:
            return super().grow(*arguments, start=start, **options)

    with pool_for_fit(problem, settings, 1 + len(folds or [])) as pool:
        data = Hung(problem, settings, targets)
        if folds:
            trees = _LocalValidation(data, folds, pool, None)
            return validated_model(trees, problem.schema, problem.response, select)
        grown = data.grow(pool, last_use=True)
        return model_of(grown, problem.schema, problem.response, data.targets, settings)
