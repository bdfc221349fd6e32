import numpy as np
from numpy.typing import NDArray

def thresholds_between(
    values: NDArray[np.float64], compat: bool, out: NDArray[np.float64]
) -> None: ...
