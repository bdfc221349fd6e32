"""Try splits on copies of a node, for the search of a whole tree."""
