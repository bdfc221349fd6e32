from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

def losses(
    criterion: Any, truth: NDArray[np.float64], expected: NDArray[np.float64]
) -> NDArray[np.float64]: ...
def error_sums(
    criterion: Any,
    of_roots: bool,
    subtree_stop: NDArray[np.int64],
    complexity: NDArray[np.float64],
    prices: NDArray[np.float64],
    first_row: NDArray[np.int64],
    values: NDArray[np.float64],
    truth: NDArray[np.float64],
    exposure: NDArray[np.float64],
    weight: NDArray[np.float64],
    spread_weight: NDArray[np.float64],
    unit: float,
    check: Callable[[], object],
) -> NDArray[np.float64]: ...
