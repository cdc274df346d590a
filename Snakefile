import os

# Jobs import the engine from this directory, and users' adapters from the working directory.
SEARCH_PATH = [workflow.basedir, os.getcwd(), os.getenv("PYTHONPATH")]
os.environ.update(PYTHONPATH=os.pathsep.join(filter(None, SEARCH_PATH)))
# Otherwise glibc returns each large tensor to the system, and jobs wait on page faults.
# Before version 2.35, it ignores an mmap threshold above 2**25.
os.environ.setdefault("MALLOC_MMAP_THRESHOLD_", str(2**25))
os.environ.setdefault("MALLOC_TRIM_THRESHOLD_", str(2**25))

from workflow.engine.config.loading import load_config
from workflow.engine.execution.tasks import RUN_ID_VARIABLE, Run

SETTINGS = load_config(config)
RUN = Run.from_environment(SETTINGS["output"])


envvars:
    RUN_ID_VARIABLE,


include: "workflow/rules/common.smk"
include: "workflow/rules/study.smk"


localrules:
    all,
    plan,


rule all:
    default_target: True
    input:
        rules.report.output,
    message:
        "Done"
