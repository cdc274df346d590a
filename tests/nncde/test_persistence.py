import json
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy

from nncde import Distribution, NNCDEForecaster, NNCDESurvival, intervals, load
from nncde.persistence import container
from tests.samples import SIMULATOR_BY_TASK, TASK_RECIPE_PAIRS, make_estimator

DATA_DIRECTORY = Path(__file__).parents[1] / "data"


def fit_small_model(task="survival", recipe="default"):
    X, y = SIMULATOR_BY_TASK[task](60)
    X = pd.DataFrame(
        {"dose": np.where(X[:, 0] > 0.8, np.nan, X[:, 0]), "arm": np.where(X[:, 1] > 0, "é", "b")}
    )
    return make_estimator(task, recipe, max_epochs=2, nodes=4).fit(X, y), X


def test_a_new_process_predicts_the_same(tmp_path):
    expected = []
    for index, (task, recipe) in enumerate(TASK_RECIPE_PAIRS):
        model, X = fit_small_model(task, recipe)
        model.save(tmp_path / f"{index}.nncde")
        X.to_parquet(tmp_path / f"{index}.parquet")
        expected.append(model.predict(X).tolist())
        assert load(tmp_path / f"{index}.nncde").get_params() == model.get_params()
    code = (
        "import nncde, pandas; print([nncde.load(f'{i}.nncde')"
        ".predict(pandas.read_parquet(f'{i}.parquet')).tolist() for i in range(4)])"
    )
    output = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path)
    assert json.loads(output) == expected


@pytest.mark.parametrize(
    "corrupt",
    [
        lambda data: data[:-5],
        lambda data: data[:-5] + b"12345",
        lambda data: b"",
        lambda data: data.replace(b"dose", b"nose"),
    ],
)
def test_a_corrupted_file_raises(tmp_path, corrupt):
    path = tmp_path / "model.nncde"
    fit_small_model()[0].save(path)
    path.write_bytes(corrupt(path.read_bytes()))
    with pytest.raises(ValueError, match="damaged"):
        load(path)


def test_a_newer_format_version_raises(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(container, "FORMAT_VERSION", 99)
        fit_small_model()[0].save(tmp_path / "model.nncde")
    with pytest.raises(ValueError, match=r"version 99.*Upgrade"):
        load(tmp_path / "model.nncde")


def test_an_interrupted_save_keeps_the_old_file(tmp_path, monkeypatch):
    def write_partially(path, data):
        path.write_text("half")
        raise KeyboardInterrupt

    path = tmp_path / "model.nncde"
    path.write_text("old")
    monkeypatch.setattr(Path, "write_bytes", write_partially)
    with pytest.raises(KeyboardInterrupt):
        fit_small_model()[0].save(path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_a_killed_save_keeps_the_old_file(tmp_path):
    fit_small_model()[0].save(tmp_path / "model.nncde")
    old_bytes = (tmp_path / "model.nncde").read_bytes()
    # SIGXFSZ terminates the process when the file exceeds the limit, without any cleanup.
    code = (
        "import nncde, resource, signal; model = nncde.load('model.nncde');"
        "model.metadata_['new'] = 1; signal.signal(signal.SIGXFSZ, signal.SIG_DFL);"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)); model.save('model.nncde')"
    )
    assert subprocess.run([sys.executable, "-c", code], cwd=tmp_path).returncode == -signal.SIGXFSZ
    assert [file.stat().st_size for file in tmp_path.glob(".nncde-*/*")] == [1000]
    assert (tmp_path / "model.nncde").read_bytes() == old_bytes


def test_predictions_round_trip(tmp_path):
    model, X = fit_small_model()
    shifted = Distribution.from_residuals([0, 1], [-1, 0, 2])
    for distribution in (
        model.predict_distribution(X)[5:].given_survival_to(0.1),
        Distribution.average([shifted]),
    ):
        distribution.save(tmp_path / "d.nncde")
        # Only the selected rows are stored, and float32 products depend on the batch size.
        np.testing.assert_allclose(
            load(tmp_path / "d.nncde").cdf([0.5, 1]), distribution.cdf([0.5, 1]), atol=1e-6
        )


