"""A whole fit on the cluster: the local pipeline, with growth and folds done by the workers."""

from __future__ import annotations

from typing import Any

from hornbeam._dask.cluster import Cluster
from hornbeam._dask.grow import grow_tree
from hornbeam._dask.load import Prepare, load
from hornbeam._dask.validate import RemoteValidation
from hornbeam._fit.fit import model_of, validated_model
from hornbeam._tree.model import Model


def fit_collections(
    X: Any, by_row: dict[str, Any], categorical_features: Any, prepare: Prepare, select: str | None
) -> Model:
    """Fit on `X` and the other arguments, which `prepare` encodes once a worker has them whole."""
    with Cluster() as cluster:
        data = load(cluster, X, by_row, categorical_features, prepare)
        targets, response, settings = data.header
        if data.fold_sizes:
            return validated_model(RemoteValidation(data), data.schema, response, select)
        return model_of(grow_tree(data, data.limits), data.schema, response, targets, settings)
