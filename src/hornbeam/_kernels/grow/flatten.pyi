from typing import Any

from typing_extensions import disjoint_base

from hornbeam._kernels.grow.builder import Builder

@disjoint_base
class FlatTree: ...

def flatten(builder: Builder) -> tuple[tuple[Any, ...], tuple[Any, ...]]: ...
