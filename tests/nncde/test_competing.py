"""Competing risks, against closed forms and Aalen-Johansen."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sksurv.nonparametric import cumulative_incidence_competing_risks

from nncde import NNCDESurvival, competing_risks, intervals, load, metrics, plots

TIMES = np.array([0.1, 0.4, 1.0])
TEST_X = np.array([[-0.7, 0], [0.7, 0]])


def compute_rates(X):
    return np.c_[np.exp(X[:, 0]), np.exp(-X[:, 0]) / 2]


def compute_true_incidence(X, times):
    total = compute_rates(X).sum(1, keepdims=True)
    return (compute_rates(X) / total).T[..., None] * -np.expm1(-total * times)


def simulate_data(row_count, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.uniform(-1, 1, (row_count, 2))
    latent_times = np.c_[rng.uniform(0, 3, row_count), rng.exponential(1 / compute_rates(X))]
    return X, latent_times.min(1), np.array(["alive", "death", "relapse"])[latent_times.argmin(1)]


def fit_model(X, y, *arguments, **parameters):
    return NNCDESurvival(random_state=0, **parameters).fit(X, y, *arguments)


def predict_incidences(distribution, times):
    return np.array([distribution.incidence(times, cause) for cause in distribution.causes])


@pytest.fixture(scope="module")
def model():
    X, time, cause = simulate_data(4000)
    return fit_model(X, competing_risks(time, cause, censored="alive"))


def test_incidences_match_the_truth_and_sum_to_one(model, tmp_path):
    model.save(tmp_path / "model.nncde")
    distribution = load(tmp_path / "model.nncde").predict_distribution(TEST_X)
    assert distribution.causes == ("death", "relapse")
    np.testing.assert_allclose(
        predict_incidences(distribution, TIMES), compute_true_incidence(TEST_X, TIMES), atol=0.04
    )
    np.testing.assert_allclose(
        predict_incidences(distribution, TIMES).sum(0) + distribution.survival(TIMES), 1
    )
    lower, upper = distribution.band(TIMES, cause="relapse")
    assert (lower < distribution.incidence(TIMES, "relapse")).all()
    assert (upper > distribution.incidence(TIMES, "relapse")).all()
    with pytest.raises(ValueError, match="no cause 'alive'"):
        distribution.incidence(1, "alive")


def test_conditioning_restarts_constant_hazards(model):
    distribution = model.predict_distribution(TEST_X).given_survival_to(0.3)
    np.testing.assert_allclose(
        predict_incidences(distribution, 0.3 + TIMES),
        compute_true_incidence(TEST_X, TIMES),
        atol=0.04,
    )
    np.testing.assert_allclose(
        predict_incidences(distribution, 0.3 + TIMES).sum(0) + distribution.survival(0.3 + TIMES), 1
    )
    assert not predict_incidences(distribution, 0.2).any()


def test_log_likelihood_matches_a_loop(model):
    X, time, cause = simulate_data(40, seed=1)
    distribution, total = model.predict_distribution(X), 0
    for i in range(40):
        if cause[i] == "alive":
            total += np.log(distribution[i].survival(time[i]).item())
        else:
            increment = np.diff(
                distribution[i].incidence([time[i] - 1e-8, time[i]], cause[i])
            ).item()
            total += np.log(increment / 1e-8)
    y = competing_risks(time, cause, censored="alive")
    assert metrics.log_likelihood(model, X, y) == pytest.approx(total / 40, abs=1e-4)


@pytest.mark.parametrize("digits", [0, 9], ids=["ties", "untied"])
def test_noise_covariates_give_aalen_johansen(digits):
    X, time, cause = simulate_data(5000)
    time, code = (
        np.ceil(4 * time * 10**digits) / 10**digits,
        np.unique(cause, return_inverse=True)[1],
    )
    noise = np.random.default_rng(1).normal(size=X.shape)
    times, expected = cumulative_incidence_competing_risks(code, time)
    indices = np.unique(np.linspace(0, len(times) - 1, 30, dtype=int))
    distribution = fit_model(noise, competing_risks(time, code)).predict_distribution(noise[:50])
    errors = predict_incidences(distribution, times[indices]) - expected[1:, None, indices]
    assert np.sqrt(np.mean(errors**2, axis=1)).max() < 0.02


def test_delayed_entry_and_a_change_of_covariates():
    X, time, cause = simulate_data(6000)
    entry = np.where(np.arange(6000) % 2, 0.2, 0)
    # Those free of events at 0.5 start afresh with the opposite covariates.
    later = np.flatnonzero(time > 0.5)
    rng = np.random.default_rng(1)
    latent_times = np.c_[np.ones(len(later)), rng.exponential(1 / compute_rates(-X[later]))]
    first = np.flatnonzero(time > entry)
    y = intervals(
        np.r_[first, later],
        np.r_[entry[first], np.full(len(later), 0.5)],
        np.r_[time[first].clip(max=0.5), 0.5 + latent_times.min(1)],
        cause=np.r_[
            np.where(time > 0.5, "alive", cause)[first],
            np.array(["alive", "death", "relapse"])[latent_times.argmin(1)],
        ],
        censored="alive",
    )
    model = fit_model(np.r_[X[first], -X[later]], y)
    distribution = model.predict_distribution(
        TEST_X, intervals=intervals([1, 1], [0, 0.5], [0.5, 1])
    )
    before, after = compute_true_incidence(TEST_X, 0.5)[..., 0].T
    np.testing.assert_allclose(
        predict_incidences(distribution, 1)[:, 0, 0], before + (1 - before.sum()) * after, atol=0.03
    )


def test_cause_with_one_event_is_fitted():
    X, time, cause = simulate_data(200)
    cause[7] = "other"
    distribution = fit_model(
        X, competing_risks(time, cause, censored="alive")
    ).predict_distribution(X)
    assert (
        0
        < distribution.incidence(1, "other").min()
        < distribution.incidence(1, "other").max()
        < 0.05
    )


def test_weights_and_groups():
    X, time, cause = simulate_data(2000)
    y, weight = competing_risks(time, cause, censored="alive"), np.where(cause == "death", 0.5, 1)
    distribution = fit_model(X, y, weight, np.arange(2000) // 4).predict_distribution(X)
    predicted = (
        distribution.incidence(0.1, "death").mean() / distribution.incidence(0.1, "relapse").mean()
    )
    assert predicted == pytest.approx(1, abs=0.2)  # 2 without the weights


def test_progression_in_mgus2(examples):
    table = pd.read_csv(examples / "mgus2.csv")
    y = competing_risks(table["ptime"], np.where(table["pstat"], 1, 2 * table["death"]))
    X = table[["age", "sex", "dxyr", "hgb", "creat", "mspike"]]
    incidence = fit_model(X, y).predict_distribution(X).incidence(360, 1)
    assert incidence.mean() == pytest.approx(0.134, abs=0.02)  # Aalen-Johansen's


def test_plots(model):
    X, time, cause = simulate_data(200)
    distribution = model.predict_distribution(X)
    assert len(distribution.plot().collections) == 2
    ax = plots.calibration(distribution, competing_risks(time, cause, censored="alive"))
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["death", "relapse"]


def test_invalid_input_raises():
    X, time, cause = simulate_data(50)
    with pytest.raises(ValueError, match="holds the censored value '0'"):
        competing_risks(time, cause)
    with pytest.raises(ValueError, match="paper's method"):
        NNCDESurvival.paper().fit(X, competing_risks(time, cause, censored="alive"))


def test_a_covariate_with_opposite_effects_on_two_causes_is_found():
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (1500, 10))
    first = expit(3 * np.sin(3 * X[:, 0]))
    cause = np.where(rng.random(len(X)) < first, 1, 2)
    model = NNCDESurvival(random_state=0).fit(
        X, competing_risks(rng.exponential(size=1500), cause, [])
    )
    probability = model.predict_distribution(X).incidence(1, 1)[:, 0] / -np.expm1(-1)
    assert np.abs(probability - first).mean() < 0.06
    assert model.ensemble_.weights.sum(0) == pytest.approx([1, 1])
