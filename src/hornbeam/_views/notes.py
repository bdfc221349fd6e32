"""What a view says below the tree: what it leaves out or weighs, or why there is no split."""

from __future__ import annotations

from typing import Any

import numpy as np

from hornbeam._fit.training import MAX_PLAIN_LEVELS
from hornbeam._tree.model import Model

# The estimators' parameters that can rule out a split at the root, and their harmless values.
_LIMITS = {
    "cp": 0,
    "ccp_alpha": 0,
    "min_samples_split": 2,
    "min_samples_leaf": 1,
    "min_weight_fraction_leaf": 0,
    "min_events_leaf": 0,
    "min_impurity_decrease": 0,
}
_MORE = "Raise max_depth for more."


def note_on(model: Model, max_depth: int, estimator: Any, advice: str = _MORE) -> str:
    """Return the note for a view that stops at a depth; nothing if it needs none."""
    tree = model.tree
    if tree.node_count == 1:
        try:
            return f"The tree has no split: {_why_no_split(model, estimator)}."
        except (TypeError, ValueError, OverflowError):
            # Only a fit checks parameters, so those that were set or loaded since may be anything.
            return "The tree has no split."
    if max_depth >= tree.max_depth:
        return ""
    return (
        f"Shown to depth {max_depth} of {tree.max_depth}: "
        f"{np.count_nonzero(tree.depth <= max_depth):,} of {tree.node_count:,} nodes. "
        f"{advice}"
    )


def note_on_weights(model: Model, estimator: Any) -> str:
    """Say how training figures compare with the rates of new rows, if classes were weighted."""
    if model.response.weighs_classes:
        cause = "class weights" if estimator.priors is None else "priors"
        return f'Rates are those of the rows; "weighted" is the prediction with {cause}.'
    if getattr(estimator, "class_weight", None) is None:
        return ""
    return "Training figures include the class weights, and those of new rows do not."


def _why_no_split(model: Model, estimator: Any) -> str:
    tree, path, n_rows = model.tree, model.path, model.tree.n_node_samples.item(0)
    if not (tree.risk[0] or tree.impurity[0]):
        return "every row has the same target"
    if len(path.cp) > 1 and path.cv_error is not None and not model.compat:
        if path.cv_error.argmin():
            return "none beat the root by one standard error; select='min' keeps the best size"
        return "none predicted held-out rows better than the root; select=None keeps them all"
    if len(path.cp) > 1 or path.complexity[0] > max(_own_cp(model, estimator), 0) * (1 + 1e-9):
        return "it was pruned to its root"
    limits: dict[str, Any] = {
        name: getattr(estimator, name, free) for name, free in _LIMITS.items()
    }
    for name, n_needed in (("min_samples_split", 1), ("min_samples_leaf", 2)):
        if n_rows < n_needed * limits[name] and estimator.weight_type != "counts":
            return f"{n_rows:,} rows are too few for {name}={limits[name]}"
    binding = [f"{name}={value}" for name, value in limits.items() if value != _LIMITS[name]]
    binding += ["max_features"] * (estimator.max_features_ < tree.n_features)
    binding += ["monotonic_cst"] * (estimator.monotonic_cst is not None)
    has_many = model.schema.n_levels.max() > MAX_PLAIN_LEVELS and not model.compat
    binding += ["regularize_levels=True"] * bool(has_many and estimator.regularize_levels)
    reason = (
        f"none gains enough under {', '.join(binding)}"
        if binding
        else "no feature can divide the rows"
    )
    # Snipping leaves no trace but a pruning table that has yet to be worked out.
    reason += ", or the root was snipped" * (model.known_path is None)
    if model.response.classes and model.response.prune_by == "error":
        reason += (
            ". A split must lower the count of wrong labels; give a rare class a prior or a loss"
        )
    return reason


def _own_cp(model: Model, estimator: Any) -> float:
    """Return the price of a leaf that the fit itself asked, as a share of the root's risk."""
    tree = model.tree
    mean_risk = float(tree.absolute(tree.risk[0])) / tree.weighted_n_node_samples.item(0)
    return max(estimator.cp, estimator.ccp_alpha / (mean_risk or 1.0))
