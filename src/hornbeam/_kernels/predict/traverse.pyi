from typing import Any, Self

from numpy.typing import NDArray
from typing_extensions import disjoint_base

from hornbeam._kernels.predict.pack import PackedTree
from hornbeam._kernels.predict.rows import BoundRows

TILE: int
TILE_CELLS: int

@disjoint_base
class Traversal(BoundRows):
    def __new__(cls, tree: PackedTree, matrix: Any, table: NDArray[Any] | None) -> Self: ...
    @property
    def out(self) -> NDArray[Any]: ...
    def cover(self, start: int, stop: int) -> None: ...

class Router(PackedTree):
    @property
    def depth(self) -> int: ...
    def apply(self, matrix: Any, table: NDArray[Any] | None = None) -> NDArray[Any]: ...
    def paths(self, ends: NDArray[Any], lengths: NDArray[Any]) -> NDArray[Any]: ...
