"""The choices of each string argument, for editors to offer and for `one_of` to check."""

from __future__ import annotations

from typing import Literal

NumberCriterion = Literal[
    "squared_error", "absolute_error", "quantile", "poisson", "gamma", "tweedie", "rate",
    "survival", "friedman_mse",
]  # fmt: skip
ClassCriterion = Literal["gini", "entropy", "log_loss"]
Splitter = Literal["best", "random", "lookahead"]
SizeRule = Literal["1se", "min"]
PruneBy = Literal["impurity", "error"]
WeightType = Literal["relative", "counts"]
Missing = Literal["learn", "surrogate"]
HandleUnknown = Literal["missing", "error"]
RpartMethod = Literal["anova", "class", "poisson", "exp"]
ResidualType = Literal["usual", "pearson", "deviance"]
Orientation = Literal["auto", "vertical", "horizontal"]
SqlDialect = Literal["sqlite", "duckdb", "postgresql", "postgres"]
SqlResult = Literal["prediction", "probability", "leaf", "r_node"]
