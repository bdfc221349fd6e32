"""Lazy predictions, one task per partition."""

from __future__ import annotations

from typing import Any
from uuid import uuid4

import dask
import dask.array as da
import numpy as np
import pandas as pd

from hornbeam._dask.inputs import check_table, no_rows, with_whole_rows


def predict_lazily(estimator: Any, method: str, X: Any) -> Any:
    """Return a method's result as a Dask array for an array, or a series or frame for a frame."""
    check_table(X)
    # A copy, so that a later fit cannot change the result. Dask supplies the threads.
    frozen = estimator._with(estimator._fitted()).set_params(n_jobs=1, cv=None)
    # This also raises at once if a column is missing.
    sample = getattr(frozen, method)(no_rows(X))
    sent = dask.delayed(frozen, name=f"hornbeam_model-{uuid4().hex}", traverse=False)
    if isinstance(sample, list):
        return [_map(X, frozen, sent, method, k, part) for k, part in enumerate(sample)]
    return _map(X, frozen, sent, method, None, sample)


def _map(X: Any, frozen: Any, sent: Any, method: str, output: int | None, sample: Any) -> Any:
    if not isinstance(X, da.Array):
        meta = _on_frame(no_rows(X), frozen, method, output)
        return X.map_partitions(_on_frame, sent, method, output, meta=meta)
    X = with_whole_rows(X)
    shape = {"drop_axis": 1} if sample.ndim == 1 else {"chunks": (X.chunks[0], sample.shape[1:])}
    return X.map_blocks(_on_array, sent, method, output, meta=sample, dtype=sample.dtype, **shape)


def _on_array(rows: Any, estimator: Any, method: str, output: int | None) -> np.ndarray:
    result = getattr(estimator, method)(rows)
    return result if output is None else result[output]


def _on_frame(rows: Any, estimator: Any, method: str, output: int | None) -> Any:
    result = _on_array(rows, estimator, method, output)
    if result.ndim == 1:
        return pd.Series(result, rows.index, result.dtype)
    classes = None if method == "predict" else estimator._model.response.classes[output or 0]
    return pd.DataFrame(result, rows.index, classes, result.dtype)
