"""Compiled kernels. They run without the GIL and hold no state between calls."""
