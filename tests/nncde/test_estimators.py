"""Input validation, invariances and scikit-learn's conventions."""

import random
from functools import partial

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.model_selection import GroupKFold, cross_val_score
from sklearn.utils.estimator_checks import parametrize_with_checks
from sksurv import metrics as sksurv_metrics
from sksurv.linear_model import CoxPHSurvivalAnalysis

from nncde import NNCDERegressor, NNCDESurvival, SubjectKFold, intervals, survival_outcome
from nncde.data.response import Response
from nncde.learners.neural.learner import NeuralLearner
from tests import samples
from tests.samples import RECIPES, SIMULATOR_BY_TASK, TASK_RECIPE_PAIRS, make_estimator

parametrize_estimators = pytest.mark.parametrize(("task", "recipe"), TASK_RECIPE_PAIRS)


def simulate_mixed_frame(row_count=120):
    X, y = samples.simulate_censored(row_count)
    colour = np.where(X[:, 0] > 0, "red", np.where(X[:, 1] > 0, "green", "blue"))
    columns = {
        "size": X[:, 0],
        "count": np.arange(row_count) % 5,
        "flag": X[:, 1] > 0,
        "colour": colour,
    }
    return pd.DataFrame(columns), y


class NumericTargetSurvival(NNCDESurvival):
    """Converts the numeric targets of scikit-learn's checks to uncensored times."""

    def _convert_outcome(self, y):
        return super()._convert_outcome(self._convert_to_times(y))

    def score(self, X, y):
        return super().score(X, self._convert_to_times(y))

    @staticmethod
    def _convert_to_times(y):
        time = Response.from_y(y).values
        return survival_outcome(time - time.min() + 1, np.ones(len(time)))


def get_expected_failures(model):
    reasons = {
        "check_sample_weight_equivalence_on_dense_data": "Reordered rows are assigned to other "
        "folds. The likelihoods are equal, which test_likelihood shows."
    }
    if model.recipe == "paper":
        reasons["check_fit2d_1feature"] = "One half of its ten rows has a constant y, and no grid."
        reasons["check_methods_subset_invariance"] = "Holds to single precision, not to 1e-7."
        reasons["check_methods_sample_order_invariance"] = "Holds to single precision."
    return reasons


