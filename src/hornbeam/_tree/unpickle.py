"""Rebuild pickled objects so that the kernels can read their arrays.

Dask sends arrays beside the pickle, packed end to end, so they arrive at any address.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import fields, is_dataclass, replace
from typing import Any

import numpy as np


def rebuild(make: Callable[..., Any], *arguments: Any) -> Any:
    """Return ``make(*arguments)``, with a copy in place of each array that is not aligned."""
    return make(*map(_aligned, arguments))


def _aligned(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return value if value.flags.aligned else value.copy("K")
    if isinstance(value, list):
        return list(map(_aligned, value))
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return rebuild(type(value), *value)
    if is_dataclass(value) and not isinstance(value, type):
        return replace(value, **{f.name: _aligned(getattr(value, f.name)) for f in fields(value)})
    return value
