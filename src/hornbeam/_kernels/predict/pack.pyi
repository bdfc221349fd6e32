from typing import Any, Self

from numpy.typing import NDArray
from typing_extensions import disjoint_base

LANES: int
MAX_JOINT_STEPS: int

def asked_splits(tree: Any) -> NDArray[Any]: ...

@disjoint_base
class PackedTree:
    def __new__(cls, tree: Any) -> Self: ...
