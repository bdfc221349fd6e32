"""The loops over rows and nodes, in Cython. docs/internals.md is their map."""
