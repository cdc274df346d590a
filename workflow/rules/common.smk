from workflow.engine.config.files import ROOT

ENVIRONMENT = str(ROOT / "environment.yml")
OUTPUT = SETTINGS["output"]
RESULT_FILES = ["metrics.csv", "candidates.csv", "costs.csv", "curves.parquet", "provenance.json"]


wildcard_constraints:
    method=r"[^/]+",
    number=r"\d+",


def get_output_directory(wildcards):
    return OUTPUT


def list_finished_jobs(wildcards):
    checkpoints.plan.get()
    return [str(RUN.finished_directory / f"{job}.json") for job in RUN.list_jobs()]


def get_job_priority(wildcards):
    """Start the methods in the configured order, so that slow ones can be listed first."""
    return list(reversed(SETTINGS["methods"])).index(wildcards.method)
