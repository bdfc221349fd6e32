"""What every method of a fitted estimator starts from."""

from __future__ import annotations

from hornbeam._api.errors import not_fitted
from hornbeam._data.features import encode_for_predict
from hornbeam._fit.model import Model
from hornbeam._tree.matrix import Matrix


class Fitted:
    """Base of the estimators' mixins. A fit leaves one attribute behind, `_model`."""

    _model: Model

    def _fitted(self) -> Model:
        """Return the model, or raise NotFittedError."""
        try:
            return self._model
        except AttributeError:
            raise not_fitted(self) from None

    def _encode(self, X: object) -> Matrix:
        """Validate and encode rows for the fitted tree."""
        return encode_for_predict(X, self._fitted().schema)
