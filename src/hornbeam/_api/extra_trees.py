"""scikit-learn's extremely randomised trees, which are the two estimators with other defaults."""

from __future__ import annotations

from functools import partialmethod
from typing import TYPE_CHECKING

from hornbeam._api.classifier import DecisionTreeClassifier
from hornbeam._api.regressor import DecisionTreeRegressor


class ExtraTreeClassifier(DecisionTreeClassifier):
    """A classification tree that draws one cut for each of a few features, and takes the best.

    It is `DecisionTreeClassifier` with the defaults ``splitter="random"`` and
    ``max_features="sqrt"``, and is meant for ensembles.
    """

    if not TYPE_CHECKING:  # An editor then shows the parameters that are inherited.
        __init__ = partialmethod(
            DecisionTreeClassifier.__init__, splitter="random", max_features="sqrt"
        )


class ExtraTreeRegressor(DecisionTreeRegressor):
    """A regression tree that draws one cut for each feature, and takes the best.

    It is `DecisionTreeRegressor` with the defaults ``splitter="random"`` and
    ``max_features=1.0``, and is meant for ensembles.
    """

    if not TYPE_CHECKING:
        __init__ = partialmethod(
            DecisionTreeRegressor.__init__, splitter="random", max_features=1.0
        )
