"""Ranks of methods across data sets."""
