"""The regression tree."""

from __future__ import annotations

import warnings
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam._api import scores
from hornbeam._api.checks import invalid, one_of, real, whole
from hornbeam._api.estimator import BaseDecisionTree, Weights
from hornbeam._api.parameters import SHARED_DOC
from hornbeam._data.rates import (
    check_domain,
    encode_counts,
    encode_rates,
    encode_survival,
    is_event_and_time,
)
from hornbeam._data.tables import is_dask, refuse_dask
from hornbeam._data.targets import encode_numbers, encode_weights
from hornbeam._fit.problem import Settings
from hornbeam._tree.criteria import FOR_NUMBERS, PARAMETERS, Criterion
from hornbeam._tree.curves import Curves
from hornbeam._tree.model import Model, Response
from hornbeam._tree.schema import Schema


class DecisionTreeRegressor(BaseDecisionTree):
    __doc__ = f"""An exact regression tree.

    Parameters
    ----------
    criterion : str, default="squared_error"
        "squared_error", "absolute_error" and "poisson" are scikit-learn's.
        "quantile" is the pinball loss, under which a node predicts the given ``quantile``.
        "gamma" is the deviance for positive amounts, and "tweedie" that of the given ``power``.
        "rate" is rpart's Poisson method, on counts or on two columns (exposure, events).
        "survival" is rpart's exponential method, on two columns (time, status), where the
        status is 0 for censored and 1 for an event, or 1 and 2. It also takes scikit-survival's
        structured array of (event, time).
    power : float, default=1.5
        For "tweedie": the variance of ``y`` goes as its mean to this power, from 1 (Poisson)
        through 2 (gamma) to 5. Below 2, ``y`` may hold zeros.
    quantile : float, default=0.5
        For "quantile": the share of ``y`` that is to lie below the prediction, between 0 and 1.
    shrink : float, default=1.0
        For "rate" and "survival": the coefficient of variation of a prior that draws each
        node's rate toward the root's. 0 turns the shrinkage off.
    min_events_leaf : int, default=0
        For "rate" and "survival": the fewest events on each side of a split. Weights multiply them
        only if they are counts.
    {SHARED_DOC}

    Attributes
    ----------
    tree_, feature_importances_, n_features_in_, feature_names_in_, n_outputs_, max_features_
        As in scikit-learn.
    smoothing_ : float
        The strength of smoothing that was given or chosen.

    Examples
    --------
    >>> model = DecisionTreeRegressor(max_depth=1).fit([[1], [2], [3], [4]], [0, 2, 10, 12])
    >>> model.predict([[0], [5]])
    array([ 1., 11.])
    """

    _estimator_type = "regressor"
    power: float
    quantile: float
    shrink: float
    min_events_leaf: int

    def __init__(
        self,
        *,
        criterion: str = "squared_error",
        power: float = 1.5,
        quantile: float = 0.5,
        shrink: float = 1.0,
        min_events_leaf: int = 0,
        splitter: str = "best",
        max_depth: int | None = None,
        min_samples_split: int | float = 2,
        min_samples_leaf: int | float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: int | float | str | None = None,
        random_state: Any = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        ccp_alpha: float = 0.0,
        monotonic_cst: Any = None,
        cp: float = 0.0,
        cv: Any = None,
        select: str | None = "min",
        smoothing: float | str = 0.0,
        weight_type: str = "relative",
        missing: str = "learn",
        max_surrogates: int = 5,
        max_competitors: int = 0,
        categorical_features: Any = "from_dtype",
        regularize_levels: bool = True,
        handle_unknown: str = "missing",
        feature_costs: Any = None,
        n_jobs: int | None = None,
        verbose: bool = False,
        compat: str | dict[str, Any] | None = None,
    ) -> None:
        self._store(locals())
        if isinstance(criterion, str) and criterion == "friedman_mse":
            message = "criterion='friedman_mse' is deprecated; 'squared_error' is the same."
            warnings.warn(message, FutureWarning, stacklevel=2)

    def _settings(self, schema: Schema, n_rows: int, n_outputs: int) -> Settings:
        settings = super()._settings(schema, n_rows, n_outputs)
        settings.shrink = real("shrink", self.shrink, 0.0, 1e100)
        settings.min_events = whole("min_events_leaf", self.min_events_leaf, 0)
        if settings.min_events and not self._criterion().has_exposure:
            wanted = "0 unless the criterion is 'rate', which takes counts too, or 'survival'"
            raise invalid("min_events_leaf", self.min_events_leaf, wanted)
        return settings

    def _criterion(self) -> Criterion:
        criterion = FOR_NUMBERS[one_of("criterion", self.criterion, FOR_NUMBERS)]
        return criterion.member({k: real(k, getattr(self, k), *PARAMETERS[k]) for k in PARAMETERS})

    def _targets(
        self, y: Any, n_rows: int, weight: Weights
    ) -> tuple[Response, NDArray[Any], Weights]:
        criterion = self._criterion()
        if criterion.target != "survival" and is_event_and_time(y):
            raise ValueError(
                "y is a structured array of events and times, as scikit-survival makes them; use "
                "criterion='survival', or pass the two columns in a data frame."
            )
        match criterion.target:
            case "rates":
                y = encode_rates(y, n_rows)
            case "counts" | "amounts":
                y = encode_counts(y, n_rows, weight, criterion)
            case "survival":
                # R estimates the time scale without the weights.
                hazard_weight = weight if self.compat is None else None
                y, scale, event = encode_survival(y, n_rows, hazard_weight)
                return Response(criterion, time_scale=scale, event_status=event), y, weight
            case _:
                y = encode_numbers(y, n_rows)
        return Response(criterion), y, weight

    def predict(self, X: Any, check_input: bool = True) -> NDArray[np.float64]:
        """Return each row's mean, median, quantile or rate.

        Parameters
        ----------
        X : array-like, data frame or sparse matrix of shape (n_rows, n_features)
            A frame, and a dict, a Series or a list of them, is matched by name if the training
            data had names. A Dask collection gives a lazy one.
        check_input : bool
            Accepted for scikit-learn's sake. Input is always checked.

        Returns
        -------
        ndarray of shape (n_rows,), or (n_rows, n_outputs) for several outputs
            A survival tree gives the hazard relative to that of all training rows.
        """
        if is_dask(X):
            return self._lazily("predict", X)
        model = self._fitted()
        value = model.tree.value
        return self._look_up(X, model, value[:, 0, 0] if value.shape[1] == 1 else value[:, :, 0])

    def predict_survival(self, X: Any, times: Any) -> NDArray[np.float64]:
        """Return each row's chance of surviving past each time, by its leaf's Kaplan-Meier curve.

        Parameters
        ----------
        X : array-like, data frame or sparse matrix of shape (n_rows, n_features)
            As for `predict`.
        times : float or array-like of shape (n_times,)
            In the unit of the training times. Past the last time of a leaf, its curve stays level.

        Returns
        -------
        ndarray of shape (n_rows, n_times), or (n_rows,) for one number

        Examples
        --------
        >>> y = [[1, 1], [2, 0], [3, 1], [4, 0]]
        >>> model = DecisionTreeRegressor(criterion="survival").fit([[0]] * 4, y)
        >>> model.predict_survival([[0]], [0, 1, 3])
        array([[1.   , 0.75 , 0.375]])
        """
        model, times = self._fitted(), _times(times)
        curves = _curves_of(model)
        if is_dask(X):
            return self._lazily("predict_survival", X, times.tolist())
        ends = self._look_up(X, model, None)
        # A table of all nodes could be far larger than the result.
        is_reached = np.zeros(model.tree.node_count, bool)
        is_reached[ends] = True
        table = curves.take(np.flatnonzero(is_reached)).at(times.reshape(-1))
        places = np.cumsum(is_reached) - 1
        return table.take(places[ends], axis=0).reshape(len(ends), *times.shape)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return R squared, averaged over outputs.

        A rate or survival tree returns the share of the Poisson deviance that it explains.
        """
        observed, expected, exposure = self._observed_and_expected(X, y)
        weight = encode_weights(sample_weight, len(observed))
        if exposure is None:
            return scores.r_squared(observed, expected, weight)
        criterion = self._model.response.criterion
        return scores.deviance_explained(criterion, observed, expected, exposure, weight)

    def residuals(self, X: Any, y: Any, type: str = "usual") -> NDArray[np.float64]:
        """Return the observed less the predicted values, or events less expected events.

        Parameters
        ----------
        X, y
            As for `fit`.
        type : {"usual", "pearson", "deviance"}
            For the criteria that are deviances, Pearson residuals are divided by the root of the
            variance that the prediction implies, and deviance residuals are the signed roots of
            each row's deviance. For the other criteria the three are the same.

        Returns
        -------
        ndarray of the shape that `predict` returns
        """
        one_of("type", type, scores.RESIDUAL_TYPES)
        observed, expected, _ = self._observed_and_expected(X, y)
        criterion = self._model.response.criterion
        if type != "usual" and criterion.family == "deviance":
            check_domain(observed, criterion)
            residuals = scores.scaled_residuals(criterion, observed, expected, type)
        else:
            residuals = observed - expected
        return residuals[:, 0] if residuals.shape[1] == 1 else residuals

    def _observed_and_expected(
        self, X: Any, y: Any
    ) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any] | None]:
        """Return both with one column per output, and for a rate the exposure."""
        refuse_dask(X, "X")
        predicted = self.predict(X)
        scores.check_rows(n_rows := len(predicted))
        predicted, y = predicted.reshape(n_rows, self.n_outputs_), self._as_fitted(y, n_rows)
        if self._model.response.criterion.has_exposure:
            return y[:, 1:], predicted * y[:, :1], y[:, :1]
        return y, predicted, None

    def _as_fitted(self, y: Any, n_rows: int) -> NDArray[Any]:
        response = self._model.response
        if response.criterion.target == "rates":
            return encode_rates(y, n_rows)
        if response.criterion.target == "survival":
            return encode_survival(y, n_rows, None, response.time_scale, response.event_status)[0]
        numbers = encode_numbers(y, n_rows)
        scores.check_outputs(numbers.shape[1], self.n_outputs_)
        return numbers

    def _targets_to_draw(self, X: Any, y: Any, output: int) -> NDArray[Any]:
        observed, _, exposure = self._observed_and_expected(X, y)
        return (observed if exposure is None else observed / exposure)[:, output]

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import RegressorTags

        tags = super().__sklearn_tags__()
        tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags()
        if isinstance(self.criterion, str) and (criterion := FOR_NUMBERS.get(self.criterion)):
            tags.target_tags.positive_only = criterion.family == "deviance"
            tags.target_tags.multi_output = not criterion.has_exposure
        return tags


def _times(times: Any) -> NDArray[np.float64]:
    with suppress(ValueError):  # A ragged list.
        array = np.asarray(times)
        if array.ndim <= 1 and array.dtype.kind in "iuf" and not np.isnan(array).any():
            return array.astype(np.float64)
    raise invalid("times", times, "a number or a list of numbers, in the unit of the times in y")


def _curves_of(model: Model) -> Curves:
    if (criterion := model.response.criterion).target != "survival":
        raise ValueError(
            f"predict_survival needs a fit with criterion='survival', not {criterion.name!r}; in "
            "rpart, put Surv(time, status) on the left of the formula."
        )
    if model.tree.curves is None:
        raise ValueError(
            "This model was saved by hornbeam 0.1.0, which kept no survival curves; fit it again."
        )
    return model.tree.curves
