"""The criteria, one record each. No other module lists them or tells them apart by name."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any, Literal

# The range of each parameter that picks a member of a family.
PARAMETERS = {
    # No Tweedie distribution has a power between 0 and 1, and past 5 the losses soon leave float64.
    "power": (1.0, 5.0),
    # At 0 or 1, every prediction beyond the targets would lose nothing.
    "quantile": (1e-6, 1 - 1e-6),
}


@dataclass(frozen=True)
class Criterion:
    """What a tree minimises. Its held-out error is the same loss, on rows that it did not see.

    Attributes
    ----------
    name : str
    family : str
        The file of ``_kernels/criteria`` that has its statistics, gain, bound and loss.
    power : float
        A target's variance goes as its mean to this power, which picks the family's member.
    quantile : float
        The share of the targets that a prediction is to be above, which picks one of the medians.
    parameter : str or None
        Which of those two the estimator's parameter of that name sets.
    target : str
        How ``y`` is read and checked.
    needs_events : bool
        Whether each side of a split must have a positive target.
    unit : float
        Turns the kernels' half deviances, doubled pinball losses and nats into the reported risk.
    degree : int
        The risk goes as the unit of ``y`` to this power. Unless it is 0, a ``y`` that is too large
        or too small to square is rescaled.
    title, value_name, risk_name, total_name : str
        What reports call the tree, a node's prediction, its mean risk and its total risk.
    r_gain_unit : float or None
        Turns a gain into what R reports. None means that R divides it by the node's risk.
    sklearn_name : str
        The nearest of scikit-learn's criteria.
    """

    name: str
    family: Literal["squares", "deviance", "classes", "medians"]
    power: float = 0.0
    target: Literal["numbers", "counts", "amounts", "rates", "survival", "labels"] = "numbers"
    needs_events: bool = False
    quantile: float = 0.5
    parameter: Literal["power", "quantile"] | None = None
    unit: float = 1.0
    degree: int = 0
    title: str = "Regression"
    value_name: str = "mean"
    risk_name: str = "half deviance"
    total_name: str = "deviance"
    r_gain_unit: float | None = 1.0
    sklearn_name: str = "poisson"

    @property
    def has_exposure(self) -> bool:
        """Whether the two columns of the encoded ``y`` are an exposure and events, one output."""
        return self.target in ("rates", "survival")

    def member(self, parameters: dict[str, Any]) -> Criterion:
        """Return this criterion with its parameter, if it has one, taken from these."""
        own = {name: value for name, value in parameters.items() if name == self.parameter}
        return replace(self, **own) if own else self


_SQUARED_ERROR = Criterion(
    "squared_error", "squares", degree=2, risk_name="MSE", r_gain_unit=None,
    sklearn_name="squared_error",
)  # fmt: skip
_ABSOLUTE_ERROR = Criterion(
    "absolute_error", "medians", degree=1, value_name="median", risk_name="MAE", r_gain_unit=None,
    sklearn_name="absolute_error",
)  # fmt: skip
_QUANTILE = replace(
    _ABSOLUTE_ERROR, name="quantile", parameter="quantile", unit=0.5, value_name="quantile",
    risk_name="pinball loss",
)  # fmt: skip
_GAMMA = Criterion("gamma", "deviance", 2.0, "amounts", total_name="half deviance")
_POISSON = replace(_GAMMA, name="poisson", power=1.0, target="counts", needs_events=True, degree=1)
_TWEEDIE = replace(_GAMMA, name="tweedie", power=1.5, needs_events=True, parameter="power")
_RATE = Criterion("rate", "deviance", 1.0, "rates", unit=2.0, title="Rates regression")
_SURVIVAL = replace(_RATE, name="survival", target="survival", title="Survival regression")
_GINI = Criterion("gini", "classes", 0.0, "labels", title="Classification", sklearn_name="gini")
_ENTROPY = replace(
    _GINI, name="entropy", power=1.0, unit=1 / math.log(2), r_gain_unit=math.log(2),
    sklearn_name="entropy",
)  # fmt: skip

# By every name that the parameter takes.
_DEVIANCES = (_POISSON, _GAMMA, _TWEEDIE, _RATE, _SURVIVAL)
FOR_NUMBERS = {c.name: c for c in (_SQUARED_ERROR, _ABSOLUTE_ERROR, _QUANTILE, *_DEVIANCES)}
FOR_NUMBERS["friedman_mse"] = _SQUARED_ERROR
FOR_CLASSES = {"gini": _GINI, "entropy": _ENTROPY, "log_loss": _ENTROPY}
