import numpy as np
from numpy.typing import NDArray

def shrunk_values(
    left: NDArray[np.int64],
    right: NDArray[np.int64],
    observed: NDArray[np.float64],
    n_rows: NDArray[np.float64],
    strength: float,
) -> NDArray[np.float64]: ...
