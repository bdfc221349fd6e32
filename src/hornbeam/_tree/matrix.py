"""The forms in which encoded features reach the kernels."""

from __future__ import annotations

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray


class Sparse(NamedTuple):
    """A compressed matrix: by columns for fitting, by rows for predicting.

    ``indices`` (int32) ascend without repeats within each line, ``indptr`` is int64 and
    ``data`` is float32 or float64. All three are contiguous.
    """

    data: NDArray[Any]
    indices: NDArray[Any]
    indptr: NDArray[Any]
    shape: tuple[int, int]


class Columns(NamedTuple):
    """One 1-D array per feature. When predicting, a feature that no split reads may be None."""

    arrays: list[NDArray[Any] | None]
    shape: tuple[int, int]


# Arrays are aligned and in native byte order, with any strides, and hold booleans, integers,
# float32 or float64. NaN is missing. A categorical feature holds the indices of its levels.
Matrix: TypeAlias = NDArray[Any] | Columns | Sparse


def take_rows(matrix: Matrix, rows: NDArray[np.intp]) -> Matrix:
    """Return some rows of a matrix that was encoded for fitting, in the form for predicting."""
    shape = (len(rows), matrix.shape[1])
    if isinstance(matrix, Columns):
        return Columns([None if a is None else _take(a, rows) for a in matrix.arrays], shape)
    if not isinstance(matrix, Sparse):
        return _take(matrix, rows)
    from scipy.sparse import csc_array

    part = csc_array(matrix[:3], shape=matrix.shape)[rows].tocsr()
    return Sparse(part.data, part.indices.astype(np.int32), part.indptr.astype(np.int64), shape)


def _take(array: NDArray[Any], rows: NDArray[np.intp]) -> NDArray[Any]:
    # take is several times faster than indexing, but first copies any other layout whole.
    return array.take(rows, axis=0) if array.flags.c_contiguous else array[rows]
