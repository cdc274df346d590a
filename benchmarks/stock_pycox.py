"""Cox-Time through pycox's `fit`, without the optimised batching of `baselines`."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

import numpy as np
import torch
import torchtuples as tt

from baselines.cox_time import CoxTime
from nncde import Distribution
from nncde.data.splits import assign_folds


class StockCoxTime:
    """Two layers of 64, batches of 256, and early stopping on a fifth of the rows."""

    def fit(self, x: np.ndarray, y: np.ndarray) -> Self:
        np.random.seed(0)
        torch.manual_seed(0)
        is_validation = assign_folds(y["event"], 5, 0) == 0
        self.model, targets = CoxTime().build(x.shape[1], y[~is_validation])
        self.model.optimizer.set_lr(0.01)
        training, validation = (
            tt.tuplefy(x[rows], targets(y["time"][rows], y["event"][rows]))
            for rows in (~is_validation, is_validation)
        )
        with TemporaryDirectory() as directory:
            stopping = tt.cb.EarlyStopping(file_path=str(Path(directory, "best")))
            self.model.fit(*training, 256, 512, [stopping], False, val_data=validation)
        return self

    def predict_distribution(self, x: np.ndarray) -> Distribution:
        self.model.compute_baseline_hazards()
        table = self.model.predict_surv_df(x)
        return Distribution.from_survival(table.index, table.to_numpy().T)