@pytest.mark.filterwarnings("ignore")
@parametrize_with_checks(
    [
        NNCDERegressor(max_epochs=2, random_state=0),
        NumericTargetSurvival(max_epochs=1, random_state=0),
        NNCDERegressor.paper(learning_rate=0.02, max_epochs=40, random_state=0),
    ],
    expected_failed_checks=get_expected_failures,
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("dtype", [float, "float32", int, bool])
def test_numeric_dtypes_are_accepted(dtype):
    X, y = samples.simulate_censored(200)
    X = (X > 0).astype(dtype)
    assert make_estimator("survival", "default").fit(X, y).score(X, y) > 0.55


def test_string_categories_are_predictive():
    X, y = simulate_mixed_frame(400)
    model = make_estimator("survival", "default").fit(X[["colour"]], y)
    red, blue = model.predict(pd.DataFrame({"colour": ["red", "blue"]}))
    assert red > blue + 0.3


def test_missing_values_are_imputed_and_flagged():
    X, y = samples.simulate_response(400)
    X[::2, 1], y[::2] = np.nan, y[::2] + 3
    missing, observed = (
        make_estimator("regression", "default").fit(X, y).predict([[0, np.nan], [0, 0]])
    )
    assert missing - observed == pytest.approx(3, abs=0.4)


def test_errors_name_the_column_and_row():
    X, y = simulate_mixed_frame()
    with pytest.raises(ValueError, match="'size' has 'inf' in row 7"):
        NNCDESurvival().fit(X.assign(size=X["size"].mask(X.index == 7, np.inf)), y)
    with pytest.raises(ValueError, match="'size' has '1o' in row 3"):
        NNCDESurvival().fit(X.assign(size=X["size"].astype(object).mask(X.index == 3, "1o")), y)
    with pytest.raises(ValueError, match=r"'price' has a missing value .* row 5"):
        NNCDERegressor().fit(X, X["size"].mask(X.index == 5).rename("price"))


@pytest.mark.parametrize("recipe", RECIPES)
def test_batches_without_events_and_of_one_row(recipe):
    X, y = samples.simulate_censored(98)
    y["event"] = np.arange(98) < 4
    model = make_estimator("survival", recipe, batch_size=4, max_epochs=8).fit(X, y)
    # Only the exposure of the 94 censored rows keeps the curves this high.
    assert 0.85 < model.predict_distribution(X).survival(1).mean() < 1


def test_insufficient_data_raises():
    X, y = samples.simulate_censored(50)
    with pytest.raises(ValueError, match="Too few rows"):
        NNCDESurvival().fit(X[:5], y[:5])
    with pytest.raises(ValueError, match="no event"):
        NNCDESurvival().fit(X, survival_outcome(y["time"], np.zeros(50)))


@pytest.mark.parametrize(
    "options", [{}, {"recipe": "paper"}, {"recipe": "paper", "integration": "exact"}]
)
def test_events_at_time_zero_contribute_to_the_fit(options):
    X, y = samples.simulate_censored(200)
    y[:40] = (True, 0)
    model = NNCDESurvival(random_state=0, **options).fit(X, y)
    survival_at_zero, early_survival = model.predict_distribution(X).survival([0, 0.3]).mean(0)
    assert np.isfinite(model.validation_loss_)
    assert survival_at_zero == pytest.approx(
        1 if options else 0.8, abs=0.03
    )  # the paper has no atom
    assert early_survival == pytest.approx(np.mean(y["time"] > 0.3), abs=0.1)


def test_negative_values():
    with pytest.raises(ValueError, match="negative time -1 in row 1"):
        survival_outcome([1, -1], [1, 1])
    X, y = samples.simulate_response(100)
    assert make_estimator("regression", "default").fit(X, y - 50).predict(X).max() < -45


def test_fit_is_invariant_to_splitting_intervals():
    X, y = samples.simulate_censored(100)
    ids, midpoint = np.arange(100), y["time"] / 2
    split_y = intervals(
        np.r_[ids, ids],
        np.r_[0 * midpoint, midpoint],
        np.r_[midpoint, y["time"]],
        np.r_[0 * ids, y["event"]],
    )
    unsplit, split = (
        make_estimator("survival", "default").fit(*data)
        for data in [(X, y), (np.r_[X, X], split_y)]
    )
    np.testing.assert_allclose(split.predict(X), unsplit.predict(X), atol=0.01)


@pytest.mark.parametrize("recipe", RECIPES)
def test_early_stopping_splits_by_subject(recipe):
    X, y = samples.simulate_treatment_switch(60)
    plan = make_estimator("survival", recipe)._plan_recipe(X, y)
    networks = [learner for learner in plan.learners if isinstance(learner, NeuralLearner)]
    assert networks
    for learner in networks:
        for fold in learner.build_training(plan.folds).folds:
            training_ids, validation_ids = (
                {
                    subject
                    for first, last in zip(
                        quadrature.first_episodes, quadrature.last_episodes, strict=True
                    )
                    for subject in y["id"][quadrature.episodes.row[first : last + 1]]
                }
                for quadrature in (fold.training.quadrature, fold.validation.quadrature)
            )
            assert (
                len(training_ids | validation_ids) == len(training_ids) + len(validation_ids) == 60
            )


def test_cross_validation_by_subject():
    X, y = samples.simulate_treatment_switch(150)
    for training, test in SubjectKFold(3).split(X, y):
        assert not set(y["id"][training]) & set(y["id"][test])
    model = make_estimator("survival", "default", max_epochs=4)
    scores = cross_val_score(model, X, y, groups=y["id"], cv=GroupKFold(2))
    assert scores.mean() > cross_val_score(model, 0 * X, y, groups=y["id"], cv=GroupKFold(2)).mean()


def get_global_state():
    _, numpy_keys, numpy_position, *_ = np.random.get_state()
    return (
        random.getstate(),
        numpy_keys.tolist(),
        numpy_position,
        torch.get_rng_state().tolist(),
        torch.is_grad_enabled(),
    )


@parametrize_estimators
def test_seeded_fits_are_reproducible_and_preserve_global_state(task, recipe):
    X, y = SIMULATOR_BY_TASK[task](80)
    initial_state = get_global_state()
    first, same_seed, other_seed, _ = (
        make_estimator(task, recipe, random_state=seed, max_epochs=3).fit(X, y).predict(X)
        for seed in (1, 1, 2, None)
    )
    np.testing.assert_array_equal(first, same_seed)
    assert not np.array_equal(first, other_seed)
    assert get_global_state() == initial_state


def test_a_threaded_fit_restores_the_torch_thread_count(monkeypatch, request):
    set_thread_count, thread_counts = torch.set_num_threads, []
    request.addfinalizer(partial(set_thread_count, torch.get_num_threads()))
    set_thread_count(2)

    def record_thread_count(count):
        thread_counts.append(count)
        set_thread_count(count)

    monkeypatch.setattr(torch, "set_num_threads", record_thread_count)
    # Learners run in threads only from 4,000 subjects on.
    make_estimator("regression", "default", max_epochs=1, nodes=4).fit(
        *samples.simulate_response(4100)
    )
    assert 1 in thread_counts
    assert torch.get_num_threads() == 2


def test_hazard_ratios_are_estimated_by_fit_and_not_by_planning():
    X, y = samples.simulate_censored(200)
    model, batched_model = (NNCDESurvival(recipe="linear", random_state=0) for _ in range(2))
    model._plan_recipe(X, y)
    assert not hasattr(model, "hazard_ratios_")
    expected = np.exp(CoxPHSurvivalAnalysis().fit(X, y).coef_)
    np.testing.assert_allclose(model.fit(X, y).hazard_ratios_["hazard_ratio"], expected, rtol=0.03)
    NNCDESurvival.fit_many([(batched_model, X, y)])
    pd.testing.assert_frame_equal(batched_model.hazard_ratios_, model.hazard_ratios_)


@pytest.mark.parametrize("recipe", RECIPES)
def test_fit_is_equivariant_to_affine_response_transforms(recipe):
    X, y = samples.simulate_response(150)
    expected, transformed = (
        make_estimator("regression", recipe).fit(X, target).predict(X)
        for target in (y, 1000 * y + 1e6)
    )
    np.testing.assert_allclose((transformed - 1e6) / 1000, expected, atol=0.005)


@pytest.mark.parametrize("recipe", RECIPES)
@pytest.mark.parametrize("unit", [1e-4, 3.15e7])
def test_fit_is_equivariant_to_the_time_unit(recipe, unit):
    X, y = samples.simulate_censored(150)
    expected = (
        make_estimator("survival", recipe).fit(X, y).predict_distribution(X).survival([0.3, 1])
    )
    model = make_estimator("survival", recipe).fit(
        X, survival_outcome(y["time"] * unit, y["event"])
    )
    np.testing.assert_allclose(
        model.predict_distribution(X).survival([0.3 * unit, unit]), expected, atol=0.002
    )


def test_zero_weight_equals_dropping_the_row():
    X, y = samples.simulate_response(100)
    dropped = make_estimator("regression", "default").fit(X[10:], y[10:]).predict(X)
    y[:10] = 1e9
    weighted = make_estimator("regression", "default").fit(X, y, np.arange(100) >= 10).predict(X)
    np.testing.assert_allclose(weighted, dropped)


def test_columns_are_matched_by_name():
    X, y = simulate_mixed_frame()
    model = make_estimator("survival", "default").fit(X, y)
    risk = model.predict(X)
    assert model.predict_distribution(X[:1]).survival([1, 2]).shape == (1, 2)
    np.testing.assert_array_equal(model.predict(X[X.columns[::-1]].assign(extra="x")), risk)
    with pytest.raises(ValueError, match=r"lack the column.*'count'"):
        model.predict(X.drop(columns="count"))
    with pytest.warns(UserWarning, match="'colour'.*'pink'"):
        unseen = model.predict(X.assign(colour="pink"))
    with pytest.warns(UserWarning, match="'colour' is empty"):
        np.testing.assert_array_equal(unseen, model.predict(X.assign(colour=None)))


@parametrize_estimators
def test_a_constant_column_and_an_outlier(task, recipe):
    X, y = SIMULATOR_BY_TASK[task](300)
    X = np.c_[X, np.ones(300)]
    X[0, 1] = 1000
    model = make_estimator(task, recipe).fit(X, y)
    assert np.isfinite(model.predict(X)).all()
    assert model.score(X[1:], y[1:]) > 0.6


def test_mostly_unique_strings_are_rejected():
    X, y = samples.simulate_response(100)
    with pytest.raises(ValueError, match="'name' has 100 distinct values, most of them seen once"):
        NNCDERegressor().fit(pd.DataFrame({"name": [f"n{i}" for i in range(len(X))]}), y)


def test_high_cardinality_categories_are_target_encoded():
    rng = np.random.default_rng(0)
    codes, effect = rng.integers(0, 400, (2, 7800)), rng.normal(size=400)
    X = pd.DataFrame({"shop": codes[0], "noise": codes[1]}).map("c{}".format)
    y = rng.normal(effect[codes[0]], 1)
    model = make_estimator("regression", "default").fit(X[:6800], y[:6800])
    assert model.encoder_.transform(X).shape == (7800, 2)
    # With 17 rows of each level, the best possible error is near 1 / 18.
    assert np.mean((model.predict(X[6800:]) - effect[codes[0, 6800:]]) ** 2) < 0.08
    lower, upper = model.predict_distribution(X[6800:]).interval(0.9)
    assert np.mean((lower < y[6800:]) & (y[6800:] < upper)) == pytest.approx(0.9, abs=0.03)


@pytest.mark.parametrize("names", [["age", 2020], [2019, 2020]])
def test_non_string_column_names_are_matched(names):
    X, y = samples.simulate_censored(100)
    X = pd.DataFrame(X, columns=names)
    model = make_estimator("survival", "default").fit(X, y)
    np.testing.assert_array_equal(model.predict(X[names[::-1]]), model.predict(X))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"count": [-99, 1, -99]}, "'count' has 2 value.* range of 0 to 4000, such as -99"),
        ({"size": [300.0, 200, 0]}, "'size' has 2 value"),
        ({"size": np.nan}, "'size' is empty in all 3 row.* numbers from -0.98"),
    ],
)
def test_out_of_range_values_emit_one_warning(change, message):
    X, y = simulate_mixed_frame()
    X["count"] *= 1000
    model = make_estimator("survival", "default", max_epochs=1).fit(X, y)
    with pytest.warns(UserWarning, match=message) as records:
        model.predict(X[:3].assign(**change))
    assert len(records) == 1


