"""The criteria: for each family, a node's statistics, the gain of a side, and a bound on it."""
