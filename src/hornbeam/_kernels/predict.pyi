from collections.abc import Callable
from typing import Any, Self

from numpy.typing import NDArray
from typing_extensions import disjoint_base

@disjoint_base
class Router:
    def __new__(cls, tree: Any) -> Self: ...
    def apply(
        self,
        matrix: Any,
        table: NDArray[Any] | None = None,
        run: Callable[[Walk, int], None] | None = None,
    ) -> NDArray[Any]: ...

@disjoint_base
class Walk:
    def __call__(self, start: int, stop: int) -> None: ...
