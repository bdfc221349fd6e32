from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from typing_extensions import disjoint_base

from hornbeam._kernels.presort import Presort
from hornbeam._kernels.team import Workspace

CRITERIA: tuple[str, ...]

@disjoint_base
class Growth:
    def __new__(
        cls,
        presort: Presort,
        targets: Any,
        settings: Any,
        may_lack: NDArray[np.bool_] | None,
        team: Any,
        simd: int,
    ) -> Self: ...
    @property
    def workspaces(self) -> list[Workspace]: ...
    @property
    def root_risk(self) -> float: ...
    @property
    def root_weight(self) -> float: ...
    @property
    def root_choice(self) -> tuple[float, int] | None: ...
    def open_root(
        self,
        left_out: NDArray[np.bool_] | None,
        lists: NDArray[np.uint32] | None,
        seed: int,
        team: Any,
    ) -> Frontier: ...
    def record_gains(self) -> NDArray[np.float64]: ...
    def set_limits(self, alpha: float, min_weight: float, min_gain: float) -> None: ...

@disjoint_base
class Frontier:
    def __new__(cls, growth: Growth) -> Self: ...
    def __len__(self) -> int: ...
    @property
    def n_cells(self) -> int: ...
    @property
    def n_rows_done(self) -> int: ...
    @property
    def best_first(self) -> bool: ...
    def scatter(self) -> list[Frontier]: ...
    def grow(self, workspace: Workspace, budget: int, team: Any) -> None: ...
