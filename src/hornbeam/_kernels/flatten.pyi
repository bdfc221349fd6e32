from typing import Any

from numpy.typing import NDArray

from hornbeam._kernels.grow import Growth

_Array = NDArray[Any]

def flatten(growth: Growth) -> tuple[list[_Array], list[_Array]]: ...
