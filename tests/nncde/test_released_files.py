"""Files written by release 0.2.0 (commit c15b652), with its results. Never regenerate them."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import safetensors

from nncde import intervals, load
from nncde.persistence.schema import get_schemas

DATA_DIRECTORY = Path(__file__).parents[1] / "data"
RELEASE_DIRECTORY = DATA_DIRECTORY / "v2-release"
RELEASED_SCHEMAS = json.loads((DATA_DIRECTORY / "v2-schema.json").read_text(encoding="utf-8"))
EXPECTED = json.loads((RELEASE_DIRECTORY / "expected.json").read_text(encoding="utf-8"))


def assert_results_match(distribution, expected):
    distribution, times = distribution.extrapolated(), EXPECTED["times"]
    actual = {
        "cdf": distribution.cdf(times),
        "median": distribution.median(),
        "restricted_mean": distribution.restricted_mean(times[-1]),
    }
    if distribution.causes:
        actual["incidence"] = [
            distribution.incidence(times, cause) for cause in distribution.causes
        ]
    if distribution.has_band:
        actual["band"] = distribution.band(times)
    assert actual.keys() == expected.keys()
    for name, values in actual.items():
        np.testing.assert_allclose(values, expected[name], atol=1e-5, err_msg=name)


@pytest.mark.parametrize("name", EXPECTED["models"])
def test_a_released_model_predicts_the_same_values(name):
    case = EXPECTED["models"][name]
    arguments = [pd.DataFrame(case["X"])]
    if "intervals" in case:
        arguments.append(intervals(**case["intervals"]))
    model = load(RELEASE_DIRECTORY / f"model-{name}.nncde")
    assert_results_match(model.predict_distribution(*arguments), case["expected"])


@pytest.mark.parametrize("name", EXPECTED["predictions"])
def test_a_released_prediction_has_the_same_values(name):
    """The file named "cuda" has that device entry, and must open without a GPU."""
    distribution = load(RELEASE_DIRECTORY / f"prediction-{name}.nncde")
    assert_results_match(distribution, EXPECTED["predictions"][name])


def test_the_released_files_cover_every_stored_kind():
    file_names = [f"model-{name}.nncde" for name in EXPECTED["models"]]
    file_names += [f"prediction-{name}.nncde" for name in EXPECTED["predictions"]]
    kinds = set()
    for file_name in file_names:
        with safetensors.safe_open(RELEASE_DIRECTORY / file_name, "numpy") as file:
            kinds.update(re.findall(r'"kind": "(\w+)"', file.metadata()["model"]))
    assert kinds == set(RELEASED_SCHEMAS)


def test_the_current_schemas_contain_every_released_entry():
    current = {(schema.kind, entry) for schema in get_schemas() for entry in schema.field_by_entry}
    released = {(kind, entry) for kind, entries in RELEASED_SCHEMAS.items() for entry in entries}
    assert released - current == set()
    assert set(RELEASED_SCHEMAS) <= {schema.kind for schema in get_schemas()}
