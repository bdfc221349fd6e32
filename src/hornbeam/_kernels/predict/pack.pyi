from typing import Any, Self

from typing_extensions import disjoint_base

LANES: int
MAX_JOINT_STEPS: int

@disjoint_base
class PackedTree:
    def __new__(cls, tree: Any) -> Self: ...
