"""The error of an unfitted estimator."""

from __future__ import annotations

import sys


class NotFittedError(ValueError, AttributeError):
    """Raised before `fit`. Where scikit-learn is loaded, its class of this name is raised."""


def not_fitted(estimator: object) -> Exception:
    """Return the error to raise."""
    # Only a caller who has imported scikit-learn can be waiting for its class.
    kind = getattr(sys.modules.get("sklearn.exceptions"), "NotFittedError", NotFittedError)
    return kind(f"This {type(estimator).__name__} is not fitted yet; call fit(X, y) first.")
