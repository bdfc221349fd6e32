"""Saving and loading: a model as plain values (`state`), and those as a file (`file`)."""
