"""The search for a better tree than the greedy one, by trying splits on copies of a node."""
