"""Arrays and data frames behind one interface: a shape, names, and columns read on request."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam._data.arrays import first_unusable, read_array, to_array
from hornbeam._data.column import READABLE, Column, MismatchError
from hornbeam._data.queries import Query, as_query
from hornbeam._data.rows import columns_of, is_vector

# pandas takes as long to hand out one column as to copy about this many values.
_SHORT = 4096
# Fewer columns than this are quicker to take one at a time.
_MANY_COLUMNS = 16


class Source:
    """An array, and the base of the data frames. ``name`` is the argument that it came from."""

    def __init__(self, data: Any, name: str, labels: list[Any] | None = None) -> None:
        self.data, self.name, self.labels = data, name, labels
        self.shape: tuple[int, ...] = data.shape

    def describe(self, position: int) -> str:
        """Name a column in an error message."""
        label = position if self.labels is None else self.labels[position]
        return f"Column {label!r} of {self.name}"

    def block(self, widen: bool = False) -> NDArray[Any] | None:
        """Return all columns as one array that the kernels can read, if that costs little.

        With ``widen``, columns of different types may all become float64.
        """
        array = self.data
        plain = type(array) is np.ndarray and array.dtype in READABLE and array.flags.aligned
        return array if plain else None

    def columns(self, positions: Sequence[int]) -> Iterator[Column]:
        """Read the given columns, one at a time so that temporaries do not pile up."""
        return (read_array(self.data[:, j], self.describe(j)) for j in positions)


class Frame(Source):
    """A data frame. Its ``labels`` are strings or integers, so that they can be compared."""

    labels: list[Any]


class Selection(Frame):
    """Columns that have been read already, as a frame."""

    def __init__(self, columns: list[Column], name: str, labels: list[Any]) -> None:
        self.data, self.name, self.labels = columns, name, labels
        self.shape = (len(columns[0].values), len(columns))

    def columns(self, positions: Sequence[int]) -> Iterator[Column]:
        """Return the given columns."""
        return (self.data[j] for j in positions)


class _Pandas(Frame):
    def __init__(self, data: Any, name: str) -> None:
        labels = data.columns.tolist()
        types = set(map(type, labels))
        self.by_label = types == {str} and data.columns.is_unique
        if not types <= {str, int}:  # Such as pandas.NA, which is neither equal nor unequal.
            labels = list(map(str, labels))
        super().__init__(data, name, labels)

    def block(self, widen: bool = False) -> NDArray[Any] | None:
        # pandas does not say whether to_numpy will copy, so long frames go by column.
        if self.shape[0] > _SHORT:
            return None
        dtypes = set(self.data.dtypes.tolist())
        if not dtypes <= READABLE:
            return None
        if len(dtypes) > 1:
            return self.data.to_numpy(np.float64) if widen and self.data.size <= _SHORT else None
        return Source(self.data.to_numpy(), self.name).block()

    def columns(self, positions: Sequence[int]) -> Iterator[Column]:
        from hornbeam._data.series import read_pandas

        frame, labels = self.data, self.labels
        plain = self._plain_columns(positions)
        for j in positions:
            if j in plain:
                yield Column(plain[j])
            else:
                series = frame[labels[j]] if self.by_label else frame.iloc[:, j]
                yield read_pandas(series, self.describe(j))

    def _plain_columns(self, positions: Sequence[int]) -> dict[int, NDArray[Any]]:
        """Take the numeric columns of a short, wide frame in one call per dtype."""
        if self.shape[0] > _SHORT or len(positions) < _MANY_COLUMNS:
            return {}
        dtypes = self.data.dtypes.tolist()
        groups: dict[Any, list[int]] = {}
        for j in positions:
            if isinstance(dtypes[j], np.dtype) and dtypes[j].kind in "iuf":
                groups.setdefault(dtypes[j], []).append(j)
        plain: dict[int, NDArray[Any]] = {}
        for group in groups.values():
            plain.update(zip(group, self.data.take(group, axis=1).to_numpy().T, strict=True))
        return plain


class _Polars(Frame):
    def block(self, widen: bool = False) -> NDArray[Any] | None:
        if self.shape[0] > _SHORT or len(dtypes := set(self.data.dtypes)) != 1:
            return None
        return Source(self.data.to_numpy(), self.name).block() if dtypes.pop().is_float() else None

    def columns(self, positions: Sequence[int]) -> Iterator[Column]:
        from hornbeam._data.series import read_polars

        return (read_polars(self.data.to_series(j), self.describe(j)) for j in positions)


class _Arrow(Frame):
    def columns(self, positions: Sequence[int]) -> Iterator[Column]:
        from hornbeam._data.series import read_arrow

        return (read_arrow(self.data.column(j), self.describe(j)) for j in positions)


class _Vectors(Frame):
    """Named vectors of any library and one length: a dict's values, or an array's fields."""

    def __init__(self, vectors: Mapping[Any, Any], name: str) -> None:
        self.data, self.name = list(vectors.values()), name
        self.labels = [key if type(key) is int else str(key) for key in vectors]
        lengths = [len(vector) if is_vector(vector) else None for vector in self.data]
        for j, length in enumerate(lengths):
            if length is None or length != lengths[0]:
                found = f"one {type(self.data[j]).__name__}" if length is None else f"{length} rows"
                raise ValueError(
                    f"{self.describe(j)} holds {found}, but a dict of columns must hold sequences "
                    "of one length. For rows, pass a list of dicts."
                )
        self.shape = (len(self.data[0]) if self.data else 0, len(self.data))

    def columns(self, positions: Sequence[int]) -> Iterator[Column]:
        for j in positions:
            columns, flat = read_columns(self.data[j], self.describe(j))
            if not flat:
                raise TypeError(f"{self.describe(j)} holds sequences; make a column of each part.")
            yield columns[0]


class Header(Frame):
    """The names of a query's columns, which can be matched before it is run."""

    def __init__(self, query: Query, name: str) -> None:
        self.data, self.name, self.labels = query, name, query.labels
        self.shape = (0, len(query.labels))

    def collect(self, positions: Sequence[int]) -> Source:
        """Return the given columns. If there are none, the first is read to count the rows."""
        return to_table(self.data.collect(list(positions) or [0]), self.name)


