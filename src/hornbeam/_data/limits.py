"""The sizes of data that a tree accepts."""

from __future__ import annotations

# The kernels hold row and feature indices in 32 bits.
MAX_ROWS = MAX_FEATURES = 2**31 - 1
# Every node stores a share of every class, so more classes than this would exhaust memory.
MAX_CLASSES = 2**16 - 1


def check_shape(shape: tuple[int, ...], fitting: bool) -> None:
    """Refuse features that are not a matrix of a size that the kernels can index."""
    if fitting and shape == (0,):  # An empty list of rows.
        shape = (0, 0)
    if len(shape) == 1:
        raise ValueError(
            f"X must have 2 dimensions, rows by features, but has shape {shape}. Reshape your "
            "data: X.reshape(-1, 1) or X.to_frame() is a single feature, and [X] is a single row."
        )
    if len(shape) != 2:
        raise ValueError(
            f"X must have 2 dimensions, but has shape {shape}; pass a matrix of rows by features."
        )
    n_rows, n_features = shape
    if n_rows > MAX_ROWS or n_features > MAX_FEATURES:
        raise ValueError(
            f"X has shape {shape}, but the limit is {MAX_ROWS:,} rows and {MAX_FEATURES:,} "
            "features; pass a part of it."
        )
    if fitting and not (n_rows and n_features):
        lacking = "feature(s)" if n_rows else "sample(s)"
        raise ValueError(f"X has 0 {lacking} (shape={shape}) while a minimum of 1 is required.")
