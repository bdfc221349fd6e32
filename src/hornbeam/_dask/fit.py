"""A whole fit on the cluster."""

from __future__ import annotations

from typing import Any

from hornbeam._api.estimator import BaseDecisionTree
from hornbeam._api.seeds import draw_seed
from hornbeam._dask.cluster import Cluster
from hornbeam._dask.grow import find_many_levels, grow_tree
from hornbeam._dask.inputs import check_table
from hornbeam._dask.load import load
from hornbeam._dask.options import check_options
from hornbeam._dask.validate import cross_validate
from hornbeam._fit.fit import finish_model, prune_grown
from hornbeam._fit.grow import Grown
from hornbeam._fit.model import Model
from hornbeam._fit.problem import Problem
from hornbeam._fit.prune import prune_by_rule
from hornbeam._tree.matrix import Columns


def fit_on_cluster(
    estimator: BaseDecisionTree, X: Any, y: Any, sample_weight: Any, groups: Any
) -> Model:
    """Return the model that a local fit on the computed collections would give."""
    check_table(X)
    check_options(estimator, X.shape[1], groups)
    with Cluster() as cluster:
        data = load(cluster, _for_workers(estimator), X, y, sample_weight, estimator.cv, groups)
        (targets, response, settings), folds = data.summary
        regularized = find_many_levels(data)
        grown = grow_tree(data, regularized)
        tree, path = prune_grown(grown, targets, settings, bool(folds))
        if folds and path:
            path = cross_validate(data, regularized, Grown(tree, grown.alpha), path)
    no_rows = Problem(Columns([], (0, tree.n_features)), data.schema, response, targets.y, None)
    model = finish_model(tree, path, no_rows, targets, settings)
    return prune_by_rule(model, estimator.select) if folds and estimator.select else model


def _for_workers(estimator: BaseDecisionTree) -> BaseDecisionTree:
    """Return an unfitted copy whose seed is drawn, so that a repeated task draws the same."""
    parameters = estimator.get_params() | {"cv": None}
    if estimator.random_state is not None:
        parameters["random_state"] = draw_seed(estimator.random_state)
    return type(estimator)(**parameters)
