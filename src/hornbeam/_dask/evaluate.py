"""Evaluate a model on Dask collections, by adding up the findings of their partitions.

Each partition of X is let go as soon as its rows are routed. The other arguments may be cut
anywhere, so a task takes its rows of them by position.
"""

from __future__ import annotations

from collections.abc import Callable
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np
from distributed import Future

from hornbeam._dask.cluster import Cluster
from hornbeam._dask.inputs import check_table, no_rows, stack, with_whole_rows
from hornbeam._dask.pairing import check_pairing
from hornbeam._data.tables import is_dask
from hornbeam._fit.evaluate import Findings, Routed, add_findings
from hornbeam._tree.model import Model

Result = TypeVar("Result")

# Some rows of an argument: its partitions that hold them, each with a slice. Or one value for all.
Pieces = list[tuple[Any, slice]] | float | None


def evaluate_collections(
    estimator: Any,
    X: Any,
    y: Any,
    sample_weight: Any,
    output: int,
    tabulate: Callable[[Model, Findings], Result],
) -> Result:
    """Return what ``tabulate`` makes of the findings. It runs on a worker too."""
    check_table(X)
    estimator._route(no_rows(X), estimator._model)  # This raises at once if a column is missing.
    given = {"X": X, "y": y, "sample_weight": sample_weight}
    by_row = {k: with_whole_rows(v) for k, v in given.items() if not (v is None or np.isscalar(v))}
    with Cluster() as cluster:
        check_pairing(cluster.client, by_row)
        # Dask supplies the threads.
        sent = cluster.submit(_itself, estimator.set_params(n_jobs=1, cv=None))
        parts = cluster.persist({name: value for name, value in by_row.items() if is_dask(value)})
        routed = [cluster.submit(_route, sent, part) for part in parts.pop("X")]
        edges = _edges(cluster, routed)
        if not edges[-1]:
            raise ValueError("X has no rows; evaluate needs at least one.")
        others = [
            _cut(cluster, name, parts.get(name) or [by_row[name]], edges)
            if name in by_row
            else [given[name]] * len(routed)
            for name in ("y", "sample_weight")
        ]
        calls = zip(routed, *others, strict=True)
        found = [cluster.submit(_findings, sent, output, *call) for call in calls]
        return cluster.submit(_conclude, sent, tabulate, found).result()


def _edges(cluster: Cluster, parts: list[Any]) -> list[int]:
    """Return the first row of each partition, and the number of all rows."""
    sizes = [
        cluster.submit(_size, part) if isinstance(part, Future) else len(part) for part in parts
    ]
    return np.cumsum([0, *cluster.client.gather(sizes)]).tolist()


def _cut(cluster: Cluster, name: str, parts: list[Any], edges: list[int]) -> list[Pieces]:
    """Return the pieces of an argument that lie between each two edges."""
    own = _edges(cluster, parts)
    if own[-1] != edges[-1]:
        raise ValueError(f"{name} has {own[-1]} rows but X has {edges[-1]}; they must be as many.")
    if not isinstance(parts[0], Future):  # It is in memory, and each task is sent its rows alone.
        return [[(_rows(parts[0], slice(a, b)), slice(None))] for a, b in pairwise(edges)]
    return [
        [
            (parts[k], slice(max(a - own[k], 0), b - own[k]))
            for k in range(np.searchsorted(own, a, "right") - 1, np.searchsorted(own, b))
        ]
        for a, b in pairwise(edges)
    ]


def _itself(estimator: Any) -> Any:
    return estimator


def _route(estimator: Any, X: Any) -> Routed:
    return estimator._route(X, estimator._model)


def _size(part: Any) -> int:
    return len(part.ends if isinstance(part, Routed) else part)


def _rows(part: Any, rows: slice) -> Any:
    return getattr(part, "iloc", part)[rows]


def _join(pieces: Pieces) -> Any:
    if not isinstance(pieces, list):
        return pieces
    parts = [_rows(*piece) for piece in pieces]
    return parts[0] if len(parts) == 1 else stack(parts)


def _findings(estimator: Any, output: int, rows: Routed, y: Pieces, weight: Pieces) -> Findings:
    """Return the findings of one partition. They have no sums if no row of it counts."""
    if not len(rows.ends) or np.all(np.asarray(weights := _join(weight)) == 0):
        return Findings({}, None, rows.missing, rows.unseen)
    return estimator._findings(estimator._model, rows, _join(y), weights, output)


def _conclude(
    estimator: Any, tabulate: Callable[[Model, Findings], Result], parts: list[Findings]
) -> Result:
    if not any(part.sums for part in parts):
        raise ValueError("sample_weight is zero in every row; at least one must be above zero.")
    return tabulate(estimator._model, add_findings(parts))
