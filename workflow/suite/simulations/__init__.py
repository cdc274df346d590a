"""Simulated data with known conditional distributions."""
