"""The benchmark matrix. Run it with ``python -m bench``; docs/benchmarks.md gives the method."""
