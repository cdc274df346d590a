"""Adjustments that convert curves at the boundary of the training range to curves beyond it.

Learners are unreliable outside the range: trees and piecewise-linear encodings are constant there,
a network's scale is arbitrary, and shuffled folds cannot detect either. They are therefore only
evaluated inside it, and their trend near the boundary is continued for each row.
"""
