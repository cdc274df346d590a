"""Refitting a sample of the paper and wide references, which take too long to rerun in CI."""

import json
from dataclasses import replace
from typing import Any

import pandas as pd
from joblib import Parallel, delayed

from workflow.engine.config.files import Config
from workflow.engine.config.loading import load_config
from workflow.engine.config.selection import (
    FULL_FRACTION,
    get_fit_settings,
    is_simulated,
    list_configured_pairs,
)
from workflow.engine.config.settings import FitSettings
from workflow.engine.data.loading import load_dataset
from workflow.engine.data.problem import Problem
from workflow.engine.fitting.protocol import fit_method
from workflow.engine.scoring.metrics import BUILTIN_SUFFIX, get_score_settings
from workflow.engine.scoring.scores import compute_scores
from workflow.engine.storage.results import Results
from workflow.suite.simulations.catalogue import Replications

SAMPLES = {
    "paper": {
        "only_methods": ["nncde_paper", "nncde", "cox_cc", "cox_time", "l2"],
        "only_datasets": ["real", "setup1_n1000_c0.5", "setup2_n5000_c1", "paths2_n3000"],
    },
    "wide": {
        "only_methods": ["nncde", "cox_linear", "kaplan_meier", "cause_specific_cox"],
        "only_datasets": [
            "burk_colrec",
            "burk_ova",
            "uci_concrete",
            "tables_MedExp",
            "competing_mgus2",
        ],
    },
}
SPLIT = 0


def _fit_and_score(config: Config, method: str, settings: FitSettings) -> list[dict[str, Any]]:
    dataset = settings.dataset
    problem: Problem
    if is_simulated(config, dataset):
        problem = Replications(dataset)
    else:
        problem = load_dataset(config["datasets"][dataset])
    model = fit_method(settings, {SPLIT: problem.get_training_sample(SPLIT)})[SPLIT]
    distribution = model.predict(problem.get_test_sample(SPLIT))
    scores = compute_scores(
        distribution, problem, SPLIT, get_score_settings(config, dataset, method)
    )
    fit = {"dataset": dataset, "method": method, "split": SPLIT}
    fit |= {"seed": settings.seed, "train_fraction": FULL_FRACTION}
    return [fit | {"metric": metric, "value": value} for metric, value in scores.items()]


def retrain_sample(reference: Results, seed: int = 0) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Refit the chosen candidates of the first split. Return the new and the recorded metrics."""
    profile = reference.config["profile"]
    config = load_config({"profile": profile, "seed": seed} | SAMPLES[profile])
    chosen = reference.read_table("candidates").query(f"chosen and split == {SPLIT}")
    chosen_params = chosen.set_index(["dataset", "method"])["params"]
    pairs, jobs = list(list_configured_pairs(config)), []
    for dataset, method in pairs:
        settings = get_fit_settings(config, dataset, method)
        candidate = json.loads(chosen_params[dataset, method]) if settings.grid else {}
        settings = replace(settings, params=settings.params | candidate, grid={})
        jobs.append(delayed(_fit_and_score)(config, method, settings))
    rows = [row for job_rows in Parallel(n_jobs=-1)(jobs) for row in job_rows]
    recorded = reference.read_table("metrics").query(f"split == {SPLIT}")
    recorded = recorded[~recorded["metric"].str.endswith(BUILTIN_SUFFIX)]
    return pd.DataFrame(rows), recorded[recorded.set_index(["dataset", "method"]).index.isin(pairs)]
