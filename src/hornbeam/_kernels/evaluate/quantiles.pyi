import numpy as np
from numpy.typing import NDArray

def quantile_ranges(
    left: NDArray[np.int64],
    right: NDArray[np.int64],
    order: NDArray[np.int64],
    ends: NDArray[np.int64],
    y: NDArray[np.float64],
    weight: NDArray[np.float64] | None,
    shares: NDArray[np.float64],
) -> NDArray[np.float64]: ...

class BinnedRows:
    def __init__(
        self,
        ends: NDArray[np.int64],
        y: NDArray[np.float64],
        weight: NDArray[np.float64] | None,
        n_nodes: int,
        n_bins: int,
        low: float,
        high: float,
    ) -> None: ...
    @property
    def contents(self) -> NDArray[np.float64]: ...
    def take_out(self, is_open: NDArray[np.bool_]) -> NDArray[np.int64]: ...
