"""New rows at a fitted tree: their sums and their quantiles at each node."""
