"""What every method of a fitted estimator starts from."""

from __future__ import annotations

import sys
from typing import Self

import numpy as np
from numpy.typing import NDArray

from hornbeam._api.parameters import Parameters
from hornbeam._data.arrays import as_objects
from hornbeam._data.features import encode_for_predict
from hornbeam._data.matching import OnUnseen
from hornbeam._tree.matrix import Matrix
from hornbeam._tree.model import Model
from hornbeam._tree.schema import CATEGORICAL
from hornbeam._tree.tree import Tree


class NotFittedError(ValueError, AttributeError):
    """Raised before `fit`. Where scikit-learn is loaded, its class of this name is raised."""


class Fitted(Parameters):
    """Base of the estimators' mixins. A fit leaves one attribute behind, `_model`.

    Another thread may replace it at any step, so a prediction reads it only once.
    """

    _model: Model

    def _fitted(self) -> Model:
        """Return the model, or raise NotFittedError."""
        try:
            return self._model
        except AttributeError:
            # Only a caller who has imported scikit-learn can be waiting for its class.
            error = getattr(sys.modules.get("sklearn.exceptions"), "NotFittedError", NotFittedError)
            name = type(self).__name__
            raise error(f"This {name} is not fitted yet; call fit(X, y) first.") from None

    @property
    def categories_(self) -> list[NDArray[np.object_] | None]:
        """The levels of each feature, in the order of their codes; None if it is no category."""
        return [
            as_objects(feature.levels) if feature.kind in CATEGORICAL else None
            for feature in self._fitted().schema.features
        ]

    @property
    def is_categorical_(self) -> NDArray[np.bool_]:
        """Whether each feature is a category, ordered or not."""
        schema = self._fitted().schema
        if schema.numeric:
            return np.zeros(schema.n_features, bool)
        return np.array([feature.kind in CATEGORICAL for feature in schema.features])

    def _with(self, model: Model) -> Self:
        """Return an estimator like this one that holds another model."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), _model=model)
        return twin

    def _encode(self, X: object, model: Model, used: NDArray[np.bool_] | None = None) -> Matrix:
        """Validate and encode the features that the tree reads, or else those marked as used."""
        used = model.tree.used_features if used is None else used
        return encode_for_predict(X, model.schema, used, lambda j: self._on_unseen(model.tree, j))

    def _on_unseen(self, tree: Tree, feature: int) -> OnUnseen:
        """Return what a feature's new levels lead to."""
        if self._refuses_unseen():
            return "error" if tree.used_features[feature] else "ignore"
        return "warn" if feature in tree.feature else "ignore"
