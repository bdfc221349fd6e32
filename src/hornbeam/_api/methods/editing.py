"""Steering a fitted tree: choosing splits, growing branches, and estimating anew."""

from __future__ import annotations

from dataclasses import replace
from reprlib import repr as brief
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from hornbeam._api.checks import invalid, is_whole, whole_between
from hornbeam._api.methods.pruning import Pruning, node_ids
from hornbeam._fit.problem import Fold, Problem, Settings
from hornbeam._tree.schema import Schema

if TYPE_CHECKING:
    from hornbeam._fit.edit.rows import Edit
    from hornbeam._views.tables.table import Table

# The parameters that may differ from one branch of a tree to the next.
_LIMITS = (
    "max_depth", "min_samples_split", "min_samples_leaf", "min_weight_fraction_leaf",
    "min_events_leaf", "max_leaf_nodes", "min_impurity_decrease", "ccp_alpha", "cp", "cv", "select",
    "splitter", "max_features", "random_state",
)  # fmt: skip


class Editing(Pruning):
    """Edits, each of which returns a new model with this one's parameters.

    A model from `rpart` finds its response in the frame `X` if there is no `y`.
    """

    def candidates(self, node: int, X: Any, y: Any = None, sample_weight: Any = None) -> Table:
        """Return each feature's best split at a node, the best first.

        Parameters
        ----------
        node : int
        X, y, sample_weight
            As for `fit`: all rows, of which those that reach the node are searched.

        Returns
        -------
        table
            ``feature``, ``threshold``, ``left``, ``right``, ``gain`` and ``n``, as in `splits`.
            A feature has no row if none of its cuts meets the limits on a leaf's size.
        """
        from hornbeam._fit.edit.stumps import best_of_each
        from hornbeam._views.tables.nodes import splits_table
        from hornbeam._views.tables.table import CutTable

        node = self._node(node)
        stumps = best_of_each(self._greedy()._edit(X, y, sample_weight), node)
        table = splits_table(stumps)
        kept = ("feature", "threshold", "left", "right", "gain", "n")
        return CutTable({name: table[name] for name in kept}, stumps)

    def split(
        self,
        node: int,
        feature: Any,
        X: Any,
        y: Any = None,
        cut: Any = None,
        sample_weight: Any = None,
    ) -> Self:
        """Return a new model in which a node's branch is replaced by one split.

        Parameters
        ----------
        node : int
            It keeps its id, and its children are ``node + 1`` and ``node + 2``.
        feature : str or int
            A name or a position.
        X, y
            The training rows. Given any others, the whole tree is refreshed, with a warning.
        cut : optional
            A number or a time, also as text: ``x <= cut`` goes left, or under `compat`
            ``x < cut``. For a category, the level or the set of levels that go left; for an ordered
            one, the last of them. By default, the feature's best. No limit on size binds a cut.
        sample_weight : optional
            As for `fit`.

        Returns
        -------
        estimator

        Examples
        --------
        >>> from hornbeam import DecisionTreeRegressor
        >>> X, y = [[1], [2], [3], [4]], [0, 3, 6, 12]
        >>> DecisionTreeRegressor().fit(X, y).split(0, "x0", X, y, cut=1).predict(X)
        array([0., 7., 7., 7.])
        """
        from hornbeam._api.cuts import encode_cut
        from hornbeam._fit.edit.stumps import force_split

        model, node = self._fitted(), self._node(node)
        j = _position(feature, model.schema)
        cut = None if cut is None else encode_cut(cut, model.schema.features[j], model.compat)
        edit = self._greedy()._edit(X, y, sample_weight)
        return self._with(force_split(edit, node, j, cut))

    def grow(
        self,
        X: Any,
        y: Any = None,
        nodes: Any = None,
        sample_weight: Any = None,
        *,
        groups: Any = None,
        **limits: Any,
    ) -> Self:
        """Return a new model with branches grown below some leaves, and the rest fixed.

        Parameters
        ----------
        X, y
            The training rows. Given any others, the whole tree is refreshed, with a warning.
        nodes : int or list of int, optional
            Ids of leaves; by default, all.
        sample_weight, groups : optional
            As for `fit`.
        **limits
            Parameters that limit growth, for this call alone; the others are the model's. Depths,
            numbers of leaves and shares are those of the whole tree. With `cv` and `select`,
            cross-validation chooses the size of each new branch.

        Returns
        -------
        estimator
            Its nodes are numbered afresh.
        """
        from hornbeam._fit.edit.branches import grow_branches

        tree = self._fitted().tree
        leaves = np.flatnonzero(tree.is_leaf) if nodes is None else np.unique(node_ids(nodes, tree))
        if len(inner := leaves[~tree.is_leaf[leaves]]):
            raise invalid("nodes", nodes, f"leaves; snip({inner[0]}) first to regrow that branch")
        if unknown := [name for name in limits if name not in _LIMITS or not hasattr(self, name)]:
            known = ", ".join(name for name in _LIMITS if hasattr(self, name))
            raise TypeError(f"grow cannot set {unknown[0]!r}; its limits are {known}.")
        twin = self._with(self._model)
        vars(twin).update(limits)
        edit = twin._edit(X, y, sample_weight)
        cv = twin.cv if twin.select else None
        folds = twin._folds(cv, edit.problem, edit.settings, X, y, groups)
        return self._with(grow_branches(edit, leaves, folds, twin.select))

    def refresh(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Return a new model with the same splits, and the counts and values of these rows.

        A node that no row reaches keeps its value. Monotone constraints still hold: two sides
        that these rows put out of order get the same value.

        Parameters
        ----------
        X, y, sample_weight
            As for `fit`. Every label must be in ``classes_``.

        Returns
        -------
        estimator
        """
        edit = self._greedy()._edit(X, y, sample_weight)
        return self._with(edit.model_of(edit.refreshed()))

    def _node(self, node: Any) -> int:
        return whole_between("node", node, 0, self._fitted().tree.node_count - 1)

    def _greedy(self) -> Self:
        """Return an estimator like this one that tries every cut of every feature."""
        twin = self._with(self._fitted())
        twin.splitter, twin.max_features = "best", None
        return twin

    def _edit(self, X: Any, y: Any, sample_weight: Any) -> Edit:
        """Check the rows and the parameters, and translate them as at fit."""
        from hornbeam._fit.edit.rows import Edit

        rows = self._prepare_again(X, y, sample_weight, reads_all=True)
        model = replace(self._model, n_dropped=rows.n_dropped)
        return Edit(model, rows.problem, rows.settings, rows.follow_up)

    def _folds(self, cv: Any, problem: Problem, settings: Settings, *data: Any) -> list[Fold]:
        """Return the folds of `cv` on X, y and groups."""
        raise NotImplementedError


def _position(feature: Any, schema: Schema) -> int:
    if is_whole(feature) and 0 <= feature < schema.n_features:
        return int(feature)
    if isinstance(feature, str) and feature in schema.names:
        return schema.names.index(feature)
    raise invalid("feature", feature, f"a name among {brief(schema.names)}, or its position")
