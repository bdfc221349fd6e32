"""Data: the schema, and the validation and encoding of what users pass in."""
