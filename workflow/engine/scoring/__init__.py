"""Metrics and curves, computed from stored predictions."""
