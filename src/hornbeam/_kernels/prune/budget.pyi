import numpy as np
from numpy.typing import NDArray

_Curve = NDArray[np.float64]

def best_entry(curve: _Curve, outside: _Curve) -> tuple[float, int]: ...
def joined_curve(
    as_leaf: float, toll: float, left: _Curve, right: _Curve, counts: bool
) -> _Curve: ...
def outside_of_child(outside: _Curve, sibling: _Curve) -> _Curve: ...
def best_subtree(
    left: NDArray[np.int64],
    right: NDArray[np.int64],
    risk: NDArray[np.float64],
    price: float,
    max_splits: int | None,
) -> tuple[float, NDArray[np.bool_]]: ...
