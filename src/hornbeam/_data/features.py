"""Validation and encoding of ``X``."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache, partial
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam._data.caller import warn
from hornbeam._data.cells import encode_cells
from hornbeam._data.column import READABLE, Column, has_huge_integers, to_numbers
from hornbeam._data.levels import as_categorical, learn_levels
from hornbeam._data.limits import check_shape
from hornbeam._data.matching import OnUnseen, as_kind_of, match_levels, match_values
from hornbeam._data.names import find_names, listed, refuse_repeats
from hornbeam._data.parsing import reread_feature
from hornbeam._data.rows import has_names, in_feature_order, is_vector, values_by_name
from hornbeam._data.sparse import encode_sparse
from hornbeam._data.tables import (
    Frame,
    Header,
    Selection,
    Source,
    is_sparse,
    open_table,
    read_columns,
    refuse_dask,
    to_table,
)
from hornbeam._tree.matrix import Columns, Matrix
from hornbeam._tree.schema import CATEGORICAL, Feature, Kind, Schema, numbered_schema


def encode_for_fit(
    X: Any,
    categorical_features: Any = "from_dtype",
    needs_order: Callable[[int, str], bool] = lambda position, name: False,
) -> tuple[Matrix, Schema]:
    """Encode training features, sharing memory with ``X`` wherever the kernels can read it.

    Each column is read on its own, by the rules of docs/columns.md. ``categorical_features``
    makes columns unordered categories, by name, index or boolean mask. ``needs_order`` says
    whether the order of a polars Enum counts.
    """
    if is_sparse(X):
        check_shape(X.shape, fitting=True)
        if _chosen(categorical_features, None, X.shape[1]):
            raise ValueError(
                "categorical_features cannot be combined with a sparse X; pass a dense array or "
                "a data frame, or one-hot encode those columns."
            )
        return encode_sparse(X, fitting=True), numbered_schema(X.shape[1])
    table = Source(X, "X") if type(X) is np.ndarray and X.ndim == 2 else to_table(X, "X")
    check_shape(table.shape, fitting=True)
    n_rows, n_features = table.shape
    names, chosen = read_header(table, categorical_features)
    block = None if chosen else table.block()
    if block is not None and not has_huge_integers(block):
        kind: Kind = "boolean" if block.dtype.kind == "b" else "number"
        if names is None and kind == "number":
            return block, numbered_schema(n_features)
        return block, _uniform_schema(names, n_features, kind)
    arrays: list[NDArray[Any] | None] = []
    features, is_frame = [], isinstance(table, Frame)
    for j, column in enumerate(table.columns(range(n_features))):
        name = f"x{j}" if names is None else names[j]
        if column.is_enum and needs_order(j, name):
            column = column._replace(kind="ordered")
        values, feature = _learn(column, name, table.describe(j), j in chosen, is_frame)
        arrays.append(values)
        features.append(feature)
    return Columns(arrays, (n_rows, n_features)), Schema(tuple(features), names is not None)


def read_header(
    table: Source, categorical_features: Any
) -> tuple[tuple[str, ...] | None, set[int]]:
    """Return the features' names, if any, and the positions that are declared categorical."""
    names = None
    # pandas' default numbers are no names.
    if table.labels is not None and table.labels != list(range(table.shape[1])):
        names = tuple(map(str, table.labels))
        refuse_repeats(names, names, "X")
    return names, _chosen(categorical_features, names, table.shape[1])


def encode_vector(
    x: Any, name: str, categorical: bool, needs_order: bool
) -> tuple[Columns, Schema]:
    """Encode one training feature. It takes the name of its series, or else ``name``."""
    refuse_dask(x, name)
    if len(shape := getattr(x, "shape", (0,))) == 1:
        check_shape((shape[0], 1), fitting=False)
    columns, flat = read_columns(x, name)
    if not flat:
        raise ValueError(f"{name} must have 1 dimension but has 2; pass a single column.")
    shape = (len(columns[0].values), 1)
    check_shape(shape, fitting=True)
    column, own = columns[0], getattr(x, "name", None)
    if column.is_enum and needs_order:
        column = column._replace(kind="ordered")
    label = own if isinstance(own, str) and own else name
    values, feature = _learn(column, label, name, categorical, hasattr(x, "to_numpy"))
    return Columns([values], shape), Schema((feature,), named=False)


