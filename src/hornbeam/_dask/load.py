"""Turn partitions of rows into blocks of whole columns.

A column is encoded only once it is whole, by the code of a local fit. So its levels, and the
classes of ``y``, do not depend on the partitioning.
"""

from __future__ import annotations

from dataclasses import replace
from operator import getitem
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
from dask.array.core import concatenate_lookup
from dask.dataframe import methods
from distributed import Future

from hornbeam._api.estimator import BaseDecisionTree
from hornbeam._dask.cluster import Cluster
from hornbeam._dask.inputs import no_rows, with_whole_rows
from hornbeam._dask.parts import Block
from hornbeam._dask.plan import Plan, make_plan
from hornbeam._dask.prepare import Summary, prepare
from hornbeam._data.features import encode_for_fit, read_header
from hornbeam._data.limits import check_shape
from hornbeam._data.schema import Feature, Schema, numbered_schema
from hornbeam._data.tables import is_dask, to_table


class Data(NamedTuple):
    """A table on the cluster, and what the client knows of it.

    Attributes
    ----------
    blocks : list of Future of Block
    outcomes : Future of Outcomes
    folds : Future of ndarray
        Each row's fold, numbered from 0.
    summary : Summary
    """

    cluster: Cluster
    plan: Plan
    schema: Schema
    blocks: list[Future]
    outcomes: Future
    folds: Future
    summary: Summary


def load(
    cluster: Cluster, estimator: BaseDecisionTree, X: Any, y: Any, weight: Any, cv: Any, groups: Any
) -> Data:
    """Check the table's size, then read each partition once. `estimator` is sent to a worker."""
    names, chosen = read_header(to_table(no_rows(X), "X"), estimator.categorical_features)
    n_rows, plan = _plan(cluster, X, y)
    partitions, *vectors = _partitions(cluster, [X, y, weight, cv, groups])
    whole = [_whole(cluster, v) if isinstance(v, _Partitions) else v for v in vectors]
    prepared = cluster.submit(prepare, estimator, (n_rows, X.shape[1]), *whole)
    outcomes, folds, summary = cluster.cut(getitem, prepared, range(3))
    pieces = [cluster.cut(_columns, partition, plan.blocks) for partition in partitions]
    by_block = zip(plan.blocks, zip(*pieces, strict=True), strict=True)
    blocks = cluster.spread(_encode, ((list(own), columns, chosen) for columns, own in by_block))
    # Dask frees each of these as soon as its last reader has run.
    del partitions, vectors, whole, prepared, pieces, by_block
    summary, *features = cluster.client.gather(
        [summary, *(cluster.submit(_features, block) for block in blocks)]
    )
    return Data(cluster, plan, _schema(features, names), blocks, outcomes, folds, summary)


def _plan(cluster: Cluster, X: Any, y: Any) -> tuple[int, Plan]:
    if not isinstance(X, da.Array):
        n_rows, dtypes = len(X), X.dtypes.tolist()
    else:
        sized = X[:, :1].compute_chunk_sizes() if np.isnan(X.shape[0]) else X
        n_rows, dtypes = len(sized), [X.dtype] * X.shape[1]
    check_shape((n_rows, len(dtypes)), fitting=True)
    n_outputs = y.shape[1] if getattr(y, "ndim", 1) == 2 else 1
    return n_rows, make_plan(
        n_rows, dtypes, n_outputs, cluster.n_threads, cluster.memory_per_thread
    )


class _Partitions(list[Future]):
    """The partitions of one collection, in order."""


def _partitions(cluster: Cluster, arguments: list[Any]) -> list[Any]:
    """Start to compute the Dask collections among the arguments."""
    # One graph for all, so that rows still match after a step that orders them at random.
    lazy = {i: with_whole_rows(value) for i, value in enumerate(arguments) if is_dask(value)}
    started = list(arguments)
    for i, collection in zip(lazy, cluster.client.persist(list(lazy.values())), strict=True):
        started[i] = _Partitions(cluster.partitions_of(collection))
    return started


def _whole(cluster: Cluster, partitions: _Partitions) -> Future:
    # A column of a frame is a view, which would keep all of that frame in memory while it waits.
    return cluster.submit(_stack, [cluster.cut(_columns, part, [None])[0] for part in partitions])


def _schema(features: list[list[Feature]], names: tuple[str, ...] | None) -> Schema:
    flat = [feature for block in features for feature in block]
    numbered = numbered_schema(len(flat))
    if names is None and all(feature.kind == "number" for feature in flat):
        return numbered
    pairs = zip(flat, names or numbered.names, strict=True)
    return Schema(tuple(replace(feature, name=name) for feature, name in pairs), names is not None)


def _columns(partition: Any, columns: slice | None) -> Any:
    """Return a copy of some columns or of all, which lets the partition go."""
    if isinstance(partition, np.ndarray):
        return (partition if columns is None else partition[:, columns]).copy()
    piece = partition if columns is None else partition.iloc[:, columns]
    return piece.reset_index(drop=True).copy()


def _stack(pieces: list[Any]) -> Any:
    """Join pieces as ``compute`` does. The types of an empty one are an accident."""
    pieces = [piece for piece in pieces if len(piece)] or pieces[:1]
    if isinstance(pieces[0], np.ndarray):
        return concatenate_lookup.dispatch(type(pieces[0]))(pieces)
    return methods.concat(pieces, uniform=True, ignore_index=True)


def _encode(pieces: list[Any], columns: slice, chosen: set[int]) -> Block:
    table = _stack(pieces)
    own = [j - columns.start for j in chosen if columns.start <= j < columns.stop]
    try:
        return Block(*encode_for_fit(table, own))
    except (TypeError, ValueError) as error:
        if isinstance(table, np.ndarray) and columns.start:
            error.add_note(f"Columns are counted from column {columns.start} of X.")
        raise


def _features(block: Block) -> list[Feature]:
    return list(block.schema.features)
