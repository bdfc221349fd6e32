"""Shapley values of predictions. The kernel `predict/shapley.pyx` has the derivation."""

from __future__ import annotations

import math
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam._fit.threads import pool_for
from hornbeam._kernels.predict.shapley import TILE, Attribution
from hornbeam._tree.matrix import Matrix
from hornbeam._tree.model import Model

TERMS_PER_THREAD = 1_000_000  # Of a row at a gate and a point. They take about a millisecond.
_NEWTON_STEPS = 5  # The first guesses have two right digits, and each step doubles them.


def shap_values(model: Model, matrix: Matrix, n_threads: int | None) -> Any:
    """Return each feature's part in each row's prediction."""
    gates, n_rows = model.tree.gates, matrix.shape[0]
    points, weights = gauss_legendre(points_needed(gates.most_features))
    n_terms = n_rows * gates.n_gates * len(points)
    with pool_for(n_threads, n_terms, TERMS_PER_THREAD) as pool:
        attribution = Attribution(model.tree.router, matrix, gates, points, weights, pool)
        # Pieces are whole tiles, since a few rows take nearly as long, unless threads would idle.
        unit = max(min(TILE, n_rows // pool.size), 1)
        n_units = -(-n_rows // unit)
        pool.cover(
            lambda thread, a, b: attribution.cover(thread, a * unit, b * unit), n_units, n_units
        )
    return _by_output(model, attribution.out)


def expected_value(model: Model) -> Any:
    """Return the prediction when no feature is known."""
    return _by_output(model, model.tree.gates.mean)


def _by_output(model: Model, array: NDArray[np.float64]) -> Any:
    """Shape the last axis as that of ``predict`` or ``predict_proba`` is."""
    classes, width = model.response.classes, model.tree.max_n_classes
    if len(classes) > 1:
        return [array[..., k * width : k * width + len(own)] for k, own in enumerate(classes)]
    return array if classes or array.shape[-1] > 1 else array[..., 0][()]


def points_needed(n_features: int) -> int:
    """Return how many points integrate the paths of so many distinct features, d, to rounding.

    The integrand has degree d - 1, so d / 2 points are exact. Past 100 features fewer will do.
    On the ellipse ``|t| + |1 - t| = cosh(s)``, the integrand is at most ``cosh(s)^d`` times the
    range of the values, so that n points have an error of about ``exp(d s^2 / 2 - 2 n s)``.
    At ``s = 2 n / d`` that is ``exp(-2 n^2 / d)``, which ``n = 5 sqrt(d)`` makes 2e-22.
    """
    return min((n_features + 1) // 2, math.ceil(5 * math.sqrt(n_features)))


@lru_cache(maxsize=64)
def gauss_legendre(n: int) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return the points and weights of Gauss's rule on (0, 1), with the same bits everywhere.

    NumPy's rule comes from LAPACK. This one is Newton's method, from a cosine that is rounded.
    """
    x: NDArray[Any] = np.round(np.cos(np.pi * (np.arange(n) + 0.75) / (n + 0.5)), 10)
    for _ in range(_NEWTON_STEPS + 1):
        lower, value = np.ones_like(x), x
        for k in range(2, n + 1):
            lower, value = value, ((2 * k - 1) * x * value - (k - 1) * lower) / k
        room = (1 - x) * (1 + x)
        slope = n * (lower - x * value) / room
        x = x - value / slope
    return (1 + x) / 2, 1 / (room * slope * slope)
