"""Representations of a batch of predicted distributions."""
