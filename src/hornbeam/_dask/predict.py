"""Lazy predictions, one task per partition."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any
from uuid import uuid4

import dask
import dask.array as da
import pandas as pd

from hornbeam._dask.inputs import check_table, no_rows, with_whole_rows


@dataclass(frozen=True)
class _Call:
    """A method of the estimator, its arguments after X, and which of a list of results to take."""

    method: str
    arguments: tuple[Any, ...]
    output: int | None = None

    def on_array(self, rows: Any, estimator: Any) -> Any:
        result = getattr(estimator, self.method)(rows, *self.arguments)
        return result if self.output is None else result[self.output]

    def on_frame(self, rows: Any, estimator: Any) -> Any:
        result = self.on_array(rows, estimator)
        if result.ndim == 1:
            return pd.Series(result, rows.index, result.dtype)
        labels = self.arguments[0] if self.method == "predict_survival" else None
        if self.method.endswith("proba"):
            labels = estimator._model.response.classes[self.output or 0]
        return pd.DataFrame(result, rows.index, labels, result.dtype)


def predict_lazily(estimator: Any, method: str, X: Any, arguments: tuple[Any, ...]) -> Any:
    """Return a method's result as a Dask array for an array, or a series or frame for a frame."""
    check_table(X)
    # A copy, so that a later fit cannot change the result. Dask supplies the threads.
    frozen = estimator._with(estimator._fitted()).set_params(n_jobs=1, cv=None)
    # This also raises at once if a column is missing.
    call = _Call(method, arguments)
    sample = call.on_array(no_rows(X), frozen)
    sent = dask.delayed(frozen, name=f"hornbeam_model-{uuid4().hex}", traverse=False)
    if isinstance(sample, list):
        return [
            _map(X, frozen, sent, replace(call, output=k), part) for k, part in enumerate(sample)
        ]
    return _map(X, frozen, sent, call, sample)


def _map(X: Any, frozen: Any, sent: Any, call: _Call, sample: Any) -> Any:
    if not isinstance(X, da.Array):
        return X.map_partitions(call.on_frame, sent, meta=call.on_frame(no_rows(X), frozen))
    X = with_whole_rows(X)
    shape = {"drop_axis": 1} if sample.ndim == 1 else {"chunks": (X.chunks[0], sample.shape[1:])}
    return X.map_blocks(call.on_array, sent, meta=sample, dtype=sample.dtype, **shape)
