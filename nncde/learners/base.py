"""The learner interface, and the interface of the fitted models that a learner returns."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, NamedTuple, Self

import numpy as np

from nncde.curves.base import Curves
from nncde.curves.mixtures import LogisticMixture
from nncde.data.episodes import Episodes
from nncde.learners.folds import Folds
from nncde.learners.threads import map_in_threads
from nncde.persistence.schema import stored

if TYPE_CHECKING:
    from nncde.learners.hazard import HazardModels

_MIN_SUBJECTS_FOR_THREADS = 4000


@stored("query")
@dataclass(frozen=True)
class Query:
    """A prediction request. `subjects` indexes the rows of `x`, or the subjects of `path`."""

    x: np.ndarray
    subjects: np.ndarray
    path: Episodes | None = None
    device: str = "cpu"
    exposure: np.ndarray | None = None  # one per row of x

    def get_exposure(self) -> np.ndarray:
        """Return the exposure of each of `subjects`, which is 1 by default."""
        if self.exposure is None:
            return np.ones(len(self.subjects))
        return self.exposure[self.subjects]


class FoldModels(ABC):
    """A fitted learner: one model for each fold. Decorate a subclass with `stored` to save it."""

    uses_covariates: ClassVar[bool] = True
    has_grid: ClassVar[bool] = False  # whether the curves are estimated on a finite grid only
    member_dispersion: float = 1.0  # the factor by which the members' spread is inflated

    @abstractmethod
    def __len__(self) -> int:
        """Return the number of folds."""

    @abstractmethod
    def select_fold(self, fold: int) -> Self:
        """Return the model that was not trained on `fold`."""

    @property
    @abstractmethod
    def floats_per_row(self) -> int:
        """The approximate size of one model's curve for one row."""

    @abstractmethod
    def predict_members(self, query: Query) -> Sequence[Curves]:
        """Return the curves of each fold's model."""

    def predict_components(self, query: Query) -> Sequence[Curves]:
        """Return curves whose unweighted average is the learner's prediction."""
        return self.predict_members(query)

    def predict_mixtures(self, query: Query) -> Sequence[LogisticMixture]:
        """Return the components as logistic mixtures, or nothing if they have another form."""
        return ()

    def get_hazard_models(self) -> HazardModels:
        """Return these models as log-hazards on a grid. Raise TypeError if they have none."""
        raise TypeError(f"Expected log-hazards on a grid, got {type(self).__name__}.")

    def predict_out_of_fold(self, folds: Folds) -> list[Curves]:
        """Predict each fold's validation subjects with the model that was not trained on them."""
        return [
            self.select_fold(fold).predict_members(Query(folds.data.x, episodes.row))[0]
            for fold, episodes in enumerate(folds.validation_episodes)
        ]


class History(list[float]):
    """A learner's validation loss by epoch, with its `name` and ensemble weight `share`."""

    def __init__(self, name: str = "", losses: Iterable[float] = (), share: float = np.nan) -> None:
        super().__init__(losses)
        self.name, self.share = name, share

    def __repr__(self) -> str:
        return f"History({self.name!r}, {list(self)}, share={self.share:.2f})"


class Fit(NamedTuple):
    """The result of fitting one learner."""

    models: FoldModels
    history: History
    loss: float  # negative validation log-likelihood per subject; infinite if diverged
    is_simple: bool = False  # if so, it replaces an ensemble that is not significantly better
    is_screened: bool = False  # if so, it gets a weight only if its loss is about the best


@dataclass(frozen=True)
class RuntimeOptions:
    """Execution options, which do not affect results."""

    device: str = "cpu"
    verbose: bool = False


Job = tuple["Learner", Folds]


class Learner(ABC):
    """A method with its hyperparameters."""

    name: str

    @abstractmethod
    def fit(self, folds: Folds) -> Fit:
        """Fit one model for each fold."""

    @staticmethod
    def fit_together(jobs: Sequence[Job], runtime: RuntimeOptions) -> list[Fit]:
        """Fit several learners of one family. Networks override this to train as a stack."""
        return map_in_threads(lambda job: job[0].fit(job[1]), jobs, should_use_threads(jobs))


def should_use_threads(jobs: Sequence[Job]) -> bool:
    """Return whether all jobs have enough subjects for threads to outweigh their overhead."""
    return min(len(folds.subject_fold) for _, folds in jobs) >= _MIN_SUBJECTS_FOR_THREADS


def fit_learners(jobs: Sequence[Job], runtime: RuntimeOptions) -> list[Fit]:
    """Fit learners of any families, and return the fits in the order of `jobs`."""
    families: dict[Callable[[Sequence[Job], RuntimeOptions], list[Fit]], list[int]] = defaultdict(
        list
    )
    for index, (learner, _) in enumerate(jobs):
        families[learner.fit_together].append(index)
    fits: dict[int, Fit] = {}
    for fit_together, indices in families.items():
        family_fits = fit_together([jobs[index] for index in indices], runtime)
        fits.update(zip(indices, family_fits, strict=True))
    return [fits[index] for index in range(len(jobs))]
