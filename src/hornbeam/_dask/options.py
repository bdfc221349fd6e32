"""What a fit on a cluster does not cover."""

from __future__ import annotations

from reprlib import repr as brief
from typing import Any

import numpy as np

from hornbeam._api.checks import is_whole, one_of
from hornbeam._api.classifier import CRITERIA, DecisionTreeClassifier
from hornbeam._api.estimator import BaseDecisionTree
from hornbeam._api.regressor import RESPONSES
from hornbeam._data.schema import numbered_schema
from hornbeam._data.tables import is_dask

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
_CRITERIA_LEFT_OUT = ("rate", "survival")


def check_options(estimator: BaseDecisionTree, n_features: int, groups: Any) -> None:
    """Refuse the parameters that are invalid or not covered, without looking at any data."""
    for name, only in _ONLY_VALUE.items():
        value = getattr(estimator, name)
        if not (value is only or (np.isscalar(value) and value == only)):
            raise _not_covered(name, value, f"leave it as {only!r}")
    known = CRITERIA if isinstance(estimator, DecisionTreeClassifier) else RESPONSES
    if one_of("criterion", estimator.criterion, known) in _CRITERIA_LEFT_OUT:
        raise _not_covered("criterion", estimator.criterion, "use 'poisson'")
    cv = estimator.cv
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
