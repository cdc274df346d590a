"""The one place that determines which optional hooks a method's class implements."""

import inspect
import pkgutil
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

from sklearn.utils.validation import has_fit_parameter

from workflow.engine.data.problem import Sample

# Converts an estimator with scikit-survival's interface. It is imported only for those.
SCIKIT_SURVIVAL_WRAPPER = "baselines.scikit_survival.ScikitSurvival"


@dataclass(frozen=True)
class MethodAdapter:
    """A method's class, and its support for each hook in docs/extending.md."""

    estimator_class: Any
    predicts_distribution: bool
    supports_fit_many: bool
    supports_refit: bool

    @classmethod
    def from_path(cls, dotted_path: str) -> Self:
        estimator_class = pkgutil.resolve_name(dotted_path)
        return cls(
            estimator_class,
            predicts_distribution=hasattr(estimator_class, "predict_distribution"),
            supports_fit_many=hasattr(estimator_class, "fit_many"),
            supports_refit=hasattr(estimator_class, "refit"),
        )

    def list_missing_hooks(self) -> list[str]:
        hooks = [name for name in ("fit", "get_params") if not hasattr(self.estimator_class, name)]
        if not (self.predicts_distribution or hasattr(self.estimator_class, "predict")):
            hooks.append("predict_distribution")
        return hooks

    def accepts_parameter(self, name: str) -> bool:
        try:
            inspect.signature(self.estimator_class).bind_partial(**{name: None})
        except TypeError:
            return False
        return True

    def build_model(self, params: dict[str, Any], seed: int) -> Any:
        model = self.estimator_class(**params)
        if "random_state" in model.get_params():
            model.set_params(random_state=seed)
        if self.predicts_distribution:
            return model
        return pkgutil.resolve_name(SCIKIT_SURVIVAL_WRAPPER)(model)

    def fit_model(self, model: Any, sample: Sample) -> None:
        if sample.groups is not None and has_fit_parameter(model, "groups"):
            model.fit(sample.X, sample.y, groups=sample.groups)
        else:
            model.fit(sample.X, sample.y)

    def fit_models(self, pairs: Sequence[tuple[Any, Sample]]) -> None:
        """Fit all models in one call. Requires `supports_fit_many`, and samples without groups."""
        self.estimator_class.fit_many([(model, sample.X, sample.y) for model, sample in pairs])

    def get_validation_loss(self, model: Any) -> float | None:
        """Return the loss that `fit` set, or None if the method does not validate itself."""
        return getattr(model, "validation_loss_", None)