def test_a_version_1_file_keeps_the_command_lines_columns(cli):
    Path("new.csv").write_text("patient_id,dose,months,status\n100,0.13,2.1,alive\n101,0,1,dead\n")
    model = DATA_DIRECTORY / "v1-command-line.nncde"
    assert (
        "patient_id,survival_1\n100,0.731705" in cli("predict", model, "new.csv", "--times", 1)[1]
    )
    assert "c_index,1\n" in cli("evaluate", model, "new.csv")[1]


@pytest.mark.parametrize(
    ("version", "name"),
    [*(("v1", "-".join(pair)) for pair in TASK_RECIPE_PAIRS), ("v2", "causes"), ("v2", "counts")],
)
def test_released_files_still_open(version, name):
    """These files and numbers were written once, by their format. Never regenerate them."""
    expected = json.loads((DATA_DIRECTORY / f"{version}-expected.json").read_text(encoding="utf-8"))
    distribution = load(DATA_DIRECTORY / f"{version}-{name}.nncde").predict_distribution(
        pd.DataFrame(expected["X"])
    )
    np.testing.assert_allclose(distribution.cdf(expected["times"]), expected[name], atol=1e-5)


@pytest.fixture(scope="module")
def predictors():
    """Functions from a (6, 2) array of per-subject data to six distributions, by name."""
    X, y = SIMULATOR_BY_TASK["survival"](60)
    rows = intervals(np.arange(60), np.zeros(60), y["time"], y["event"])
    model = NNCDESurvival(recipe="linear", random_state=0).fit(X, y)
    forecaster = NNCDEForecaster(recipe="linear", random_state=0).fit(X, rows)
    # Interleaved paths of unequal lengths.
    ids = np.array([0, 1, 2, 3, 4, 5, 4, 0, 4, 2])
    start = np.array([0, 0, 0, 0, 0, 0, 0.1, 0.1, 0.2, 0.1])
    paths = intervals(ids, start, np.round(start + 0.1, 1))

    def predict_residuals(data):
        return Distribution.from_residuals(data[:, 0], [-1, 0, 2], data[:, 1])

    return {
        "rows": model.predict_distribution,
        "paths": lambda data: model.predict_distribution(data[ids] - start[:, None], paths),
        "forecast": lambda data: forecaster.predict_distribution(data[ids], paths),
        "shifted": lambda data: (
            model.predict_distribution(data)[::-1].shift_by(data[::-1, 0])[::-1].extrapolated()
        ),
        "average": lambda data: Distribution.average(
            [predict_residuals(data), Distribution.from_samples(data)]
        ),
        "hazards": lambda data: Distribution.from_proportional_hazards(
            [0.4, 1], [1, 2], data[:, 0]
        ),
        "incidences": lambda data: Distribution.from_incidence(
            [0.4], {"a": data[:, :1] / 2, "b": data[:, 1:] / 2}
        ),
    }


@pytest.mark.parametrize(
    "name", ["rows", "paths", "forecast", "shifted", "average", "hazards", "incidences"]
)
def test_a_saved_subset_has_no_data_of_other_subjects(predictors, name, tmp_path):
    selected, rng = [4, 1, 4], np.random.default_rng(0)
    data, other_data = rng.uniform(0.1, 0.9, (2, 6, 2))
    other_data[selected] = data[selected]
    subset = predictors[name](data)[selected]
    subset.save(tmp_path / "subset.nncde")
    predictors[name](other_data)[selected].save(tmp_path / "other.nncde")
    np.testing.assert_equal(
        safetensors.numpy.load_file(tmp_path / "subset.nncde"),
        safetensors.numpy.load_file(tmp_path / "other.nncde"),
    )
    assert b"device" not in (tmp_path / "subset.nncde").read_bytes()
    loaded, times = load(tmp_path / "subset.nncde"), [0.5, 1, 1.5]
    np.testing.assert_allclose(loaded.cdf(times), subset.cdf(times), atol=1e-6)
