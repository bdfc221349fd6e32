from typing import Any, Self

from typing_extensions import disjoint_base

from hornbeam._kernels.predict.pack import PackedTree

@disjoint_base
class BoundRows:
    def __new__(cls, tree: PackedTree, matrix: Any, *_: Any) -> Self: ...
