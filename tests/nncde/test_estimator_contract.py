"""The contract that all three estimators satisfy."""

import pickle

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from nncde import NNCDEForecaster, NNCDERegressor, NNCDESurvival, load
from tests import samples

TIMES = [0.5, 1, 2]
SIMULATOR_BY_CLASS = {
    NNCDESurvival: samples.simulate_censored,
    NNCDERegressor: samples.simulate_response,
    NNCDEForecaster: samples.simulate_treatment_switch,
}


@pytest.fixture(scope="module", params=SIMULATOR_BY_CLASS, ids=lambda cls: cls.__name__)
def fitted_case(request):
    X, y = SIMULATOR_BY_CLASS[request.param](120)
    X = pd.DataFrame({"dose": X[:, 0], "site": np.where(np.arange(len(X)) % 3 == 0, "a", "b")})
    return request.param(max_epochs=3, nodes=8, random_state=0).fit(X, y), X, y


def predict_rows(model, X, y):
    if isinstance(model, NNCDEForecaster):
        return model.forecast_rows(X, y)
    return model.predict_distribution(X)


def compute_cdf(model, X, y):
    return predict_rows(model, X, y).cdf(TIMES)


def test_fitted_attributes(fitted_case):
    model, X, y = fitted_case
    assert model.n_features_in_ == 2
    assert list(model.feature_names_in_) == ["dose", "site"]
    assert sum(history.share for history in model.history_) == pytest.approx(1)
    assert np.isfinite(model.validation_loss_)
    assert model.was_fitted_on(X, y)
    assert not model.was_fitted_on(X.assign(dose=X["dose"] + 0.5), y)


def test_predictions_are_distributions_that_depend_on_the_covariates(fitted_case):
    model, X, y = fitted_case
    cdf = compute_cdf(model, X, y)
    assert cdf.shape == (len(X), len(TIMES))
    assert np.all((cdf >= 0) & (cdf <= 1))
    assert np.all(np.diff(cdf) >= 0)
    assert model.score(X, y) > model.score(X.assign(dose=X["dose"].to_numpy()[::-1]), y)


def test_a_clone_is_unfitted_and_refits_identically_without_mutating_inputs(fitted_case, tmp_path):
    model, X, y = fitted_case
    cloned = clone(model)
    with pytest.raises(NotFittedError):
        predict_rows(cloned, X, y)
    with pytest.raises(NotFittedError):
        cloned.save(tmp_path / "model.nncde")
    X_copy, y_copy = X.copy(), y.copy()
    assert cloned.fit(X_copy, y_copy) is cloned
    assert cloned.get_params() == model.get_params()
    pd.testing.assert_frame_equal(X_copy, X)
    np.testing.assert_array_equal(y_copy, y)
    np.testing.assert_array_equal(compute_cdf(cloned, X, y), compute_cdf(model, X, y))


def test_serialization_round_trips(fitted_case, tmp_path):
    model, X, y = fitted_case
    model.save(tmp_path / "model.nncde")
    for restored in load(tmp_path / "model.nncde"), pickle.loads(pickle.dumps(model)):
        assert type(restored) is type(model)
        assert restored.get_params() == model.get_params()
        np.testing.assert_array_equal(compute_cdf(restored, X, y), compute_cdf(model, X, y))


def test_columns_are_matched_by_name(fitted_case):
    model, X, y = fitted_case
    reordered = X[["site", "dose"]].assign(unused=1)
    np.testing.assert_array_equal(compute_cdf(model, reordered, y), compute_cdf(model, X, y))
    with pytest.raises(ValueError, match="'dose'"):
        predict_rows(model, X[["site"]], y)


def test_invalid_inputs_raise(fitted_case):
    model, X, y = fitted_case
    with pytest.raises(ValueError, match=f"X has {len(X) - 1} rows"):
        clone(model).fit(X[1:], y)
    with pytest.raises(ValueError, match="requires y"):
        clone(model).fit(X, None)
    with pytest.raises(ValueError, match="sample_weight"):
        clone(model).fit(X, y, sample_weight=[1, 2])
    with pytest.raises(ValueError, match="groups"):
        clone(model).fit(X, y, groups=[1, 2])
    with pytest.raises(ValueError, match=r"recipe must be one of .*'unknown'"):
        clone(model).set_params(recipe="unknown").fit(X, y)


@pytest.mark.parametrize("disable_autograd", [torch.inference_mode, torch.no_grad])
def test_fit_does_not_depend_on_the_autograd_mode(fitted_case, disable_autograd):
    model, X, y = fitted_case
    single, batched = clone(model), clone(model)
    with disable_autograd():
        single.fit(X, y)
        batched.fit_many([(batched, X, y)])
        assert not torch.is_grad_enabled()
    for refitted in single, batched:
        np.testing.assert_array_equal(compute_cdf(refitted, X, y), compute_cdf(model, X, y))
