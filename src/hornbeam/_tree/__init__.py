"""The tree: a frozen set of flat arrays."""
