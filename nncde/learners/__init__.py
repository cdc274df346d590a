"""Learners: the methods that a recipe fits on its folds."""
