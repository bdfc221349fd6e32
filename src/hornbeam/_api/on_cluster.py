"""A fit on Dask collections: the parameters that it covers, and what workers need of them."""

from __future__ import annotations

from functools import partial
from reprlib import repr as brief
from typing import Any

import numpy as np

from hornbeam._api.checks import draw_seed, is_whole
from hornbeam._dask.fit import fit_collections
from hornbeam._dask.inputs import check_table
from hornbeam._data.tables import is_dask
from hornbeam._fit.problem import Fold, Problem, Settings
from hornbeam._tree.matrix import Columns
from hornbeam._tree.model import Model
from hornbeam._tree.schema import numbered_schema

# Each of these makes a split depend on other columns than its own, on the node's ancestors, or
# on the rows of the whole tree.
_ONLY_VALUE = {
    "splitter": "best",
    "max_features": None,
    "monotonic_cst": None,
    "missing": "learn",
    "max_competitors": 0,
    "feature_costs": None,
    "compat": None,
    "verbose": False,
}


def fit_on_cluster(estimator: Any, X: Any, y: Any, sample_weight: Any, groups: Any) -> Model:
    """Return the model that a local fit on the computed collections would give."""
    check_table(X)
    # The workers' copy has its seed drawn, so that a repeated task draws the same.
    seed = None if estimator.random_state is None else draw_seed(estimator.random_state)
    sent = type(estimator)(**estimator.get_params() | {"cv": None, "random_state": seed})
    _check_options(sent, estimator.cv, X.shape[1], groups)
    by_row = {"y": y, "sample_weight": sample_weight, "cv": estimator.cv, "groups": groups}
    prepare = partial(_prepare, sent)
    return fit_collections(X, by_row, estimator.categorical_features, prepare, estimator.select)


def _prepare(
    estimator: Any, shape: tuple[int, int], y: Any, sample_weight: Any, cv: Any, groups: Any
) -> tuple[Problem, Settings, list[Fold]]:
    """Encode the targets and deal the folds as a local fit does. This runs on a worker."""
    no_features = Columns([], shape), numbered_schema(shape[1])
    problem, settings = estimator._prepare_encoded(*no_features, y, sample_weight)
    return problem, settings, estimator._folds(cv, problem, settings, None, None, groups)


def _check_options(estimator: Any, cv: Any, n_features: int, groups: Any) -> None:
    """Refuse the parameters that are invalid or not covered, without looking at any data."""
    for name, only in _ONLY_VALUE.items():
        value = getattr(estimator, name)
        if not (value is only or (np.isscalar(value) and value == only)):
            raise _not_covered(name, value, f"leave it as {only!r}")
    estimator._criterion()
    if not (cv is None or (is_whole(cv) and cv >= 2) or _is_labels(cv)):
        raise _not_covered("cv", cv, "give a number of folds (2 or more) or one fold label per row")
    # Random folds divide a row's count among them, but here a row is in one fold.
    if is_whole(cv) and groups is None and estimator.weight_type == "counts":
        raise ValueError(
            f"cv={cv} with weight_type='counts' is not supported on Dask collections; give groups "
            "or one fold label per row, or fit in memory."
        )
    estimator._settings(numbered_schema(n_features), 1, 1)


def _is_labels(cv: Any) -> bool:
    if is_dask(cv) or hasattr(cv, "shape"):
        return len(cv.shape) == 1
    return isinstance(cv, list | tuple) and all(map(np.isscalar, cv[:1]))


def _not_covered(name: str, value: object, fix: str) -> ValueError:
    return ValueError(
        f"{name}={brief(value)} is not supported on Dask collections; {fix}, or fit in memory."
    )
