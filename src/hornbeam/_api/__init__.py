"""Interfaces: the estimators and the functions that users call."""
