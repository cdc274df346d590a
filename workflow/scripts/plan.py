from workflow.engine.execution.logs import log_job
from workflow.engine.execution.planning import write_plan
from workflow.engine.execution.tasks import Run

run = Run.from_environment(snakemake.params.output_directory)
with log_job(run, snakemake.log[0]):
    write_plan(snakemake.params.settings, run)
