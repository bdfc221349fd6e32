"""What every method of a fitted estimator starts from."""

from __future__ import annotations

import sys
from typing import Self

import numpy as np
from numpy.typing import NDArray

from hornbeam._api.checks import one_of
from hornbeam._data.features import encode_for_predict
from hornbeam._data.matching import OnUnseen
from hornbeam._tree.matrix import Matrix
from hornbeam._tree.model import Model


class NotFittedError(ValueError, AttributeError):
    """Raised before `fit`. Where scikit-learn is loaded, its class of this name is raised."""


class Fitted:
    """Base of the estimators' mixins. A fit leaves one attribute behind, `_model`."""

    _model: Model
    handle_unknown: str

    def _fitted(self) -> Model:
        """Return the model, or raise NotFittedError."""
        try:
            return self._model
        except AttributeError:
            # Only a caller who has imported scikit-learn can be waiting for its class.
            error = getattr(sys.modules.get("sklearn.exceptions"), "NotFittedError", NotFittedError)
            name = type(self).__name__
            raise error(f"This {name} is not fitted yet; call fit(X, y) first.") from None

    def _with(self, model: Model) -> Self:
        """Return an estimator like this one that holds another model."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), _model=model)
        return twin

    def _encode(self, X: object, used: NDArray[np.bool_] | None = None) -> Matrix:
        """Validate and encode the features that the tree reads, or else those marked as used."""
        model = self._fitted()
        used = model.tree.used_features if used is None else used
        return encode_for_predict(X, model.schema, used, self._on_unseen)

    def _refuses_unseen(self) -> bool:
        """Whether a level that the training data lacked is an error."""
        return one_of("handle_unknown", self.handle_unknown, ("missing", "error")) == "error"

    def _on_unseen(self, feature: int) -> OnUnseen:
        """Return what a feature's new levels lead to."""
        tree = self._model.tree
        if self._refuses_unseen():
            return "error" if tree.used_features[feature] else "ignore"
        return "warn" if feature in tree.feature else "ignore"
