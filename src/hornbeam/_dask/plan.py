"""How many columns and how many rows one task takes. docs/dask.md gives the same formulas."""

from __future__ import annotations

import math
from itertools import pairwise
from typing import Any, NamedTuple

from dask.utils import format_bytes

# Of a thread's memory. The rest holds stored results, which Dask spills when they pile up.
_TASK_SHARE = 1 / 4
# Per row, whatever the columns: its weight, the kernels' scratch space and the masks.
_ROW_BYTES = 48
_OUTPUT_BYTES = 16
# Per cell: its bucket, by rows and by columns, and at worst its place in a sorted list as well.
ORDER_BYTES = 6
_LIST_BYTES = 4
# A guess at a string or another object, which takes this much only until it is encoded.
_OBJECT_BYTES = 32
# A subtree may have this many times a thread's even share of the rows, so that a split that is
# nearly even needs no further level.
_UNEVENNESS = 1.25


class Plan(NamedTuple):
    """The columns of each block, and the most rows that are gathered for one task."""

    blocks: list[slice]
    most_rows: int


def make_plan(
    n_rows: int, dtypes: list[Any], n_outputs: int, n_threads: int, memory_per_thread: float
) -> Plan:
    """Size the tasks, or refuse a table of which not even one column fits a worker."""
    budget = memory_per_thread * _TASK_SHARE
    sizes = [_value_bytes(dtype) for dtype in dtypes]
    per_row = _ROW_BYTES + _OUTPUT_BYTES * n_outputs
    # A block keeps those, and a search works on a copy of the lists.
    per_cell = max(sizes) + ORDER_BYTES + _LIST_BYTES
    if n_rows * (per_row + per_cell) > budget:
        needed = format_bytes(math.ceil(n_rows * (per_row + per_cell) / _TASK_SHARE))
        raise MemoryError(
            f"A whole column of X must fit one worker: {n_rows:,} rows need {needed} per thread, "
            f"but a worker has {format_bytes(int(memory_per_thread))} to spare. Raise "
            "memory_limit, or give each worker fewer threads."
        )
    n_features, n_shares = len(sizes), max(n_threads, 2)
    widest = int(min((budget / n_rows - per_row) / per_cell, n_features))
    n_blocks = min(max(math.ceil(n_features / max(widest, 1)), n_shares), n_features)
    edges = [n_features * k // n_blocks for k in range(n_blocks + 1)]
    fitting = budget / (per_row + sum(sizes) + ORDER_BYTES * n_features)
    most_rows = max(int(min(fitting, _UNEVENNESS * n_rows / n_shares)), 1)
    return Plan([slice(*pair) for pair in pairwise(edges)], most_rows)


def _value_bytes(dtype: Any) -> int:
    if dtype.name == "category":
        return 4
    return _OBJECT_BYTES if dtype.kind == "O" else getattr(dtype, "itemsize", 8)
