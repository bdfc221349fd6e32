import numpy as np
from numpy.typing import NDArray

ERRORS: tuple[str, ...]

def sum_errors(
    error: str,
    parent: NDArray[np.int64],
    ends: NDArray[np.int64],
    values: NDArray[np.float64],
    truth: NDArray[np.float64],
    exposure: NDArray[np.float64],
    weight: NDArray[np.float64],
    unit: float,
) -> NDArray[np.float64]: ...
