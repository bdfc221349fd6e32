"""Exact CART decision trees."""
