"""Fitting: growth policy, threads, pruning and cross-validation."""
