from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from typing_extensions import disjoint_base

TILE: int

@disjoint_base
class Presort:
    def __new__(
        cls, matrix: Any, n_levels: NDArray[np.int32], n_threads: int, cover: Callable[..., None]
    ) -> Self: ...
    @property
    def n_rows(self) -> int: ...
    @property
    def n_features(self) -> int: ...
    @property
    def n_cells(self) -> int: ...
    def has_missing(self) -> NDArray[np.bool_]: ...

def largest_magnitude(values: NDArray[np.float64]) -> float: ...
