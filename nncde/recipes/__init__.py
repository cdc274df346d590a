"""Recipes: which learners are fitted, on which folds, and how they are pooled."""
