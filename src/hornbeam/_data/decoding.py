"""Reading back what was encoded: columns, and thresholds and classes as the user's own values."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam._tree.matrix import Columns, Matrix, Sparse
from hornbeam._tree.schema import TEMPORAL, Feature


def column_values(matrix: Matrix, column: int) -> NDArray[np.float64]:
    """Return one feature of rows that were encoded for prediction."""
    if isinstance(matrix, Sparse):
        entries = np.flatnonzero(matrix.indices == column)
        values = np.zeros(matrix.shape[0])
        values[np.searchsorted(matrix.indptr, entries, "right") - 1] = matrix.data[entries]
        return values
    stored = matrix.arrays[column] if isinstance(matrix, Columns) else matrix[:, column]
    return np.asarray(stored, np.float64)


def decode_thresholds(feature: Feature, thresholds: NDArray[np.float64]) -> NDArray[Any]:
    """Return thresholds as values of the feature: the last level on the left, or a time in UTC."""
    if feature.kind == "ordered":
        levels = np.array(feature.levels, object)
        return levels[np.minimum(thresholds, len(levels) - 1).astype(np.intp)]
    if feature.kind not in TEMPORAL:
        return thresholds
    finite, kind = np.isfinite(thresholds), "m8" if feature.kind == "duration" else "M8"
    whole, fraction = np.divmod(np.where(finite, thresholds, 0), 1)
    times = whole.astype(np.int64).astype(f"{kind}[us]")
    if fraction.any() and abs(whole).max() < 2**53:  # Nanoseconds overflow a little beyond.
        times = times + (fraction * 1000).astype(np.int64).astype("m8[ns]")
    times[~finite] = "NaT"
    return times


def decode_outputs(classes: tuple[NDArray[Any], ...], codes: NDArray[Any]) -> NDArray[Any]:
    """Turn class indices, with the outputs on the last axis, into labels."""
    # NumPy would turn the numbers of one output into strings to match another's.
    dtype = None if len({labels.dtype.kind for labels in classes}) == 1 else object
    columns = [labels.take(codes[..., k]) for k, labels in enumerate(classes)]
    return np.stack(columns, axis=-1, dtype=dtype)
