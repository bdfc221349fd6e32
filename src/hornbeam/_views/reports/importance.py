"""CART's measure of how much each feature matters."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from hornbeam._tree.model import Model
from hornbeam._tree.splits import PRIMARY
from hornbeam._tree.tree import shares_of


def gain_unit(model: Model) -> float:
    """Return the factor from stored gains to R's, which has entropy in nats instead of bits."""
    return model.response.criterion.r_gain_unit or 1.0


def variable_importance(model: Model) -> dict[str, float]:
    """Return each feature's credit as a primary split and as a surrogate, largest first."""
    names, credits = _ranked_credits(model)
    return dict(zip(names, model.tree.absolute(credits * gain_unit(model)).tolist(), strict=True))


def importance_percentages(model: Model) -> dict[str, float]:
    """Return the importances as percentages of their total, which cannot overflow."""
    names, credits = _ranked_credits(model)
    return dict(zip(names, (shares_of(credits) * 100).tolist(), strict=True))


def _ranked_credits(model: Model) -> tuple[list[str], NDArray[np.float64]]:
    tree, splits, names = model.tree, model.tree.splits, model.schema.names
    primary_gain = splits.gain[tree.split_start[splits.node]]
    share = np.where(splits.role == PRIMARY, 1.0, splits.adjusted)
    earned = np.where(share > 0, primary_gain, 0.0) * share
    credits = np.bincount(splits.feature, earned, tree.n_features).astype(np.float64)
    ranked = sorted(np.flatnonzero(credits > 0).tolist(), key=lambda j: (-credits[j], names[j]))
    return [names[j] for j in ranked], credits[ranked]
