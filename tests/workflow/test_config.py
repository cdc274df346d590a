"""Merging a configuration, and rejecting a bad one before any fit."""

import json
import re

import pytest

from tests.workflow.in_process import read_fit_sizes, run_in_process
from workflow.engine.config.files import ROOT, read_builtin_config
from workflow.engine.config.loading import load_config
from workflow.engine.config.selection import get_fit_settings, list_configured_pairs
from workflow.engine.fitting.adapter import MethodAdapter
from workflow.engine.fitting.candidates import count_candidates, list_candidates

RIDGE = {"class": "adapter.Ridge"}
MISSING_METRIC = {"name": "m", "function": "constants.absent", "better": "lower"}


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"sead": 1}, "'sead' was unexpected"),
        ({"profile": "fast"}, "$.profile"),
        ({"skip": ["rfs"]}, "$.skip: nothing is called 'rfs'"),
        ({"methods": {"l2": {"grid": {"learning_rate": ["1e-3"]}}}}, "write it as 0.001"),
        ({"methods": {"l2": None}}, "$.methods.l2"),
        ({"datasets": {"mine": {"task": "survival", "path": "a.csv"}}}, "is a required property"),
        ({"datasets": {"gbsg": {"path": "mine.csv"}}}, "a built-in data set has that name"),
    ],
)
def test_a_bad_configuration_of_the_default_profile_is_rejected(overrides, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        load_config(overrides)


@pytest.mark.parametrize(
    ("overrides", "key"),
    [
        ({"seeds": [0, 0]}, "seeds"),
        ({"train_fractions": [0, 1]}, "train_fractions[0]"),
        ({"tuning": {"trials": 0}}, "tuning.trials"),
        ({"tuning": {}}, "tuning"),
        ({"reference": "."}, "reference"),
        ({"reference_method": "rigde"}, "reference_method"),
        ({"only_datasets": ["metabrick"]}, "only_datasets"),
        ({"only_methods": ["cox_linear"]}, "methods"),
        ({"documents": ["absent.md"]}, "documents"),
        ({"metrics": {"regression": ["msee"]}}, "metrics.regression"),
        ({"metrics": {"regression": ["ibs"]}}, "metrics.regression"),
        ({"metrics": {"regression": [MISSING_METRIC]}}, "metrics.regression"),
        ({"tables": {"main": {"methods": ["absent"]}}}, "tables.main.methods"),
        ({"tables": {"main": {"metrics": ["ibs"]}}}, "tables.main.metrics"),
        ({"tables": {"main": {"label": "a}b"}}}, "tables.main.label"),
        ({"tables": {"../main": {}}}, "tables"),
        ({"simulations": {"s": {"replications": 1, "cells": ["x_n5"]}}}, "simulations.s.cells"),
        (
            {"datasets": {"a": {"task": "regression", "path": "x", "target": "y"}}},
            "datasets.a.path",
        ),
        ({"methods": {"m": {"class": "absent.Model"}}}, "methods.m.class"),
        ({"methods": {"m": {"class": "adapter.Absent"}}}, "methods.m.class"),
        ({"methods": {"m": {"class": "fractions.Fraction"}}}, "methods.m.class"),
        ({"methods": {"m": RIDGE | {"params": {"alpah": 1}}}}, "methods.m.params.alpah"),
        ({"methods": {"m": RIDGE | {"space": {"depth": [1]}}}}, "methods.m.space.depth"),
        ({"methods": {"m": RIDGE | {"space": {"alpha": {"normal": [0, 1]}}}}}, "methods.m.space"),
        ({"methods": {"m": RIDGE | {"space": {"alpha": {"uniform": [1, 0]}}}}}, "methods.m.space"),
        (
            {"methods": {"m": RIDGE | {"space": {"alpha": {"loguniform": [0, 1]}}}}},
            "methods.m.space",
        ),
        (
            {"methods": {"m": RIDGE | {"space": {"alpha": [1]}, "grid": {"shift": [1]}}}},
            "methods.m",
        ),
    ],
)
def test_a_bad_study_names_the_key_before_any_fit(study, overrides, key):
    with pytest.raises(ValueError, match=re.escape(f"Bad configuration at $.{key}")):
        run_in_process(study | overrides)
    assert read_fit_sizes() == []


def test_a_study_runs_only_what_it_names():
    config = load_config(
        {
            "profile": "study",
            "only_datasets": ["metabric", "burk_lung"],
            "methods": {"mine": {"class": "mine.Model"}},
            "tables": {"main": {"methods": ["mine", "cox_linear"], "datasets": ["metabric"]}},
        }
    )
    assert list(list_configured_pairs(config)) == [
        (dataset, method)
        for dataset in ("metabric", "burk_lung")
        for method in ("mine", "cox_linear")
    ]
    assert config["reference_method"] == "mine"


def test_every_method_with_a_space_gets_the_same_budget():
    spaces = read_builtin_config("spaces")
    overrides = {"profile": "study", "only_datasets": ["metabric"], "only_methods": list(spaces)}
    config = load_config(overrides | {"tuning": {"trials": 7}})
    assert {count_candidates(get_fit_settings(config, "metabric", name)) for name in spaces} == {7}
    assert count_candidates(get_fit_settings(load_config(overrides), "metabric", "cox_time")) == 36


def test_a_users_parameter_or_grid_overrides_a_builtin_space():
    methods = {"rsf": {"params": {"max_features": 1}}, "cox_cc": {"grid": {"nodes": [8]}}}
    config = load_config({"profile": "study", "tuning": {"trials": 3}, "methods": methods})
    assert list(config["methods"]["rsf"]["space"]) == ["min_samples_leaf"]
    assert "space" not in config["methods"]["cox_cc"]


@pytest.mark.parametrize(
    "method", sorted(read_builtin_config("spaces").keys() - {"survival_boost"})
)
def test_the_class_of_a_builtin_method_takes_the_parameters_of_its_space(method):
    config = load_config({"tuning": {"trials": 1}})
    settings = get_fit_settings(config, "metabric", method)
    adapter = MethodAdapter.from_path(settings.estimator)
    assert settings.space
    assert all(map(adapter.accepts_parameter, settings.space))


def test_candidates_follow_their_distributions_and_the_seed():
    space = {
        "alpha": {"loguniform": [0.001, 10]},
        "depth": {"integer": [1, 4]},
        "dropout": {"uniform": [0.25, 0.5]},
        "activation": ["relu", "gelu"],
    }
    methods = {"mine": {"class": "mine.Model", "space": space}}
    config = load_config({"methods": methods, "tuning": {"trials": 400}})
    settings = get_fit_settings(config, "metabric", "mine")
    candidates = list_candidates(settings, 0)
    assert json.loads(json.dumps(candidates)) == list_candidates(settings, 0)
    assert candidates != list_candidates(settings, 1)
    values = {name: sorted(candidate[name] for candidate in candidates) for name in space}
    assert (set(values["depth"]), set(values["activation"])) == ({1, 2, 3, 4}, {"relu", "gelu"})
    assert (values["dropout"][0], values["dropout"][-1]) == pytest.approx((0.25, 0.5), abs=0.01)
    assert 0.05 < values["alpha"][200] < 0.2


def test_the_paper_profile_has_the_papers_protocol():
    config = load_config({"profile": "paper"})
    for method in "nncde_paper", "cox_cc", "cox_time":
        assert count_candidates(get_fit_settings(config, "gbsg", method)) == 36
    assert get_fit_settings(config, "setup1_n1000_c1", "l2").grid == {}
    assert config["simulations"]["paths"]["replications"] == 100


def test_every_citation_has_an_entry_and_every_entry_is_cited():
    citations = read_builtin_config("citations")
    lists = [
        citations.pop("statistics"),
        *(keys for group in citations.values() for keys in group.values()),
    ]
    entries = re.findall(
        r"^@\w+\{(.*),", (ROOT / "config/references.bib").read_text(), re.MULTILINE
    )
    assert {key for keys in lists for key in keys} == set(entries)
