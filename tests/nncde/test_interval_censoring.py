"""Event times known only to lie in an interval, against the truth and Turnbull."""

import lifelines
import numpy as np
import pandas as pd
import pytest

from nncde import NNCDESurvival, interval_censored, metrics, survival_outcome
from tests import samples

TIMES = np.array([0.3, 0.7, 1.2, 2])


def simulate_visits(time, rng, gap):
    """Visits come at a fixed gap, from a random first one, until time 3."""
    first_visit = rng.integers(1, 11, len(time)) * gap / 10
    upper = first_visit + gap * np.ceil((time - first_visit) / gap)
    last_visit = first_visit + gap * np.floor((3 - first_visit) / gap)
    lower = np.clip(upper - gap, 0, last_visit)
    return lower.round(9), np.where(upper > last_visit + 1e-9, np.inf, upper).round(9)


def simulate_data(row_count, gap=1.0, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.uniform(-1, 1, (row_count, 2))
    time = rng.exponential(1 / samples.compute_true_rate(X))
    return X, time, *simulate_visits(time, rng, gap)


def fit_model(X, y, **parameters):
    return NNCDESurvival(random_state=0, **parameters).fit(X, y)


def compute_curve_error(model, X):
    truth = np.exp(-np.outer(samples.compute_true_rate(X), TIMES))
    return np.mean((model.predict_distribution(X).survival(TIMES) - truth) ** 2)


def test_interval_likelihood_outperforms_midpoints():
    X, _, lower, upper = simulate_data(3000)
    event = np.isfinite(upper)
    midpoints = survival_outcome(np.where(event, (lower + upper) / 2, lower), event)
    assert (
        compute_curve_error(fit_model(X, interval_censored(lower, upper)), X)
        < compute_curve_error(fit_model(X, midpoints), X) / 2
    )


def test_current_status_data():
    X, time, *_ = simulate_data(4000)
    visit_time = np.random.default_rng(1).uniform(0, 2.5, 4000)
    y = interval_censored(
        np.where(time > visit_time, visit_time, np.nan),
        np.where(time > visit_time, np.nan, visit_time),
    )
    assert compute_curve_error(fit_model(X, y), X) ** 0.5 < 0.03


def simulate_mixed_censoring(row_count, seed=0):
    X, time, lower, upper = simulate_data(row_count, seed=seed)
    is_exact = (np.arange(row_count) % 3 == 0) & (time < 2)
    return X, interval_censored(np.where(is_exact, time, lower), np.where(is_exact, time, upper))


def test_mixed_censoring_likelihood_matches_a_loop():
    X, y = simulate_mixed_censoring(300)
    model, total = fit_model(X, y, recipe="linear"), 0
    distribution = model.predict_distribution(X)
    for i, (lower, upper) in enumerate(y):
        if lower == upper:
            total += np.log(distribution[i].pdf(lower).item())
        else:
            after = 0 if np.isinf(upper) else distribution[i].survival(upper).item()
            total += np.log(distribution[i].survival(lower).item() - after)
    assert model.score(X, y) == pytest.approx(total / 300, abs=1e-9)


def test_training_minimises_that_same_likelihood():
    X, y = simulate_mixed_censoring(300)
    model = NNCDESurvival(random_state=0)
    folds = model._plan_recipe(X, y).folds
    for learner in model._plan_recipe(X, y).learners:
        result = learner.fit(folds)
        curves, total = result.models.predict_out_of_fold(folds), 0
        for fold_curves, test_episodes in zip(curves, folds.validation_episodes, strict=True):
            lower, upper = y["lower"][test_episodes.row, None], y["upper"][test_episodes.row, None]
            before, after = (
                np.exp(-fold_curves.compute_cumulative_hazard(end.clip(max=1e9)))
                for end in (lower, upper)
            )
            total += np.log(
                np.where(lower == upper, fold_curves.compute_density(lower), before - after)
            ).sum()
        assert result.loss == pytest.approx(-total / 300, abs=1e-4)


@pytest.mark.filterwarnings("ignore")
def test_noise_for_covariates_gives_turnbull():
    X, _, lower, upper = simulate_data(5000, gap=0.5)
    cells = pd.DataFrame({"lower": lower, "upper": upper}).value_counts().reset_index()
    # lifelines' intervals are closed, so the lower ends move up a little.
    turnbull = lifelines.KaplanMeierFitter().fit_interval_censoring(
        cells["lower"] + 1e-6, cells["upper"], weights=cells["count"].to_numpy(float)
    )
    curve = turnbull.survival_function_.iloc[:, 0]
    noise = np.random.default_rng(1).normal(size=X.shape)
    distribution = fit_model(noise, interval_censored(lower, upper)).predict_distribution(
        noise[:50]
    )
    errors = distribution.survival(TIMES) - curve.asof(TIMES + 1e-5).to_numpy()
    assert np.sqrt(np.mean(errors**2, axis=0)).max() < 0.02


def test_chemotherapy_hastens_deterioration_in_bcdeter(examples):
    table = pd.read_csv(examples / "bcdeter.csv")
    y = interval_censored(table["lower"], table["upper"])
    ratio = fit_model(table[["treat"]], y, recipe="linear").hazard_ratios_.iloc[0]
    assert 1 < ratio["lower"] < 2.4 < ratio["upper"]  # a Weibull model gives 2.4
    distribution = fit_model(table[["treat"]], y).predict_distribution(table[["treat"]])
    assert metrics.harrell_c(distribution, y) > 0.5


def test_invalid_input_raises():
    with pytest.raises(ValueError, match="Row 1: its upper limit is below its lower"):
        interval_censored([1, 5], [2, 4])
    X, y = simulate_mixed_censoring(50)
    with pytest.raises(ValueError, match="paper's method"):
        NNCDESurvival.paper().fit(X, y)
    with pytest.raises(ValueError, match="needs one exact or right-censored time"):
        metrics.ibs(fit_model(X, y).predict_distribution(X), y)
