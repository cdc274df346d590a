"""One LightGBM model per cross-validation fold, early-stopped on their mean validation loss.

LightGBM and torch crash in one process on macOS, so nothing here may import torch.
"""

from typing import Any

import lightgbm
import numpy as np
import pandas as pd

FOLD_COUNT = 5
MAX_ROUNDS = 2000
EARLY_STOPPING_ROUNDS = 30
_DEFAULT_PARAMETERS = {
    "learning_rate": 0.06,
    "feature_fraction": 0.5,
    "num_threads": 1,
    "verbose": -1,
}


def drop_column_names(X: pd.DataFrame) -> pd.DataFrame:
    """Replace the column names by indices, because LightGBM rejects names with punctuation."""
    return X.set_axis(range(X.shape[1]), axis=1).reset_index(drop=True)


class FoldEnsemble:
    def __init__(self, data: lightgbm.Dataset, fold: np.ndarray, **parameters: Any) -> None:
        self.fold = fold
        splits = [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(FOLD_COUNT)]
        early_stopping = lightgbm.early_stopping(EARLY_STOPPING_ROUNDS, verbose=False)
        cv_result: dict[str, Any] = lightgbm.cv(
            _DEFAULT_PARAMETERS | parameters,
            data,
            MAX_ROUNDS,
            splits,
            callbacks=[early_stopping],
            return_cvbooster=True,
        )
        self.boosters = cv_result.pop("cvbooster")
        self.loss = min(next(values for name, values in cv_result.items() if name.endswith("mean")))

    def _predict_per_fold(self, X: pd.DataFrame) -> np.ndarray:
        rounds = self.boosters.best_iteration
        return np.array(self.boosters.predict(X, num_iteration=rounds, raw_score=True))

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        return self._predict_per_fold(X).mean(0)

    def predict_out_of_fold(self, X: pd.DataFrame) -> np.ndarray:
        return self._predict_per_fold(X)[self.fold, np.arange(len(X))]
