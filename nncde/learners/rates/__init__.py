"""Learners of a rate: the mean of a response per unit of exposure."""
