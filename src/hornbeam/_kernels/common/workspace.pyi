from typing import Any, Self

from typing_extensions import disjoint_base

MIN_SHARED_CELLS: int

@disjoint_base
class Workspaces:
    def __new__(cls, pool: Any) -> Self: ...

@disjoint_base
class SharedStep:
    def __call__(self, thread: int, part: int) -> None: ...
