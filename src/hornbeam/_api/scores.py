"""Scores and residuals. Targets and predictions have one column per output."""

from __future__ import annotations

import warnings
from reprlib import repr as brief
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam._data.labels import plain_labels
from hornbeam._data.matching import find_levels
from hornbeam._kernels.prune.held_out import losses
from hornbeam._tree.criteria import Criterion
from hornbeam._tree.model import Model
from hornbeam._tree.schema import Feature

Floats = NDArray[np.float64]


def check_rows(n_rows: int) -> None:
    """Refuse to compare predictions with targets on no rows."""
    if n_rows == 0:
        raise ValueError("X has no rows; scores and residuals need at least one.")


def check_outputs(n_given: int, n_fitted: int) -> None:
    """Refuse targets with another number of columns than the model predicts."""
    if n_given != n_fitted:
        raise ValueError(
            f"y has {n_given} columns but the model predicts {n_fitted}; give y as it was for fit."
        )


def match_labels(labels: NDArray[Any], known: NDArray[Any]) -> NDArray[np.intp]:
    """Return each label's index in `known`, or -1, by the rules for levels. Some must be known."""
    given, fitted = plain_labels(list(labels)), plain_labels(list(known))
    codes = find_levels(given, Feature("y", "category", tuple(fitted)))
    if codes.max() < 0:
        raise ValueError(
            f"y has the labels {brief(given)}, none of which is among the model's classes "
            f"{brief(fitted)}; spell them as they were at fit."
        )
    return codes


def r_squared(observed: Floats, expected: Floats, weight: Floats | None) -> float:
    """Return the coefficient of determination, averaged over outputs."""
    if len(observed) < 2:
        warnings.warn("R squared is not defined for one row; it is NaN.", stacklevel=3)
        return np.nan
    if weight is not None and not weight.all():  # Such rows must not set the scale.
        observed, expected, weight = observed[weight > 0], expected[weight > 0], weight[weight > 0]
    # A power of two keeps the squares in range and changes no digit.
    _, exponent = np.frexp(np.maximum(abs(observed).max(axis=0), abs(expected).max(axis=0)))
    observed, expected = np.ldexp(observed, -exponent), np.ldexp(expected, -exponent)
    weight = rescaled(weight)
    # Measured from one of its own values, a constant target has a spread of exactly 0.
    shifted = observed - observed[0 if weight is None else weight.argmax()]
    spread = np.average((shifted - np.average(shifted, 0, weight)) ** 2, 0, weight)
    return _explained(np.average((observed - expected) ** 2, 0, weight), spread)


def deviance_explained(
    criterion: Criterion, events: Floats, expected: Floats, exposure: Floats, weight: Floats | None
) -> float:
    """Return the share of the deviance about a common rate that the predictions remove."""
    if weight is not None:
        rows = weight > 0  # Their deviance may be infinite.
        events, expected, exposure = events[rows], expected[rows], exposure[rows]
        weight = rescaled(weight[rows])
    rate = np.average(events, 0, weight) / np.average(exposure, 0, weight)
    left, total = (
        np.average(_deviance(criterion, events, e), 0, weight) for e in (expected, rate * exposure)
    )
    return _explained(left, total)


def scaled_residuals(criterion: Criterion, events: Floats, expected: Floats, kind: str) -> Floats:
    """Return the Pearson or deviance residuals of a criterion that is a deviance."""
    excess = events - expected
    if kind == "deviance":
        return np.sign(excess) * np.sqrt(_deviance(criterion, events, expected))
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(excess == 0, 0.0, excess / expected ** (criterion.power / 2))


def class_residuals(model: Model, nodes: NDArray[Any], truth: NDArray[Any], kind: str) -> Floats:
    """Return the residuals of rows that end at `nodes` and have the class indices `truth`."""
    if kind == "usual":
        predicted, loss = model.tree.label[nodes], model.response.loss
        return (predicted != truth).astype(float) if loss is None else loss[truth, predicted]
    share = model.tree.value[nodes[:, None], np.arange(truth.shape[1]), truth]
    with np.errstate(divide="ignore"):
        return (1 - share) / share if kind == "pearson" else 0.0 - 2 * np.log(share)


def _deviance(criterion: Criterion, events: Floats, expected: Floats) -> Floats:
    return 2 * losses(criterion, events.ravel(), expected.ravel()).reshape(events.shape)


def _explained(left: Floats, total: Floats) -> float:
    # With nothing to explain, scikit-learn scores exact predictions 1 and any others 0.
    unexplained = np.divide(left, total, out=(left > 0).astype(float), where=total > 0)
    return float(1 - unexplained.mean())


def rescaled(weight: Floats | None) -> Floats | None:
    """Rescale weights, exactly, so that their sum cannot overflow."""
    return None if weight is None else np.ldexp(weight, -np.frexp(weight.max())[1])
