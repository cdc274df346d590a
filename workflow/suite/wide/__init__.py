"""The wide benchmark: public data sets with published folds and scores."""
