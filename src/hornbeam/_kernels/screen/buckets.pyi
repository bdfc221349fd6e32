from typing import Any, Self

from typing_extensions import disjoint_base

from hornbeam._kernels.presort.table import BoundMatrix

MIN_SAMPLE: int
MAX_SAMPLE: int
TILE: int

@disjoint_base
class Buckets:
    def __new__(cls, matrix: BoundMatrix, pool: Any) -> Self: ...
