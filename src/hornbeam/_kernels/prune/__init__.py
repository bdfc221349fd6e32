"""After growth: the complexity of each split, and the held-out error of each size."""
