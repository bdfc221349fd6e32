import numpy as np
from numpy.typing import NDArray

BLOCK_ROWS: int
MIN_BLOCKS: int
FAN_OUT: int

def thresholds_between(
    values: NDArray[np.float64], cut_is_high: bool, out: NDArray[np.float64]
) -> None: ...
