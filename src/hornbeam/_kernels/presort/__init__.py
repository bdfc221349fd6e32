"""Step 1: read the caller's matrix where it lies, and sort each column once."""
