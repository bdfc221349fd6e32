"""What ``splitter="lookahead"`` needs of the other parameters."""

from __future__ import annotations

from dataclasses import replace

from hornbeam._fit.problem import UNLIMITED, Settings

MAX_LEAVES = 1024  # Each trial shares the leaves out, in quadratic time.
_LOOSE_DEPTH = 30  # R's default, which is not meant to size a tree.


def set_lookahead(settings: Settings, n_features: int, has_cv: bool) -> None:
    """Refuse what the search does not support, and settle what sizes its tree."""
    if settings.max_features < n_features or settings.feature_costs is not None:
        name = "feature_costs" if settings.feature_costs is not None else "max_features"
        raise ValueError(
            f"{name} is not supported with splitter='lookahead', which compares whole trees by "
            "their risk; leave it as None, or use splitter='best'."
        )
    if MAX_LEAVES < settings.max_leaves < UNLIMITED:
        raise ValueError(
            f"splitter='lookahead' takes a max_leaf_nodes of at most {MAX_LEAVES}, got "
            f"{settings.max_leaves}; size a larger tree by cp or cv."
        )
    is_sized = settings.cp > 0 or settings.ccp_alpha > 0 or settings.max_leaves < UNLIMITED
    if not (is_sized or has_cv or settings.max_depth < UNLIMITED):
        raise ValueError(
            "splitter='lookahead' searches for the best tree of some size; give max_depth, "
            "max_leaf_nodes or cp, or let cv=10 choose the size."
        )
    # A fit that cp sizes has no price either, once a pruning path or `cv_predict` asks for cp=0.
    is_unbounded = settings.max_leaves >= UNLIMITED and settings.max_depth >= _LOOSE_DEPTH
    settings.finds_own_price = is_unbounded and (has_cv or is_sized)
    # R's rule looks only two levels down, and would undo a split that pays further on.
    settings.conventions = replace(settings.conventions, local_pruning=False)
