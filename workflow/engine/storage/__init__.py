"""Content keys, the store of fits, and the result files."""
