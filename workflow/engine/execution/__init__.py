"""The steps of a run: plan, fit and collect. The Snakemake scripts only call these."""
