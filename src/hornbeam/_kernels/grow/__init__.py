"""Drive the steps: the builder of one tree, its open nodes, and the flat arrays that result."""
