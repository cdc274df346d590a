"""A small run through Snakemake, with the method and data set of docs/extending.md."""

import re
import subprocess

import pandas as pd
import yaml

from tests import samples
from workflow.engine.config.files import ROOT


def read_example(language, page="extending"):
    text = (ROOT / f"docs/{page}.md").read_text(encoding="utf-8")
    return re.search(rf"```{language}\n(.*?)```", text, re.DOTALL)[1]


def write_example(directory, **overrides):
    X, y = samples.simulate_censored(150)
    table = pd.DataFrame({"dose": X[:, 0], "time": y["time"], "status": y["event"] + 1})
    table.to_csv(directory / "trial.csv", index=False)
    (directory / "exponential.py").write_text(read_example("python"))
    config = yaml.safe_load(read_example("yaml"))
    config |= {"only_datasets": ["trial"], "only_methods": ["kaplan_meier", "exponential"]}
    config |= overrides
    (directory / "my.yaml").write_text(yaml.safe_dump(config, sort_keys=False))
    return config


def run_command(command, directory, expected_status=0, **options):
    process = subprocess.run(
        list(map(str, command)), cwd=directory, capture_output=True, text=True, **options
    )
    assert process.returncode == expected_status, process.stdout + process.stderr
    return process.stdout + process.stderr


def read_metrics(directory):
    return pd.read_csv(directory / "results/runs/quick/metrics.csv")
