import numpy as np
from numpy.typing import NDArray

from hornbeam._kernels.grow.builder import Builder

def summarize_nodes(
    builder: Builder,
    left: NDArray[np.int64],
    right: NDArray[np.int64],
    starts: NDArray[np.int64],
    stops: NDArray[np.int64],
    bounds: NDArray[np.float64],
) -> NDArray[np.float64]: ...
