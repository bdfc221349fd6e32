"""Find the distinct values of a column of text or objects."""
