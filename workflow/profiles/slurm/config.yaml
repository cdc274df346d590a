# snakemake --profile workflow/profiles/slurm --config profile=paper
# Add slurm_account and slurm_partition to default-resources if your cluster needs them.
executor: slurm
jobs: 100
latency-wait: 60
rerun-incomplete: true
default-resources:
  mem_mb: 2000
  runtime: 10
# The paper profile's largest jobs used 3.6 GB (the survival forest) and 10 minutes.
set-resources:
  fit:
    mem_mb: 8000
    runtime: 60
