"""Turn partitions of rows into blocks of whole columns.

A column is encoded only once it is whole, by the code of a local fit. So its levels, and the
classes of ``y``, do not depend on the partitioning.

Whatever is made of the partitions carries their fingerprints. So it is noticed if Dask computes
one again, now or later in the fit, and gets other rows.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from itertools import repeat, zip_longest
from operator import getitem
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
from distributed import Future

from hornbeam._dask.cluster import Cluster
from hornbeam._dask.inputs import no_rows, stack, with_whole_rows
from hornbeam._dask.pairing import check_pairing, fingerprint, rows_changed
from hornbeam._dask.parts import Block, Outcomes
from hornbeam._dask.plan import Plan, make_plan
from hornbeam._data.features import encode_for_fit, read_header
from hornbeam._data.limits import check_shape
from hornbeam._data.rates import read_survival
from hornbeam._data.tables import is_dask, to_table
from hornbeam._fit.limits import Limits, limits_of
from hornbeam._fit.problem import Fold, Problem, Settings
from hornbeam._fit.targets import prepare_targets
from hornbeam._fit.training import MAX_PLAIN_LEVELS, many_levels
from hornbeam._tree.schema import Feature, Schema, numbered_schema

# Takes the shape of X, and the other arguments by name.
Prepare = Callable[..., tuple[Problem, Settings, list[Fold]]]


class RemoteTable(NamedTuple):
    """A table on the cluster, and what the client knows of it.

    Attributes
    ----------
    blocks : list of Future of Block
    outcomes : Future of Outcomes
    folds : Future of ndarray
        Each row's fold, numbered from 0.
    header : Outcomes
        Those of no rows, for their scales, response and settings.
    fold_sizes : list of int
    regularized : ndarray of bool
        Which features have many levels, as the rows of one node could not tell.
    limits : Limits
    n_rows : int
    follow_up : Future of FollowUp, or None
        The times of a survival fit, which the outcomes hold only as exposures.
    """

    cluster: Cluster
    plan: Plan
    schema: Schema
    blocks: list[Future]
    outcomes: Future
    folds: Future
    header: Outcomes
    fold_sizes: list[int]
    regularized: Any
    limits: Limits
    n_rows: int
    follow_up: Future | None


class Stamped(NamedTuple):
    """A value, and the fingerprints of the partitions that it was made of."""

    value: Any
    stamp: tuple[int, ...]


def load(
    cluster: Cluster, X: Any, others: dict[str, Any], categorical_features: Any, prepare: Prepare
) -> RemoteTable:
    """Check the table's size, then read its partitions. `prepare` is sent to a worker."""
    names, chosen = read_header(to_table(no_rows(X), "X"), categorical_features)
    n_rows, plan = _plan(cluster, X, others["y"])
    given = {"X": X, **others}
    by_row = {k: with_whole_rows(v) for k, v in given.items() if not (v is None or np.isscalar(v))}
    check_pairing(cluster.client, by_row)
    lazy = {name: value for name, value in by_row.items() if is_dask(value)}
    local = {name: value for name, value in given.items() if name not in lazy}
    *columns, vectors = _read(cluster, lazy, plan.blocks)
    by_block = zip(columns, plan.blocks, repeat(chosen), repeat(n_rows))
    loaded = cluster.spread(_encode, by_block)
    loaded.append(cluster.submit(_prepare, prepare, (n_rows, X.shape[1]), vectors, local))
    del columns, vectors, by_block  # Dask frees each piece as soon as its last reader has run.
    described = [cluster.submit(_describe, whole) for whole in loaded]
    # In turn, so that a fault of X is raised before what it causes in y.
    (*features, (header, fold_sizes)), stamps = zip(*map(Future.result, described), strict=True)
    if len(set(stamps)) > 1:
        raise rows_changed()
    *blocks, prepared = (cluster.submit(_unchanged, whole, stamps[0]) for whole in loaded)
    outcomes, folds, follow_up = cluster.cut(getitem, prepared, range(3))
    schema, (targets, response, settings) = _schema(features, names), header
    regularized = (schema.n_levels > MAX_PLAIN_LEVELS) & settings.regularize_levels
    if regularized.any():
        found = [cluster.submit(_many_levels, block, outcomes) for block in blocks]
        regularized = np.concatenate(cluster.client.gather(found))
    limits = limits_of(settings, targets, n_rows)
    return RemoteTable(
        cluster, plan, schema, blocks, outcomes, folds, header, fold_sizes, regularized, limits,
        n_rows, follow_up if response.criterion.target == "survival" else None,
    )  # fmt: skip


