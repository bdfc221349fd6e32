import numpy as np
from numpy.typing import NDArray

def kaplan_meier(
    left: NDArray[np.int64],
    right: NDArray[np.int64],
    ends: NDArray[np.int64],
    time: NDArray[np.float64],
    signed_weight: NDArray[np.float64],
    n_bands: int,
) -> tuple[NDArray[np.int64], NDArray[np.float64]]: ...
def medians(start: NDArray[np.int64], steps: NDArray[np.float64]) -> NDArray[np.float64]: ...
