"""The forms in which encoded features reach the kernels."""

from __future__ import annotations

from typing import Any, NamedTuple, TypeAlias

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