def encode_for_predict(
    X: Any,
    schema: Schema,
    used: NDArray[np.bool_] | None = None,
    on_unseen: Callable[[int], OnUnseen] = lambda position: "ignore",
    n_unseen: dict[int, int] | None = None,
) -> Matrix:
    """Encode new rows as the training rows were encoded.

    If the schema is named, so are frames and rows that carry names, and anything else is matched
    by position, with a warning. Every feature must be there, but only those marked in ``used``
    are read. ``on_unseen`` says what new levels of each of them lead to, and ``n_unseen``
    receives the number of rows that hold one.
    """
    n_features = schema.n_features
    is_ready = type(X) is np.ndarray and X.dtype in READABLE and X.flags.aligned and schema.numeric
    if is_ready or is_sparse(X):
        _check_width(X.shape, n_features)
        if not schema.numeric:
            raise TypeError(
                "X is sparse, but the tree was fitted on categories or dates; pass a data frame."
            )
        if schema.named:
            warn_of_no_names()
        return X if is_ready else encode_sparse(X, fitting=False)
    wanted = range(n_features) if used is None else used.nonzero()[0].tolist()
    values = _one_row(X, schema)
    if values is not None and (row := encode_cells(values, schema, wanted)) is not None:
        return row
    table = _open(X, schema)
    positions = _positions(table, schema)
    if schema.named and isinstance(positions, range) and table.labels != schema.names:
        warn_of_no_names()
    is_whole = isinstance(positions, range) and schema.numeric
    if is_whole and (block := table.block(widen=True)) is not None:
        return block
    table, positions = _with_rows(table, [positions[j] for j in wanted])
    arrays: list[NDArray[Any] | None] = [None] * n_features
    for j, position, column in zip(wanted, positions, table.columns(positions), strict=True):
        feature, what = schema.features[j], table.describe(position)
        if feature.kind in CATEGORICAL:
            count = None if n_unseen is None else partial(n_unseen.__setitem__, j)
            arrays[j] = match_levels(column, feature, what, partial(on_unseen, j), count)
        else:
            arrays[j] = match_values(column, feature, what)
    return Columns(arrays, (table.shape[0], n_features))


def warn_of_no_names() -> None:
    """Warn that columns are taken by position, in the words that scikit-learn's users filter."""
    warn(
        "X does not have valid feature names, but the tree was fitted with feature names. Its "
        "columns are taken in the order of feature_names_in_; pass a data frame to match by name."
    )


def fitted_columns(X: Any, schema: Schema) -> Any:
    """Return the columns that a fit read, in its order and as the kinds that it took them for.

    Other rows could lead to other kinds. Input that cannot be those columns is unchanged.
    """
    if is_sparse(X):
        return X
    table = _open(X, schema)
    if not (schema.named and isinstance(table, Frame)) and table.shape[1:] != (schema.n_features,):
        return X
    positions = _positions(table, schema)
    if isinstance(positions, range) and schema.numeric and table.block() is not None:
        return X
    table, positions = _with_rows(table, positions)
    found = zip(table.columns(positions), schema.features, positions, strict=True)
    columns = [as_kind_of(column, feature, table.describe(j)) for column, feature, j in found]
    labels = table.labels or range(schema.n_features)
    return Selection(columns, "X", [labels[j] for j in positions])


def _one_row(X: Any, schema: Schema) -> list[Any] | None:
    """Return the features' values if X is one row with names, alone or in a list."""
    if isinstance(X, list) and len(X) == 1:
        X = X[0]
    values = values_by_name(X, schema, "X") if type(X) is dict or _is_row(X, schema) else None
    return None if values is None or is_vector(values[0]) else values


