"""The Snakemake workflow: rules, their scripts, and the harness that they call."""
