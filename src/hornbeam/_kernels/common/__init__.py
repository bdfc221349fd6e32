"""What every step uses: memory, threads, tolerances, seeds, and the route of a row at a split."""