@pytest.mark.parametrize("recipe", RECIPES)
def test_grouped_folds_prevent_overfitting_to_duplicates(recipe):
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(150), 3)
    X = rng.normal(size=(150, 10))[groups] + rng.normal(0, 0.01, (450, 10))
    y = survival_outcome(rng.exponential(1, 150)[groups] + rng.random(450) / 100, np.ones(450))
    model = make_estimator("survival", recipe)
    assert (
        pd.Series(model._plan_recipe(X, y, None, groups).folds.subject_fold)
        .groupby(groups)
        .nunique()
        .max()
        == 1
    )
    survival = model.fit(X, y, groups=groups).predict_distribution(X).survival(1)
    assert survival.std() < 0.12


def test_equation_7_and_remark_1():
    X, y = samples.simulate_response(100)
    distribution = make_estimator("regression", "paper").fit(X, y).predict_distribution(X[:1])
    # One of the two halves holds the smallest value, and gives it the mass 1/50.
    np.testing.assert_allclose(distribution.cdf([y.min() - 1e-9, y.min(), y.max()]), [[0, 0.01, 1]])
    bounded = (
        make_estimator("regression", "paper", lower_bound=-10).fit(X, y).predict_distribution(X[:2])
    )
    assert np.ptp(bounded.cdf(y.min())) > 0


def test_scikit_survival_scorers():
    X, y = samples.simulate_censored()
    times, model = np.linspace(0.2, 2, 10), make_estimator("survival", "default")
    brier = sksurv_metrics.as_integrated_brier_score_scorer(model, times).fit(X, y)
    survival = brier.estimator_.predict_distribution(X).survival(times)
    expected = sksurv_metrics.integrated_brier_score(y, y, survival, times)
    assert -brier.score(X, y) == pytest.approx(expected, abs=1e-3)
    assert sksurv_metrics.as_concordance_index_ipcw_scorer(model, 2).fit(X, y).score(X, y) > 0.6
    assert sksurv_metrics.as_cumulative_dynamic_auc_scorer(model, times).fit(X, y).score(X, y) > 0.6
    hazard = brier.estimator_.predict_cumulative_hazard_function(X)[0]
    np.testing.assert_allclose(np.exp(-hazard(times)), survival[0], atol=0.02)
