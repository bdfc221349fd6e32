"""A whole fit on the cluster: the local pipeline, with growth and folds done by the workers."""

from __future__ import annotations

from typing import Any

from hornbeam._dask.cluster import Cluster
from hornbeam._dask.curves import with_remote_curves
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
        # Growth lets go of its list of blocks, but curves need them afterwards.
        kept = data._replace(blocks=[*data.blocks]) if data.follow_up else None
        if data.fold_sizes:
            model = validated_model(RemoteValidation(data), data.schema, response, select)
        else:
            model = model_of(grow_tree(data, data.limits), data.schema, response, targets, settings)
        return with_remote_curves(model, kept) if kept else model