def _is_row(X: Any, schema: Schema) -> bool:
    """Whether X is to be matched by its keys. Their order is no guide to that of the features."""
    return has_names(X) and (schema.named or isinstance(X, Mapping))


def _open(X: Any, schema: Schema) -> Source:
    """Return new data as a table, in which rows with names are in the order of the features."""
    if _is_row(X, schema):
        has_columns = isinstance(X, Mapping) and is_vector(X.get(schema.names[0]))
        rows = None if has_columns else in_feature_order([X], schema, "X")
    elif isinstance(X, list | tuple) and (not X or _is_row(X[0], schema)):
        rows = in_feature_order(X, schema, "X")
    else:
        rows = None
    return open_table(X, "X") if rows is None else Source(rows, "X", schema.names)


def _with_rows(table: Source, positions: Sequence[int]) -> tuple[Source, Sequence[int]]:
    """Run a query for these columns alone. Return the table that has them, and where."""
    if isinstance(table, Header):
        return table.collect(positions), range(len(positions))
    return table, positions


def _learn(
    column: Column, name: str, what: str, categorical: bool, in_frame: bool
) -> tuple[NDArray[Any], Feature]:
    if categorical:
        column = as_categorical(column)._replace(kind="category")
    else:
        column = reread_feature(column, what, in_frame)
    if column.kind in CATEGORICAL:
        return learn_levels(column, name)
    values = to_numbers(column, what, exact=True)
    return values, Feature(name, column.kind, timezone=column.timezone)


@lru_cache(maxsize=8)
def _uniform_schema(names: tuple[str, ...] | None, n_features: int, kind: Kind) -> Schema:
    features = (Feature(name, kind) for name in names or numbered_schema(n_features).names)
    return Schema(tuple(features), named=names is not None)


def _chosen(choice: Any, names: tuple[str, ...] | None, n_features: int) -> set[int]:
    """Return the positions of the columns that ``categorical_features`` asks for."""
    if choice is None or (isinstance(choice, str) and choice == "from_dtype"):
        return set()
    if isinstance(choice, str | bytes) or not isinstance(choice, Iterable):
        raise ValueError(
            "categorical_features must be 'from_dtype', or a list of column names, indices or "
            f"booleans, got {choice!r}."
        )
    items = list(choice)
    if items and all(isinstance(item, bool | np.bool_) for item in items):
        if len(items) != n_features:
            raise ValueError(
                f"categorical_features is a mask of length {len(items)}, but X has {n_features} "
                "features; give one boolean for each."
            )
        return set(np.flatnonzero(items).tolist())
    position_of = {name: j for j, name in enumerate(names or ())}
    positions = set()
    for item in items:
        position = position_of.get(item) if isinstance(item, str) else item
        if not (isinstance(position, Integral) and 0 <= int(position) < n_features):
            named = f" or one of the names {listed(names)}" if names else ""
            raise ValueError(
                f"categorical_features holds {item!r}, which is not a column of X; use an index "
                f"from 0 to {n_features - 1}{named}."
            )
        positions.add(int(position))
    return positions


def _check_width(shape: tuple[int, ...], n_features: int) -> None:
    check_shape(shape, fitting=False)
    if shape[1] != n_features:
        raise ValueError(
            f"X has {shape[1]} features, but hornbeam is expecting {n_features} features as "
            "input; pass the columns that the tree was fitted on."
        )


def _positions(table: Source, schema: Schema) -> Sequence[int]:
    """Return the column of each feature, as a range if these are all the columns in order."""
    labels, in_order = table.labels, range(len(schema.features))
    if labels is not None and schema.named and labels != schema.names:
        check_shape(table.shape, fitting=False)
        if labels != list(in_order) or set(schema.names) <= set(map(str, labels)):
            return find_names(labels, schema.names, "X")
    _check_width(table.shape, len(in_order))
    if labels and not schema.named and labels != list(in_order) and set(labels) == set(in_order):
        return np.argsort(labels).tolist()  # pandas' default numbers, shuffled.
    return in_order
