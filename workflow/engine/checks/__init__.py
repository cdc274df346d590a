"""Checks of reported numbers. Each returns a list of problems, which is empty if it passes."""
