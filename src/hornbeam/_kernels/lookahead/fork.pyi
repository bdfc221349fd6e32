from typing_extensions import disjoint_base

from hornbeam._kernels.grow.builder import Builder

@disjoint_base
class ForkedBuilder(Builder):
    def __init__(self, origin: Builder) -> None: ...
