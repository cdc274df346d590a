"""The preprocessing that Burk et al. apply before every learner."""

from typing import Any, Self

import pandas as pd

# Their settings of `collapsefactors` in mlr3pipelines.
MIN_PREVALENCE = 0.05
MIN_LEVEL_COUNT = 5


class RareLevelMerger:
    """Merges the rare levels of each categorical column into its least frequent retained level.

    A level is retained if it is among the `MIN_LEVEL_COUNT` most frequent in the training rows, or
    if its prevalence there is at least `MIN_PREVALENCE`.
    """

    def fit(self, X: pd.DataFrame, y: Any = None) -> Self:
        self.retained_levels_: dict[Any, pd.Index] = {}
        for name, column in X.select_dtypes("category").items():
            prevalence = column.cat.remove_unused_categories().value_counts(True, sort=False)
            prevalence = prevalence.sort_values(ascending=False, kind="stable")
            retained_count = max(MIN_LEVEL_COUNT, int((prevalence >= MIN_PREVALENCE).sum()))
            if retained_count < len(prevalence):
                self.retained_levels_[name] = prevalence.index[:retained_count]
        return self

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        X = X.copy()
        for name, levels in self.retained_levels_.items():
            is_retained = X[name].isin(levels) | X[name].isna()
            X[name] = X[name].where(is_retained, levels[-1])
        return X
