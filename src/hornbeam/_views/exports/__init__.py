"""A model in other languages and libraries. An export is exact, or it refuses."""
