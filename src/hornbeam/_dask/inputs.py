"""Dask arrays and data frames, as fitting and predicting take them."""

from __future__ import annotations

from typing import Any

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
from dask.array.dispatch import concatenate_lookup
from dask.array.utils import meta_from_array
from dask.dataframe.dispatch import concat
from dask.dataframe.utils import make_meta

from hornbeam._data.limits import check_shape

_DASK_TEXT = pd.StringDtype("pyarrow")
_BOOLEANS = ({"True"}, {"False"}, {"True", "False"})


def check_table(X: Any) -> None:
    """Refuse a collection that is not a dense table with a known number of columns."""
    if isinstance(X, dd.DataFrame):
        return
    if not isinstance(X, da.Array):
        raise TypeError(f"X is a Dask {type(X).__name__}; pass a Dask DataFrame or 2-D Array.")
    if X.ndim != 2:
        check_shape(X.shape, fitting=False)
    if not isinstance(chunk := meta_from_array(X), np.ndarray):
        raise TypeError(
            f"X has chunks of type {type(chunk).__name__}; make them dense NumPy arrays."
        )
    if np.isnan(X.shape[1]):
        raise ValueError("X has an unknown number of columns; call X.compute_chunk_sizes().")


def no_rows(X: Any) -> Any:
    """Return a local table with the columns of `X` and no rows."""
    if isinstance(X, da.Array):
        return np.empty((0, X.shape[1]), X.dtype)
    empty = make_meta(X)
    # Dask gives categories that it does not know a placeholder, which is not a real level.
    return empty.astype(dict.fromkeys(empty.select_dtypes("category"), object))


def with_whole_rows(collection: Any) -> Any:
    """Return a collection whose partitions each have all columns."""
    if isinstance(collection, da.Array) and collection.ndim == 2:
        return collection.rechunk({1: -1})
    return collection


def is_frame(collection: Any) -> bool:
    """Return whether a collection is a data frame, a series or an index."""
    return isinstance(collection, dd.DataFrame | dd.Series)


def joint_graphs(collections: dict[str, Any]) -> list[dict[str, Any]]:
    """Group the collections that can be computed in one graph.

    Given frames among arrays, Dask shares no work and can return one's result for another's.
    """
    groups: dict[type, dict[str, Any]] = {}
    for name, collection in collections.items():
        kind = dd.DataFrame if is_frame(collection) else type(collection)
        groups.setdefault(kind, {})[name] = collection
    return list(groups.values())


def stack(parts: list[Any]) -> Any:
    """Join parts as ``compute`` does. The types of an empty one are an accident."""
    parts = [part for part in parts if len(part)] or parts[:1]
    if isinstance(parts[0], np.ndarray):
        return concatenate_lookup.dispatch(type(parts[0]))(parts)
    return restore_booleans(concat(parts, uniform=True, ignore_index=True))


def restore_booleans(data: Any) -> Any:
    """Undo Dask's conversion of object columns to text, where they held booleans."""
    if isinstance(data, pd.DataFrame):
        restored = data.copy(deep=False)
        for j in np.flatnonzero([dtype == _DASK_TEXT for dtype in data.dtypes]):
            restored.isetitem(j, restore_booleans(data.iloc[:, j]))
        return restored
    if data.dtype == _DASK_TEXT and set(data.dropna().unique()) in _BOOLEANS:
        return data == "True"
    return data
