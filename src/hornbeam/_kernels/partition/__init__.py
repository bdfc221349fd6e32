"""Step 3: give each row of a node its side, and partition the rows and the lists."""
