import numpy as np
from numpy.typing import NDArray

from hornbeam._kernels.grow.builder import Builder

def force_root(
    builder: Builder, feature: int, threshold: float, levels: NDArray[np.int32]
) -> bool: ...
