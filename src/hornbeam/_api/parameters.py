"""The parameters that both estimators have, and their translation to `Settings`."""

from __future__ import annotations

from collections.abc import Mapping
from math import ceil, inf, isqrt
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from hornbeam._api.checks import (
    check_magnitudes,
    draw_seed,
    flag,
    in_order,
    invalid,
    is_real,
    is_whole,
    numbers,
    one_of,
    real,
    whole,
)
from hornbeam._api.lookahead import set_lookahead
from hornbeam._api.options import HandleUnknown, Missing, SizeRule, Splitter, WeightType
from hornbeam._fit.conventions import Conventions, rpart_conventions
from hornbeam._fit.problem import Settings
from hornbeam._fit.smoothing import strengths_to_try
from hornbeam._fit.threads import usable_threads
from hornbeam._tree.schema import Schema


class Parameters:
    """Parameters are stored as given and checked by each fit, as scikit-learn requires."""

    _estimator_type: str
    criterion: str
    splitter: Splitter
    max_depth: int | None
    min_samples_split: int | float
    min_samples_leaf: int | float
    min_weight_fraction_leaf: float
    max_features: int | float | Literal["sqrt", "log2"] | None
    random_state: Any
    max_leaf_nodes: int | None
    min_impurity_decrease: float
    ccp_alpha: float
    monotonic_cst: Any
    cp: float
    cv: Any
    select: SizeRule | None
    smoothing: float | Literal["cv"]
    weight_type: WeightType
    missing: Missing
    max_surrogates: int
    max_competitors: int
    categorical_features: Any
    regularize_levels: bool
    handle_unknown: HandleUnknown
    feature_costs: Any
    n_jobs: int | None
    verbose: bool
    compat: Literal["rpart"] | dict[str, Any] | None

    def _store(self, arguments: dict[str, Any]) -> None:
        """Keep the ``locals()`` of a constructor."""
        for name, value in arguments.items():
            if value is not self:
                setattr(self, name, value)

    def _settings(self, schema: Schema, n_rows: int, n_outputs: int) -> Settings:
        """Check and resolve the parameters, for `n_rows` rows that count."""
        settings = Settings()
        self._set_sizes(settings, n_rows)
        self._set_search(settings, schema, n_outputs)
        if self.compat is not None:
            settings.compat, settings.conventions = True, _conventions(self.compat)
        settings.cp = real("cp", self.cp, -inf if settings.compat else 0.0)
        settings.ccp_alpha = real("ccp_alpha", self.ccp_alpha)
        if self.select is not None:
            one_of("select", self.select, SizeRule)
        settings.smoothings = self._smoothings(n_rows)
        if settings.lookahead:
            set_lookahead(settings, len(schema.features), self.cv is not None)
        self._refuses_unseen()  # Only for its check.
        settings.n_threads = self._n_threads()
        settings.verbose = flag("verbose", self.verbose)
        return settings

    def _smoothings(self, n_rows: int) -> tuple[float, ...]:
        value: Any = self.smoothing
        if isinstance(value, str) and value == "cv":
            return strengths_to_try(n_rows, self._estimator_type == "classifier")
        if not (is_real(value) and 0 <= value <= 1e300):
            raise invalid("smoothing", value, "'cv' or a float in the range [0.0, inf)")
        return (float(value),)

    def _refuses_unseen(self) -> bool:
        """Whether a level that the training data lacked is an error."""
        return one_of("handle_unknown", self.handle_unknown, HandleUnknown) == "error"

    def _has_counts(self, weight: NDArray[np.float64] | None) -> bool:
        """Whether the weights say how many rows each row stands for."""
        kind = one_of("weight_type", self.weight_type, WeightType)
        return kind == "counts" and weight is not None

    def _set_sizes(self, settings: Settings, n_rows: int) -> None:
        if self.max_depth is not None:
            settings.max_depth = whole("max_depth", self.max_depth, 1)
        if self.max_leaf_nodes is not None:
            settings.max_leaves = whole("max_leaf_nodes", self.max_leaf_nodes, 2)
        settings.min_split = _size("min_samples_split", self.min_samples_split, 2, n_rows)
        settings.min_leaf = _size("min_samples_leaf", self.min_samples_leaf, 1, n_rows)
        settings.min_weight_fraction = real(
            "min_weight_fraction_leaf", self.min_weight_fraction_leaf, 0.0, 0.5
        )
        settings.min_impurity_decrease = real("min_impurity_decrease", self.min_impurity_decrease)

    def _set_search(self, settings: Settings, schema: Schema, n_outputs: int) -> None:
        n_features = len(schema.features)
        settings.max_features = self._max_features(n_features)
        splitter = one_of("splitter", self.splitter, Splitter)
        settings.random_cuts, settings.lookahead = splitter == "random", splitter == "lookahead"
        is_random = settings.random_cuts or settings.max_features < n_features
        if is_random or self.random_state is not None:
            settings.seed = draw_seed(self.random_state)
        settings.regularize_levels = flag("regularize_levels", self.regularize_levels)
        max_surrogates = whole("max_surrogates", self.max_surrogates, 0)
        if one_of("missing", self.missing, Missing) == "surrogate":
            settings.surrogate_mode = True
            settings.max_surrogates = min(max_surrogates, n_features - 1)
        max_competitors = whole("max_competitors", self.max_competitors, 0)
        settings.max_competitors = min(max_competitors, n_features - 1)
        if self.feature_costs is not None:
            settings.feature_costs = _per_feature("feature_costs", self.feature_costs, schema, 1.0)
            check_magnitudes("feature_costs", settings.feature_costs)
        if self.monotonic_cst is not None:
            settings.monotonic = _monotonic(self.monotonic_cst, schema, n_outputs)

    def _max_features(self, n_features: int) -> int:
        value: Any = self.max_features
        if value is None:
            return n_features
        if isinstance(value, str) and value in ("sqrt", "log2"):
            return max(1, isqrt(n_features) if value == "sqrt" else n_features.bit_length() - 1)
        if is_whole(value) and value >= 1:
            return min(int(value), n_features)
        if is_real(value) and 0 < value <= 1:
            return max(1, int(value * n_features))
        wanted = "None, 'sqrt', 'log2', an int in the range [1, inf) or a float in (0.0, 1.0]"
        raise invalid("max_features", value, wanted)

    def _n_threads(self) -> int | None:
        n_jobs = self.n_jobs
        if n_jobs is None:
            return None
        if not is_whole(n_jobs) or n_jobs == 0:
            raise invalid("n_jobs", n_jobs, "None or an int other than 0")
        if n_jobs > 0:
            return whole("n_jobs", n_jobs, 1)
        return max(1, usable_threads(None) + 1 + int(n_jobs))


