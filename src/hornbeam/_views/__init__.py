"""Views of a fitted model: reports, tables, plots, exports and storage."""
