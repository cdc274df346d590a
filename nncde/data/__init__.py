"""Validation and encoding of covariates and outcomes, and their assignment to folds."""
