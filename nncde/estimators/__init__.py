"""The scikit-learn estimators."""

from nncde.estimators.forecaster import NNCDEForecaster
from nncde.estimators.loading import load
from nncde.estimators.regressor import NNCDERegressor
from nncde.estimators.survival import NNCDESurvival

__all__ = ["NNCDEForecaster", "NNCDERegressor", "NNCDESurvival", "load"]
