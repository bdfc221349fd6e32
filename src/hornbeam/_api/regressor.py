"""The regression tree."""

from __future__ import annotations

import warnings
from contextlib import suppress
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from hornbeam._api import scores
from hornbeam._api.checks import invalid, one_of, real, whole
from hornbeam._api.estimator import BaseDecisionTree, Weights
from hornbeam._api.options import (
    HandleUnknown,
    Missing,
    NumberCriterion,
    ResidualType,
    SizeRule,
    Splitter,
    WeightType,
)
from hornbeam._api.response import response_for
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
    """An exact regression tree.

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
    splitter : {"best", "random", "lookahead"}, default="best"
        Whether each feature offers its best cut or one drawn at random. "lookahead" searches for
        the best whole tree within `max_depth`, `max_leaf_nodes` or `cp`, or of a size set by `cv`.
    max_depth : int, optional
        Nodes at this depth are leaves. The root is at depth 0.
    min_samples_split : int or float, default=2
        Fewest rows in a node that is split. A float is a share of all rows. Sizes count the
        rows of positive weight.
    min_samples_leaf : int or float, default=1
        Fewest rows on each side of a split. A float is a share of all rows.
    min_weight_fraction_leaf : float, default=0.0
        Least share of the total weight on each side of a split.
    max_features : int, float, "sqrt" or "log2", optional
        Number or share of the features to try at each node, drawn at random.
    random_state : int, RandomState or Generator, optional
        Seeds `max_features`, the random splitter, the folds, and the order in which columns tie.
        With None the first two vary from fit to fit, and any other tree is always the same.
    max_leaf_nodes : int, optional
        Grow best split first, up to this many leaves.
    min_impurity_decrease : float, default=0.0
        Least drop in weighted impurity, over the total weight, that a split must give.
    ccp_alpha : float, default=0.0
        Price of a leaf in pruning, in risk per unit of training weight.
    monotonic_cst : array-like or dict, optional
        Per feature, by position or name: 1 if the prediction must rise with it, -1 if it must
        fall, 0 if it is free. In a classifier it binds the probability of the second class.
    cp : float, default=0.0
        Price of a leaf as a share of the root's risk. The larger of this and `ccp_alpha` applies.
    cv : int, array-like, splitter or iterable, optional
        Cross-validate every size of the tree, over a number of random folds, one fold label per
        row, a scikit-learn splitter, or (train, test) pairs of row indices.
    select : {"min", "1se", None}, default="min"
        With `cv`, keep the best tree, the smallest within one standard error of the best, or
        the whole tree. On a large table, a rule leaves out of `cp_table` the sizes that are
        clearly too large.
    smoothing : float or "cv", default=0.0
        Pulls each node's value toward its ancestors': a child adds its difference from a parent
        of n rows times ``n / (n + smoothing)``. "cv" chooses it together with the size.
    weight_type : {"relative", "counts"}, default="relative"
        Whether only the ratios of ``sample_weight`` matter, or a row stands for that many rows,
        in size limits, folds and standard errors too.
    missing : {"learn", "surrogate"}, default="learn"
        Try the rows that miss a feature on each side of its cuts, or route them by surrogates.
    max_surrogates : int, default=5
        Surrogate splits kept per node, under ``missing="surrogate"``.
    max_competitors : int, default=0
        Runner-up splits recorded per node.
    categorical_features : "from_dtype" or array-like, default="from_dtype"
        Text, categoricals and enums split by subsets of levels, unless the text holds numbers or
        dates. Names, indices or a mask make those columns unordered categories, whatever they hold.
    regularize_levels : bool, default=True
        Whether a category of more than 20 levels competes by what its levels can be trusted
        to tell about new rows. Otherwise an identifier wins every split.
    handle_unknown : {"missing", "error"}, default="missing"
        Whether a level that the training data lacked is routed as missing, or is an error.
    feature_costs : array-like or dict, optional
        A positive divisor of each feature's gains, by position or name.
    n_jobs : int, optional
        Threads. None and -1 are every usable core, capped by a container's CPU quota and by
        ``OMP_NUM_THREADS``, and -2 is one fewer. The tree does not depend on it.
    verbose : bool, default=False
        Show a progress bar.
    compat : "rpart" or dict, optional
        Follow the conventions of R's rpart. A dict does too, and may set ``usesurrogate``,
        ``surrogatestyle`` and the rate error ``method``.

    Attributes
    ----------
    tree_, feature_importances_, n_features_in_, feature_names_in_, n_outputs_, max_features_
        As in scikit-learn.
    categories_, is_categorical_
        Each feature's levels or None, and a mask of the features that have levels.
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
        criterion: NumberCriterion = "squared_error",
        power: float = 1.5,
        quantile: float = 0.5,
        shrink: float = 1.0,
        min_events_leaf: int = 0,
        splitter: Splitter = "best",
        max_depth: int | None = None,
        min_samples_split: int | float = 2,
        min_samples_leaf: int | float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: int | float | Literal["sqrt", "log2"] | None = None,
        random_state: Any = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        ccp_alpha: float = 0.0,
        monotonic_cst: Any = None,
        cp: float = 0.0,
        cv: Any = None,
        select: SizeRule | None = "min",
        smoothing: float | Literal["cv"] = 0.0,
        weight_type: WeightType = "relative",
        missing: Missing = "learn",
        max_surrogates: int = 5,
        max_competitors: int = 0,
        categorical_features: Any = "from_dtype",
        regularize_levels: bool = True,
        handle_unknown: HandleUnknown = "missing",
        feature_costs: Any = None,
        n_jobs: int | None = None,
        verbose: bool = False,
        compat: Literal["rpart"] | dict[str, Any] | None = None,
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

    def residuals(self, X: Any, y: Any, type: ResidualType = "usual") -> NDArray[np.float64]:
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
        one_of("type", type, ResidualType)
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
        predicted = predicted.reshape(n_rows, self.n_outputs_)
        y = self._as_fitted(response_for(X, y, self._model), n_rows)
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
