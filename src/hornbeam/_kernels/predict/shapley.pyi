from typing import Any, Self

from numpy.typing import NDArray
from typing_extensions import disjoint_base

from hornbeam._kernels.predict.gates import Gates
from hornbeam._kernels.predict.pack import PackedTree
from hornbeam._kernels.predict.rows import BoundRows

TILE: int
POINTS_PER_PASS: int

@disjoint_base
class Attribution(BoundRows):
    def __new__(
        cls,
        tree: PackedTree,
        matrix: Any,
        gates: Gates,
        points: NDArray[Any],
        weights: NDArray[Any],
        pool: Any,
    ) -> Self: ...
    @property
    def out(self) -> NDArray[Any]: ...
    def cover(self, thread: int, start: int, stop: int) -> None: ...
