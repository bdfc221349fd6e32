"""Warnings that point at the user's own line, however deep they arise."""

from __future__ import annotations

import sys
import warnings


def warn(message: str) -> None:
    """Issue a UserWarning from the innermost frame outside this package."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("hornbeam."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, stacklevel=level)
