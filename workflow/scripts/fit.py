from workflow.suite.logs import logged
from workflow.suite.supervisor import supervise

with logged(snakemake.log[0]):
    splits = range(
        int(snakemake.wildcards.first_episodes), int(snakemake.wildcards.last_episodes) + 1
    )
    params = snakemake.params
    supervise(
        params.job, params.limits, splits, params.folder, snakemake.output[0], snakemake.log[0]
    )
