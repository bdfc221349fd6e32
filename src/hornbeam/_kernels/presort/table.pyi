from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from typing_extensions import disjoint_base

TILE: int

@disjoint_base
class BoundMatrix:
    def __new__(cls, matrix: Any, n_levels: NDArray[np.int32]) -> Self: ...
    @property
    def n_rows(self) -> int: ...
    @property
    def n_features(self) -> int: ...
    @property
    def n_cells(self) -> int: ...
    @property
    def is_sparse(self) -> bool: ...

@disjoint_base
class Presort:
    def __new__(cls, matrix: BoundMatrix, pool: Any) -> Self: ...

def largest_magnitude(values: NDArray[np.float64]) -> float: ...