def _size(name: str, value: Any, least: int, n_rows: int) -> int:
    if is_whole(value):
        if value >= least:
            return whole(name, value, least)
    # A node may have to hold every row in order to split, but a leaf may not.
    elif is_real(value) and (0 < value < 1 or (value == 1 and least == 2)):
        return max(least, ceil(value * n_rows))
    shares = "(0.0, 1.0]" if least == 2 else "(0.0, 1.0)"
    wanted = f"an int in the range [{least}, inf) or a float in the range {shares}"
    raise invalid(name, value, wanted)


def _per_feature(name: str, value: Any, schema: Schema, default: float) -> NDArray[np.float64]:
    if hasattr(value, "items"):
        value = in_order(name, value, schema.names, default)
    wanted = "one finite number per feature, or a dict from feature names to numbers"
    array = numbers(name, value, wanted)
    if array.ndim != 1:
        raise invalid(name, value, wanted)
    if len(array) != len(schema.features):
        raise ValueError(
            f"{name} has shape {len(array)} but the input data X has {len(schema.features)} "
            "features. Give one value per feature, or a dict by name."
        )
    return array


def _monotonic(value: object, schema: Schema, n_outputs: int) -> NDArray[np.int8] | None:
    if n_outputs > 1:
        raise ValueError(
            "Monotonicity constraints are not supported with multiple outputs; "
            "leave monotonic_cst as None, or fit one tree per output."
        )
    signs = _per_feature("monotonic_cst", value, schema, 0.0)
    if not np.isin(signs, (-1, 0, 1)).all():
        raise ValueError(
            "monotonic_cst must be None or an array-like of -1, 0 or 1, "
            f"but it holds {np.unique(signs).tolist()}."
        )
    unordered = np.flatnonzero((signs != 0) & (schema.n_levels > 0))
    if len(unordered):
        raise ValueError(
            f"monotonic_cst constrains {schema.names[unordered[0]]!r}, whose levels have no "
            "order; give it 0, or make it an ordered categorical."
        )
    return signs.astype(np.int8) if signs.any() else None


def _conventions(compat: object) -> Conventions:
    keys = ("usesurrogate", "surrogatestyle", "method")
    given = {} if isinstance(compat, str) and compat == "rpart" else compat
    if not isinstance(given, Mapping) or any(key not in keys for key in given):
        raise invalid("compat", compat, f"None, 'rpart' or a dict with keys among {keys}")
    return rpart_conventions(
        _code("usesurrogate", given.get("usesurrogate", 2), (0, 1, 2)),
        _code("surrogatestyle", given.get("surrogatestyle", 0), (0, 1)),
        one_of("method", given.get("method", "deviance"), ("deviance", "sqrt")),
    )


def _code(name: str, value: Any, codes: tuple[int, ...]) -> int:
    if is_real(value) and value in codes:
        return int(value)
    raise invalid(name, value, f"one of {codes}")
