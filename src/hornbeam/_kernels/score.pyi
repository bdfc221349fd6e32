import numpy as np
from numpy.typing import NDArray

ERRORS: tuple[str, ...]

def error_steps(
    error: str,
    right: NDArray[np.int64],
    complexity: NDArray[np.float64],
    prices: NDArray[np.float64],
    ends: NDArray[np.int64],
    values: NDArray[np.float64],
    truth: NDArray[np.float64],
    exposure: NDArray[np.float64],
    weight: NDArray[np.float64],
    unit: float,
) -> NDArray[np.float64]: ...
