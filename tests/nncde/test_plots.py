import io

import matplotlib.pyplot as plt
import numpy as np
import pytest

from nncde import Distribution, plots, survival_outcome
from tests.samples import SIMULATOR_BY_TASK, TASK_RECIPE_PAIRS, make_estimator


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@pytest.mark.parametrize(("task", "recipe"), TASK_RECIPE_PAIRS)
def test_plots_show_the_models_numbers(task, recipe):
    X, y = SIMULATOR_BY_TASK[task](60)
    model = make_estimator(task, recipe, max_epochs=3).fit(X, y)
    distribution = model.predict_distribution(X)
    ax = distribution[:2].plot(labels=["_a", r"$\no$"])
    times, values = ax.lines[1].get_data()
    np.testing.assert_allclose(
        values, (distribution.survival if task == "survival" else distribution.cdf)(times)[1]
    )
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["_a", r"$\no$"]
    ax.figure.savefig(io.BytesIO())
    assert list(plots.history(model).lines[0].get_ydata()) == model.history_[0]


def test_the_calibration_plot_shows_the_pit_histogram():
    uniform = Distribution.from_residuals(np.zeros(8), np.linspace(0, 1, 1000))
    y = np.array([0.1, 0.1, 0.2, 0.2, 0.3, 0.9, 0.9, 0.95])
    bars = plots.calibration(uniform, y, bins=4).patches
    np.testing.assert_allclose([bar.get_x() for bar in bars], [0, 0.25, 0.5, 0.75])
    np.testing.assert_allclose([bar.get_height() for bar in bars], [4 / 8, 1 / 8, 0, 3 / 8])


def test_the_calibration_plot_spreads_a_censored_subject_over_the_later_bins():
    times = np.linspace(0, 1, 1001)
    uniform = Distribution.from_survival(times, [1 - times] * 2)
    bars = plots.calibration(uniform, survival_outcome([0.1, 0.5], [1, 0]), bins=4).patches
    np.testing.assert_allclose([bar.get_height() for bar in bars], [0.5, 0, 0.25, 0.25], atol=2e-3)