def to_table(data: Any, name: str) -> Source:
    """Wrap a table of any kind, or anything that NumPy can turn into an array."""
    table = open_table(data, name)
    return table.collect(range(table.shape[1])) if isinstance(table, Header) else table


def open_table(data: Any, name: str) -> Source:
    """Return what `to_table` does, but of a table that is not in memory only its header."""
    if isinstance(data, Source):
        return data
    refuse_dask(data, name)
    if frame := _in_memory(data, name):
        return frame
    if query := as_query(data):
        return Header(query, name)
    if hasattr(type(data), "columns"):
        import narwhals.stable.v2 as nw

        if (native := nw.to_native(data, pass_through=True)) is data:
            raise _unusable(name, f"is of type {type(data).__module__}.{type(data).__name__}")
        return open_table(native, name)
    if isinstance(data, Mapping):
        return _Vectors(data, name)
    if isinstance(data, list | tuple) and data and isinstance(data[0], Mapping):
        return _Vectors(columns_of(data, name), name)
    array = to_array(data, name)
    if array.dtype.names and array.ndim == 1:
        return _Vectors({field: array[field] for field in array.dtype.names}, name)
    if name == "X" and array.ndim == 0:
        raise _unusable(name, f"is of type {type(data).__name__}")
    if name == "X" and array.ndim == 1 and (type_ := first_unusable(array)):
        raise _unusable(name, f"holds objects of type {type_.__name__}")
    return Source(array, name)


def _in_memory(data: Any, name: str) -> Frame | None:
    if not hasattr(type(data), "columns"):
        return None
    pd, pl, pa = map(sys.modules.get, ("pandas", "polars", "pyarrow"))
    if pd and isinstance(data, pd.DataFrame):
        return _Pandas(data, name)
    if pl and isinstance(data, pl.DataFrame):
        return _Polars(data, name, data.columns)
    if pa and isinstance(data, pa.Table | pa.RecordBatch):
        table = data if isinstance(data, pa.Table) else pa.table(data)
        return _Arrow(table, name, table.column_names)
    return None


def _unusable(name: str, fault: str) -> MismatchError:
    return MismatchError(
        f"{name} {fault}, which is not a table. Pass an array of 2 dimensions, a list of rows or "
        "of dicts, or a frame of pandas, polars, pyarrow or DuckDB."
    )


def collected(X: Any) -> Any:
    """Return a query as a table, for a caller who reads it twice, and anything else as it is."""
    return X if is_dask(X) or as_query(X) is None else to_table(X, "X").data


def read_columns(data: Any, name: str) -> tuple[list[Column], bool]:
    """Read a vector or a matrix of any library. Return its columns and whether it is a vector."""
    if is_sparse(data):
        raise TypeError(f"{name} must not be sparse; pass {name}.toarray().")
    if not isinstance(data, np.ndarray | list | tuple) and hasattr(data, "to_numpy"):
        from hornbeam._data.series import read_series

        if column := read_series(data, name):
            return [column], True
    table = open_table(data, name)
    if isinstance(table, Header):
        raise TypeError(
            f"{name} is a query, and two queries need not give their rows in the same order. "
            "Collect the features and the targets as one frame, and pass its columns."
        )
    if len(table.shape) == 1:
        return [read_array(table.data, name)], True
    if len(table.shape) != 2 or not table.shape[1]:
        raise ValueError(
            f"{name} must hold one value, or one row of values, for each row of X, but it is a "
            f"{type(data).__name__} of shape {table.shape}."
        )
    return list(table.columns(range(table.shape[1]))), False


def is_dask(data: Any) -> bool:
    """Return whether this is a Dask collection, without importing Dask."""
    # The first test is much the quicker: pandas looks for an unknown attribute among its columns.
    return "dask" in type(data).__module__ and hasattr(data, "__dask_graph__")


def refuse_dask(data: Any, name: str) -> None:
    """Raise for a Dask collection, which NumPy would silently bring into this process whole."""
    if is_dask(data):
        raise TypeError(
            f"{name} is a Dask collection, which only fit and evaluate (with a Dask X), apply and "
            f"the predict methods take; pass {name}.compute()."
        )


def is_sparse(data: Any) -> bool:
    """Return whether this is a SciPy sparse matrix, without importing SciPy."""
    return hasattr(type(data), "tocsc")
