"""Data sets: downloads, loaders and splits."""