def _many_levels(block: Block, outcomes: Outcomes) -> Any:
    return many_levels(block.problem(outcomes))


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


def _read(cluster: Cluster, lazy: dict[str, Any], blocks: list[slice]) -> list[list[Future]]:
    """Start to cut up the partitions. Return the pieces of each block, and then of the rest."""
    started, pieces = cluster.persist(lazy), []
    # The i-th partitions of all arguments get one stamp, since they may come from one source.
    for parts in zip_longest(*started.values()):
        stamped = cluster.submit(_stamp, dict(zip(started, parts, strict=True)))
        pieces.append(cluster.cut(_piece, stamped, [*blocks, None]))
    return [list(own) for own in zip(*pieces, strict=True)]


def _schema(features: list[list[Feature]], names: tuple[str, ...] | None) -> Schema:
    flat = [feature for block in features for feature in block]
    numbered = numbered_schema(len(flat))
    if names is None and all(feature.kind == "number" for feature in flat):
        return numbered
    pairs = zip(flat, names or numbered.names, strict=True)
    return Schema(tuple(replace(feature, name=name) for feature, name in pairs), names is not None)


def _stamp(parts: dict[str, Any]) -> Stamped:
    present = {name: part for name, part in parts.items() if part is not None}
    return Stamped(present, tuple(map(fingerprint, present.values())))


def _piece(partition: Stamped, columns: slice | None) -> Stamped:
    """Return some columns of X, or else the other arguments."""
    parts = partition.value.items()
    wanted = {name: part for name, part in parts if (name == "X") == (columns is not None)}
    return Stamped({name: _copy(part, columns) for name, part in wanted.items()}, partition.stamp)


def _copy(part: Any, columns: slice | None) -> Any:
    """Return a copy of some columns or of all. A view would keep the whole partition in memory."""
    if isinstance(part, np.ndarray):
        return (part if columns is None else part[:, columns]).copy()
    return (part if columns is None else part.iloc[:, columns]).reset_index(drop=True).copy()


def _join(pieces: list[Stamped]) -> Stamped:
    """Return each argument whole."""
    whole = {
        name: stack([piece.value[name] for piece in pieces if name in piece.value])
        for name in pieces[0].value
    }
    return Stamped(whole, tuple(number for piece in pieces for number in piece.stamp))


def _encode(pieces: list[Stamped], columns: slice, chosen: set[int], n_rows: int) -> Stamped:
    whole, stamp = _join(pieces)
    table = whole["X"]
    if len(table) != n_rows:
        raise rows_changed()
    own = [j - columns.start for j in chosen if columns.start <= j < columns.stop]
    try:
        return Stamped(Block(*encode_for_fit(table, own)), stamp)
    except (TypeError, ValueError) as error:
        if isinstance(table, np.ndarray) and columns.start:
            error.add_note(f"Columns are counted from column {columns.start} of X.")
        raise


def _prepare(
    prepare: Prepare, shape: tuple[int, int], pieces: list[Stamped], local: dict[str, Any]
) -> Stamped:
    """Return the outcomes, folds, any follow-up, and a summary: the header and folds' sizes."""
    whole, stamp = _join(pieces)
    problem, settings, folds = prepare(shape, **whole, **local)
    outcomes = Outcomes(prepare_targets(problem, settings), problem.response, settings)
    labels = np.zeros(shape[0] if folds else 0, np.min_scalar_type(len(folds)))
    for number, fold in enumerate(folds):
        labels[fold.test] = number
    summary = outcomes.take(np.arange(0)), [len(fold.test) for fold in folds]
    is_survival = problem.response.criterion.target == "survival"
    follow_up = read_survival((whole | local)["y"], shape[0]) if is_survival else None
    return Stamped((outcomes, labels, follow_up, summary), stamp)


def _describe(whole: Stamped) -> Stamped:
    """Return what the client needs: the features of a block, or the summary of the targets."""
    value, stamp = whole
    return Stamped(list(value.schema.features) if isinstance(value, Block) else value[-1], stamp)


def _unchanged(whole: Stamped, stamp: tuple[int, ...]) -> Any:
    if whole.stamp != stamp:
        raise rows_changed()
    return whole.value
