from typing import Self

import numpy as np
from numpy.typing import NDArray
from typing_extensions import disjoint_base

def quantile_ranges(
    left: NDArray[np.int64],
    right: NDArray[np.int64],
    order: NDArray[np.int64],
    ends: NDArray[np.int64],
    y: NDArray[np.float64],
    weight: NDArray[np.float64] | None,
    shares: NDArray[np.float64],
) -> NDArray[np.float64]: ...

@disjoint_base
class BinnedRows:
    def __new__(
        cls,
        ends: NDArray[np.int64],
        y: NDArray[np.float64],
        weight: NDArray[np.float64] | None,
        n_nodes: int,
        n_bins: int,
        low: float,
        high: float,
    ) -> Self: ...
    @property
    def contents(self) -> NDArray[np.float64]: ...
    def take_out(self, is_open: NDArray[np.bool_]) -> NDArray[np.int64]: ...
