"""Gaussian process regression with inducing points that are not training rows."""
