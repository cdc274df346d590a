"""Fitting a method: every method gets the same seeds, encoding and rule for its candidates."""

import pkgutil
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from nncde.data.arrays import parse_outcome
from nncde.data.encoding import Encoder, convert_to_frame
from nncde.data.splits import list_held_out_rows
from nncde.distribution import Distribution
from workflow.engine.config.settings import FitSettings, derive_seed
from workflow.engine.data.problem import Sample
from workflow.engine.fitting.adapter import MethodAdapter
from workflow.engine.fitting.candidates import list_candidates
from workflow.engine.fitting.subsampling import draw_subsample

_INNER_FOLD_COUNT = 5  # only the first is used for validation


@dataclass(frozen=True)
class FeaturePipeline:
    """The preprocessing and encoding, fitted on the training rows of one split."""

    preprocessor: Any
    encoder: Encoder | None

    def transform(self, X: Any) -> Any:
        if self.preprocessor is not None:
            X = self.preprocessor.transform(X)
        return self.encoder.transform(X, warn=False) if self.encoder else convert_to_frame(X)


@dataclass(frozen=True)
class FittedModel:
    """The selected candidate of one split."""

    features: FeaturePipeline
    model: Any
    candidates: list[dict[str, Any]]  # rows of candidates.csv; empty without a search
    used_inner_split: bool  # whether a metric, not the method's own loss, selected it

    def predict(self, sample: Sample) -> Distribution:
        X = self.features.transform(sample.X)
        if sample.path is None:
            distribution = self.model.predict_distribution(X)
        else:
            distribution = self.model.predict_distribution(X, intervals=sample.path)
        if not isinstance(distribution, Distribution):
            type_name = type(distribution).__name__
            raise TypeError(f"predict_distribution must return a Distribution, got {type_name}.")
        if sample.path is None and len(distribution) != len(X):
            raise ValueError(
                f"predict_distribution returned {len(distribution)} rows for {len(X)} rows of X."
            )
        return distribution


@dataclass(frozen=True)
class _Search:
    """The candidates of one split, with its encoded training rows."""

    settings: FitSettings
    adapter: MethodAdapter
    seed: int
    features: FeaturePipeline
    sample: Sample
    candidates: list[dict[str, Any]]

    def build_model(self, candidate: dict[str, Any]) -> Any:
        return self.adapter.build_model(self.settings.params | candidate, self.seed)

    def _compute_inner_losses(self) -> list[float]:
        """Fit each candidate on 80% of the training subjects, and score it on the other 20%."""
        # Imported here so that only these fits have the metrics' code in their key.
        from nncde.metrics import evaluate
        from nncde.metrics.registry import get_loss_metric

        outcome = parse_outcome(self.sample.y)
        is_validation = np.zeros(len(self.sample.y), bool)
        folds = list_held_out_rows(outcome, _INNER_FOLD_COUNT, self.seed, self.sample.groups)
        is_validation[folds[0]] = True
        training = self.sample.select_rows(~is_validation)
        validation = self.sample.select_rows(is_validation)
        metric, losses = get_loss_metric(outcome.task), []
        for candidate in self.candidates:
            model = self.build_model(candidate | self.settings.search_params)
            self.adapter.fit_model(model, training)
            distribution = model.predict_distribution(validation.X)
            scores = evaluate(distribution, validation.y, names=[metric.name])
            losses.append(metric.convert_to_loss(scores[metric.name]))
        return losses

    def select_model(self, models: list[Any], are_fitted: bool) -> FittedModel:
        """Select among `models`, one for each candidate, and fit the best on all training rows."""
        # Only a fit shows whether a method sets `validation_loss_`. One with `search` does not.
        first_model = None if self.settings.search_params and len(models) > 1 else models[0]
        if first_model is not None and not are_fitted:
            self.adapter.fit_model(first_model, self.sample)
        uses_inner_split = len(models) > 1 and self.adapter.get_validation_loss(first_model) is None
        if uses_inner_split:
            losses = np.array(self._compute_inner_losses())
        else:
            if not are_fitted:
                for model in models[1:]:
                    self.adapter.fit_model(model, self.sample)
            losses = np.array([self.adapter.get_validation_loss(m) or 0 for m in models], float)
        losses[~np.isfinite(losses)] = np.inf
        if np.isinf(losses).all():
            raise ValueError(f"Every candidate diverged on {self.settings.dataset}.")
        best_index = int(np.argmin(losses))
        best_model = models[best_index]
        if self.adapter.supports_refit and self.adapter.predicts_distribution:
            best_model.refit(self.sample.X, self.sample.y)
        elif uses_inner_split and best_model is not first_model:
            self.adapter.fit_model(best_model, self.sample)
        rows = [
            {"params": candidate, "validation_loss": float(loss), "chosen": index == best_index}
            for index, (candidate, loss) in enumerate(zip(self.candidates, losses, strict=True))
            if candidate
        ]
        return FittedModel(self.features, best_model, rows, uses_inner_split)


def _fit_features(settings: FitSettings, sample: Sample) -> tuple[FeaturePipeline, Sample]:
    X, preprocessor, encoder = sample.X, None, None
    if settings.preprocessing:
        preprocessor = pkgutil.resolve_name(settings.preprocessing)().fit(X, sample.y)
        X = preprocessor.transform(X)
    if settings.is_encoded:
        encoder, X = Encoder.fit_transform(X, parse_outcome(sample.y), sample.groups)
    else:
        X = convert_to_frame(X)
    return FeaturePipeline(preprocessor, encoder), replace(sample, X=X)


def fit_method(settings: FitSettings, samples: dict[int, Sample]) -> dict[int, FittedModel]:
    """Tune and fit a method on the training sample of each split. It receives no test rows."""
    adapter, searches = MethodAdapter.from_path(settings.estimator), {}
    for split, sample in samples.items():
        if settings.train_fraction < 1:
            # Like the folds, the subset depends on neither the method nor the run's seed.
            subset_seed = derive_seed("subsample", settings.dataset, split)
            sample = draw_subsample(sample, settings.train_fraction, subset_seed)
        features, sample = _fit_features(settings, sample)
        seed, candidates = settings.derive_split_seed(split), list_candidates(settings, split)
        searches[split] = _Search(settings, adapter, seed, features, sample, candidates)
    models = {
        split: [search.build_model(candidate) for candidate in search.candidates]
        for split, search in searches.items()
    }
    has_groups = any(sample.groups is not None for sample in samples.values())
    are_fitted = adapter.supports_fit_many and not has_groups
    if are_fitted:
        adapter.fit_models(
            [
                (model, search.sample)
                for split, search in searches.items()
                for model in models[split]
            ]
        )
    return {
        split: search.select_model(models[split], are_fitted) for split, search in searches.items()
    }
