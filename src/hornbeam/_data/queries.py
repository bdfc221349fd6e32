"""Tables that are not yet in memory: lazy frames, database relations and Arrow's readers."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple


class Query(NamedTuple):
    """The names of a table's columns, and what returns those at some positions as a frame."""

    labels: list[str]
    collect: Callable[[Sequence[int]], Any]


def as_query(data: Any) -> Query | None:
    """Return a table that has yet to be computed or read as a query; None for anything else."""
    pa = sys.modules.get("pyarrow")
    if pa and isinstance(data, pa.RecordBatchReader):
        return Query(data.schema.names, partial(_read_batches, data))
    if not hasattr(type(data), "columns"):
        return None
    import narwhals.stable.v2 as nw

    frame = nw.from_native(data, pass_through=True)
    if not isinstance(frame, nw.LazyFrame):
        return None
    if frame.implementation.is_duckdb():
        return Query(frame.to_native().columns, partial(_run_relation, frame.to_native()))

    def collect(positions: Sequence[int]) -> Any:
        # By position, since polars takes some names for patterns.
        return frame.select(nw.nth(*positions)).collect().to_native()

    return Query(frame.collect_schema().names(), collect)


def _run_relation(relation: Any, positions: Sequence[int]) -> Any:
    """Select by position. narwhals would go by name, and DuckDB takes "A" for an earlier "a"."""
    import narwhals.stable.v2 as nw

    part = relation.project(", ".join(f"#{j + 1} AS c{j}" for j in positions))
    table, labels = nw.from_native(part).collect("pyarrow").to_native(), relation.columns
    return table.rename_columns([labels[j] for j in positions])


def _read_batches(reader: Any, positions: Sequence[int]) -> Any:
    """Read a stream to its end, letting go of the other columns of each batch."""
    pa = sys.modules["pyarrow"]
    schema = pa.schema(map(reader.schema.field, positions))
    return pa.Table.from_batches((batch.select(positions) for batch in reader), schema)
