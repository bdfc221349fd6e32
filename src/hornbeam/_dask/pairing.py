"""Make sure that row i of X is row i of y, and stays so when Dask computes a partition again."""

from __future__ import annotations

import re
import zlib
from typing import Any
from uuid import uuid4

import numpy as np
from dask.base import collections_to_expr
from dask.core import flatten
from dask.optimization import cull
from distributed import Client

from hornbeam._dask.inputs import is_frame, joint_graphs
from hornbeam._data.tables import is_dask, read_columns

# The tasks of a data frame's shuffles and joins. The order that they give depends on timing and
# on how Dask merges the input's partitions, which differs with the columns that are asked for.
_SHUFFLE = re.compile("(p2p|task|disk)shuffle|shuffle-transfer|hash-?join|broadcastjoin")
# So many rows do not come in the same order twice by chance.
_ENOUGH_ROWS = 20


def fingerprint(partition: Any) -> int:
    """Return a checksum of the values, in their order."""
    if type(partition) is np.ndarray and not partition.dtype.hasobject:
        return _checksum([partition])
    try:
        columns, _ = read_columns(partition, "X")
    except (TypeError, ValueError):
        return 0  # The whole column will be refused too, with its name and the right row.
    return _checksum([part for c in columns for part in (c.values, c.missing, c.labels)])


def _checksum(parts: list[Any]) -> int:
    total = 0
    for part in parts:
        if isinstance(part, np.ndarray) and not part.dtype.hasobject:
            total = zlib.crc32(np.ascontiguousarray(part).view(np.uint8).data, total)
        elif part is not None:
            total = zlib.crc32(repr(list(part)).encode(), total)
    return total


def check_pairing(client: Client, arguments: dict[str, Any]) -> None:
    """Refuse arguments whose rows would be put in order by separate, unrepeatable steps.

    Dask computes a task that all arguments share only once. The rest must be repeatable.
    """
    lazy = {name: value for name, value in arguments.items() if is_dask(value)}
    for together in joint_graphs(lazy):
        joint = collections_to_expr(list(together.values())).optimize()
        graph = dict(joint.__dask_graph__())
        # The partitions of a persisted array are not in the graph, and need no check.
        outputs = [[key for key in flatten(keys) if key in graph] for keys in joint.__dask_keys__()]
        needed = [set(cull(graph, keys)[0]) for keys in outputs]
        has_all = len(together) == len(arguments)
        shared = set.intersection(*needed) if has_all else set()
        # Dask optimizes frames together. Arrays that are made of one each repeat its steps.
        runs_once = has_all and is_frame(arguments["X"])
        for name, keys, tasks in zip(together, outputs, needed, strict=True):
            is_shuffled = any(_SHUFFLE.search(str(key)) for key in tasks - shared)
            if is_shuffled or not (runs_once or _is_repeatable(client, graph, keys, shared)):
                raise ValueError(
                    f"The rows of {name} go through a shuffle, a join or a random step that is not "
                    f"shared by all of {', '.join(arguments)}, so they cannot be paired by "
                    "position. Take them all as columns of one Dask frame, without .values; or "
                    "call persist() on their source first."
                )


def _is_repeatable(
    client: Client, graph: dict[Any, Any], keys: list[Any], shared: set[Any]
) -> bool:
    """Compute the first rows twice, from the same results of the shared tasks."""
    for key in keys:
        if key in shared:
            continue
        tasks, inputs = cull(graph, [key])
        read = {source for task in tasks.keys() - shared for source in inputs[task]}
        held = client.get(tasks, list(read & shared), sync=False) if read & shared else []
        (n_rows, first), (_, second) = (_probe(client, tasks, key) for _ in range(2))
        del held
        if first != second or n_rows >= _ENOUGH_ROWS:
            return first == second
    return True


def _probe(client: Client, tasks: dict[Any, Any], key: Any) -> tuple[int, int]:
    name = f"hornbeam_probe-{uuid4().hex}"
    return client.get(tasks | {name: (_measure, key)}, name)


def _measure(partition: Any) -> tuple[int, int]:
    return len(partition), fingerprint(partition)


def rows_changed() -> ValueError:
    """Return the error for a partition that was computed twice, with different results."""
    return ValueError(
        "Dask had to compute a partition of X or y again, as it does after losing a worker, and "
        "got other rows or another order. Write the table to files after any shuffle, join or "
        "random step, and fit on those."
    )
