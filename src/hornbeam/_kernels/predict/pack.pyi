from typing import Any, Self

from typing_extensions import disjoint_base

@disjoint_base
class PackedTree:
    def __new__(cls, tree: Any) -> Self: ...
