"""SciPy sparse matrices, brought into the one form that the kernels read."""

from __future__ import annotations

from typing import Any

import numpy as np

from hornbeam._data.arrays import read_array
from hornbeam._data.column import EXACT, has_huge_integers, to_numbers
from hornbeam._tree.matrix import Sparse


def encode_sparse(X: Any, fitting: bool) -> Sparse:
    """Compress by columns for fitting and by rows otherwise, sharing what needs no change."""
    matrix = _validated(X).asformat("csc" if fitting else "csr")
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    data = read_array(matrix.data, "X").values
    if data.dtype not in (np.float32, np.float64):
        if fitting and (data.dtype == np.longdouble or has_huge_integers(data)):
            _refuse_merges(matrix)
        data = to_numbers(read_array(data, "X"), "X", exact=False)
        data = data.astype(np.result_type(data.dtype, np.float32), copy=False)
    return Sparse(
        np.require(data, requirements=("C", "A")),
        np.require(matrix.indices, np.int32, ("C", "A")),
        np.require(matrix.indptr, np.int64, ("C", "A")),
        (int(matrix.shape[0]), int(matrix.shape[1])),
    )


def _validated(X: Any) -> Any:
    """Return a new matrix over the same arrays. SciPy's conversions trust indices and flags."""
    from scipy import sparse

    try:
        if X.format not in ("csr", "csc"):
            entries = X.tocoo()
            return sparse.coo_array((_native(entries.data), (entries.row, entries.col)), X.shape)
        if (X.indptr[1:] < X.indptr[:-1]).any():
            raise ValueError("indptr must not decrease")
        compressed = sparse.csr_array if X.format == "csr" else sparse.csc_array
        matrix = compressed((_native(X.data), X.indices, X.indptr), X.shape)
        matrix.check_format(full_check=True)
    except ValueError as error:
        raise ValueError(f"X is not a valid sparse matrix: {error}. Build it again.") from None
    return matrix


def _native(data: Any) -> Any:
    return data.astype(data.dtype.newbyteorder("="), copy=False)


def _refuse_merges(matrix: Any) -> None:
    data, indptr = matrix.data, matrix.indptr
    with np.errstate(over="ignore", under="ignore"):
        floats = data.astype(np.float64)
    suspects = np.flatnonzero((np.abs(floats) >= EXACT) | (floats != data))
    for j in np.unique(np.searchsorted(indptr, suspects, side="right") - 1):
        values = np.append(data[indptr[j] : indptr[j + 1]], np.zeros(1, data.dtype))
        to_numbers(read_array(values, "X"), f"Column {j} of X", exact=True)
