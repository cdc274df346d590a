"""Serialization. This package imports no model class; each registers itself with `stored`."""
