"""Tuning and fitting treat every method alike."""

import weakref
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator
from sksurv.linear_model import CoxPHSurvivalAnalysis

from nncde import Distribution, load, survival_outcome
from tests import samples
from tests.workflow.in_process import fit_and_score, read_fit_sizes, run_in_process
from workflow.engine.config.loading import load_config
from workflow.engine.config.selection import get_fit_settings
from workflow.engine.config.settings import FitSettings
from workflow.engine.data.dataset import Dataset
from workflow.engine.data.problem import Sample
from workflow.engine.fitting.protocol import fit_method
from workflow.engine.fitting.subsampling import draw_subsample
from workflow.suite.simulations.catalogue import Replications

CONFIG = load_config({})


def fit_one(estimator, sample, **settings):
    return fit_method(FitSettings("data", estimator, **settings), {0: sample})[0]


@pytest.mark.parametrize("method", ["nncde_paper", "nncde", "cox_cc", "rsf"])
def test_a_test_fold_changes_no_model_and_no_choice(method):
    X, y = samples.simulate_censored(150)
    X, settings, test = pd.DataFrame(X), get_fit_settings(CONFIG, "metabric", method), np.arange(30)
    other_X, other_y = X.copy(), y.copy()
    other_X.iloc[test] += 5
    other_y[test] = survival_outcome(9 - y["time"][test], ~y["event"][test])

    scores, (model,) = fit_and_score(settings, Dataset(X, y, [test]), [0])
    other_scores, (other_model,) = fit_and_score(settings, Dataset(other_X, other_y, [test]), [0])
    assert not scores.equals(other_scores)
    assert model.candidates == other_model.candidates
    np.testing.assert_array_equal(
        model.predict(Sample(X)).survival(1), other_model.predict(Sample(X)).survival(1)
    )


def test_the_seed_of_a_fit_is_that_of_the_references():
    assert FitSettings("metabric", "any", seed=1).derive_split_seed(3) == 755695684


LIVE_MODELS = weakref.WeakSet()


class FixedLoss(BaseEstimator):
    def __init__(self, loss=0):
        self.loss = loss

    def fit(self, X, y):
        self.validation_loss_ = self.loss
        LIVE_MODELS.add(self)
        self.live_model_count_ = len(LIVE_MODELS)

    def refit(self, X, y):
        self.refit_row_count_ = len(y)

    def predict_distribution(self, X):
        return Distribution.from_samples(np.full((len(X), 1), self.live_model_count_))


def search_losses(losses):
    sample = Sample(*samples.simulate_response(20))
    return fit_one(f"{__name__}.FixedLoss", sample, grid={"loss": losses})


def test_a_diverged_candidate_is_recorded_and_the_best_is_refitted():
    fitted = search_losses([np.nan, 2, 1, -np.inf])
    assert (fitted.model.loss, fitted.model.refit_row_count_) == (1, 20)
    assert [row["validation_loss"] for row in fitted.candidates] == [np.inf, 2, 1, np.inf]
    with pytest.raises(ValueError, match="Every candidate"):
        search_losses([np.nan, np.inf])


def test_a_task_frees_one_splits_model_before_it_fits_the_next(study):
    LIVE_MODELS.clear()
    results = run_in_process(study | {"methods": {"fixed": {"class": f"{__name__}.FixedLoss"}}})
    predictions = sorted(results.directory.glob("predictions/toy/fixed/*"))
    assert [load(path).mean()[0] for path in predictions] == [1, 1, 1]


def test_a_grid_without_a_validation_loss_is_searched_on_an_inner_split():
    X, y = samples.simulate_censored(400)
    estimator = "sksurv.linear_model.CoxPHSurvivalAnalysis"
    fitted = fit_one(estimator, Sample(X, y), grid={"alpha": [1e6, 1.0]})
    assert [row["chosen"] for row in fitted.candidates] == [False, True]
    oracle = CoxPHSurvivalAnalysis(alpha=1.0).fit(fitted.features.transform(X).astype(float), y)
    np.testing.assert_allclose(fitted.model.estimator.coef_, oracle.coef_)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "estimator",
    [
        "linear_model.CoxnetSurvivalAnalysis",
        "linear_model.IPCRidge",
        "svm.FastSurvivalSVM",
        "ensemble.ComponentwiseGradientBoostingSurvivalAnalysis",
    ],
)
def test_a_scikit_survival_estimator_needs_only_its_dotted_path(estimator):
    X, y = samples.simulate_censored(500)
    survival = fit_one(f"sksurv.{estimator}", Sample(X, y)).predict(Sample(X)).survival(1)[:, 0]
    assert np.abs(survival - np.exp(-samples.compute_true_rate(X))).mean() < 0.06


def test_a_replication_does_not_depend_on_its_job():
    settings, problem = (
        get_fit_settings(CONFIG, "setup1_n1000_c1", "l2"),
        Replications("setup1_n1000_c1"),
    )
    batched, single = (fit_and_score(settings, problem, splits)[0] for splits in ([0, 1], [1]))
    np.testing.assert_allclose(batched.query("split == 1")["value"], single["value"], rtol=0.01)


def test_subsamples_are_nested_and_keep_the_event_rate():
    X, y = samples.simulate_censored(400)
    quarter, half = (draw_subsample(Sample(X, y), fraction, seed=0) for fraction in (0.25, 0.5))
    assert (len(quarter.y), len(half.y)) == pytest.approx((100, 200), abs=2)
    assert set(quarter.y["time"]) < set(half.y["time"])
    assert quarter.y["event"].mean() == pytest.approx(y["event"].mean(), abs=0.01)


def test_a_subsample_keeps_each_subject_and_each_group_complete():
    X, y = samples.simulate_treatment_switch(100)
    subsample = draw_subsample(Sample(X, y), 0.5, seed=0)
    assert len(subsample.y) == np.isin(y["id"], subsample.y["id"]).sum() < len(y)
    sample = replace(Sample(*samples.simulate_response(60)), groups=np.repeat(range(20), 3))
    assert pd.Series(draw_subsample(sample, 0.5, seed=0).groups).value_counts().tolist() == [3] * 10


def test_seeds_and_fractions_are_fitted_on_the_same_folds(study):
    study["methods"]["ridge"]["params"] = {"bootstrap": True}
    results = run_in_process(study | {"seeds": [4, 5], "train_fractions": [0.5]})
    assert sorted(read_fit_sizes()) == [30] * 6 + [60] * 6
    values = results.get_fit_values("toy", "ridge", "mse")
    assert values.nunique() == 6
    single_seed = run_in_process(study | {"seed": 5}).get_values("toy", "ridge", "mse")
    assert (single_seed.tolist(), read_fit_sizes()) == (values.xs(5, level="seed").tolist(), [])
