"""The estimators' SHAP values."""

from __future__ import annotations

from typing import Any

from hornbeam._api.methods.fitted import Fitted
from hornbeam._data.tables import refuse_dask


class Shapley(Fitted):
    """Exact path-dependent SHAP values, which need no other package."""

    def shap_values(self, X: Any) -> Any:
        """Return how far each feature moves each row's prediction from `expected_value_`.

        These are the Shapley values of the game in which a row follows the splits on the known
        features as it does in `predict`, and at any other split divides as the training weight
        did. What a surrogate split decides counts for the feature that it stands in for.

        Parameters
        ----------
        X : array-like, data frame or sparse matrix of shape (n_rows, n_features)
            As for `predict`.

        Returns
        -------
        ndarray of shape (n_rows, n_features)
            The features are in their order at fit. A classifier explains `predict_proba`, and
            adds an axis of classes; with several outputs it gives a list of one array for each.
            A regressor of several outputs adds an axis of outputs.

        Examples
        --------
        >>> from hornbeam import DecisionTreeRegressor
        >>> model = DecisionTreeRegressor().fit([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 2, 8, 10])
        >>> print(model.expected_value_, model.shap_values([[1, 0]]))
        5.0 [[ 4. -1.]]
        """
        from hornbeam._views.shapley import shap_values

        refuse_dask(X, "X")
        model = self._fitted()
        return shap_values(model, self._encode(X, model), self._n_threads())

    @property
    def expected_value_(self) -> Any:
        """The weighted mean of the training rows' predictions, from which `shap_values` count.

        It has the shape of one row of `predict`, or for a classifier of `predict_proba`.
        """
        from hornbeam._views.shapley import expected_value

        return expected_value(self._fitted())
