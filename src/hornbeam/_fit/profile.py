"""Gains of single splits, from the same kernels that grow trees."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from hornbeam._fit.fit import fit_model
from hornbeam._fit.problem import Problem, Settings
from hornbeam._fit.targets import Floats
from hornbeam._fit.threads import Pool
from hornbeam._fit.training import TrainingSet
from hornbeam._kernels.search.thresholds import thresholds_between
from hornbeam._tree.matrix import Columns
from hornbeam._tree.schema import numbered_schema


def gain_profile(problem: Problem, settings: Settings) -> tuple[Floats, Floats, NDArray[np.intp]]:
    """Return each admissible threshold of the only column, its gain, and the rows it sends left.

    Missing rows are put on whichever side gains more.
    """
    assert isinstance(problem.matrix, Columns)
    x = np.asarray(problem.matrix.arrays[0], np.float64)
    x = np.sort(x if problem.weight is None else x[problem.weight > 0])
    n_missing = int(np.isnan(x).sum())
    thresholds = np.full(len(x) + 1, np.inf)
    thresholds_between(x[: len(x) - n_missing], settings.conventions.cut_is_high, thresholds[1:])

    data, gains = TrainingSet(problem, settings), np.full((len(problem.y) + 1, 2), np.nan)
    data.grow(Pool(1), last_use=True, profile=gains)
    best = np.fmax(gains[:, 0], gains[:, 1])
    n_below = np.flatnonzero(~np.isnan(best))
    n_left = n_below + n_missing * (gains[n_below, 0] != best[n_below])
    exponent = data.targets.impurity_exponent + data.targets.weight_exponent
    with np.errstate(over="ignore", under="ignore"):
        return thresholds[n_below], np.ldexp(np.maximum(best[n_below], 0), exponent), n_left


def gain_of_sides(problem: Problem, settings: Settings, goes_left: NDArray[np.bool_]) -> float:
    """Return the gain of dividing the rows as given; 0 if that is no admissible split."""
    problem = problem._replace(matrix=goes_left[:, None], schema=numbered_schema(1))
    tree = fit_model(problem, replace(settings, max_depth=1)).tree
    return float(tree.absolute(tree.splits.gain[:1].sum()))
