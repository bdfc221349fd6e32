import numpy as np
from numpy.typing import NDArray

TOLERANCE: float

def weakest_links(
    left: NDArray[np.int64], right: NDArray[np.int64], risk: NDArray[np.float64], alpha: float
) -> NDArray[np.float64]: ...
def rpart_links(
    left: NDArray[np.int64], right: NDArray[np.int64], risk: NDArray[np.float64], alpha: float
) -> NDArray[np.float64]: ...
