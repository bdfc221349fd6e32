from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from typing_extensions import disjoint_base

from hornbeam._kernels.grow.builder import Builder
from hornbeam._kernels.lookahead.branch import Branch, Candidate

N_LISTED: int

class BranchPlan(NamedTuple):
    cost: float
    curve: NDArray[np.float64]
    n_splits: int
    splits: list[Candidate]
    left: float
    right: float
    below: tuple[BranchPlan, ...]

@disjoint_base
class Trials:
    def __new__(cls, builder: Builder, thread: int, by_error: bool) -> Self: ...
    @property
    def by_error(self) -> bool: ...
    @property
    def work(self) -> int: ...
    def copy(self, branch: Branch, share: float = 1.0) -> Branch: ...
    def split(
        self, branch: Branch, candidate: Candidate
    ) -> tuple[Candidate, list[Branch], float] | None: ...
    def best_cuts(self, branch: Branch, n_features: int, by_error: bool) -> list[Candidate]: ...
    def complete(
        self,
        branch: Branch,
        candidate: Candidate | None,
        max_splits: int,
        price: float,
        outside: NDArray[np.float64],
    ) -> BranchPlan | None: ...
