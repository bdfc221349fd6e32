from collections.abc import Callable
from typing import Self

from typing_extensions import disjoint_base

@disjoint_base
class Workspace:
    def __new__(cls, check: Callable[[], object]) -> Self: ...

@disjoint_base
class Step:
    def __call__(self, workspace: Workspace, part: int, n_parts: int) -> None: ...
