"""Dask arrays and data frames, as fitting and predicting take them."""

from __future__ import annotations

from typing import Any

import dask.array as da
import dask.dataframe as dd
import numpy as np

from hornbeam._data.limits import check_shape


def check_table(X: Any) -> None:
    """Refuse a collection that is not a dense table with a known number of columns."""
    if isinstance(X, dd.DataFrame):
        return
    if not isinstance(X, da.Array):
        raise TypeError(f"X is a Dask {type(X).__name__}; pass a Dask DataFrame or 2-D Array.")
    if X.ndim != 2:
        check_shape(X.shape, fitting=False)
    if not isinstance(X._meta, np.ndarray):
        raise TypeError(
            f"X has chunks of type {type(X._meta).__name__}; make them dense NumPy arrays."
        )
    if np.isnan(X.shape[1]):
        raise ValueError("X has an unknown number of columns; call X.compute_chunk_sizes().")


def no_rows(X: Any) -> Any:
    """Return a local table with the columns of `X` and no rows."""
    if isinstance(X, da.Array):
        return np.empty((0, X.shape[1]), X.dtype)
    # Dask gives categories that it does not know a placeholder, which is not a real level.
    return X._meta.astype(dict.fromkeys(X._meta.select_dtypes("category"), object))


def with_whole_rows(collection: Any) -> Any:
    """Return a collection whose partitions each have all columns."""
    if isinstance(collection, da.Array) and collection.ndim == 2:
        return collection.rechunk({1: -1})
    return collection
