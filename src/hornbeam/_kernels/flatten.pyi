from typing import Any

from hornbeam._kernels.grow import Growth

def flatten(growth: Growth) -> tuple[list[Any], list[Any]]: ...
