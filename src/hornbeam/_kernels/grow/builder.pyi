from typing import Any

import numpy as np
from numpy.typing import NDArray
from typing_extensions import disjoint_base

from hornbeam._kernels.presort.table import BoundMatrix, Presort
from hornbeam._kernels.screen.buckets import Buckets
from hornbeam._kernels.screen.totals import RootTotals

SIMD_LEVEL: int

@disjoint_base
class Builder:
    def __init__(
        self,
        matrix: BoundMatrix,
        targets: Any,
        settings: Any,
        start: Any,
        limits: Any,
        pool: Any,
        simd: int,
        left_out: NDArray[np.bool_] | None,
        for_scoring: bool,
        profile: NDArray[np.float64] | None,
    ) -> None: ...
    def wants_buckets(self) -> bool: ...
    def take_buckets(self, buckets: Buckets, kept: RootTotals | None) -> bool: ...
    def take_lists(self, presort: Presort, storage: NDArray[np.uint32] | None) -> None: ...
    @property
    def best_first(self) -> bool: ...
    @property
    def alpha(self) -> float: ...
    @property
    def root_choice(self) -> tuple[float, int] | None: ...
