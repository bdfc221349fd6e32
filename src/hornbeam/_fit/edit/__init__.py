"""Edits of a fitted tree: the same splits on other rows, forced splits, and new branches."""
