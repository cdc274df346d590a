"""`explain` against known answers, and both reports' pages."""

import html
import re

import numpy as np
import pandas as pd
import pytest

from nncde import NNCDERegressor, NNCDESurvival, explain, survival_outcome, validate
from nncde.reports.shapley import estimate_shapley_values
from tests import samples
from tests.browser import render_page

MARKUP = "<script>document.title='run'</script> $x^2$ & <b>"


@pytest.fixture(scope="module", params=["survival", "regression"])
def study(request):
    """`age` has a U-shaped effect, `arm` a step, and the other columns none."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.uniform(-1, 1, (1500, 4)), columns=["a", "age", "b", "c"])
    X["arm"] = rng.choice(["new", "old", "sham"], len(X))
    signal = 2 * X["age"].to_numpy() ** 2 - np.where(X["arm"] == "new", 1, 0)
    if request.param == "regression":
        y, model, options = rng.normal(signal, 0.5), NNCDERegressor(random_state=0), {}
    else:
        time = rng.exponential(np.exp(-signal))
        y, model = survival_outcome(time.clip(max=3), time < 3), NNCDESurvival(random_state=0)
        options = {"at": 0.5}
    return request.param, X, explain(model.fit(X, y), X, y, **options)


def test_the_true_covariates_rank_first(study):
    importance = study[2].importance
    assert set(importance["feature"][:2]) == {"age", "arm"}
    assert importance["lower"][:2].min() > 5 * importance["upper"][2:].max()


def test_a_u_shaped_effect_is_recovered(study):
    kind, X, explanation = study
    effect = explanation.effect("age")
    signal = 2 * effect[["level"]].to_numpy() ** 2 - np.where(X["arm"] == "new", 1, 0)
    truth = (signal if kind == "regression" else -np.expm1(-0.5 * np.exp(signal))).mean(1)
    assert np.abs(effect["value"] - truth).mean() < 0.06 * np.ptp(truth)
    assert effect["lower"].iloc[[0, -1]].min() > effect["upper"].iloc[len(effect) // 2]
    # The band is corrected for shrinkage, so the curve may lie on its edge.
    assert effect["value"].between(effect["lower"], effect["upper"]).all()
    assert (effect["lower"] < effect["upper"]).all()
    assert explanation.effect("arm").set_index("level")["value"].idxmin() == "new"


def test_shapley_values_match_the_closed_form():
    """For x0 x1 + 3 x2 and the background 0, the product is split equally between its factors."""
    values = estimate_shapley_values(
        lambda x: x[:, 0] * x[:, 1] + 3 * x[:, 2],
        np.array([1.0, 2, -1, 5]),
        np.zeros((4000, 4)),
        np.arange(4)[:, None],
        0,
    )
    np.testing.assert_allclose(values, [1, 1, -3, 0], atol=0.05)


def test_shapley_values_recover_the_true_contributions(study):
    kind, X, explanation = study
    shapley_values = explanation.reasons(X[:8])
    assert np.corrcoef(shapley_values["age"], X["age"][:8] ** 2)[0, 1] > 0.9
    if kind == "regression":
        expected = 2 * (X["age"][:8] ** 2 - np.mean(X["age"] ** 2))
        np.testing.assert_allclose(shapley_values["age"], expected, atol=0.2)
    magnitudes = shapley_values.abs().mean()
    assert magnitudes[["a", "b", "c"]].sum() < 0.15 * magnitudes.sum()


@pytest.mark.parametrize("kind", ["survival", "regression"])
@pytest.mark.parametrize("build_report", [validate, explain])
def test_page_is_self_contained_and_escapes_text(kind, build_report, tmp_path):
    X, y = samples.SIMULATOR_BY_TASK[kind](150)
    X = pd.DataFrame({MARKUP: X[:, 0], "arm": np.where(X[:, 1] > 0, MARKUP, "none")})
    model = samples.make_estimator(kind, "default").set_params(recipe="linear").fit(X, y)
    page = tmp_path / "page.html"
    build_report(model, X, y).save(page)
    assert not re.search(r'(src|href)="[^#]', page.read_text(encoding="utf-8"))
    dom = render_page(page)
    assert "<svg" in dom
    assert not re.search("<script|<b>|<title>run", dom)
    assert MARKUP in html.unescape(dom)


def test_an_effect_has_a_band_outside_the_training_range():
    X, y = samples.simulate_response(300)
    model = NNCDERegressor(random_state=0).fit(X, y)
    shifted_X = X + np.array([0.5, 0])
    effect = explain(model, shifted_X, y + 1).effect(model.encoder_.names[0])
    levels, _, lower, upper = effect.to_numpy(float).T
    assert levels.max() > X[:, 0].max()
    assert (lower < upper).all()
    for limit in lower, upper:
        np.testing.assert_allclose(limit, 2 * levels, atol=0.5)
