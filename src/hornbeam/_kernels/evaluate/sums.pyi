from typing import Any

import numpy as np
from numpy.typing import NDArray

def size_sums(
    ends: NDArray[np.int64], weight: NDArray[np.float64] | None, n_nodes: int
) -> NDArray[np.float64]: ...
def class_sums(
    ends: NDArray[np.int64],
    weight: NDArray[np.float64] | None,
    codes: NDArray[np.int32],
    n_nodes: int,
    n_classes: int,
) -> NDArray[np.float64]: ...
def moment_sums(
    ends: NDArray[np.int64],
    weight: NDArray[np.float64] | None,
    y: NDArray[np.float64],
    centre: NDArray[np.float64],
    scale: float,
) -> NDArray[np.float64]: ...
def rate_sums(
    ends: NDArray[np.int64],
    weight: NDArray[np.float64] | None,
    y: NDArray[np.float64],
    n_nodes: int,
) -> NDArray[np.float64]: ...
def branch_sums(
    left: NDArray[np.int64], right: NDArray[np.int64], own: NDArray[Any]
) -> NDArray[np.float64]: ...
def count_missing(array: NDArray[Any], columns: NDArray[np.int64]) -> NDArray[np.int64]: ...
