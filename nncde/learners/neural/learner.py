"""The base class of the neural learners."""

from abc import abstractmethod
from collections import defaultdict
from collections.abc import Sequence
from typing import ClassVar

from nncde.learners.base import (
    Fit,
    FoldModels,
    History,
    Job,
    Learner,
    RuntimeOptions,
    should_use_threads,
)
from nncde.learners.folds import Folds
from nncde.learners.neural.loop import Training, train_networks
from nncde.learners.neural.progress import open_progress_bar
from nncde.learners.threads import map_in_threads


class NeuralLearner(Learner):
    # whether it is pruned when far worse than its peers on the same folds
    prunable: ClassVar[bool]

    @abstractmethod
    def build_training(self, folds: Folds) -> Training:
        """Build the untrained networks and their batches."""

    @abstractmethod
    def build_models(self, folds: Folds, training: Training) -> FoldModels:
        """Build the fitted models from the trained weights."""

    def fit(self, folds: Folds) -> Fit:
        return self.fit_together([(self, folds)], RuntimeOptions())[0]

    @staticmethod
    def fit_together(jobs: Sequence[Job], runtime: RuntimeOptions) -> list[Fit]:
        neural_jobs = [
            (learner, folds) for learner, folds in jobs if isinstance(learner, NeuralLearner)
        ]
        threaded = should_use_threads(jobs) and runtime.device == "cpu"
        with open_progress_bar(len(jobs), runtime.verbose) as progress:
            trainings = map_in_threads(
                lambda job: job[0].build_training(job[1]), neural_jobs, threaded
            )
            histories_by_folds: dict[Folds, list[list[float]]] = defaultdict(list)
            for (learner, folds), training in zip(neural_jobs, trainings, strict=True):
                if learner.prunable:
                    histories_by_folds[folds].append(training.stopping.history)
                    training.stopping.peer_histories = histories_by_folds[folds]
            train_networks(trainings, runtime.device, progress, threaded)
        return [
            Fit(
                learner.build_models(folds, training),
                History(learner.name, training.stopping.history),
                training.stopping.best_loss,
            )
            for (learner, folds), training in zip(neural_jobs, trainings, strict=True)
        ]
