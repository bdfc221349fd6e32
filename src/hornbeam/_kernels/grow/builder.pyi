from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from typing_extensions import disjoint_base

from hornbeam._kernels.presort.table import Presort

SIMD_LEVEL: int

@disjoint_base
class Builder:
    def __new__(
        cls,
        presort: Presort,
        targets: Any,
        settings: Any,
        start: Any,
        limits: Any,
        pool: Any,
        simd: int,
        left_out: NDArray[np.bool_] | None,
        lists: NDArray[np.uint32] | None,
        may_lack: NDArray[np.bool_] | None,
        profile: NDArray[np.float64] | None,
    ) -> Self: ...
    @property
    def best_first(self) -> bool: ...
    @property
    def alpha(self) -> float: ...
    @property
    def root_choice(self) -> tuple[float, int] | None: ...
