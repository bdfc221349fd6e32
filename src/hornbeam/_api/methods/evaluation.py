"""Checking a fitted tree on new rows."""

from __future__ import annotations

from functools import partial
from reprlib import repr as brief
from typing import TYPE_CHECKING, Any

import numpy as np

from hornbeam._api.checks import invalid, whole_between
from hornbeam._api.methods.new_rows import NewRows
from hornbeam._api.response import response_for, with_a_response
from hornbeam._api.scores import check_rows
from hornbeam._data.features import encode_for_predict
from hornbeam._data.tables import is_dask
from hornbeam._data.targets import encode_weights
from hornbeam._fit.evaluate import Findings, Routed, findings_of, route
from hornbeam._tree.model import Model

if TYPE_CHECKING:
    from hornbeam._views.tables.evaluation import Evaluation


class Evaluating(NewRows):
    """Comparing what a tree predicts with what new rows show."""

    def evaluate(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        label: Any = None,
        output: int = 0,
    ) -> Evaluation:
        """Return, for each node, its share of these rows and how its prediction fares on them.

        Printed, the table leads with the score, the population stability index, and the unseen
        levels and missing values in each feature that the tree reads.

        Parameters
        ----------
        X : array-like, data frame, sparse matrix or Dask collection
            As for `predict`.
        y, sample_weight : optional
            As for `fit`. Without `y` the table ends at ``predicted``, unless the model is from
            `rpart` and the frame `X` holds its response.
        label : optional
            The class whose rate to give. By default it is the rarer of two classes; with more,
            it is the class that each node predicts, which a column ``label`` names.
        output : int
            The target to tabulate, if there are several.

        Returns
        -------
        table
            ``node``, ``is_leaf``, and the rows ``n`` that pass through it; their ``share`` of all,
            and the ``train_share``; the node's ``predicted`` value, the rows' ``observed`` one,
            and ``low`` and ``high`` of a 95% interval for that. Rates add ``events`` and
            ``exposure``, and other regressions the percentiles ``y_5`` to ``y_95``. Its attributes
            ``score``, ``auc``, ``psi`` and ``features`` hold the figures of the lead.
        """
        from hornbeam._views.tables.evaluation import evaluation_table

        model = self._fitted()
        output = whole_between("output", output, 0, model.tree.n_outputs - 1)
        has_counts, has_weights = self.weight_type == "counts", sample_weight is not None
        # Training weights that include class weights cannot be set beside those of new rows.
        is_comparable = has_counts or (has_weights and getattr(self, "class_weight", None) is None)
        tabulate = partial(
            evaluation_table,
            label=shown_class(model, label, output),
            output=output,
            has_counts=has_counts,
            shares_of_rows=not is_comparable,
        )
        y = response_for(X, y, model)
        if is_dask(X):
            from hornbeam._dask.evaluate import evaluate_collections

            return evaluate_collections(self._with(model), X, y, sample_weight, output, tabulate)
        return tabulate(
            model, self._findings(model, self._route(X, model), y, sample_weight, output)
        )

    def _route(self, X: Any, model: Model) -> Routed:
        """Send rows through the tree, and count the values that it cannot use."""
        tree, n_unseen = model.tree, dict[int, int]()
        matrix = encode_for_predict(
            X, model.schema, tree.used_features, partial(self._on_unseen, tree), n_unseen
        )
        return route(tree, matrix, n_unseen, self._n_threads())

    def _findings(self, model: Model, rows: Routed, y: Any, weight: Any, output: int) -> Findings:
        """Check and encode the targets and weights of some rows, and sum them by node."""
        check_rows(len(rows.ends))
        if model.compat and y is not None:
            kept, y, weight = with_a_response(np.ones(len(rows.ends), bool), y, weight)
            rows = rows if kept.all() else rows._replace(ends=rows.ends[kept])
        n_rows = len(rows.ends)
        targets = None if y is None else self._as_fitted(y, n_rows)
        return findings_of(model, rows, targets, encode_weights(weight, n_rows), output)


def shown_class(model: Model, label: Any, output: int) -> int | None:
    """Return the index of the class whose rates are wanted, if there is one for all nodes."""
    if not model.response.classes:
        if label is not None:
            raise invalid("label", label, "None for a regression tree")
        return None
    classes = model.response.classes[output].tolist()
    if label is None:
        return _rarer_class(model, output) if len(classes) == 2 else None
    if not np.isscalar(label) or label not in classes:
        raise invalid("label", label, f"one of the classes {brief(classes)}")
    return classes.index(label)


def _rarer_class(model: Model, output: int) -> int:
    start = model.tree.n_classes[:output].sum()
    first, second = model.own_totals(0)[start : start + 2]
    return int(second <= first * (1 + 1e-9))
